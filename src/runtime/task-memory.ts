/**
 * Memory of the kernels that a worker's hash tables borrow for the length of a task. A table that lies in it is
 * probed by kernels in place, and makes no garbage. On the main thread, where statements overlap, none is lent.
 */
import type { ArrayClass } from '../types/vector.ts';
import { instantiateKernels } from './kernel-module.ts';

const LENT_BYTES = 48 * 2 ** 20;
/** The kernels read and write a little past the end of an array. */
const SLACK = 32;
/** This is for the operands of the kernels that share this memory. */
const OPERAND_BYTES = 3 * 2 ** 20;

export const taskKernels = instantiateKernels(OPERAND_BYTES + LENT_BYTES);

const { buffer, base } = taskKernels;
const END = base + OPERAND_BYTES + LENT_BYTES;
let operandsEnd = base;
let top = END;

function padded(bytes: number): number {
  return Math.ceil(bytes / 64) * 64 + 2 * SLACK;
}

/** The address of an area that is the caller's for good. */
export function operandArea(bytes: number): number {
  operandsEnd += padded(bytes);
  return operandsEnd - padded(bytes);
}

export const SCRATCH_BYTES = 2 ** 19;
/** Areas that any kernel's binding may use until it returns. */
export const SCRATCH = Array.from({ length: 5 }, () => operandArea(SCRATCH_BYTES));

/** Takes back all that was lent. */
export function startTask(): void {
  top = base + OPERAND_BYTES;
}

/** Takes back what `work` was lent, so that a task may make any number of short-lived tables. */
export function withOwnLoans<Result>(work: () => Result): Result {
  const before = top;
  try {
    return work();
  } finally {
    top = before;
  }
}

/** A zeroed array, lent if there is room. It must not be kept after the task, or be part of its output. */
export function taskArray<Values extends Int32Array | Uint8Array>(Class: ArrayClass<Values>, length: number): Values {
  const bytes = padded(length * Class.BYTES_PER_ELEMENT);
  if (top + bytes > END) return new Class(length);
  top += bytes;
  return new Class(buffer, top - bytes, length).fill(0) as Values;
}

export function isLent(array: Int32Array | Uint8Array): boolean {
  return array.buffer === buffer;
}

/** `array` if it has `size` elements, or else a copy at least twice as long, which is lent if there is room. */
export function grownForTask<Values extends Int32Array | Uint8Array>(array: Values, size: number): Values {
  if (size <= array.length) return array;
  const larger = taskArray(array.constructor as Int32ArrayConstructor, Math.max(size, 2 * array.length));
  larger.set(array);
  return larger as Values;
}
