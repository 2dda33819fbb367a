/** Where a row with the direct arguments as its keys would stand among the rows of the group. */
import { comparatorOf } from '../../types/compare.ts';
import type { Value } from '../../types/value.ts';
import { defineAggregate, type AggregateFunction, type CallSite, type Reducer } from '../definition.ts';
import { appendAll } from './reducers.ts';

type Keys = readonly Value[];

interface Standing {
  readonly rows: number;
  readonly before: number;
  readonly distinctBefore: number;
  readonly peers: number;
}

function keysComparator({ argTypes, order = [] }: CallSite): (a: Keys, b: Keys) => number {
  const comparators = argTypes.slice(-order.length).map(comparatorOf);
  return (a, b) => {
    for (const [at, { descending, nullsFirst }] of order.entries()) {
      const result =
        a[at] === null || b[at] === null
          ? (Number(a[at] === null) - Number(b[at] === null)) * (nullsFirst ? -1 : 1)
          : comparators[at](a[at], b[at]) * (descending ? -1 : 1);
      if (result !== 0) return result;
    }
    return 0;
  };
}

function hypothetical(site: CallSite, result: (standing: Standing) => Value): Reducer<Keys[]> {
  const compare = keysComparator(site);
  return {
    start: () => [],
    add(sorted: Keys[], ...keys: Value[]): Keys[] {
      sorted.push(keys);
      return sorted;
    },
    merge: appendAll,
    finish(sorted: Keys[], ...keys: Value[]): Value {
      const before = sorted.filter((row) => compare(row, keys) < 0);
      return result({
        rows: sorted.length,
        before: before.length,
        distinctBefore: before.filter((row, at) => at === 0 || compare(before[at - 1], row) !== 0).length,
        peers: sorted.filter((row) => compare(row, keys) === 0).length,
      });
    },
  };
}

function declare(name: string, returns: 'int8' | 'float8', result: (standing: Standing) => Value): AggregateFunction {
  return defineAggregate({
    name,
    args: ['any', 'any'],
    variadic: true,
    directArgs: 1,
    returns,
    strict: false,
    orderSensitive: true,
    reducer: (site) => hypothetical(site, result),
    doc: `What the window function ${name} would give for a further row with these keys.`,
  });
}

export const hypotheticalSetFunctions: readonly AggregateFunction[] = [
  declare('rank', 'int8', ({ before }) => BigInt(before + 1)),
  declare('dense_rank', 'int8', ({ distinctBefore }) => BigInt(distinctBefore + 1)),
  declare('percent_rank', 'float8', ({ before, rows }) => (rows === 0 ? 0 : before / rows)),
  declare('cume_dist', 'float8', ({ before, peers, rows }) => (before + peers + 1) / (rows + 1)),
];
