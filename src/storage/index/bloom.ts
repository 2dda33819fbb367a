/** A Bloom filter over `hashKey`s. All the bits of a key lie in one cache line. About 0.1% false positives. */
const BITS_PER_KEY = 16;
const LINE_BYTES = 64;
const PROBES = 7;

export function emptyBloom(keys: number): Uint8Array {
  return new Uint8Array(LINE_BYTES * Math.max(1, Math.ceil((keys * BITS_PER_KEY) / 8 / LINE_BYTES)));
}

function lineOf(filter: Uint8Array, hash: number): number {
  return LINE_BYTES * (((hash >>> 0) * 2 ** -32 * (filter.length / LINE_BYTES)) | 0);
}

/** The top 9 bits of each step choose a bit in the line. */
function step(hash: number): number {
  return Math.imul(hash, 0x9e3779b1);
}

export function bloomAdd(filter: Uint8Array, hash: number): void {
  const line = lineOf(filter, hash);
  for (let probe = 0; probe < PROBES; probe++) {
    hash = step(hash);
    filter[line + (hash >>> 26)] |= 1 << ((hash >>> 23) & 7);
  }
}

export function bloomMayHold(filter: Uint8Array, hash: number): boolean {
  const line = lineOf(filter, hash);
  for (let probe = 0; probe < PROBES; probe++) {
    hash = step(hash);
    if (!(filter[line + (hash >>> 26)] & (1 << ((hash >>> 23) & 7)))) return false;
  }
  return true;
}
