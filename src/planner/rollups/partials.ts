/**
 * Splits an aggregate into partial results that ordinary columns can hold and ordinary aggregates can merge.
 * Stored rollups rest on which partial results each aggregate has, and on their order.
 */
import { SPREADS } from '../../functions/aggregates/statistics.ts';
import { keyOf, type TypeSpec } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { DEFAULT_REGISTERS } from '../../functions/sketches/index.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Expr } from '../expr.ts';
import type { AggregateCall } from '../plan.ts';
import { castTo, coalesce, constant } from '../rules/build.ts';
import { sameExpr } from '../traverse.ts';

interface Step {
  readonly fn: string;
  readonly type: SqlType;
}

export interface PartialResult extends Step {
  readonly args: readonly Expr[];
  readonly filter?: Expr;
  /** Both its own result and that of `merge` are cast to this. */
  readonly stored: SqlType;
  /** Takes the stored values, and then those of `beside`. */
  readonly merge: Step;
  readonly beside?: readonly PartialResult[];
  /** Makes the value smaller for the history, where no row will come between those that it is made of. */
  readonly retire?: (value: Expr) => Expr;
}

export interface Decomposition {
  readonly partials: readonly PartialResult[];
  /** The aggregate's value, given theirs. */
  finish(merged: readonly Expr[]): Expr;
}

const SELF_MERGING = [
  'min',
  'max',
  'bool_and',
  'bool_or',
  'every',
  'bit_and',
  'bit_or',
  'bit_xor',
  'rollup',
  'rolling',
];
const SKETCHES = [
  'percentile_agg',
  'uddsketch',
  'hyperloglog',
  'tdigest',
  'stats_agg',
  'candlestick_agg',
  'heartbeat_agg',
];
const MERGE_SKETCHES = { fn: 'rollup(bytea)', type: T.bytea };
const SUM_TYPES: Partial<Record<SqlType['name'], SqlType>> = { int2: T.int8, int4: T.int8, int8: T.numeric };

export function samePartial(a: PartialResult, b: PartialResult): boolean {
  const sameFilter = a.filter && b.filter ? sameExpr(a.filter, b.filter) : a.filter === b.filter;
  return a.fn === b.fn && sameFilter && a.args.every((arg, at) => sameExpr(arg, b.args[at]));
}

export function callOf(name: string, type: SqlType, ...args: Expr[]): Expr {
  return { kind: 'call', type, fn: keyOf({ name, args: args.map((arg) => arg.type.name as TypeSpec) }), args };
}

function summing({ name }: SqlType): Step {
  return { fn: `sum(${name})`, type: SUM_TYPES[name] ?? T[name as keyof typeof T] };
}

/** A float holds any count exactly, and adds up without becoming a numeric. */
export function countOf(args: readonly Expr[], filter?: Expr): PartialResult {
  const fn = args.length > 0 ? 'count(any)' : 'count()';
  return { fn, args, filter, type: T.int8, stored: T.float8, merge: summing(T.float8) };
}

function sumOf(arg: Expr, filter?: Expr): PartialResult {
  const step = summing(arg.type);
  return { ...step, args: [arg], filter, stored: step.type, merge: summing(step.type) };
}

function asCount(count: Expr): Expr {
  return coalesce(castTo(count, T.int8), constant(0n, T.int8));
}

function alone(partial: PartialResult, finish = (merged: Expr): Expr => merged): Decomposition {
  return { partials: [partial], finish: ([merged]) => finish(merged) };
}

function average({ args: [arg], filter, column: { type } }: AggregateCall): Decomposition {
  return {
    partials: [sumOf(arg.type.name === 'float4' ? castTo(arg, type) : arg, filter), countOf([arg], filter)],
    finish: ([sum, count]) =>
      callOf('/', type, castTo(sum, type), type.name === 'numeric' ? castTo(asCount(count), type) : count),
  };
}

function bookend({ fn, args, filter, column: { type } }: AggregateCall, extreme: string): Decomposition | undefined {
  const step = { fn: `${extreme}(${args[1].type.name})`, type: args[1].type };
  if (!functionByKey(step.fn)) return undefined;
  const time = { ...step, args: [args[1]], filter, stored: step.type, merge: step };
  return alone({ fn, type, args, filter, stored: type, merge: { fn, type }, beside: [time] });
}

/** Floats keep their squared deviations, which do not cancel; exact numbers keep their squares. */
function spread({ args: [arg], filter, column: { type } }: AggregateCall, name: string): Decomposition {
  const value = castTo(arg, type);
  const beside = [countOf([arg], filter), sumOf(type.name === 'numeric' ? arg : value, filter)];
  const squares =
    type.name === 'numeric'
      ? sumOf(callOf('*', type, value, value), filter)
      : {
          fn: 'squared_deviations(float8)',
          type,
          args: [value],
          filter,
          stored: type,
          merge: { fn: 'pooled_squares(float8,float8,float8)', type },
          beside,
        };
  return {
    partials: [...beside, squares],
    finish: ([count, sum, merged]) =>
      callOf('spread_of', type, constant(name, T.text), count, castTo(sum, type), merged),
  };
}

function summaryOf(readings: Expr): Expr {
  return callOf('summary_of', T.bytea, readings);
}

/** Undefined for an aggregate that needs its rows. */
export function decompose(aggregate: AggregateCall): Decomposition | undefined {
  const {
    fn,
    args,
    filter,
    column: { type },
  } = aggregate;
  const { name } = functionByKey(fn);
  const whole = { fn, args, filter, type, stored: type };
  if (aggregate.distinct || aggregate.order?.length || aggregate.directArgs) return undefined;
  if (SELF_MERGING.includes(name)) return alone({ ...whole, merge: { fn, type } });
  if (SKETCHES.includes(name)) return alone({ ...whole, merge: MERGE_SKETCHES });
  // Segments overlap in time, so a summary that depends on the order of the rows is stored as its readings.
  const readings = fn.replace('(', '_readings(');
  if (functionByKey(readings))
    return alone(
      { ...whole, fn: readings, merge: { fn: 'merge_readings(bytea)', type }, retire: summaryOf },
      summaryOf,
    );
  if (SPREADS.some(({ names }) => names.includes(name))) return spread(aggregate, name);
  switch (name) {
    case 'count':
      return alone(countOf(args, filter), asCount);
    case 'sum':
      return alone(sumOf(args[0], filter));
    case 'avg':
      return average(aggregate);
    case 'first':
    case 'last':
      return bookend(aggregate, name === 'first' ? 'min' : 'max');
    case 'approx_count_distinct': {
      const sketch = { fn: 'hyperloglog(int4,any)', args: [constant(DEFAULT_REGISTERS, T.int4), ...args], filter };
      return alone({ ...sketch, type: T.bytea, stored: T.bytea, merge: MERGE_SKETCHES }, (merged) =>
        asCount(callOf('distinct_count', type, merged)),
      );
    }
    default:
      return undefined;
  }
}

/** Each once, with those that merging them needs. */
export function distinctPartials(partials: readonly PartialResult[]): PartialResult[] {
  const distinct: PartialResult[] = [];
  for (const partial of partials.flatMap((each) => [each, ...(each.beside ?? [])]))
    if (!distinct.some((known) => samePartial(known, partial))) distinct.push(partial);
  return distinct;
}
