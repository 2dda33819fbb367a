let last = 0;

/** Microseconds since 1970. The wall clock counts milliseconds, so readings within one are spaced a microsecond apart. */
export function currentTime(): bigint {
  const wall = Date.now() * 1000;
  last = last >= wall && last < wall + 999 ? last + 1 : wall;
  return BigInt(last);
}
