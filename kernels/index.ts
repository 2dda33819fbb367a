// AssemblyScript, compiled to WebAssembly SIMD. Arguments of type usize are addresses in this module's memory;
// src/runtime/ supplies that memory, and copies the operands in and the results out.
export * from './arithmetic';
export * from './bucket';
export * from './cells';
export * from './filter';
export * from './float-codes';
export * from './groups';
export * from './key-order';
export * from './page-decoding';
export * from './pages';
export * from './reduce';
export * from './rows';
export * from './runs';
export * from './row-text';
export * from './strings';
export * from './tables';
export { setPowersOfTen } from './float-text';
export * from './lines';
