/** Keeps the result for the latest argument, since a unit, zone or pattern is nearly always the same for every row. */
export function rememberLast<Key, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  let last: { key: Key; result: Result } | undefined;
  return (key) => {
    if (last === undefined || last.key !== key) last = { key, result: compute(key) };
    return last.result;
  };
}
