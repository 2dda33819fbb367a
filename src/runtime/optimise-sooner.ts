import { setFlagsFromString } from 'node:v8';

/**
 * Node 20 optimises a function after about a thousand calls, and a small statement calls most of its functions once.
 * This makes that a quarter as many. It costs a load a tenth of its rate, so it waits until statements repeat.
 * Later versions of V8 have a middle tier instead, and no such flag.
 */
export function optimiseSooner(): void {
  if (process.versions.v8.startsWith('11.')) setFlagsFromString('--interrupt-budget=16000');
}
