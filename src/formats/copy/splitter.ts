/** Cuts the stream of a COPY FROM at row boundaries, cheaply enough for the main thread. */
import { ByteWriter } from '../../types/byte-writer.ts';
import { SqlError } from '../../types/errors.ts';
import { LineFinder, type LineCounter } from './line-finder.ts';
import type { CopyTarget } from './options.ts';
import { checkRowSize, type RowFinder } from './row-finder.ts';
import { TupleFinder } from './tuple-finder.ts';

const CHUNK_BYTES = 2 * 2 ** 20;
/** Data is taken a piece at a time, so a chunk has fewer rows than these two together: it fits one block. */
const CHUNK_ROWS = 32_000;
const PIECE_BYTES = 32_768;

/** Whole rows, for `decodeCopy`. Plain data. */
export interface CopyChunk {
  readonly bytes: Uint8Array;
  readonly rows: number;
  /** Line 1 is the header, if there is one. */
  readonly firstLine: number;
  readonly lineEnd?: LineFinder['lineEnd'];
  /** What is wrong with the data after these rows. Decoding throws it, so that errors come in the data's order. */
  readonly failure?: Pick<SqlError, 'code' | 'message' | 'fields'>;
}

export interface SplitterAids {
  readonly countLines: LineCounter;
  /** Makes a chunk's own copy of its bytes. */
  readonly keep: (bytes: Uint8Array) => Uint8Array;
}

/** Data after the end marker or after a failure is dropped. */
export class CopySplitter {
  private readonly finder: RowFinder;
  private readonly pending = new ByteWriter();
  private firstLine = 1;

  constructor(
    target: CopyTarget,
    private readonly aids: SplitterAids,
  ) {
    this.finder =
      target.options.format === 'binary' ? new TupleFinder(target) : new LineFinder(target, aids.countLines);
  }

  /** Takes the next bytes, which it copies, and returns the chunks that they complete. */
  push(data: Uint8Array): CopyChunk[] {
    const chunks: CopyChunk[] = [];
    for (let at = 0; at < data.length && !this.finder.finished; at += PIECE_BYTES) {
      this.pending.copy(data, at, Math.min(at + PIECE_BYTES, data.length));
      chunks.push(...this.scan(false));
    }
    return chunks;
  }

  /** Returns the rest, once the client has sent all. */
  finish(): CopyChunk[] {
    return this.finder.finished ? [] : this.scan(true);
  }

  private scan(last: boolean): CopyChunk[] {
    const { finder, pending } = this;
    try {
      finder.scan(pending.finish(), last);
      if (!finder.finished) checkRowSize(pending.length - finder.end);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      finder.finished = true;
      const { code, message, fields } = error.with({ where: finder.context() });
      return [{ ...this.cut(), failure: { code, message, fields } }];
    }
    finder.finished ||= last;
    const due = finder.finished || finder.end >= CHUNK_BYTES || finder.rows >= CHUNK_ROWS;
    // A header line is checked even when there is none.
    return due && (finder.end > finder.start || finder.rows < 0) ? [this.cut()] : [];
  }

  private cut(): CopyChunk {
    const { finder, pending, firstLine } = this;
    const chunk = {
      bytes: this.aids.keep(pending.bytes.subarray(finder.start, finder.end)),
      rows: Math.max(finder.rows, 0),
      firstLine,
      lineEnd: finder instanceof LineFinder ? finder.lineEnd : undefined,
    };
    pending.bytes.copyWithin(0, finder.end, pending.length);
    pending.length -= finder.end;
    this.firstLine = finder.lineAtEnd;
    finder.dropRows();
    return chunk;
  }
}
