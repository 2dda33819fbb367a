/** Looks for a batch's unique keys in tablets: in the memtables of those in memory, and the runs of the others. */
import type { Index, Table, TableColumn } from '../../catalog/objects.ts';
import { isServedByOrder } from '../../catalog/point-keys.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { Batch, BytesVector, Vector } from '../../types/vector.ts';
import type { Block, ColumnSynopsis } from '../block.ts';
import { summarize } from '../column-synopsis.ts';
import { hashKeys, hasRepeats, type HashedKeys } from '../index/hashed-keys.ts';
import { ALL_TIMES, type IndexTree, type Times } from '../index/index-tree.ts';
import { keyRanges, type KeyRanges } from '../index/key-ranges.ts';
import { keysRise } from '../index/sort-keys.ts';
import type { FoundRow } from './fetch-rows.ts';
import type { MemoryRows } from './memory-rows.ts';
import { OrderedSearch } from './ordered-search.ts';
import type { StoredRows } from './stored-tablet.ts';
import { blocksOf, type TableVersion, type TabletRows } from './table-version.ts';
import { keyColumns, keyPositions, keysOf } from './unique-keys.ts';

/** Row `row` of the batch has the key of a row in a tablet, which may be deleted. */
export interface KeyHit extends FoundRow {
  readonly row: number;
}

export type Searchable = Pick<TableVersion, 'tablets' | 'indexes'>;

export class KeySearch {
  readonly keys: BytesVector;
  readonly columns: readonly TableColumn[];
  readonly vectors: readonly Vector[];
  private withHashes: HashedKeys | undefined;
  private byOrder: OrderedSearch | undefined;
  private summaries: readonly (ColumnSynopsis | undefined)[] | undefined;

  constructor(
    private readonly table: Table,
    readonly index: Index,
    private readonly rows: Batch,
  ) {
    this.columns = keyColumns(table, index);
    this.vectors = keyPositions(table, index).map((position) => rows.columns[position]);
    this.keys = keysOf(table, index, this.vectors);
  }

  /** Keys that only rise are never hashed. */
  get hashed(): HashedKeys {
    return (this.withHashes ??= hashKeys(this.keys));
  }

  /** Says whether two of the batch's own rows have one key. */
  hasRepeats(): boolean {
    return !keysRise(this.keys) && hasRepeats(this.hashed);
  }

  /**
   * At least each tablet's newest row for each key; its older rows of that key are deleted. Memtables change, so they
   * are read before this returns its promise.
   */
  async in({ tablets, indexes }: Searchable): Promise<KeyHit[]> {
    const hits: KeyHit[] = [];
    const tree = indexes.treeOf(this.table, this.index);
    const withoutRuns: StoredRows[] = [];
    for (const position of indexes.unindexedIn(tree, tablets.length)) {
      const state = tablets[position];
      if (state.kind === 'memory') this.inMemory(state, hits);
      else if (this.ordered.meets(state)) withoutRuns.push(state);
    }
    for (const state of withoutRuns) await this.ordered.in(state, (row, offset) => hits.push({ row, state, offset }));
    if (tree.runs.length > 0) await this.inRuns(tree, tablets, hits);
    return hits;
  }

  private get ordered(): OrderedSearch {
    return (this.byOrder ??= new OrderedSearch(this.table, this.index, this.rows, this.keys));
  }

  private inMemory(state: MemoryRows, hits: KeyHit[]): void {
    const first = state.blocks.findIndex((block) => this.mayBeIn(block));
    if (first < 0) return;
    const { memtable, start } = state.tablet.memtableOf(state.blocks, first, this.table, this.index);
    memtable.lookUp(this.hashed, (row, newest) => {
      if (start + newest < state.rows) hits.push({ row, state, offset: start + newest });
    });
  }

  private async inRuns(tree: IndexTree, tablets: readonly TabletRows[], hits: KeyHit[]): Promise<void> {
    if (this.bounds.some((bound) => bound?.min === null)) return;
    const [span, times] = [this.span(), this.times()];
    if (span && !tree.meets(span, times)) return;
    const { keys, hashes, rows } = this.hashed;
    const probe = { ranges: { lows: keys, highs: keys, hashes }, span };
    for (const { member: run, rows: routed } of tree.route(probe, rows, times)) {
      if (run.tablets.length === 1 && !blocksOf(tablets[run.tablets[0]]).some((block) => this.mayBeIn(block))) continue;
      const found = (await run.find(probe, routed, Infinity))!;
      found.ranges.forEach((row, at) =>
        hits.push({ row, state: tablets[found.positions[at]], offset: found.offsets[at] }),
      );
    }
  }

  /** The range of each of the key's columns, where that can rule rows out. */
  private get bounds(): readonly (ColumnSynopsis | undefined)[] {
    const { table, index, columns } = this;
    return (this.summaries ??= this.vectors.map((vector, at) => {
      // A NULL that can equal another lies in no range, and a batch of points has tags from all over theirs.
      if (index.nullsNotDistinct && vector.nulls?.includes(1)) return undefined;
      if (isServedByOrder(table, index) && columns[at].id !== table.layout.timeColumn) return undefined;
      return summarize(vector, columns[at].type);
    }));
  }

  private span(): KeyRanges | undefined {
    const [leading] = this.bounds;
    return leading && keyRanges({ prefixes: [[]], low: leading.min, high: leading.max }, [this.columns[0].type]);
  }

  private times(): Times {
    const time = this.bounds[this.columns.findIndex(({ id }) => id === this.table.layout.timeColumn)];
    return time ? { low: time.min as bigint, high: time.max as bigint } : ALL_TIMES;
  }

  /** Rising times or ids pass over every older block here. */
  private mayBeIn(block: Block): boolean {
    return this.bounds.every((wanted, at) => {
      const held = wanted && block.synopsis(this.columns[at].id);
      if (!held) return true;
      if (wanted.min === null || held.min === null) return false;
      const compare = comparatorOf(this.columns[at].type);
      return compare(held.min, wanted.max) <= 0 && compare(held.max, wanted.min) >= 0;
    });
  }
}
