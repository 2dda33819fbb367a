import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { copyBytes } from '../types/byte-ranges.ts';
import type { ArrayClass, FixedArray } from '../types/vector.ts';
import type { KernelExports } from './kernel-exports.ts';

const PAGE = 65_536;
/** From this size, a quicker copy repays the objects that it makes. */
const LARGE_BYTES = 4096;

const compiled = new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve('#kernels')));

export interface Kernels {
  readonly wasm: KernelExports;
  readonly buffer: ArrayBuffer;
  readonly ints: Int32Array;
  /** Where the memory that was asked for starts, after the page that holds the kernels' own data. */
  readonly base: number;
  /** Returns `address`. */
  readonly copyIn: (values: FixedArray, address: number) => number;
  readonly copyOut: <Values extends FixedArray>(Class: ArrayClass<Values>, address: number, length: number) => Values;
}

/** Its memory never grows, so views of it stay valid and no buffer is detached (see `Workers` in pool.ts). */
export function instantiateKernels(size: number): Kernels {
  const pages = 1 + Math.ceil(size / PAGE);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  const { buffer } = memory;
  const [bytes, ints] = [Buffer.from(buffer), new Int32Array(buffer)];
  const [longs, floats] = [new BigInt64Array(buffer), new Float64Array(buffer)];
  return {
    wasm: new WebAssembly.Instance(compiled, { env: { memory } }).exports as unknown as KernelExports,
    buffer,
    ints,
    base: PAGE,
    copyIn(values, address) {
      if (values.byteLength >= LARGE_BYTES)
        copyBytes(new Uint8Array(values.buffer, values.byteOffset, values.byteLength), bytes, address);
      else if (values instanceof Float64Array) floats.set(values, address / 8);
      else if (values instanceof Int32Array) ints.set(values, address / 4);
      else if (values instanceof BigInt64Array) longs.set(values, address / 8);
      else bytes.set(values, address);
      return address;
    },
    copyOut(Class, address, length) {
      const size = length * Class.BYTES_PER_ELEMENT;
      if (size < LARGE_BYTES) return new Class(buffer, address, length).slice() as InstanceType<typeof Class>;
      // Unlike a slice, this is not filled with zeros first.
      const copy = Buffer.allocUnsafeSlow(size);
      copy.set(new Uint8Array(buffer, address, size));
      return new Class(copy.buffer, copy.byteOffset, length);
    },
  };
}
