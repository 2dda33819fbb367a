/** Giving a table a point key, and adding tags to one. */
import type { Index, Table } from '../catalog/objects.ts';
import { hasKeyColumn, NANOSECONDS_COLUMN, pointKeyOf } from '../catalog/point-keys.ts';
import type { StatementContext } from '../statements/context.ts';
import { ByteInterner } from '../runtime/byte-interner.ts';
import { everyRow } from '../storage/index/keys.ts';
import { comparable, keysOfRows, mergeRows, type MergeRule, type MergeTarget } from '../txn/merge-rows.ts';
import { takeBatch } from '../types/vector-ops.ts';
import { fixedVector, type Batch, type FixedVector } from '../types/vector.ts';
import type { TableDraft } from './draft.ts';

/**
 * The column goes last, so that the series key stays as it is. The index gets a new OID, since keys that were encoded
 * under the old one no longer match. A table without a point key is left alone.
 */
export function addToPointKey(draft: TableDraft, column: number): void {
  const key = pointKeyOf(draft.table);
  if (!key || hasKeyColumn(key, column)) return;
  const keys = [...key.keys, { column, descending: false, nullsFirst: false }];
  const wider = { ...key, oid: draft.context.store.allocateOid(), keys };
  draft.change({ indexes: draft.table.indexes.map((index) => (index === key ? wider : index)) });
}

function withoutCopies({ columns }: Table, rows: Batch): Batch {
  const types = columns.map(({ type }) => type);
  const ids = new ByteInterner().idsOf(comparable(rows.columns, types), true);
  let distinct = 0;
  return takeBatch(
    rows,
    everyRow(rows.length).filter((row) => ids[row] === distinct && ++distinct),
  );
}

/** Moves the rows of each key to the next nanoseconds, one to each. */
function renumbered(rule: MergeRule, rows: Batch, position: number): Batch {
  const ids = new ByteInterner().idsOf(keysOfRows(rule, rows), true);
  const counts = new Int32Array(rows.length);
  const { values, nulls } = rows.columns[position] as FixedVector<Int32Array>;
  const numbers = values.map((number, row) => (nulls?.[row] ? 0 : number) + ++counts[ids[row]]);
  return { length: rows.length, columns: rows.columns.with(position, fixedVector(numbers)) };
}

/**
 * Writes rows that were stored before their table had its point key. Those of one key become one row where they agree.
 * Where they do not, they may have been nanoseconds apart, so all are kept and numbered in the key's `time_ns`.
 * A key without that column fails on them as any unique key does.
 */
export async function insertOlderPoints(
  context: StatementContext,
  table: Table,
  key: Index,
  rows: Batch,
): Promise<void> {
  const inStatement: MergeTarget['inStatement'] = async (work) => {
    const statement = context.transaction.beginStatement(context.interrupt, 0, context.functions);
    return work(statement).finally(() => statement.release());
  };
  const target: MergeTarget = {
    transaction: context.transaction,
    inStatement,
    insertMissing: (batch) => inStatement((statement) => statement.insertMissing(table, batch, [key.oid])),
    insert: (batch) => inStatement((statement) => statement.reinsert(table, batch)),
  };
  // Any column of text may be a tag that the key leaves out.
  const identity = table.columns.flatMap(({ type }, at) => (type.name === 'text' ? [at] : []));
  const rule: MergeRule = { table, key, identity, changes: 'nulls' };
  const nanoseconds = table.columns.findIndex(
    ({ id, name, type }) => name === NANOSECONDS_COLUMN && type.name === 'int4' && hasKeyColumn(key, id),
  );
  for (let left = rows; ; await context.interrupt.yieldIfDue()) {
    const refused = takeBatch(left, Int32Array.from(await mergeRows(rule, target, left)));
    if (refused.length === 0) return;
    if (nanoseconds < 0) return target.insert(refused);
    left = renumbered(rule, withoutCopies(table, refused), nanoseconds);
  }
}
