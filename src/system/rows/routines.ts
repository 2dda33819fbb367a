/** pg_proc and the catalogs that say more about its rows. */
import { BOOTSTRAP_ROLE } from '../../catalog/objects.ts';
import { sqlArray } from '../../types/value.ts';
import { defaultExpressions, isOperator, ROUTINES, typeWordOid, type Routine } from '../routines.ts';
import { vectorValue, type Producers, type Row } from './shared.ts';
import { LANGUAGES, routinesOf, userProcRow } from './user-routines.ts';

const KIND_LETTERS = { scalar: 'f', set: 'f', aggregate: 'a', window: 'w' };

function parameterColumns({ args, argNames, variadic, columns = [] }: Routine): Row {
  const hasModes = variadic === true || columns.length > 0;
  const modes = [...args.map((_, i) => (variadic && i === args.length - 1 ? 'v' : 'i')), ...columns.map(() => 'o')];
  const names = [...(argNames ?? args.map(() => '')), ...columns.map(({ name }) => name)];
  return {
    pronargs: args.length,
    proargtypes: vectorValue(args.map(typeWordOid)),
    provariadic: variadic ? typeWordOid(args.at(-1)!) : 0,
    proallargtypes: hasModes ? sqlArray([...args, ...columns.map(({ type }) => type)].map(typeWordOid)) : null,
    proargmodes: hasModes ? sqlArray(modes) : null,
    proargnames: names.some(Boolean) ? sqlArray(names) : null,
  };
}

function procRow(routine: Routine): Row {
  const { oid, name, kind, volatility = 'immutable' } = routine;
  const defaults = defaultExpressions(routine);
  return {
    ...parameterColumns(routine),
    oid,
    proname: name,
    pronamespace: routine.schema,
    proowner: BOOTSTRAP_ROLE,
    prolang: LANGUAGES.internal,
    procost: 1,
    prorows: kind === 'set' ? 1000 : 0,
    prokind: KIND_LETTERS[kind],
    proisstrict: routine.strict !== false && kind !== 'aggregate',
    proretset: kind === 'set',
    provolatile: volatility[0],
    proparallel: routine.needsSession ? 'r' : 's',
    pronargdefaults: defaults.length,
    proargdefaults: defaults.join(', ') || null,
    prorettype: typeWordOid(routine.returns),
    prosrc: name,
  };
}

export const ROUTINE_ROWS: Producers = {
  pg_proc: (context) => [
    ...ROUTINES.filter((routine) => !isOperator(routine)).map(procRow),
    ...routinesOf(context).map((routine) => userProcRow(context, routine)),
  ],
  pg_operator: () =>
    ROUTINES.filter(isOperator).map(({ oid, name, schema, args, returns }) => ({
      oid,
      oprname: name,
      oprnamespace: schema,
      oprowner: BOOTSTRAP_ROLE,
      oprkind: args.length === 1 ? 'l' : 'b',
      oprleft: args.length === 1 ? 0 : typeWordOid(args[0]),
      oprright: typeWordOid(args.at(-1)!),
      oprresult: typeWordOid(returns),
      oprcode: oid,
    })),
  pg_aggregate: () =>
    ROUTINES.filter(({ kind }) => kind === 'aggregate').map(({ oid, directArgs }) => ({
      aggfnoid: oid,
      aggkind: directArgs === undefined ? 'n' : 'o',
      aggnumdirectargs: directArgs,
    })),
  pg_language: () =>
    Object.entries(LANGUAGES).map(([lanname, oid]) => ({
      oid,
      lanname,
      lanowner: BOOTSTRAP_ROLE,
      lanispl: lanname === 'plpgsql',
      lanpltrusted: lanname === 'sql' || lanname === 'plpgsql',
    })),
};
