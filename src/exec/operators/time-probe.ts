import { columnRef } from '../../planner/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import type { Plan, Scan, TimeProbe } from '../../planner/plan.ts';
import { compare, constant } from '../../planner/rules/build.ts';
import { inputsOf } from '../../planner/traverse.ts';
import { collect, pushInBatches } from '../buffering.ts';
import type { Execution, Sink } from '../execution.ts';
import type { TimeRange } from '../scan/conditions.ts';
import { pruneScan } from '../scan/prune.ts';
import type { Task } from '../task.ts';

/** Each attempt covers this many times as much as the last, so the wasted ones cost a fraction of the final one. */
const WIDENING = 8n;
/** Keeps the arithmetic clear of infinite times. */
const FARTHEST_TIME = 2n ** 56n;

export function* timeProbe(plan: TimeProbe, execution: Execution, { push }: Sink): Task {
  const { input, slot } = plan;
  const memory = execution.memory.share();
  try {
    for (const narrowing of attemptsOf(plan, execution)) {
      execution.narrowings.set(slot, narrowing);
      const found = yield* collect(input, execution, memory);
      if (found.length >= plan.rows) return yield* pushInBatches(found, execution, push);
      memory.release();
    }
  } finally {
    execution.narrowings.delete(slot);
    memory.release();
  }
  yield* execution.run(input, { push });
}

function probedScan(plan: Plan, slot: number): Scan | undefined {
  if (plan.kind === 'scan') return plan.probeSlot === slot ? plan : undefined;
  return inputsOf(plan)
    .map((input) => probedScan(input, slot))
    .find((scan) => scan !== undefined);
}

/** The times that the scan may meet, and about how many rows. Undefined when NULL times come first, or bounds are unknown. */
function extentOf(
  { input, slot, nullsFirst }: TimeProbe,
  execution: Execution,
): (TimeRange & { rows: number }) | undefined {
  const scan = probedScan(input, slot)!;
  const { reads, range } = pruneScan(scan, execution.nested());
  let [low, high, rows] = [range.high, range.low, 0];
  for (const read of reads) {
    const synopsis = read.block.synopsis(scan.table.layout.timeColumn!);
    if (!synopsis || (nullsFirst && synopsis.nulls > 0)) return undefined;
    const [min, max] = [synopsis.min, synopsis.max] as (bigint | null)[];
    if (min !== null && min < low) low = min;
    if (max !== null && max > high) high = max;
    rows += read.rows;
  }
  return { low: low > range.low ? low : range.low, high: high < range.high ? high : range.high, rows };
}

/** The conditions on the time column in each attempt. They cut on the grid, so that no bucket is cut in two. */
function* attemptsOf(plan: TimeProbe, execution: Execution): Generator<(time: Column) => Expr[]> {
  const extent = extentOf(plan, execution);
  if (
    !extent ||
    extent.rows <= execution.tuning.thresholds.timeProbeRows ||
    extent.low < -FARTHEST_TIME ||
    extent.high > FARTHEST_TIME
  )
    return;
  const { low, high } = extent;
  const { width, origin } = plan.grid ?? { width: 1n, origin: 0n };
  const floor = (time: bigint): bigint => time - ((((time - origin) % width) + width) % width);
  const wanted = BigInt(plan.rows);
  const first = plan.grid
    ? wanted * width
    : ((high - low) * (4n * wanted + 1000n)) / BigInt(Math.ceil(extent.rows)) + 1n;
  for (let span = first; 2n * span < high - low; span *= WIDENING) {
    const edge = plan.descending ? floor(high) + width - span : floor(low) + span;
    yield (time) => [compare(plan.descending ? '>=' : '<', columnRef(time), constant(edge, time.type))];
  }
}
