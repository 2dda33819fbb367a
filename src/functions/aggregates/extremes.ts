/** min and max, and first and last, which give the value that goes with the least or greatest time. */
import { comparatorOf } from '../../types/compare.ts';
import type { Value } from '../../types/value.ts';
import { defineAggregate, type AggregateFunction, type CallSite, type Reducer } from '../definition.ts';
import { combining } from './reducers.ts';

const FIXED_TYPES = ['int2', 'int4', 'int8', 'float4', 'float8', 'date', 'time', 'timestamp', 'timestamptz'] as const;
const OTHER_TYPES = ['numeric', 'interval', 'text', 'bpchar', 'oid', 'anyarray'] as const;

/** Of equal values that look different, such as 1.0 and 1.00, PostgreSQL keeps the later, but for bpchar. */
function extreme({ argTypes: [type] }: CallSite, sign: number): Reducer {
  const compare = comparatorOf(type);
  return type.name === 'bpchar'
    ? combining<Value>((a, b) => (compare(a, b) * sign >= 0 ? a : b))
    : combining<Value>((a, b) => (compare(a, b) * sign > 0 ? a : b));
}

interface Bookend {
  value: Value;
  time: Value;
}

function bookend({ argTypes }: CallSite, sign: number): Reducer<Bookend> {
  const compare = comparatorOf(argTypes[1]);
  const add = (best: Bookend, value: Value, time: Value): Bookend => {
    if (time !== null && (best.time === null || compare(time, best.time) * sign > 0)) {
      best.value = value;
      best.time = time;
    }
    return best;
  };
  return {
    start: () => ({ value: null, time: null }),
    add,
    merge: (best, other) => add(best, other.value, other.time),
    finish: (best) => best.value,
  };
}

const ENDS = [
  { name: 'min', byTime: 'first', sign: -1, word: 'least' },
  { name: 'max', byTime: 'last', sign: 1, word: 'greatest' },
] as const;

export const extremeFunctions: readonly AggregateFunction[] = ENDS.flatMap(({ name, byTime, sign, word }) => {
  const common = { name, reducer: (site: CallSite) => extreme(site, sign), doc: `The ${word} value that is not NULL.` };
  return [
    ...FIXED_TYPES.map((type) => defineAggregate({ ...common, args: [type], returns: type, kernel: name })),
    ...OTHER_TYPES.map((type) =>
      defineAggregate({
        ...common,
        args: [type],
        returns: type,
        picks: { end: word, amongTies: type === 'bpchar' ? 'first' : 'last' },
      }),
    ),
    defineAggregate({
      name: byTime,
      args: ['anyelement', 'any'],
      returns: 'anyelement',
      strict: false,
      picks: { end: word, amongTies: 'first' },
      reducer: (site) => bookend(site, sign),
      doc: `The first argument in the row where the second, usually a time, is ${word}.`,
    }),
  ];
});
