/** Every V8 flag that the server sets is here. A flag holds for all the threads of the process. */
import { setFlagsFromString } from 'node:v8';
import { isMainThread } from 'node:worker_threads';

const FLAGS = {
  /** Each thread collects its young objects between tasks. See `Footprint`. */
  collectOnRequest: '--expose-gc',
  /**
   * V8 counts newly made vectors against the room that a heap has to grow. Ours are small, so by default a scan would
   * cause a full collection every few megabytes. This fixes the room at the most that V8 would choose by itself.
   */
  spaceOutCollections: '--heap-growing-percent=300',
  /**
   * Node 20 optimises a function after about a thousand calls, and a small statement calls most of its functions once.
   * This makes that a quarter as many. It costs a load a tenth of its rate, so it waits until statements repeat.
   * Later versions of V8 have a middle tier instead, and no such flag.
   */
  optimiseSooner: process.versions.v8.startsWith('11.') ? '--interrupt-budget=16000' : '',
};

export function setV8Flag(name: keyof typeof FLAGS): void {
  if (FLAGS[name]) setFlagsFromString(FLAGS[name]);
}

/**
 * Compiles a module that V8 will never optimise. Call this before other threads start, since it changes the flags for
 * a moment. When they compile the same bytes later, V8 gives them this code.
 */
export function compileUnoptimised(file: Uint8Array): WebAssembly.Module {
  // An empty custom section keeps V8 from answering with a module that a library has compiled from the same file.
  const bytes = Buffer.concat([file, Uint8Array.of(0, 1, 0)]);
  if (!isMainThread) return new WebAssembly.Module(bytes);
  const flags = ['wasm-lazy-compilation', 'wasm-dynamic-tiering', 'wasm-tier-up'];
  for (const flag of flags) setFlagsFromString(`--no-${flag}`);
  try {
    return new WebAssembly.Module(bytes);
  } finally {
    for (const flag of flags) setFlagsFromString(`--${flag}`);
  }
}
