/** The rows that users' functions and procedures have in pg_proc and information_schema. */
import { aclArray } from '../../catalog/acl.ts';
import { displaySql } from '../../catalog/definitions.ts';
import type { Routine, RoutineType } from '../../catalog/objects.ts';
import { grantsOf, hasPrivilege, hasPrivilegesOf } from '../../catalog/privileges.ts';
import { inputOids, routineNoun, routineTypeOid, spellRoutineType } from '../../catalog/routines.ts';
import type { StatementContext } from '../../statements/context.ts';
import { oidOf } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { DEFAULT_COST, DEFAULT_ROWS, standardBody } from '../routine-definitions.ts';
import { byOid, isInDatabase, nameOf, settingsArray, vectorValue, type Row } from './shared.ts';

export const LANGUAGES = { internal: 12, c: 13, sql: 14, plpgsql: 13_798 };
const MODE_LETTERS = { in: 'i', out: 'o', inout: 'b', variadic: 'v', table: 't' };

export function routinesOf(context: StatementContext): Routine[] {
  const { catalog } = context.session;
  return byOid(catalog.all('routine').filter(({ parent }) => isInDatabase(context, catalog.get(parent)!)));
}

function itemOid(array: RoutineType): number {
  if ('type' in array) return oidOf(array.type.element!);
  return routineTypeOid({ pseudo: 'pseudo' in array && array.pseudo === 'anyarray' ? 'anyelement' : 'anycompatible' });
}

export function userProcRow({ session }: StatementContext, routine: Routine): Row {
  const { parameters } = routine;
  const hasModes = parameters.some(({ mode }) => mode !== 'in');
  const defaults = parameters.flatMap((parameter) => parameter.default ?? []);
  const variadic = parameters.find(({ mode }) => mode === 'variadic');
  return {
    oid: routine.oid,
    proname: routine.name,
    pronamespace: routine.parent,
    proowner: routine.owner,
    prolang: LANGUAGES[routine.language],
    procost: Math.fround(routine.cost ?? DEFAULT_COST),
    prorows: routine.returnsSet ? Math.fround(routine.rows ?? DEFAULT_ROWS) : 0,
    provariadic: variadic && itemOid(variadic.type),
    prokind: routine.isProcedure ? 'p' : 'f',
    prosecdef: routine.securityDefiner,
    proleakproof: routine.leakproof,
    proisstrict: routine.strict,
    proretset: routine.returnsSet,
    provolatile: routine.volatility[0],
    proparallel: (routine.parallel ?? 'unsafe')[0],
    pronargs: inputOids(routine).length,
    pronargdefaults: defaults.length,
    prorettype: routineTypeOid(routine.returns),
    proargtypes: vectorValue(inputOids(routine)),
    proallargtypes: hasModes ? sqlArray(parameters.map(({ type }) => routineTypeOid(type))) : null,
    proargmodes: hasModes ? sqlArray(parameters.map(({ mode }) => MODE_LETTERS[mode])) : null,
    proargnames: parameters.some(({ name }) => name) ? sqlArray(parameters.map(({ name }) => name ?? '')) : null,
    proargdefaults: displaySql(session, defaults.join(', ')) || null,
    prosrc: routine.source,
    prosqlbody: () => standardBody(session, routine),
    proconfig: settingsArray(Object.entries(routine.settings)),
    proacl: aclArray(session.catalog, routine.grants),
  };
}

/** Lists the routines that the role owns or may execute. */
function perRoutine(context: StatementContext, rowsOf: (routine: Routine) => Row[]): Row[] {
  const { session } = context;
  const catalog = nameOf(context, session.database);
  return routinesOf(context)
    .filter((routine) => hasPrivilegesOf(session, routine.owner) || hasPrivilege(session, routine, 'EXECUTE'))
    .flatMap((routine) => {
      const schema = nameOf(context, routine.parent);
      const specific = {
        specific_catalog: catalog,
        specific_schema: schema,
        specific_name: `${routine.name}_${routine.oid}`,
      };
      const own = { routine_catalog: catalog, routine_schema: schema, routine_name: routine.name };
      return rowsOf(routine).map((row) => ({ ...specific, ...own, ...row }));
    });
}

function typeColumns(context: StatementContext, type: RoutineType, prefix: string): Row {
  const { session } = context;
  const relation = 'row' in type ? session.catalog.get(type.row) : undefined;
  const element = 'type' in type && type.type.name === 'array' ? type.type.element : undefined;
  const name = 'type' in type ? type.type.name : 'pseudo' in type ? type.pseudo : relation!.name;
  return {
    data_type: relation ? 'USER-DEFINED' : element ? 'ARRAY' : spellRoutineType(session, type),
    [`${prefix}udt_catalog`]: nameOf(context, session.database),
    [`${prefix}udt_schema`]: relation ? nameOf(context, relation.parent) : 'pg_catalog',
    [`${prefix}udt_name`]: element ? `_${element.name}` : name,
  };
}

export function standardRoutineRows(context: StatementContext): Row[] {
  return perRoutine(context, (routine) => [
    {
      ...(!routine.isProcedure && {
        ...typeColumns(context, routine.returns, 'type_'),
        dtd_identifier: '0',
        is_null_call: routine.strict ? 'YES' : 'NO',
      }),
      routine_type: routineNoun(routine).toUpperCase(),
      routine_body: routine.language === 'sql' ? 'SQL' : 'EXTERNAL',
      routine_definition: hasPrivilegesOf(context.session, routine.owner) ? routine.source : null,
      external_language: routine.language.toUpperCase(),
      parameter_style: 'GENERAL',
      is_deterministic: routine.volatility === 'immutable' ? 'YES' : 'NO',
      sql_data_access: 'MODIFIES',
      schema_level_routine: 'YES',
      max_dynamic_result_sets: 0,
      security_type: routine.securityDefiner ? 'DEFINER' : 'INVOKER',
      as_locator: 'NO',
      is_udt_dependent: 'NO',
    },
  ]);
}

export function standardParameterRows(context: StatementContext): Row[] {
  return perRoutine(context, ({ parameters }) =>
    parameters.map(({ name, mode, type, default: value }, at) => ({
      ...typeColumns(context, type, ''),
      ordinal_position: at + 1,
      parameter_mode: mode === 'variadic' ? 'IN' : mode === 'table' ? 'OUT' : mode.toUpperCase(),
      is_result: 'NO',
      as_locator: 'NO',
      parameter_name: name,
      dtd_identifier: `${at + 1}`,
      parameter_default: value && displaySql(context.session, value),
    })),
  );
}

export function routinePrivilegeRows(context: StatementContext): Row[] {
  return perRoutine(context, (routine) =>
    grantsOf(routine).map(({ grantor, grantee, privilege, grantable }) => ({
      grantor: nameOf(context, grantor),
      grantee: nameOf(context, grantee) ?? 'PUBLIC',
      privilege_type: privilege,
      is_grantable: grantable || grantee === routine.owner ? 'YES' : 'NO',
    })),
  );
}
