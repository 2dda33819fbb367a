/** Rows held in memory: the log zone's, and those that a transaction has staged. */
import type { Index, Table } from '../../catalog/objects.ts';
import { shareBatch } from '../../types/shared.ts';
import { batchBytes, plainBytes, sliceBatch, sliceVector } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { MAX_BLOCK_ROWS } from '../block.ts';
import { hashKeys, type HashedKeys } from '../index/hashed-keys.ts';
import { Memtable } from '../index/memtable.ts';
import { MemoryBlock } from '../memory-block.ts';
import { Bitmap } from './bitmap.ts';
import { joinChunks, type Chunk } from './sparse-chunks.ts';
import { firstOffset, Tablet } from './tablet.ts';
import { keyColumns, keysOf } from './unique-keys.ts';

/** Blocks under both sizes are merged with their neighbours. */
const SMALL_BLOCK_ROWS = 4096;
const SMALL_BLOCK_BYTES = 2 ** 20;

/** A memtable whose row 0 is the tablet's row `start`. */
interface Indexed {
  readonly memtable: Memtable;
  readonly start: number;
  /** Set once a look-up has needed rows that were let go: the keys do not rise, so all rows stay indexed. */
  readonly whole: boolean;
}

export class MemoryTablet extends Tablet {
  /** How many bytes of rows had been appended to the log before its first. */
  logPosition = 0;
  /** By index OID. Filled when a look-up needs them, so appends and recovery pay nothing. */
  private readonly memtables = new Map<number, Indexed>();
  /** By index OID, the keys of the rows that were appended last, so that they need not be encoded again. */
  private readonly latest = new Map<number, { readonly start: number; readonly keys: () => HashedKeys }>();

  /** `firstCommit` is the number of the record that brought its first rows, or 0 while they are only staged. */
  constructor(
    id: number,
    readonly firstCommit: number,
  ) {
    super(id);
  }

  /**
   * Maps the keys of `blocks[first]` and later blocks, at least, to their newest rows' offsets. While keys rise only
   * the latest block is asked for, and the memtable stays small.
   */
  memtableOf(blocks: readonly MemoryBlock[], first: number, table: Table, index: Index): Indexed {
    const indexed = this.indexedFrom(firstOffset(blocks[first]), index);
    const { memtable, start } = indexed;
    const latest = this.latest.get(index.oid);
    if (latest?.start === start + memtable.rows) memtable.put(latest.keys());
    const next = blocks.findLastIndex((block) => firstOffset(block) <= start + memtable.rows);
    for (const block of blocks.slice(next)) {
      const known = start + memtable.rows - firstOffset(block);
      if (known >= block.rows) continue;
      const fresh = keyColumns(table, index).map((column) => sliceVector(block.peek(column), known, block.rows));
      memtable.put(hashKeys(keysOf(table, index, fresh)));
    }
    return indexed;
  }

  /** Tells it the keys of the rows from `start` on, which have just been appended. */
  noteKeys({ oid }: Index, start: number, keys: () => HashedKeys): void {
    this.latest.set(oid, { start, keys });
  }

  /** For a transaction that goes back to fewer rows than it had, or to rows that it has since moved to files. */
  rewind(): void {
    this.memtables.clear();
    this.latest.clear();
    this.moved = undefined;
  }

  private indexedFrom(needed: number, { oid }: Index): Indexed {
    const old = this.memtables.get(oid);
    if (old && needed >= old.start && (needed < old.start + old.memtable.rows || old.whole)) return old;
    const whole = old !== undefined && needed < old.start;
    const start = whole ? 0 : needed;
    const indexed = { memtable: new Memtable(), start, whole };
    this.memtables.set(oid, indexed);
    return indexed;
  }
}

/** One version of a tablet in memory. */
export interface MemoryRows {
  readonly kind: 'memory';
  readonly tablet: MemoryTablet;
  readonly blocks: readonly MemoryBlock[];
  readonly rows: number;
  readonly bytes: number;
  readonly deleted: Bitmap;
}

export function noRows(tablet: MemoryTablet): MemoryRows {
  return { kind: 'memory', tablet, blocks: [], rows: 0, bytes: 0, deleted: Bitmap.EMPTY };
}

/** A few rows must not keep a large dictionary alive. */
function selfContained({ length, columns }: Batch): Batch {
  return shareBatch({
    length,
    columns: columns.map((vector) =>
      vector.kind === 'dictionary' && vector.dictionary.length > length ? plainBytes(vector) : vector,
    ),
  });
}

function isSmall({ rows, batch }: MemoryBlock): boolean {
  return rows < SMALL_BLOCK_ROWS && batchBytes(batch) < SMALL_BLOCK_BYTES;
}

/** Sizes at least double towards the front, so there are few small blocks and a row is copied few times. */
function coalesce(blocks: MemoryBlock[]): void {
  while (blocks.length >= 2) {
    const [earlier, later] = blocks.slice(-2);
    if (earlier.rows >= 2 * later.rows || !isSmall(earlier) || !isSmall(later)) return;
    const joined = joinChunks(earlier, later);
    if (!joined) return;
    blocks.splice(-2, 2, new MemoryBlock(shareBatch(joined.batch), joined.columns, earlier.firstRowId));
  }
}

export function appendRows(state: MemoryRows, chunks: readonly Chunk[]): MemoryRows {
  const blocks = state.blocks.slice();
  let { rows, bytes } = state;
  for (const { columns, batch } of chunks) {
    for (let start = 0; start < batch.length; start += MAX_BLOCK_ROWS) {
      const piece = selfContained(sliceBatch(batch, start, Math.min(start + MAX_BLOCK_ROWS, batch.length)));
      blocks.push(new MemoryBlock(piece, columns, state.tablet.rowId(rows)));
      coalesce(blocks);
      rows += piece.length;
      bytes += batchBytes(piece);
    }
  }
  return { ...state, blocks, rows, bytes };
}
