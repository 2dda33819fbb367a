/** Finds a scan's rows through an index, where that is cheaper than testing what the synopses leave. */
import type { Scan } from '../../planner/plan.ts';
import { allEnded } from '../../runtime/promises.ts';
import type { Part, TableSnapshot } from '../../storage/block.ts';
import type { Hits } from '../../storage/index/hits.ts';
import { everyRow } from '../../storage/index/keys.ts';
import type { Visit } from '../../storage/index/level.ts';
import type { SortedRun } from '../../storage/index/sorted-run.ts';
import type { NodeProfile } from '../context.ts';
import { profileOf, type Execution } from '../execution.ts';
import { ready, wait, type Task } from '../task.ts';
import { conditionsOf, type Condition, type ScanConditions } from './conditions.ts';
import { chooseIndexes, type IndexChoice } from './index-choice.ts';
import { pruneScan, type FoundRows, type ScanReads } from './prune.ts';
import { candidateBlocks } from './spans.ts';
import { readsByValueMaps } from './value-maps.ts';
import { countFirstBlocks } from './first-blocks.ts';

/** So many entries of a run in memory are taken without asking the synopses. */
const FEW_ENTRIES = 256;
/** Reading an entry and fetching its row costs about as much as testing this many rows. */
const ROWS_PER_ENTRY = 16;
/** The rows of more entries than this are likely to be in every block of a segment. */
const MAX_ENTRIES = 16_384;
const PARALLEL_RUNS = 16;

/** A run that is worth reading, if it has at most so many entries for the parts at these positions. */
interface Search extends Visit<SortedRun> {
  readonly positions: ReadonlySet<number>;
  readonly mostEntries: number;
}

/** Counts the rows that the synopses neither rule out nor vouch for. Returns undefined if they rule out all. */
function doubtfulRows(part: Part, { table }: Scan, conditions: readonly Condition[]): number | undefined {
  let rows: number | undefined;
  for (const { block } of candidateBlocks(part, table, conditions)) {
    let doubtful = false;
    const possible = conditions.every(({ judge, about }) => {
      const verdict = judge(block);
      doubtful ||= verdict === 'some' && about === 'rows';
      return verdict !== 'none';
    });
    if (possible) rows = (rows ?? 0) + (doubtful ? block.rows : 0);
  }
  return rows;
}

function sorted(numbers: number[]): number[] {
  return numbers.length > 1 ? numbers.sort((a, b) => a - b) : numbers;
}

/** Its cost follows the runs that the keys fall in and the parts that have rows, not the size of the table. */
class LookUp {
  /** By the part's position: the rows that may be wanted, or undefined to scan it. Other parts have no wanted row. */
  private readonly found = new Map<number, (FoundRows & { offsets: number[] }) | undefined>();
  private readonly snapshot: TableSnapshot;

  constructor(
    private readonly scan: Scan,
    private readonly execution: Execution,
    private readonly conditions: ScanConditions,
  ) {
    this.snapshot = execution.environment!.statement.read(scan.table);
  }

  /** Tries the first index for the `open` parts, or for all, and the others for those where it finds too much. */
  *through([choice, ...others]: readonly IndexChoice[], open?: ReadonlySet<number>): Task<ScanReads> {
    const { parts, indexes } = this.snapshot;
    const tree = indexes.treeOf(this.scan.table, choice.index);
    for (const position of indexes.unindexedIn(tree, parts.length))
      if (!open || open.has(position)) this.found.set(position, undefined);
    const searches: Search[] = [];
    for (const visit of tree.route(choice, everyRow(choice.ranges.lows.length), this.conditions.range)) {
      const hits = visit.member.peek(choice, visit.rows, FEW_ENTRIES);
      if (hits) this.take(hits, choice, open);
      else this.weigh(visit, open, searches);
    }
    if (searches.length === 0) return this.reads();
    const refused = yield* wait(this.search(searches, choice));
    if (refused.size > 0 && others.length > 0) return yield* this.through(others, refused);
    for (const position of refused) this.found.set(position, undefined);
    return this.reads();
  }

  /** Adds the run to `searches`, unless the synopses leave few rows of its parts in doubt. */
  private weigh(visit: Visit<SortedRun>, open: ReadonlySet<number> | undefined, searches: Search[]): void {
    const positions = new Set<number>();
    let doubtful = 0;
    for (const position of visit.member.tablets) {
      if (position < 0 || (open && !open.has(position))) continue;
      const rows = doubtfulRows(this.snapshot.parts[position], this.scan, this.conditions.all);
      if (rows !== undefined) positions.add(position);
      doubtful += rows ?? 0;
    }
    const mostEntries = Math.min(doubtful / ROWS_PER_ENTRY, MAX_ENTRIES * positions.size);
    if (doubtful > this.execution.tuning.thresholds.indexRows) searches.push({ ...visit, positions, mostEntries });
    else for (const position of positions) this.found.set(position, undefined);
  }

  /** Resolves with the positions of the parts whose runs have too many entries. */
  private async search(searches: Search[], choice: IndexChoice): Promise<Set<number>> {
    const refused = new Set<number>();
    const searchRun = async ({ member, rows, positions, mostEntries }: Search): Promise<void> => {
      const hits = await member.find(choice, rows, mostEntries);
      if (hits) this.take(hits, choice, positions);
      else for (const position of positions) refused.add(position);
    };
    while (searches.length > 0) {
      await allEnded(searches.splice(-PARALLEL_RUNS).map(searchRun));
      this.execution.interrupt.check();
    }
    return refused;
  }

  private take(
    { positions, offsets }: Hits,
    { index, open }: IndexChoice,
    wanted: ReadonlySet<number> | undefined,
  ): void {
    for (let at = 0; at < positions.length; at++) {
      const position = positions[at];
      if (wanted && !wanted.has(position)) continue;
      if (!this.found.get(position)?.offsets.push(offsets[at]))
        this.found.set(position, { offsets: [offsets[at]], open });
    }
    const profile = profileOf(this.scan, this.execution);
    if (!profile) return;
    profile.indexHits ??= new Map();
    profile.indexHits.set(index.name, (profile.indexHits.get(index.name) ?? 0) + offsets.length);
  }

  private reads(): ScanReads {
    const byPart = new Map<Part, FoundRows | undefined>();
    for (const position of sorted([...this.found.keys()])) {
      const rows = this.found.get(position);
      if (rows) sorted(rows.offsets);
      byPart.set(this.snapshot.parts[position], rows);
    }
    return pruneScan(this.scan, this.execution, this.conditions, byPart);
  }
}

function* noteInProfile(finding: Task<ScanReads>, { parts }: TableSnapshot, profile: NodeProfile): Task<ScanReads> {
  const found = yield* finding;
  const pruning = (profile.pruning ??= { segmentsRead: 0, segmentsSkipped: 0, blocksRead: 0, blocksSkipped: 0 });
  const wanted = new Set(found.reads.map(({ block }) => block.firstRowId));
  for (const { zone, blocks } of parts) {
    const read = blocks.filter(({ block }) => wanted.has(block.firstRowId)).length;
    if (zone !== 'log') pruning[read > 0 ? 'segmentsRead' : 'segmentsSkipped']++;
    pruning.blocksRead += read;
    pruning.blocksSkipped += blocks.length - read;
  }
  return found;
}

/** `pruneScan`, with the help of value maps and the table's indexes. It waits only if it has to read an index. */
export function findReads(scan: Scan, execution: Execution): Task<ScanReads> {
  const snapshot = execution.environment!.statement.read(scan.table);
  const chosen = chooseReads(scan, snapshot, execution);
  const finding = scan.hints?.first ? narrowToFirst(chosen, scan, execution) : chosen;
  return execution.profile ? noteInProfile(finding, snapshot, profileOf(scan, execution)!) : finding;
}

function* narrowToFirst(chosen: Task<ScanReads>, scan: Scan, execution: Execution): Task<ScanReads> {
  return yield* countFirstBlocks(yield* chosen, scan, execution);
}

function chooseReads(scan: Scan, snapshot: TableSnapshot, execution: Execution): Task<ScanReads> {
  const mapped = readsByValueMaps(scan, snapshot, execution);
  if (mapped) return ready(mapped);
  const { disabled, thresholds } = execution.tuning;
  const conditions = conditionsOf(scan, execution);
  const mayLookUp = snapshot.rows > thresholds.indexRows && !disabled.has('index_lookup');
  const choices = mayLookUp ? chooseIndexes(scan, conditions.all, execution.scope) : [];
  if (choices.length === 0) return ready(pruneScan(scan, execution, conditions));
  return new LookUp(scan, execution, conditions).through(choices);
}
