import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const PAGE = 65_536;

const compiled = new WebAssembly.Module(readFileSync(createRequire(import.meta.url).resolve('#kernels')));

/**
 * A new instance of the kernels, with `bytes` of memory from `base` on, after the page that holds their constants.
 * It never grows, so views of it stay valid and no buffer is detached (see `Workers` in pool.ts).
 */
export function instantiateKernels<Exports>(bytes: number): { wasm: Exports; buffer: ArrayBuffer; base: number } {
  const memory = new WebAssembly.Memory({ initial: 1 + Math.ceil(bytes / PAGE) });
  const { exports } = new WebAssembly.Instance(compiled, { env: { memory } });
  return { wasm: exports as Exports, buffer: memory.buffer, base: PAGE };
}
