/** The kernels that encode and decode Parquet's pages, and the memory that they work in. */
import type { ArrayClass, FixedArray } from '../types/vector.ts';
import type { KernelExports } from './kernel-exports.ts';
import { instantiateKernels, type Kernels } from './kernel-module.ts';

/** This holds the pages of all but the widest blocks. The system supplies only the part that is touched. */
const STANDING_BYTES = 16 * 2 ** 20;
/** The kernels read and write a little past the end of an array. */
const SLACK = 32;

let standing: Kernels | undefined;

/**
 * Hands out areas of the kernels' memory, one after another. They are not zeroed, and last until the next arena is
 * made on this thread.
 */
export class PageArena {
  readonly wasm: KernelExports;
  private readonly kernels: Kernels;
  private top: number;

  /** `bytes` bounds what all its `areas` take together. A large arena has a memory of its own, which goes with it. */
  constructor(bytes: number, areas: number) {
    const size = bytes + 2 * SLACK * areas;
    this.kernels = size > STANDING_BYTES ? instantiateKernels(size) : (standing ??= instantiateKernels(STANDING_BYTES));
    this.wasm = this.kernels.wasm;
    this.top = this.kernels.base;
  }

  /** Returns the address of a new area. */
  allocate(bytes: number): number {
    const address = this.top;
    this.top += 16 * Math.ceil(bytes / 16) + SLACK;
    return address;
  }

  /** Returns the address of a new area that holds a copy of the values. */
  copyIn(values: FixedArray | Float32Array): number {
    const bytes = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    return this.kernels.copyIn(bytes, this.allocate(bytes.length));
  }

  view<Values>(Class: ArrayClass<Values>, address: number, length: number): Values {
    return new Class(this.kernels.buffer, address, length);
  }
}
