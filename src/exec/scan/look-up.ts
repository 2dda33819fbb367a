/** Finds a scan's rows in each segment through an index, where that is cheaper than testing what the synopses leave. */
import type { Scan } from '../../planner/plan.ts';
import { allEnded } from '../../runtime/semaphore.ts';
import type { Part } from '../../storage/block.ts';
import { profileOf, type Execution } from '../execution.ts';
import { candidateBlocks } from './spans.ts';
import { conditionsOf, type Condition } from './conditions.ts';
import { chooseIndexes, type IndexChoice } from './index-choice.ts';
import { pruneScan, type ScanReads } from './prune.ts';

/** Testing so many rows costs no more than one look-up. */
const FEW_ROWS = 1024;
/** Reading an entry and fetching its row costs about as much as testing this many rows. */
const ROWS_PER_ENTRY = 16;
/** The rows of more entries than this are likely to be in every block of a segment. */
const MAX_ENTRIES = 16_384;
const PARALLEL_SEGMENTS = 16;
const NO_ROWS = new Int32Array();

interface Candidate {
  readonly part: Part;
  /** Those that the synopses can neither rule out nor vouch for. */
  readonly doubtfulRows: number;
}

/** Undefined when the synopses rule out every block. */
function candidateOf(part: Part, { table }: Scan, conditions: readonly Condition[]): Candidate | undefined {
  let doubtfulRows: number | undefined;
  for (const { block } of candidateBlocks(part, table, conditions)) {
    let doubtful = false;
    const possible = conditions.every(({ judge, about }) => {
      const verdict = judge(block);
      doubtful ||= verdict === 'some' && about === 'rows';
      return verdict !== 'none';
    });
    if (possible) doubtfulRows = (doubtfulRows ?? 0) + (doubtful ? block.rows : 0);
  }
  return doubtfulRows === undefined ? undefined : { part, doubtfulRows };
}

async function search(
  { part, doubtfulRows }: Candidate,
  choices: readonly IndexChoice[],
  used: Map<string, number>,
): Promise<Int32Array | undefined> {
  for (const { index, ranges } of choices) {
    const mostEntries = Math.min(doubtfulRows / ROWS_PER_ENTRY, MAX_ENTRIES);
    const offsets = await part.indexRuns!.get(index.oid)?.find(ranges, mostEntries);
    if (!offsets) continue;
    used.set(index.name, (used.get(index.name) ?? 0) + offsets.length);
    return offsets;
  }
  return undefined;
}

/** `pruneScan`, with the help of the table's indexes. */
export function findReads(scan: Scan, execution: Execution): ScanReads | Promise<ScanReads> {
  const conditions = conditionsOf(scan, execution);
  const choices = chooseIndexes(scan, conditions.all, execution.scope);
  if (choices.length === 0) return pruneScan(scan, execution, conditions);
  const found = new Map<Part, Int32Array | undefined>();
  const candidates: Candidate[] = [];
  for (const part of execution.environment!.statement.read(scan.table).parts) {
    if (!part.indexRuns) continue;
    const candidate = candidateOf(part, scan, conditions.all);
    if (!candidate) found.set(part, NO_ROWS);
    else if (candidate.doubtfulRows > FEW_ROWS) candidates.push(candidate);
  }
  const profile = profileOf(scan, execution);
  const used = profile ? (profile.indexHits ??= new Map()) : new Map<string, number>();
  const searchIn = async (candidate: Candidate): Promise<unknown> =>
    found.set(candidate.part, await search(candidate, choices, used));
  const searchRest = (): ScanReads | Promise<ScanReads> => {
    execution.interrupt.check();
    if (candidates.length === 0) return pruneScan(scan, execution, conditions, found);
    return allEnded(candidates.splice(-PARALLEL_SEGMENTS).map(searchIn)).then(searchRest);
  };
  return searchRest();
}
