/** A growing buffer. Call `reserve` first, and read `bytes` and `view` only after it, since it may replace them. */
import { SqlError } from './errors.ts';

const MAX_BYTES = 2 ** 31 - 1;
/** Up to this length a loop copies faster than `set`, which needs a view. */
const SHORT_COPY = 48;

export class ByteWriter {
  bytes: Buffer;
  view: DataView;
  length = 0;

  constructor(private capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  reserve(more: number): void {
    if (this.length + more > this.capacity) this.grow(this.length + more);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  int16(value: number): void {
    this.reserve(2);
    this.view.setInt16(this.length, value);
    this.length += 2;
  }

  int32(value: number): void {
    this.reserve(4);
    this.view.setInt32(this.length, value);
    this.length += 4;
  }

  /** Seven bits a byte, lowest first. `value` is a safe integer and not negative. */
  varint(value: number): void {
    for (; value >= 0x80; value = Math.floor(value / 0x80)) this.byte((value & 0x7f) | 0x80);
    this.byte(value);
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    this.reserve(end - start);
    const { bytes } = this;
    if (end - start > SHORT_COPY) bytes.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end; from++) bytes[to++] = source[from];
    this.length += end - start;
  }

  text(text: string): void {
    this.reserve(Buffer.byteLength(text));
    this.length += this.bytes.write(text, this.length);
  }

  /** A view of what has been written. */
  finish(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  private grow(needed: number): void {
    if (needed > MAX_BYTES) throw new SqlError('54000', 'a buffer of rows exceeds 2 GB');
    const larger = Buffer.allocUnsafeSlow(Math.min(MAX_BYTES, Math.max(needed, 2 * this.bytes.length)));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.capacity = larger.length;
    this.view = new DataView(larger.buffer);
  }
}
