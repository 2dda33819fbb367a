/** Writes points to the tables of their measurements. A point that cannot be stored does not hold up the others. */
import { hasKeyColumn, isPointKey } from '../../catalog/point-keys.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import type { StatementContext } from '../../statements/context.ts';
import { everyRow } from '../../storage/index/keys.ts';
import { otherRows, type MergeRule } from '../../txn/merge-rows.ts';
import { SqlError } from '../../types/errors.ts';
import { sliceBatch, takeArray, takeBatch, vectorBytes } from '../../types/vector-ops.ts';
import { writeOrReject } from '../dead-letters.ts';
import { insertBatch, mergeBatch } from '../writing.ts';
import { TIME_COLUMN } from './names.ts';
import type { Points, RejectedLine } from './points.ts';
import { wholeRows, type Reject } from './rows.ts';
import { lacksNanoseconds, prepareTable, type PreparedTable } from './tables.ts';

/** The SQLSTATEs with which a relation turns out to be unfit for any point. */
const UNFIT_TABLE = ['42809', '42703'];

/**
 * A point key names a point wholly. Under a key of the user's, a point that has the key of another series or of another
 * nanosecond is refused, and a repeat changes values only where the table says that rows may be replaced.
 */
function mergeRule(points: Points, prepared: PreparedTable, context: StatementContext): MergeRule | undefined {
  const { table, mapping } = prepared;
  const { key, nanoseconds } = mapping;
  if (!key) return undefined;
  const hasTime = hasKeyColumn(key, table.columns.find(({ name }) => name === TIME_COLUMN)!.id);
  const identity = table.columns.flatMap((column, at) =>
    !hasKeyColumn(key, column.id) && (column.pointPart === 'tag' || (hasTime && column === nanoseconds)) ? [at] : [],
  );
  const replaces = isPointKey(key) || (table.options.on_duplicate === 'replace' && key.constraint?.kind === 'primary');
  if (replaces && !lacksNanoseconds(prepared, points)) return { table, key, identity, changes: 'values' };
  const fills = replaces || hasPrivilege(context.session, table, 'UPDATE');
  return { table, key, identity, changes: fills ? 'nulls' : 'nothing' };
}

/** Returns the reason for each point that was not stored, by its position. */
async function writeMeasurement(points: Points, context: StatementContext): Promise<Map<number, string>> {
  const reasons = new Map<number, string>();
  const reject: Reject = (row, reason) => void (reasons.has(row) || reasons.set(row, reason));
  const prepared = await prepareTable(points, context).catch((error: unknown) => {
    if (!(error instanceof SqlError && UNFIT_TABLE.includes(error.code))) throw error;
    for (let row = 0; row < points.length; row++) reject(row, error.message);
  });
  if (!prepared) return reasons;

  const { table } = prepared;
  const whole = await wholeRows(points, prepared, reject, context);
  const fit = reasons.size > 0 ? otherRows([...reasons.keys()], points.length) : everyRow(points.length);
  const rows = reasons.size > 0 ? takeBatch(whole.rows, fit) : whole.rows;
  const defaulted = whole.defaulted.map((flags) => flags && takeArray(flags, fit));
  const rule = mergeRule(points, prepared, context);
  const write = async (start: number, end: number): Promise<void> => {
    const batch = sliceBatch(rows, start, end);
    if (!rule) return insertBatch(context, table, table.columns, batch);
    const flags = defaulted.map((column) => column?.subarray(start, end));
    for (const row of await mergeBatch(context, rule, batch, flags))
      reject(fit[start + row], `duplicate key: "${rule.key.name}" cannot tell this point from a different one`);
  };
  // A constraint's detail is left out, since it can show stored values.
  await writeOrReject(context, rows.length, write, (row, { message }) => reject(fit[row], message));
  return reasons;
}

/** Creates the tables and columns that the points need. The caller must be ready for `RestartStatement`. */
export async function writePoints(all: readonly Points[], context: StatementContext): Promise<RejectedLine[]> {
  for (const { times, tags, fields } of all)
    for (const vector of [times, ...[...tags, ...fields].map((column) => column.vector)])
      context.memory.reserve(vectorBytes(vector));
  const rejected: RejectedLine[] = [];
  // All writers lock their tables in one order, so that they seldom deadlock.
  for (const points of all.toSorted((a, b) => (a.measurement < b.measurement ? -1 : 1))) {
    const { spans } = points;
    for (const [row, reason] of await writeMeasurement(points, context))
      rejected.push({ start: spans[2 * row], end: spans[2 * row + 1], reason });
  }
  return rejected;
}
