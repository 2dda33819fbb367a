import { LRUCache } from 'lru-cache';

/** Computes once for each immutable object, such as a node of a plan that is run again and again. */
export function memoized<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) results.set(key, (result = compute(key)));
    return result;
  };
}

/** Gives a function that computes each key's result once, and keeps the results of the `max` latest keys. */
export function recentResults<Result extends NonNullable<unknown>>(
  max: number,
): (key: string, compute: () => Result) => Result {
  const results = new LRUCache<string, Result>({ max });
  return (key, compute) => {
    let result = results.get(key);
    if (result === undefined) results.set(key, (result = compute()));
    return result;
  };
}
