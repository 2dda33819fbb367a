/** Answers count, sum, avg, min and max for whole blocks from their synopses. */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { collects } from '../../planner/physical/aggregate-calls.ts';
import type { Aggregate, AggregateCall, Scan } from '../../planner/plan.ts';
import type { Block, ColumnSynopsis } from '../../storage/block.ts';
import { layoutOf } from '../../types/sql-type.ts';
import { fixedVector, vectorOf } from '../../types/vector.ts';
import { profileOf, type Execution } from '../execution.ts';
import { wantedRows, type ScanReads } from '../scan/prune.ts';
import { isWhole } from '../scan/whole.ts';
import type { Aggregator } from './aggregator.ts';
import { integerSumState } from './integers.ts';

function kernelOf({ fn }: AggregateCall): AggregateFunction['kernel'] {
  return functionByKey<AggregateFunction>(fn).kernel;
}

function isOfFloats({ args }: AggregateCall): boolean {
  return args.length > 0 && layoutOf(args[0].type) === 'f64';
}

function isAnswerable(call: AggregateCall): boolean {
  if (call.filter || collects(call) || call.args.some(({ kind }) => kind !== 'column')) return false;
  return kernelOf(call) !== undefined;
}

function answers(
  synopsis: ColumnSynopsis | undefined,
  kernel: NonNullable<AggregateFunction['kernel']>,
  isFloat: boolean,
): boolean {
  if (!synopsis || kernel === 'count') return synopsis !== undefined;
  if (kernel === 'sum' || kernel === 'avg') return synopsis.sum !== undefined;
  // A synopsis does not say which of the two zeros came last.
  return !isFloat || synopsis[kernel] !== 0;
}

function sourceOf({ args: [arg] }: AggregateCall, { columns, sources }: Scan): number | undefined {
  return arg?.kind === 'column' ? sources[columns.findIndex(({ id }) => id === arg.id)] : undefined;
}

function addBlocks(blocks: readonly Block[], plan: Aggregate, { tables: [table] }: Aggregator): void {
  const groups = new Int32Array(blocks.length);
  plan.aggregates.forEach((call, at) => {
    const [kernel, source] = [kernelOf(call), sourceOf(call, plan.input as Scan)];
    if (kernel === 'min' || kernel === 'max') {
      const extremes = blocks.map((block) => block.synopsis(source!)![kernel]);
      return table.accumulators[at].add([vectorOf(extremes, call.column.type)], { groups, bounds: null });
    }
    const present = (block: Block): number => block.rows - (source === undefined ? 0 : block.synopsis(source)!.nulls);
    const counts = fixedVector(Float64Array.from(blocks, present));
    if (kernel === 'count') return table.accumulators[at].merge([counts], groups);
    const sums = Float64Array.from(blocks, (block) => block.synopsis(source!)!.sum!);
    table.accumulators[at].merge(
      isOfFloats(call) ? [fixedVector(sums), counts] : integerSumState(sums, counts),
      groups,
    );
  });
}

/** Adds what it can of a scan to the aggregator, and returns the rest, which must be read. */
export function summarize(
  all: ScanReads,
  plan: Aggregate,
  aggregator: () => Aggregator,
  execution: Execution,
): ScanReads {
  const [{ keys, grouping, aggregates }, scan] = [plan, plan.input as Scan];
  const { disabled, thresholds } = execution.tuning;
  if (keys.length > 0 || grouping || scan.hints?.seriesEnd || disabled.has('synopsis_aggregates')) return all;
  if (wantedRows(all.reads) < thresholds.synopsisRows || !aggregates.every(isAnswerable)) return all;
  const tests = aggregates.map((call) => {
    const [source, kernel, isFloat] = [sourceOf(call, scan), kernelOf(call)!, isOfFloats(call)];
    return (block: Block): boolean => source === undefined || answers(block.synopsis(source), kernel, isFloat);
  });
  const blocks: Block[] = [];
  const reads = all.reads.filter((read) => {
    const answered = isWhole(read, all.range) && tests.every((test) => test(read.block));
    if (answered) blocks.push(read.block);
    return !answered;
  });
  if (blocks.length > 0) addBlocks(blocks, plan, aggregator());
  const profile = profileOf(scan, execution);
  if (profile) {
    profile.rows += blocks.reduce((sum, { rows }) => sum + rows, 0);
    profile.pruning!.blocksSummarized = (profile.pruning!.blocksSummarized ?? 0) + blocks.length;
  }
  return { ...all, reads };
}
