/** parquet-wasm, loaded when first used and again after a panic, which leaves its memory in no state to go on. */
import { createRequire } from 'node:module';
import type * as parquetWasm from 'parquet-wasm';
import { setV8Flag } from '../../runtime/v8-flags.ts';

export type ParquetWasm = typeof parquetWasm;

let loaded: ParquetWasm | undefined;

/** Nothing keeps the module but the caller, so that one which has panicked is collected. */
function load(): ParquetWasm {
  setV8Flag('optimiseWasmLater');
  const require = createRequire(import.meta.url);
  const module = require('parquet-wasm') as ParquetWasm;
  Reflect.deleteProperty(require.cache, require.resolve('parquet-wasm'));
  return module;
}

/** `use` keeps nothing of the module. */
export function withParquetWasm<Result>(use: (wasm: ParquetWasm) => Result): Result {
  try {
    return use((loaded ??= load()));
  } catch (error) {
    loaded = undefined;
    throw error;
  }
}
