import { SqlError } from './errors.ts';

/** Reads the big-endian fields of one value's binary form. */
export class BinaryReader {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  /** Runs `read`, which must use up all of the bytes. */
  static whole<Result>(bytes: Buffer, read: (reader: BinaryReader) => Result): Result {
    const reader = new BinaryReader(bytes);
    const result = read(reader);
    if (reader.remaining > 0) throw new SqlError('22P03', 'incorrect binary data format');
    return result;
  }

  get remaining(): number {
    return this.bytes.length - this.at;
  }

  uint8(): number {
    return this.bytes[this.advance(1)];
  }

  int16(): number {
    return this.bytes.readInt16BE(this.advance(2));
  }

  int32(): number {
    return this.bytes.readInt32BE(this.advance(4));
  }

  int64(): bigint {
    return this.bytes.readBigInt64BE(this.advance(8));
  }

  float32(): number {
    return this.bytes.readFloatBE(this.advance(4));
  }

  float64(): number {
    return this.bytes.readDoubleBE(this.advance(8));
  }

  take(length = this.remaining): Buffer {
    return this.bytes.subarray(this.advance(length), this.at);
  }

  /** A length, which is -1 for NULL, and that many bytes. */
  item(): Buffer | null {
    const length = this.int32();
    if (length < -1 || length > this.remaining) throw new SqlError('22P03', 'insufficient data left in message');
    return length === -1 ? null : this.take(length);
  }

  private advance(length: number): number {
    if (length > this.remaining) throw new SqlError('08P01', 'insufficient data left in message');
    this.at += length;
    return this.at - length;
  }
}
