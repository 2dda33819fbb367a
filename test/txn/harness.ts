// Drives a Store directly, without SQL.
import { inlinePool } from '../../src/runtime/pool.ts';
import { Interrupt } from '../../src/runtime/interrupt.ts';
import { Store } from '../../src/maintenance/store.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, rowsOf } from '../../src/types/vector.ts';

export const DATA_DIR = '/data';

export function openStore(
  fileSystem,
  {
    memory = 2 ** 26,
    dataDir = DATA_DIR,
    masterKeys = undefined,
    objectStore = undefined,
    onWarning = (_error) => {},
  } = {},
) {
  const logger = { warn: ({ err }) => onWarning(err) };
  return Store.open({ dataDir, fileSystem, pool: inlinePool, builtIn: [], memory, masterKeys, objectStore, logger });
}

function uniqueIndex(store, name, columns, kind = 'unique') {
  const keys = columns.map((column) => ({ column, descending: false, nullsFirst: false }));
  return { oid: store.allocateOid(), name, keys, unique: true, constraint: { oid: store.allocateOid(), kind } };
}

/** A table of `id int4, at timestamptz, note text`, with `id` as its series key. */
export function newTable(store, name, { keyed = false, options = {} } = {}) {
  const oid = store.allocateOid();
  const columns = Object.entries({ id: T.int4, at: T.timestamptz, note: T.text });
  return {
    kind: 'table',
    oid,
    filenode: oid,
    name,
    parent: 0,
    owner: 10,
    layout: { timeColumn: 2, seriesKey: [1], partitions: 2 },
    columns: columns.map(([name, type], at) => ({ id: at + 1, name, type, notNull: false })),
    nextColumnId: 4,
    indexes: keyed ? [uniqueIndex(store, `${name}_pkey`, [1], 'primary')] : [],
    checks: [],
    options: { partitions: '2', ...options },
  };
}

export function typesOf(table) {
  return table.columns.map(({ type }) => type);
}

export function batchFor(table, rows) {
  return batchOf(rows, typesOf(table));
}

export function beginStatement(transaction, interrupt = new Interrupt()) {
  return transaction.beginStatement(interrupt, 0, DEFAULT_FORMAT);
}

export async function inStatement(transaction, work) {
  const statement = beginStatement(transaction);
  try {
    return await work(statement);
  } finally {
    statement.release();
  }
}

export async function inTransaction(store, work) {
  const transaction = store.begin();
  try {
    const result = await inStatement(transaction, (statement) => work(statement, transaction));
    await transaction.commit();
    return result;
  } finally {
    transaction.rollback();
  }
}

export function commitCatalog(store, ...objects) {
  return inTransaction(store, (_, transaction) => transaction.changeCatalog(objects.map((put) => ({ put }))));
}

/** The visible rows, ordered by their first column, each as `{ rowId, values }`. */
export async function scan(statement, table) {
  const found = [];
  for (const { block, hidden } of statement.read(table).parts.flatMap((part) => part.blocks)) {
    const rows = rowsOf({ length: block.rows, columns: await block.load(table.columns) }, typesOf(table));
    rows.forEach((values, row) => hidden?.[row] || found.push({ rowId: block.firstRowId + BigInt(row), values }));
  }
  return found.sort((a, b) => a.values[0] - b.values[0]);
}

export async function committedRows(store, table) {
  return (await inTransaction(store, (statement) => scan(statement, table))).map(({ values }) => values);
}

export function rowIdsOf(found) {
  return BigInt64Array.from(found, ({ rowId }) => rowId);
}
