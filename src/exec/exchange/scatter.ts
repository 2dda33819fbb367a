/** Divides the blocks of a large scan among fragments, each of which runs the whole stage on its share. */
import { collects } from '../../planner/physical/aggregate-calls.ts';
import { callsFunctions, runsAnywhere } from '../../planner/physical/exchanges.ts';
import type { Scan } from '../../planner/plan.ts';
import { layoutOf } from '../../types/sql-type.ts';
import { stretchesOf } from '../cache/cached-segments.ts';
import type { Execution, Stage } from '../execution.ts';
import { loadedRows, loadMorsels } from '../scan/load.ts';
import { wantedRows, type ScanReads } from '../scan/prune.ts';
import type { Task } from '../task.ts';
import { fragmentOf, sizeShareOf, type ScanFragment } from './fragment.ts';
import { gather, type Job } from './gather.ts';
import { sharesBySite, sharesInOrder, type Share } from './shares.ts';

/** A fragment that only compares numbers and adds them to a few groups is soon done, and may read this many times more. */
const LIGHT_FACTOR = 7;
const FEW_GROUPS = 1024;
/** A fragment without an aggregate or limit returns its rows, so it takes fewer. */
const STREAMED_FRAGMENT_ROWS = 65_536;
/** The part of a query's memory that its fragments' blocks may take while they are in flight. */
const IN_FLIGHT_SHARE = 0.25;
const TYPICAL_VALUE_BYTES = 8;
const TYPICAL_TEXT_BYTES = 48;

export function isWorthScattering(scan: Scan, { reads }: ScanReads, { tuning }: Execution): boolean {
  return wantedRows(reads) >= tuning.thresholds.parallelRows && runsAnywhere(scan);
}

function rowBytesOf({ columns }: Scan): number {
  const sizes = columns.map(({ type }) => (layoutOf(type) === 'bytes' ? TYPICAL_TEXT_BYTES : TYPICAL_VALUE_BYTES));
  return sizes.reduce((sum, size) => sum + size, 0) || TYPICAL_VALUE_BYTES;
}

/** Whether it is an aggregate of few groups, straight over fixed-width columns, that calls no function for each row. */
function isLight({ plan, partial, scan }: ScanFragment): boolean {
  if (partial?.kind !== 'aggregate' || plan !== scan) return false;
  const { estimate = Infinity } = partial as { estimate?: number };
  const isFixed = scan.columns.every(({ type }) => layoutOf(type) !== 'bytes' && layoutOf(type) !== 'boxed');
  return (
    estimate <= FEW_GROUPS && isFixed && !partial.aggregates.some(collects) && ![partial, scan].some(callsFunctions)
  );
}

function mostRowsOf(fragment: ScanFragment): number {
  const { fragmentRows } = fragment.tuning.thresholds;
  if (!fragment.partial && !fragment.partitionBy) return Math.min(fragmentRows, STREAMED_FRAGMENT_ROWS);
  const rows = isLight(fragment)
    ? fragmentRows * Math.max(1, LIGHT_FACTOR / (fragment.scan.columns.length || 1))
    : fragmentRows;
  return rows * sizeShareOf(fragment.partial);
}

export function scatter(scan: Scan, { reads, range }: ScanReads, stage: Stage, execution: Execution): Task {
  const { dispatcher, memory } = execution.environment!;
  const fragment = { ...fragmentOf(stage, { node: scan, replacement: scan, inputs: 0 }, execution), scan };
  const stretches = stretchesOf(fragment, reads, execution);
  const computed = stretches.flatMap((stretch) => (stretch.states ? [] : stretch.reads));
  const sites = dispatcher.place(scan.table, computed);
  const inFlight = 2 * [...new Set(sites)].reduce((sum, { width }) => sum + width, 0) || 1;
  const limits = {
    rows: mostRowsOf(fragment),
    loaded: (IN_FLIGHT_SHARE * memory.limit) / (inFlight * rowBytesOf(scan)),
  };
  const divide = fragment.partial?.kind === 'aggregate' ? sharesBySite : sharesInOrder;
  const total = loadedRows(computed);
  let [placed, loaded] = [0, 0];

  const jobOf = ({ site, reads: own }: Share, settle: Job['settle']): Job => {
    const share = { reads: own, range, place: { before: loaded, total } };
    loaded += loadedRows(own);
    return {
      send: () => site.run(fragment, share, execution.interrupt),
      settle,
      here: () => execution.nested((consume) => loadMorsels(scan, share, share.place, consume)),
    };
  };
  const jobs = stretches.flatMap(({ reads: own, states, keep }): Job[] => {
    if (states) return states.map((state) => ({ send: async () => ({ state, rowCounts: [] }), here: () => execution }));
    const shares = divide(own, sites.slice(placed, (placed += own.length)), limits);
    const settle = keep?.(shares.length);
    return shares.map((share) => jobOf(share, settle));
  });
  return gather(jobs, inFlight, fragment, stage, execution);
}
