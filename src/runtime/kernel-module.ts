import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const PAGE = 65_536;

const compiled = new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve('#kernels')));

/** A new instance of the kernels, with `bytes` of memory from `base` on. It never grows, so views of it stay valid. */
export function instantiateKernels<Exports>(bytes: number): { wasm: Exports; buffer: ArrayBuffer; base: number } {
  const { exports } = new WebAssembly.Instance(compiled);
  const memory = exports.memory as WebAssembly.Memory;
  const base = memory.grow(Math.ceil(bytes / PAGE)) * PAGE;
  return { wasm: exports as Exports, buffer: memory.buffer, base };
}
