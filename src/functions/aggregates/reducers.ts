/** The shapes that many aggregates share. */
import type { Value } from '../../types/value.ts';
import type { Reducer } from '../definition.ts';

/** Combines the values two at a time, earlier one first. NULL when there are none. */
export function combining<Item extends Value>(combine: (a: Item, b: Item) => Item): Reducer<Item | null> {
  const step = (state: Item | null, value: Item | null): Item | null =>
    state === null || value === null ? (state ?? value) : combine(state, value);
  return { start: () => null, add: step, merge: step, finish: (state) => state };
}

/** Keeps an item for each row, in order. NULL when there are none. */
export function collecting<Item>(
  itemOf: (...args: never[]) => Item,
  finish: (items: readonly Item[], ...directArgs: never[]) => Value,
): Reducer<Item[]> {
  return {
    start: () => [],
    add(items: Item[], first: never, second: never): Item[] {
      items.push(itemOf(first, second));
      return items;
    },
    merge: appendAll,
    finish: (items, ...directArgs) => (items.length === 0 ? null : finish(items, ...directArgs)),
  };
}

export function appendAll<Item>(items: Item[], others: readonly Item[]): Item[] {
  for (const item of others) items.push(item);
  return items;
}

export function counting(): Reducer<number> {
  return { start: () => 0, add: (count) => count + 1, merge: (a, b) => a + b, finish: BigInt };
}
