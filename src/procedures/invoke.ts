/** Calls a user's function or procedure, under its owner's role and its own settings where it asks for those. */
import type { Routine } from '../catalog/objects.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import type { CallSite } from '../functions/definition.ts';
import { callTypesOf, type CallTypes } from '../planner/binder/routines.ts';
import type { StatementContext } from '../statements/context.ts';
import type { Settings, SettingValues } from '../statements/settings/settings.ts';
import { SqlError } from '../types/errors.ts';
import { memoized } from '../types/memoized.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { inContext, Site, type Frame } from './frame.ts';
import { Interpreter } from './plpgsql/interpret.ts';
import { compilePlpgsql } from './plpgsql/parse.ts';
import { HeldRows } from './results.ts';
import { compileSql, runSqlBody } from './sql-body.ts';

export type Invoker = (args: readonly Value[]) => Promise<Value | HeldRows>;

/** Plans hold for one set of values, so a routine's SET clauses must give the very same set each time. */
const valuesUnder = memoized((_: Routine) => new WeakMap<SettingValues, SettingValues>());

/** Applies the routine's SET clauses, and returns a function that undoes them. */
export function applySettings(routine: Routine, settings: Settings): () => void {
  const entries = Object.entries(routine.settings);
  if (entries.length === 0) return () => undefined;
  const { current: before, lasting: lastingBefore } = settings.state;
  const known = valuesUnder(routine).get(before);
  if (known) settings.state = { ...settings.state, current: known };
  else for (const [name, value] of entries) settings.set(name, value, true, true);
  const applied = settings.current;
  valuesUnder(routine).set(before, applied);
  return () => {
    const keys = entries.map(([name]) => name.toLowerCase());
    const { lasting } = settings.state;
    // A SET without LOCAL in the body outlasts the call.
    const after = (key: string): string =>
      (lasting.value(key) === lastingBefore.value(key) ? before : lasting).value(key);
    const current =
      settings.current === applied
        ? before
        : keys.reduce((values, key) => values.with(key, after(key)), settings.current);
    settings.state = { ...settings.state, current };
  };
}

export function siteFor(routine: Routine, caller: StatementContext, mayCommit = false): Site {
  const { securityDefiner, owner, volatility, settings } = routine;
  return new Site(caller, {
    role: securityDefiner ? owner : undefined,
    isReadOnly: volatility !== 'volatile',
    mayCommit: mayCommit && !securityDefiner && Object.keys(settings).length === 0,
  });
}

export function within<Result>(routine: Routine, { caller }: Site, work: () => Promise<Result>): Promise<Result> {
  return caller.routines.deeper(async () => {
    const restore = applySettings(routine, caller.settings);
    try {
      return await work();
    } finally {
      restore();
    }
  });
}

export function routineByOid({ session }: StatementContext, oid: number): Routine {
  const routine = session.catalog.getAs('routine', oid);
  if (!routine) throw new SqlError('42883', `function with OID ${oid} does not exist`);
  return routine;
}

export function invokerOf(routine: Routine, site: Site, argTypes: readonly SqlType[], types: CallTypes): Invoker {
  const { routines } = site.caller;
  const variant = routine.parameters.some(({ type }) => !('type' in type)) ? JSON.stringify(types) : '';
  if (routine.language === 'plpgsql') {
    return (args) =>
      within(routine, site, () => {
        const program = routines.compiled(routine, variant, () => compilePlpgsql(routine));
        return new Interpreter(program, site, types.result).call(types.parameters, args);
      });
  }
  return (args) =>
    within(routine, site, async () => {
      try {
        const statements = routines.compiled(routine, variant, () => compileSql(routine));
        const frame: Frame = { site, values: [...args], types: [...argTypes], conflict: 'column' };
        return await runSqlBody(statements, frame, types.result, routine.returnsSet);
      } catch (error) {
        throw inContext(error, `SQL function "${routine.name}"`);
      }
    });
}

/** Returns the body that the executor calls for each row. */
export function bindRoutine(
  oid: number,
  { argTypes, returnType }: CallSite,
  caller: StatementContext,
): (...args: Value[]) => Promise<unknown> {
  const routine = routineByOid(caller, oid);
  // Not every expression is part of a statement whose accesses are checked: the arguments of EXECUTE are not.
  requirePrivilege(caller.session, routine, 'EXECUTE');
  const { parameters, result } = callTypesOf(routine, argTypes, caller.session.catalog);
  // A column definition list gives a record its shape. A view takes only the fields of a table's row that it knew.
  const type = 'row' in routine.returns ? result : returnType;
  const invoke = invokerOf(routine, siteFor(routine, caller), argTypes, { parameters, result: type });
  const width = returnType.fields?.length;
  if (width === type.fields?.length) return (...args) => invoke(args);
  const cut = (row: Value): Value => row && (row as Value[]).slice(0, width);
  return (...args) => invoke(args).then((rows) => (rows instanceof HeldRows ? [...rows].map(cut) : cut(rows)));
}
