/** Decides, from synopses alone, which blocks a scan reads and which of their series. */
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import type { Part, SeriesRuns, VisibleBlock } from '../../storage/block.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import { wordsOf } from '../../types/vector.ts';
import type { Execution } from '../execution.ts';
import { rowRange } from '../expr/evaluator.ts';
import { conditionsOf, type Condition, type ScanConditions, type TimeRange } from './conditions.ts';
import { segmentEnds } from './segment-ends.ts';
import { keepFirstBlocks } from './first-blocks.ts';
import { supersededTest } from './superseded-blocks.ts';
import { mayHaveSeries, seekBlocks, seekRuns } from './seek.ts';
import { chosenParts } from './segments.ts';
import { keepSeriesEnds } from './series-ends.ts';
import { candidateBlocks, partsWithin } from './spans.ts';
import { timeAt } from './time-search.ts';

export interface BlockRead extends VisibleBlock {
  /** The runs wanted of a sorted block. */
  readonly runs?: Int32Array;
  /** The only rows that may be wanted, as from an index. They rise, and none is hidden. */
  readonly only?: Int32Array;
  /** The conditions left to test row by row. */
  readonly filters: readonly Expr[];
  /** An estimate, before `filters`. */
  readonly rows: number;
}

export function wantedRows(reads: readonly BlockRead[]): number {
  return reads.reduce((sum, { rows }) => sum + rows, 0);
}

export interface ScanReads {
  readonly reads: readonly BlockRead[];
  /** This range is still to be cut out of each run that has `times`. */
  readonly range: TimeRange;
}

/** The rows of a part that an index gave. */
export interface FoundRows {
  /** The rows' positions in the part, in ascending order. */
  readonly offsets: readonly number[];
  /** The conditions that they may still fail. */
  readonly open: readonly Condition[];
}

/** `found` has the only parts that may have wanted rows, and those rows where they are known. */
export function pruneScan(
  scan: Scan,
  execution: Execution,
  conditions = conditionsOf(scan, execution),
  found?: ReadonlyMap<Part, FoundRows | undefined>,
): ScanReads {
  const snapshot = execution.environment!.statement.read(scan.table);
  const { range } = conditions;
  const isBounded = range.low > INT64_MIN || range.high < INT64_MAX;
  const parts = found
    ? [...found.keys()]
    : (isBounded && snapshot.partsNear?.(range.low, range.high)) || snapshot.parts;
  const chosen = chosenParts(scan, partsWithin(parts, scan.table, range), execution);
  const candidates = chosen.map((part) => (found?.get(part) ? [] : blocksOf(part, scan, conditions, execution)));
  const end = scan.hints?.seriesEnd;
  const isSuperseded =
    end && !execution.tuning.disabled.has('superseded_blocks')
      ? supersededTest(candidates, end, conditions)
      : undefined;
  let reads: BlockRead[] = [];
  chosen.forEach((part, at) => {
    const rows = found?.get(part);
    if (rows) for (const read of readsAt(part, rows)) reads.push(read);
    for (const visible of candidates[at]) {
      const read = !isSuperseded?.(visible.block) && pruneBlock(visible, conditions);
      if (read) reads.push(read);
    }
  });
  if (scan.hints?.seriesEnd) reads = keepSeriesEnds(reads, scan, conditions);
  if (scan.hints?.first && reads.length > 1) reads = keepFirstBlocks({ reads, range }, scan);
  return { reads, range };
}

function blocksOf(
  part: Part,
  scan: Scan,
  conditions: ScanConditions,
  { tuning, environment }: Execution,
): readonly VisibleBlock[] {
  const sought = conditions.sought && seekBlocks(part, conditions.sought);
  if (sought) return sought;
  const candidates = candidateBlocks(part, scan.table, conditions.all);
  const ends =
    candidates.length > 1 &&
    !tuning.disabled.has('segment_ends') &&
    segmentEnds(part, scan, conditions, environment!.derivedCache);
  return ends ? [{ block: ends, hidden: null }] : candidates;
}

/** All of a segment's blocks but the last are of one size. */
function readsAt({ blocks }: Part, { offsets, open }: FoundRows): BlockRead[] {
  const filters = open.map(({ expr }) => expr);
  const size = blocks[0].block.rows;
  const reads: BlockRead[] = [];
  for (let next = 0; next < offsets.length;) {
    const start = offsets[next] - (offsets[next] % size);
    const { block, hidden } = blocks[start / size];
    const rows: number[] = [];
    for (; next < offsets.length && offsets[next] < start + size; next++) {
      if (offsets[next] !== offsets[next - 1] && !hidden?.[offsets[next] - start]) rows.push(offsets[next] - start);
    }
    if (rows.length > 0 && open.every(({ judge }) => judge(block) !== 'none'))
      reads.push({ block, hidden, filters, rows: rows.length, only: new Int32Array(rows) });
  }
  return reads;
}

function pruneBlock({ block, hidden }: VisibleBlock, conditions: ScanConditions): BlockRead | undefined {
  if (block.rows === 0) return undefined;
  const { runs } = block;
  const sought = runs && conditions.sought && seekRuns(runs, conditions.sought);
  if (sought?.length === 0 || (!runs && conditions.sought && !mayHaveSeries(block, conditions.sought)))
    return undefined;
  const filters: Expr[] = [];
  let bySeries = false;
  let byTime = false;
  for (const { expr, judge, about } of conditions.all) {
    if (sought && expr === conditions.sought!.expr) continue;
    // The times of a few runs are tested sooner than a judge is made.
    const verdict = sought && about === 'time' && runs!.times ? 'some' : judge(block);
    if (verdict === 'none') return undefined;
    if (verdict === 'all') continue;
    if (about === 'series' && runs) bySeries = true;
    else if (about === 'time' && runs?.times) byTime = true;
    else filters.push(expr);
  }
  if (!runs) return { block, hidden, filters, rows: block.rows };
  const length = runs.starts.length - 1;
  const named = sought ? new Int32Array(sought) : null;
  const candidates = bySeries
    ? conditions.series({ length, columns: runs.keys }, named)
    : (named ?? rowRange(0, length));
  const wanted = byTime ? runsWithin(runs, candidates, conditions.range) : wholeRuns(runs, candidates);
  return wanted.runs.length > 0 ? { block, hidden, filters, rows: wanted.rows, runs: wanted.runs } : undefined;
}

type WantedRuns = Required<Pick<BlockRead, 'runs' | 'rows'>>;

function wholeRuns({ starts }: SeriesRuns, runs: Int32Array): WantedRuns {
  if (runs.length === starts.length - 1) return { runs, rows: starts[runs.length] };
  return { runs, rows: runs.reduce((sum, run) => sum + starts[run + 1] - starts[run], 0) };
}

/** Overwrites `candidates`. Rounding times to floats keeps their order, so it can only keep a run too many. */
function runsWithin({ starts, times }: SeriesRuns, candidates: Int32Array, range: TimeRange): WantedRuns {
  const [firsts, lasts] = [wordsOf(times!.first), wordsOf(times!.last)];
  const [low, high] = [Number(range.low), Number(range.high)];
  let kept = 0;
  let rows = 0;
  for (let i = 0; i < candidates.length; i++) {
    const run = candidates[i];
    const first = timeAt(firsts, run);
    const last = timeAt(lasts, run);
    if (last < low || first > high) continue;
    const share = last > first ? (Math.min(last, high) - Math.max(first, low)) / (last - first) : 1;
    candidates[kept++] = run;
    rows += share * (starts[run + 1] - starts[run]);
  }
  return { runs: kept < candidates.length ? candidates.slice(0, kept) : candidates, rows };
}
