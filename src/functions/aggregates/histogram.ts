/** TimescaleDB's histogram. */
import { SqlError } from '../../types/errors.ts';
import { sqlArray } from '../../types/value.ts';
import { defineAggregate, type Reducer } from '../definition.ts';
import { floatBucket } from '../maths/width-bucket.ts';

const MAX_BUCKETS = 100_000;

/** Empty until the first row has said how many buckets there are. */
type Counts = number[];

function sized(counts: Counts, length: number): Counts {
  if (counts.length === 0) return new Array<number>(length).fill(0);
  if (counts.length !== length) throw new SqlError('22023', 'number of buckets must not change between calls');
  return counts;
}

const counting: Reducer<Counts> = {
  start: () => [],
  add(state, value: number, min: number, max: number, buckets: number) {
    if (min > max) throw new SqlError('22023', 'lower bound cannot exceed upper bound');
    if (buckets > MAX_BUCKETS) throw new SqlError('54000', `a histogram can have at most ${MAX_BUCKETS} buckets`);
    const bucket = floatBucket(value, min, max, buckets);
    const counts = sized(state, buckets + 2);
    counts[bucket]++;
    return counts;
  },
  merge: (state, other) =>
    other.length === 0 ? state : sized(state, other.length).map((count, at) => count + other[at]),
  finish: (state) => (state.length === 0 ? null : sqlArray([...state])),
};

export const histogram = defineAggregate({
  name: 'histogram',
  args: ['float8', 'float8', 'float8', 'int4'],
  argNames: ['value', 'min', 'max', 'nbuckets'],
  returns: 'int4[]',
  reducer: () => counting,
  doc: 'The counts of values below `min`, in each of so many equal buckets, and from `max` up.',
});
