/**
 * Aggregates the large side of an inner equi-join by its join keys and its share of the grouping keys, joins the
 * few rows that result, and combines the partial results above.
 *
 * The large side's expressions then see rows that the join would have dropped, so none of them may be able to fail.
 */
import { functionByKey } from '../../functions/registry.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import type { Aggregate, AggregateCall, Computed, Join, Plan } from '../plan.ts';
import { exprsOf, isVolatile, mapInputs, sameExpr } from '../traverse.ts';
import { caseOf, castTo, coalesce, constant, isNull, passThrough, project } from './build.ts';
import { newColumn, type Optimization } from './optimization.ts';
import { canFail, outputIds, readsAny, type ColumnSet } from './properties.ts';

const MIN_ROWS = 4096;
const MIN_ROWS_PER_GROUP = 4;

/** The result of sum() for each type that it adds up the same way in one step or two. */
const SUM_TYPES: Partial<Record<SqlType['name'], SqlType>> = {
  int2: T.int8,
  int4: T.int8,
  int8: T.numeric,
  numeric: T.numeric,
  float8: T.float8,
};

export function aggregateBeforeJoin(plan: Plan, context: Optimization): Plan {
  const split = plan.kind === 'aggregate' && plan.input.kind === 'join' && splitAggregate(plan, plan.input, context);
  if (!split) return mapInputs(plan, (input) => aggregateBeforeJoin(input, context));
  const joined = mapInputs(split.final.input, (input) => aggregateBeforeJoin(input, context));
  return project({ ...split.final, input: joined }, split.items);
}

function splitAggregate(
  plan: Aggregate,
  joined: Join,
  context: Optimization,
): { final: Aggregate; items: Computed[] } | undefined {
  const { estimator } = context;
  if (joined.type !== 'inner' || !joined.keys || joined.condition || plan.grouping) return undefined;
  const side = estimator.rows(joined.left) >= estimator.rows(joined.right) ? 'left' : 'right';
  const large = joined[side];
  if (estimator.rows(large) < MIN_ROWS) return undefined;
  const largeIds = outputIds(large);
  const smallIds = outputIds(side === 'left' ? joined.right : joined.left);
  const isMovable = (expr: Expr): boolean =>
    !isVolatile(expr) && (!readsAny(expr, largeIds) || (!readsAny(expr, smallIds) && !canFail(expr)));
  if (!exprsOf(plan).every(isMovable)) return undefined;

  const steps = new TwoSteps(largeIds, context);
  const joinKeys = joined.keys.map((key) => ({ ...key, [side]: steps.groupBy(key[side]) }));
  const keys = plan.keys.map((key) => (readsAny(key.expr, largeIds) ? { ...key, expr: steps.groupBy(key.expr) } : key));
  const items = keys.map((key) => passThrough(key.column));
  for (const call of plan.aggregates) {
    const expr = steps.decompose(call);
    if (!expr) return undefined;
    items.push({ column: call.column, expr });
  }
  const partial: Plan = { kind: 'aggregate', input: large, keys: steps.keys, aggregates: steps.partials };
  if (estimator.rows(partial) * MIN_ROWS_PER_GROUP > estimator.rows(large)) return undefined;
  // A scan can skip rows by a join's keys only when they are bare columns.
  const skipsRows = joined.keys.some((key) => key[side].kind === 'column');
  if (!skipsRows && estimator.rows(joined) * MIN_ROWS_PER_GROUP < estimator.rows(large)) return undefined;
  const input = { ...joined, [side]: partial, keys: joinKeys };
  return { final: { kind: 'aggregate', input, keys, aggregates: steps.finals }, items };
}

/** Collects the aggregates below and above the join. */
class TwoSteps {
  readonly keys: Computed[] = [];
  readonly partials: AggregateCall[] = [];
  readonly finals: AggregateCall[] = [];

  constructor(
    private readonly largeIds: ColumnSet,
    private readonly context: Optimization,
  ) {}

  groupBy(expr: Expr): Expr {
    const known = this.keys.find((key) => sameExpr(key.expr, expr));
    if (known) return columnRef(known.column);
    const column = newColumn(expr.kind === 'column' ? expr.name : 'key', expr.type, this.context);
    this.keys.push({ column, expr });
    return column;
  }

  /** The call's result in terms of `finals`. */
  decompose(call: AggregateCall): Expr | undefined {
    const { name } = functionByKey(call.fn);
    const { type } = call.column;
    const [arg] = call.args as readonly (Expr | undefined)[];
    const onLarge = !arg || readsAny(arg, this.largeIds);
    if (call.distinct || call.order?.length || call.directArgs) return undefined;
    if (call.filter && !(onLarge && readsAny(call.filter, this.largeIds))) return undefined;
    if (name === 'count') return coalesce(castTo(this.count(call, onLarge), T.int8), constant(0n, T.int8));
    if (['min', 'max', 'bool_and', 'bool_or', 'every'].includes(name)) {
      return this.add(this.finals, call.fn, [onLarge ? this.partial(call.fn, call, type) : arg], type);
    }
    if ((name !== 'sum' && name !== 'avg') || !SUM_TYPES[arg!.type.name]) return undefined;
    const sum = castTo(this.sum(call, onLarge), type);
    if (name === 'sum') return sum;
    const args = [sum, castTo(this.count(call, onLarge), type)];
    return { kind: 'call', type, fn: `/(${type.name},${type.name})`, args };
  }

  private count(call: AggregateCall, onLarge: boolean): Expr {
    if (onLarge) return this.total(this.partial(call.args.length > 0 ? 'count(any)' : 'count()', call, T.int8));
    return this.total(caseOf(isNull(call.args[0]), constant(0n, T.int8), this.groupSize()));
  }

  private sum(call: AggregateCall, onLarge: boolean): Expr {
    const [arg] = call.args;
    if (onLarge) return this.total(this.partial(`sum(${arg.type.name})`, call, SUM_TYPES[arg.type.name]!));
    const type = arg.type.name === 'float8' ? T.float8 : T.numeric;
    const args = [castTo(arg, type), castTo(this.groupSize(), type)];
    return this.total({ kind: 'call', type, fn: `*(${type.name},${type.name})`, args });
  }

  private groupSize(): Expr {
    return this.add(this.partials, 'count()', [], T.int8);
  }

  private partial(fn: string, { args, filter }: AggregateCall, type: SqlType): Expr {
    return this.add(this.partials, fn, args, type, filter);
  }

  private total(part: Expr): Expr {
    return this.add(this.finals, `sum(${part.type.name})`, [part], SUM_TYPES[part.type.name]!);
  }

  private add(calls: AggregateCall[], fn: string, args: readonly Expr[], type: SqlType, filter?: Expr): Expr {
    const known = calls.find(
      (call) => call.fn === fn && call.filter === filter && call.args.every((arg, at) => sameExpr(arg, args[at])),
    );
    if (known) return columnRef(known.column);
    const column = newColumn(functionByKey(fn).name, type, this.context);
    calls.push({ column, fn, args, filter });
    return column;
  }
}
