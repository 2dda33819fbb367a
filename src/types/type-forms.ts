import type { BinaryReader } from './binary-reader.ts';
import type { Value } from './value.ts';

/** The four conversions of one type, for values that are not NULL. Reading leaves the modifier to the caller. */
export interface Forms<Scalar extends Value = Value> {
  parse(text: string): Scalar;
  format(value: Scalar): string;
  read(reader: BinaryReader): Scalar;
  write(value: Scalar): Uint8Array;
}

export function packed(size: number, fill: (bytes: Buffer) => void): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  fill(bytes);
  return bytes;
}

export function packInt32(value: number): Buffer {
  return packed(4, (bytes) => bytes.writeInt32BE(value | 0));
}

export function packInt64(value: bigint): Buffer {
  return packed(8, (bytes) => bytes.writeBigInt64BE(value));
}
