/** Finds the rows of the binary format, and checks its framing. */
import type { CopyTarget } from './options.ts';
import { checkRowSize, RowFinder } from './row-finder.ts';
import { badCopyData, BINARY_SIGNATURE, copyContext } from './syntax.ts';

const FLAGS_AT = BINARY_SIGNATURE.length;
const EXTENSION_AT = FLAGS_AT + 4;
const HEADER_BYTES = EXTENSION_AT + 4;
const HAS_OIDS = 1 << 16;
const TRAILER = -1;
const BETWEEN_ROWS = -1;

/** The header's length, or what to complain of if no more data comes. */
function readHeader(bytes: Buffer): number | string {
  const unrecognized = 'COPY file signature not recognized';
  if (bytes.length < FLAGS_AT) return unrecognized;
  if (!BINARY_SIGNATURE.equals(bytes.subarray(0, FLAGS_AT))) throw badCopyData(unrecognized);
  if (bytes.length < EXTENSION_AT) return 'invalid COPY file header (missing flags)';
  const flags = bytes.readInt32BE(FLAGS_AT);
  if (flags & HAS_OIDS) throw badCopyData('invalid COPY file header (WITH OIDS)');
  if (flags >> 16 !== 0) throw badCopyData('unrecognized critical flags in COPY file header');
  if (bytes.length < HEADER_BYTES || bytes.readInt32BE(EXTENSION_AT) < 0)
    return 'invalid COPY file header (missing length)';
  const length = HEADER_BYTES + bytes.readInt32BE(EXTENSION_AT);
  return bytes.length < length ? 'invalid COPY file header (wrong length)' : length;
}

export class TupleFinder extends RowFinder {
  private inHeader = true;
  /** The column whose length word is at `at`. */
  private column = BETWEEN_ROWS;

  constructor(private readonly target: CopyTarget) {
    super();
  }

  context(): string | undefined {
    const { table, columns } = this.target;
    return this.inHeader ? undefined : copyContext(table, this.line, columns[this.column]?.name);
  }

  scan(bytes: Buffer, last: boolean): void {
    if (this.inHeader) {
      const header = readHeader(bytes);
      if (typeof header === 'string' && last) throw badCopyData(header);
      if (typeof header === 'string') return;
      this.at = this.start = this.end = header;
      this.inHeader = false;
    }
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    while ((this.column !== BETWEEN_ROWS || this.beginRow(view)) && this.skipFields(view)) {
      this.column = BETWEEN_ROWS;
      this.endRows(this.at);
    }
    if (last && this.column !== BETWEEN_ROWS) throw badCopyData('unexpected EOF in COPY data');
  }

  private beginRow(view: DataView): boolean {
    if (this.at + 2 > view.byteLength) return false;
    const count = view.getInt16(this.at);
    if (count === TRAILER) {
      if (this.at + 2 < view.byteLength) throw badCopyData('received copy data after EOF marker');
      return false;
    }
    const expected = this.target.columns.length;
    if (count !== expected) throw badCopyData(`row field count is ${count}, expected ${expected}`);
    this.at += 2;
    this.column = 0;
    return true;
  }

  /** Says whether the row is whole. */
  private skipFields(view: DataView): boolean {
    const count = this.target.columns.length;
    const available = view.byteLength;
    let { at, column } = this;
    let length = 0;
    for (; column < count && at + 4 <= available; column++) {
      length = view.getInt32(at);
      if (length < -1 || at + 4 + length > available) break;
      at += length < 0 ? 4 : 4 + length;
    }
    this.at = at;
    this.column = column;
    if (length < -1) throw badCopyData('invalid field size');
    checkRowSize(length);
    return column === count;
  }
}
