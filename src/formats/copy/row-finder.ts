import { SqlError } from '../../types/errors.ts';

const MAX_ROW_MEGABYTES = 64;

export function checkRowSize(bytes: number): void {
  if (bytes > MAX_ROW_MEGABYTES * 2 ** 20)
    throw new SqlError('54000', `a row of COPY data exceeds the limit of ${MAX_ROW_MEGABYTES} MB`);
}

/**
 * Finds where rows end in a buffer that grows at its end. It looks at each byte a bounded number of times,
 * however the data arrives.
 */
export abstract class RowFinder {
  /** Whole rows are `[start, end)` of the buffer. A header line is among them, but not counted in `rows`. */
  start = 0;
  end = 0;
  rows = 0;
  /** The number of the line being read, and of the one that starts at `end`. */
  line = 1;
  lineAtEnd = 1;
  /** Set at the end marker: what follows is not data. */
  finished = false;
  /** Where to go on looking. */
  protected at = 0;

  /** Moves `end` as far as it can. `last` says that no more will come. Throws at malformed data. */
  abstract scan(bytes: Buffer, last: boolean): void;

  /** The `where` of an error at the present position. */
  abstract context(): string | undefined;

  /** The bytes before `end` have been taken out of the buffer. */
  dropRows(): void {
    this.at -= this.end;
    this.start = this.end = this.rows = 0;
  }

  protected endRows(end: number, count = 1): void {
    this.at = this.end = end;
    this.rows += count;
    this.lineAtEnd = this.line += count;
  }
}
