/** Reads a join's build side, and tells the scans under its probe side which keys can match. */
import { columnRef, outputColumns } from '../../planner/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import type { Join } from '../../planner/plan.ts';
import { isVolatile } from '../../planner/traverse.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { comparatorOf } from '../../types/compare.ts';
import { arrayOf, layoutOf, T, type SqlType } from '../../types/sql-type.ts';
import { sqlArray, type Value } from '../../types/value.ts';
import { valuesOf, type Batch, type Vector } from '../../types/vector.ts';
import { collect, compacted, heldBytes, together } from '../batches.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import { canLeaveThread } from '../fragments/pipeline.ts';
import { partitionInput, type Exchange } from '../partition/exchange.ts';
import { canPartition, Partitions } from '../partition/partitions.ts';
import { partitionGroups, partitionRest, partitionRows, resumable } from '../partition/rows.ts';
import { PARTITIONS } from '../partition/split.ts';
import { sidesOf, type Side } from './sides.ts';

/** Up to this many build rows, their keys are passed on as a list; up to the second limit, as a range. */
const KEY_LIST_ROWS = 20_000;
const KEY_RANGE_ROWS = 500_000;
const TABLE_BYTES_PER_ROW = 64;

/** Each fragment hashes a build side again, so a larger one is partitioned. */
export const BROADCAST_ROWS = 300_000;

/** IN must know whether any row at all has a NULL key. */
function isPartitionable({ keys = [], mark }: Join): boolean {
  return keys.length > 0 && !mark?.nullAware && !keys.some(({ left, right }) => isVolatile(left) || isVolatile(right));
}

function fitsWhole({ length, bytes }: Partitions, mostRows: number, memory: MemoryBudget): boolean {
  const size = 2 * bytes.reduce((sum, part) => sum + part) + length * TABLE_BYTES_PER_ROW;
  return length <= mostRows && 2 * size <= memory.available;
}

async function holdOrPartition(
  { plan, keys }: Side,
  execution: Execution,
  memory: MemoryBudget,
  mostRows: number,
): Promise<Batch | Partitions> {
  const held: Batch[] = [];
  // The number of groups is hard to estimate, and shows before any of them is read.
  const isGrouped = plan.kind === 'aggregate' && mostRows < Infinity && canLeaveThread([plan], execution);
  const partitions = isGrouped
    ? await partitionGroups(plan, keys, execution, memory)
    : (plan.estimate ?? 0) > 2 * mostRows && (await partitionRows(plan, keys, execution, memory));
  if (partitions) {
    if (partitions.length > KEY_LIST_ROWS && !(isGrouped && fitsWhole(partitions, mostRows, memory))) return partitions;
    for await (const chunk of partitions.read({ from: 0, to: PARTITIONS })) held.push(chunk);
    await partitions.close();
    memory.reserve(held.reduce((sum, batch) => sum + heldBytes(batch), 0));
    return together(held, plan);
  }
  const holding = memory.share();
  const source = execution.run(plan)[Symbol.asyncIterator]();
  try {
    let [rows, bytes] = [0, 0];
    for await (const { length, columns } of resumable(source)) {
      held.push({ length, columns: columns.map(compacted) });
      bytes += 2 * heldBytes(held.at(-1)!);
      if ((rows += length) <= mostRows && holding.tryResize(bytes + rows * TABLE_BYTES_PER_ROW)) continue;
      holding.release();
      return await partitionRest(plan, keys, [held, resumable(source)], execution, memory);
    }
    holding.resize(bytes / 2);
    return together(held, plan);
  } finally {
    await source.return?.();
  }
}

/** Partitions the probe side like the build side. */
export async function joinExchange(
  plan: Join,
  built: Partitions,
  execution: Execution,
  memory: MemoryBudget,
): Promise<Exchange> {
  const { build, probe } = sidesOf(plan);
  const [held, streamed] = [build, probe].map((side, input) => partitionInput(input, outputColumns(side.plan)));
  const sides = build.isLeft ? { left: held, right: streamed } : { left: streamed, right: held };
  const inputs = [built, await partitionRows(probe.plan, probe.keys, execution, memory)];
  return { node: { ...plan, ...sides, keyFilters: undefined }, inputs };
}

/** One batch, unless the side has more than `mostRows` rows or does not fit in memory, and can be partitioned. */
export async function readBuildSide(
  plan: Join,
  execution: Execution,
  memory: MemoryBudget,
  mostRows = Infinity,
): Promise<Batch | Partitions> {
  const { build } = sidesOf(plan);
  const batch = await (canPartition(execution) && isPartitionable(plan)
    ? holdOrPartition(build, execution, memory, mostRows)
    : collect(build.plan, execution, memory));
  publishKeys(plan, batch, execution);
  return batch;
}

export function publishKeys(plan: Join, batch: Batch | Partitions, execution: Execution): void {
  const { build } = sidesOf(plan);
  for (const { slot, key } of plan.keyFilters ?? []) {
    const expr = build.keys[key];
    execution.narrowings.set(slot, (column) => {
      if (batch instanceof Partitions || batch.length > KEY_RANGE_ROWS) return [];
      const values = valuesOf(compileExpr(expr, outputColumns(build.plan), execution.scope)(batch, null), expr.type);
      if (plan.keys![key].nullsEqual && values.includes(null)) return [];
      return keyConditions(column, asColumnValues(values, expr.type, column.type));
    });
  }
}

/** The conditions under which the scanned column can equal one of `keys`. */
export function narrowByKeys(column: Column, keys: Vector, type: SqlType): Expr[] {
  if (keys.length > KEY_RANGE_ROWS) return [];
  return keyConditions(column, asColumnValues(valuesOf(keys, type), type, column.type));
}

/** The scanned column may be a narrower integer than the key, which then cannot match beyond its range. */
function asColumnValues(values: readonly Value[], from: SqlType, to: SqlType): Value[] {
  const present = values.filter((value) => value !== null);
  return layoutOf(from) === layoutOf(to) ? present : present.map(Number).filter((value) => value === (value | 0));
}

function keyConditions(column: Column, values: readonly Value[]): Expr[] {
  const { type } = column;
  const ref = columnRef(column);
  if (values.length !== 1 && values.length <= KEY_LIST_ROWS) {
    const list: Expr = { kind: 'constant', type: arrayOf(type), value: sqlArray(values) };
    return [{ kind: 'quantified', type: T.bool, operator: '=', all: false, args: [ref, list] }];
  }
  const compared = (operator: '=' | '>=' | '<=', value: Value): Expr => ({
    kind: 'compare',
    type: T.bool,
    operator,
    args: [ref, { kind: 'constant', type, value }],
  });
  if (values.length === 1) return [compared('=', values[0])];
  const compare = comparatorOf(type);
  return [
    compared(
      '>=',
      values.reduce((least, value) => (compare(value, least) < 0 ? value : least)),
    ),
    compared(
      '<=',
      values.reduce((greatest, value) => (compare(value, greatest) > 0 ? value : greatest)),
    ),
  ];
}
