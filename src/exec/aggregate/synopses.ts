/** Answers count, sum, avg, min and max for whole blocks from their synopses. */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Aggregate, AggregateCall, Scan } from '../../planner/plan.ts';
import type { Block, ColumnSynopsis } from '../../storage/block.ts';
import { layoutOf } from '../../types/sql-type.ts';
import { fixedVector, vectorOf } from '../../types/vector.ts';
import type { ScanReads } from '../scan/prune.ts';
import { isWhole } from '../scan/whole.ts';
import type { Aggregator } from './aggregator.ts';
import { collects } from './choose.ts';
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

/** Returns a function that adds what it can of a scan to the aggregator, and leaves the rest to be read. */
export function synopsisReader(plan: Aggregate, aggregator: Aggregator): ((all: ScanReads) => ScanReads) | undefined {
  const { input, keys, grouping, aggregates } = plan;
  if (input.kind !== 'scan' || input.hints?.seriesEnd || keys.length > 0 || grouping || !aggregates.every(isAnswerable))
    return undefined;
  const tests = aggregates.map((call) => {
    const [source, kernel, isFloat] = [sourceOf(call, input), kernelOf(call)!, isOfFloats(call)];
    return (block: Block): boolean => source === undefined || answers(block.synopsis(source), kernel, isFloat);
  });
  return (all) => {
    const blocks: Block[] = [];
    const reads = all.reads.filter((read) => {
      const answered = isWhole(read, all.range) && tests.every((test) => test(read.block));
      if (answered) blocks.push(read.block);
      return !answered;
    });
    addBlocks(blocks, plan, aggregator);
    return { ...all, reads };
  };
}
