export const ODD: u64 = (u64(0x9e3779b9) << 32) | 0x7f4a7c15;

/** One step of a hash. */
export function mix(hash: u64, word: u64): u64 {
  const product = (hash ^ word) * ODD;
  return product ^ (product >> 32);
}
