/** The rows of system relations, computed from the catalog when they are scanned. */
import type { Relation } from '../catalog/objects.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { layoutOf } from '../types/sql-type.ts';
import { sqlArray, type Value } from '../types/value.ts';
import { vectorOf, type Batch } from '../types/vector.ts';
import { declaredColumns } from './attributes.ts';
import type { DeclaredColumn } from './columns/declaration.ts';
import { ACTIVITY_ROWS } from './rows/activity.ts';
import { DEPENDENCY_ROWS } from './rows/dependencies.ts';
import { INDEX_ROWS } from './rows/indexes.ts';
import { INFORMATION_COLUMN_ROWS } from './rows/information-columns.ts';
import { INFORMATION_PRIVILEGE_ROWS } from './rows/information-privileges.ts';
import { INFORMATION_ROWS } from './rows/information-schema.ts';
import { LOCK_ROWS } from './rows/locks.ts';
import { RELATION_ROWS } from './rows/relations.ts';
import { ROUTINE_ROWS } from './rows/routines.ts';
import { SERVER_ROWS } from './rows/server.ts';
import type { Producers, Row } from './rows/shared.ts';
import { STATEMENT_ROWS } from './rows/statements.ts';
import { STATISTICS_ROWS } from './rows/statistics.ts';
import { VARVE_ROWS } from './rows/storage.ts';
import { TIMESCALE_ROWS } from './rows/timescale.ts';
import { INFORMATION_TRIGGER_ROWS, TRIGGER_ROWS } from './rows/triggers.ts';
import { TYPE_ROWS } from './rows/types.ts';

export { objectNames } from './object-names.ts';

/** By schema. A relation without a producer lists a kind of object that does not exist here, and has no rows. */
const PRODUCERS: Readonly<Record<string, Producers>> = {
  pg_catalog: {
    ...RELATION_ROWS,
    ...TYPE_ROWS,
    ...ROUTINE_ROWS,
    ...TRIGGER_ROWS,
    ...SERVER_ROWS,
    ...DEPENDENCY_ROWS,
    ...ACTIVITY_ROWS,
    ...LOCK_ROWS,
    ...STATEMENT_ROWS,
    ...INDEX_ROWS,
    ...STATISTICS_ROWS,
  },
  information_schema: {
    ...INFORMATION_ROWS,
    ...INFORMATION_TRIGGER_ROWS,
    ...INFORMATION_COLUMN_ROWS,
    ...INFORMATION_PRIVILEGE_ROWS,
  },
  varve: VARVE_ROWS,
  timescaledb_information: TIMESCALE_ROWS,
};

const LIST_CONNECTIONS = ['pg_stat_activity', 'pg_stat_ssl', 'pg_stat_progress_copy', 'pg_stat_database', 'pg_locks'];
const ZEROS = { bool: false, i32: 0, i64: 0n, f64: 0, bytes: '', boxed: sqlArray([]) };

function rowsOf(relation: Relation, context: StatementContext): readonly Row[] | Promise<readonly Row[]> {
  if (relation.kind === 'sequence') {
    const { last, called } = context.store.sequenceState(relation);
    return [{ last_value: last, is_called: called }];
  }
  const schema = context.session.catalog.get(relation.parent)!;
  return PRODUCERS[schema.name][relation.name]?.(context) ?? [];
}

function valuesOf(rows: readonly Row[], { name, type, nullable, hidden }: DeclaredColumn, oid: number): Value[] {
  const absent = hidden ? oid : nullable ? null : ZEROS[layoutOf(type)];
  return rows.map((row) => {
    const field = row[name];
    return (typeof field === 'function' ? field() : field) ?? absent;
  });
}

export function listsConnections(oid: number, { session }: StatementContext): boolean {
  return LIST_CONNECTIONS.includes(session.catalog.relationByOid(oid)?.name ?? '');
}

/** The given columns (positions from 0) of a system relation or sequence. */
export function systemRows(
  oid: number,
  positions: readonly number[],
  context: StatementContext,
): Batch | Promise<Batch> {
  const relation = context.session.catalog.relationByOid(oid);
  if (!relation || relation.kind === 'table') throw new SqlError('42P01', `relation with OID ${oid} does not exist`);
  const rows = rowsOf(relation, context);
  const declared = declaredColumns(relation);
  const batchOf = (all: readonly Row[]): Batch => ({
    length: all.length,
    columns: positions.map((position) => vectorOf(valuesOf(all, declared[position], oid), declared[position].type)),
  });
  return rows instanceof Promise ? rows.then(batchOf) : batchOf(rows);
}
