// The writes and reads of history.ts, on a node's own interface.
import { Interrupt } from '../../../src/runtime/interrupt.ts';
import { RestartStatement } from '../../../src/txn/transaction.ts';
import { SqlError } from '../../../src/types/errors.ts';
import { batchFor, inStatement, newTable, rowIdsOf, scan } from '../../txn/harness.ts';
import { COUNTERS } from '../history.ts';

/** The largest goes to files before it commits. */
const SIZES = [1, 1, 1, 2, 2, 3, 5, 12];
export const LONG_NOTE = 'x'.repeat(12_000);
/** Keys fall on several, so that the runs of their segments are merged. */
export const DAY = 86_400_000_000n;
/** What a fault may make a client see. */
const EXPECTED = ['23505', '40001', '40P01', '57P03', '72000', '08007'];

export function tablesOf({ catalog }) {
  return Object.fromEntries([...catalog.all('table'), ...catalog.all('sequence')].map((each) => [each.name, each]));
}

export async function createTables(node) {
  const transaction = node.begin();
  await transaction.lock('setup', 'exclusive', new Interrupt(), 0);
  const oid = node.allocateOid();
  const shape = { start: '1', increment: '1', min: '1', max: '1000000', cycle: false };
  const serial = { kind: 'sequence', oid, filenode: oid, name: 'serial', parent: 0, owner: 10, ...shape };
  const [keys, counters] = ['keys', 'counters'].map((name) => newTable(node, name, { keyed: true }));
  transaction.changeCatalog([newTable(node, 'events'), keys, counters, serial].map((put) => ({ put })));
  const zeros = Array.from({ length: COUNTERS }, (_, id) => [id, 0n, '0']);
  await inStatement(transaction, (statement) => statement.insert(counters, batchFor(counters, zeros)));
  await transaction.commit();
}

async function restarting(transaction, work) {
  const start = transaction.savepoint();
  for (;;) {
    try {
      return await inStatement(transaction, work);
    } catch (error) {
      if (!(error instanceof RestartStatement)) throw error;
      transaction.rollbackTo(start);
    }
  }
}

export async function increment(statement, counters, id) {
  await statement.lockForWriting(counters);
  const [row] = (await scan(statement, counters)).filter(({ values }) => values[0] === id);
  await statement.delete(counters, rowIdsOf([row]));
  await statement.reinsert(counters, batchFor(counters, [[id, 0n, `${Number(row.values[2]) + 1}`]]));
}

/** A node whose lease has run out may find files gone, and its clients have been told 72000 by then. */
export async function tolerating(node, work) {
  const { current } = node;
  try {
    await work();
  } catch (error) {
    const isExpected = error instanceof SqlError && EXPECTED.includes(error.code);
    if (
      !isExpected &&
      !(await current.lease.renew().then(
        () => false,
        () => true,
      ))
    )
      throw error;
  }
}

export async function write(node, history, random, clock) {
  await node.catchUp();
  const { events, keys, counters, serial } = tablesOf(node);
  const record = history.beginWrite({ size: random.pick(SIZES) });
  const { txn, size } = record;
  const rows = Array.from({ length: size }, (_, n) => [txn, BigInt(n), size === SIZES.at(-1) ? LONG_NOTE : 'event']);
  const steps = [
    (statement) => statement.insert(events, batchFor(events, rows)),
    (statement) => statement.insert(keys, batchFor(keys, [[txn + random.below(4), BigInt(txn % 3) * DAY, `${txn}`]])),
    (statement) => increment(statement, counters, random.below(COUNTERS)),
  ];
  const [transaction, drawing] = [node.begin(), node.sequenceSource()];
  try {
    await drawing.reserve(serial, 1);
    record.serial = drawing.next(serial);
    for (const at of random.distinctBelow(steps.length, steps.length)) await restarting(transaction, steps[at]);
    if (random.next() < 0.3) await clock.sleep(random.below(600));
    await transaction.commit();
    record.end('acknowledged');
  } catch (error) {
    if (error.code !== '08007') record.end('refused');
    throw error;
  } finally {
    transaction.rollback();
  }
}

export async function look(node) {
  await node.catchUp();
  const { events, keys, counters } = tablesOf(node);
  return inStatement(node.begin(), async (statement) => {
    const rowsOf = async (table) => (await scan(statement, table)).map(({ values }) => values);
    const sizes = new Map();
    for (const [txn] of await rowsOf({ ...events, columns: events.columns.slice(0, 1) }))
      sizes.set(txn, (sizes.get(txn) ?? 0) + 1);
    return {
      sizes: [...sizes],
      keys: (await rowsOf(keys)).map(([key, , txn]) => [key, Number(txn)]),
      counters: (await rowsOf(counters)).map(([, , value]) => Number(value)),
    };
  });
}

export function tidy(node, random) {
  const { events, keys, counters } = tablesOf(node);
  return random.next() < 0.5 ? node.checkpoint() : node.vacuum(random.pick([events, keys, counters]));
}
