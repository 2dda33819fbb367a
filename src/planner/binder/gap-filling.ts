/**
 * GROUP BY time_bucket_gapfill, spelled out in ordinary nodes. The aggregate groups by time_bucket; a window gives
 * each of its rows the next one of its group; and each row is then repeated for the empty buckets that follow it.
 * A gap's row thus has both its neighbours at hand, and locf and interpolate are plain expressions.
 */
import { functionByKey } from '../../functions/registry.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { sameType, T, typeName, type SqlType } from '../../types/sql-type.ts';
import { compare, constant, isNull, not, project } from '../build.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Call, Column, ColumnId, ColumnRef, Expr } from '../expr.ts';
import type { Aggregate, Computed, Plan, WindowCall } from '../plan.ts';
import { caseOf, coalesce, DEFAULT_FRAME, TRUE } from '../rules/build.ts';
import { columnsUsed, mapArgs, mapExprs, mapInputs, someExpr } from '../traverse.ts';
import { connect, oneRow, passThrough } from './build.ts';
import { filterBy } from './deferred.ts';
import { rangeOfGaps, type GapRange } from './gap-range.ts';
import type { Scope } from './scope.ts';

function isCallOf(expr: Expr, name: string): boolean {
  return expr.kind === 'call' && functionByKey(expr.fn).name === name;
}

/** There is also an `interpolate` of heartbeat summaries, which is an ordinary function. */
function isFiller(expr: Expr): boolean {
  return isCallOf(expr, 'locf') || (isCallOf(expr, 'interpolate') && expr.type.name !== 'bytea');
}

/** Undefined unless one of the aggregate's keys is a call of time_bucket_gapfill. */
export function gapFillingOf(plan: Plan, where: Expr | undefined, scope: Scope): GapFilling | undefined {
  const keys = plan.kind === 'aggregate' ? plan.keys.filter(({ expr }) => isCallOf(expr, 'time_bucket_gapfill')) : [];
  if (plan.kind !== 'aggregate' || keys.length === 0) return undefined;
  if (keys.length > 1) throw unsupported('more than one time_bucket_gapfill in a query');
  if (plan.grouping) throw unsupported('time_bucket_gapfill with grouping sets');
  return new GapFilling(plan, keys[0].column, rangeOfGaps(keys[0].expr as Call, plan.input, where, scope), scope);
}

class GapFilling {
  /** The bucket and the aggregates under new ids, since the old ones stand for their values with the gaps filled. */
  private readonly measured = new Map<ColumnId, ColumnRef>();
  private readonly calls: WindowCall[] = [];
  private readonly own: ColumnRef;
  private readonly following: Expr;

  constructor(
    private readonly aggregate: Aggregate,
    private readonly bucket: Column,
    private readonly range: GapRange,
    private readonly scope: Scope,
  ) {
    for (const column of [bucket, ...aggregate.aggregates.map((call) => call.column)])
      this.measured.set(column.id, this.newColumn(column.name, column.type));
    this.own = this.measured.get(bucket.id)!;
    this.following = this.lead(this.own);
  }

  /** Replaces locf and interpolate in an expression over the aggregate's output. */
  rewrite(expr: Expr): Expr {
    if (expr.kind !== 'call' || !isFiller(expr)) return mapArgs(expr, (arg) => this.rewrite(arg));
    this.checkArguments(expr);
    return isCallOf(expr, 'locf') ? this.carryForward(expr.args) : this.interpolate(expr.args);
  }

  /** Gaps are filled before window functions and set-returning functions run, so their results are not there yet. */
  private checkArguments(call: Call): void {
    const { binding } = this.scope;
    const { name } = functionByKey(call.fn);
    const refuse = (what: string): SqlError => binding.error('0A000', `${what} must not be below ${name}`, call);
    if (call.args.some((arg) => someExpr(arg, isFiller))) throw refuse('locf and interpolate');
    const read = columnsUsed(call);
    const isRead = ({ id }: Column): boolean => read.has(id);
    if (this.scope.windows.some(({ calls }) => calls.some(({ column }) => isRead(column))))
      throw refuse('window functions');
    if (this.scope.deferred.some(({ fn, columns }) => fn !== undefined && columns.some(isRead)))
      throw refuse('set-returning functions');
  }

  /** Call this last. HAVING comes first, so the buckets that it leaves out become gaps. */
  plan(having: Expr | undefined): Plan {
    const { aggregate, bucket, own, range } = this;
    const others = aggregate.keys.filter(({ column }) => column !== bucket);
    const present = this.newColumn('present', T.bool);
    const grouped = filterBy(this.groupedByBucket(others), having && this.inMeasured(having), this.scope);
    const marked = project(grouped, [...passThrough(outputColumns(grouped)), { column: present, expr: TRUE }]);
    // Without other keys there is one group even of no rows, and its buckets are all gaps.
    const input: Plan = others.length > 0 ? marked : { kind: 'join', type: 'left', left: oneRow(), right: marked };
    const isFirst = compare('=', this.windowCall('row_number()', [], T.int8), constant(1n, T.int8));
    const partition = others.map(({ column }) => columnRef(column));
    const order = [{ expr: own, descending: false, nullsFirst: false }];
    const time = bucket.type.name;
    const call = {
      fn: `buckets_around(${time},${time},bool,bool,${time},${time},${range.width.type.name},text)`,
      args: [own, this.following, isFirst, not(isNull(present)), range.start, range.finish, range.width, range.zone],
      columns: [bucket],
    };
    const window: Plan = { kind: 'window', input, partition, order, calls: this.calls };
    const filled: Plan = { kind: 'expand', input: window, calls: [call] };
    const values = aggregate.aggregates.map(({ column }) => ({
      column,
      expr: caseOf(this.isOwn(), this.measured.get(column.id)!, constant(null, column.type)),
    }));
    return project(filled, [...passThrough(outputColumns(filled)), ...values]);
  }

  private groupedByBucket(others: readonly Computed[]): Plan {
    const aggregates = this.aggregate.aggregates.map((call) => ({
      ...call,
      column: this.measured.get(call.column.id)!,
    }));
    return { ...this.aggregate, keys: [{ column: this.own, expr: this.range.bucket }, ...others], aggregates };
  }

  private newColumn(name: string, type: SqlType): ColumnRef {
    return columnRef(this.scope.resultColumn('aggregate', name, type));
  }

  private inMeasured(expr: Expr): Expr {
    if (expr.kind === 'column') return this.measured.get(expr.id) ?? expr;
    const inPlan = (plan: Plan): Plan =>
      mapInputs(
        mapExprs(plan, (each) => this.inMeasured(each)),
        inPlan,
      );
    const node = mapArgs(expr, (arg) => this.inMeasured(arg));
    return node.kind === 'subquery' ? { ...node, plan: inPlan(node.plan) } : node;
  }

  private windowCall(fn: string, args: readonly Expr[], type: SqlType, filter?: Expr): ColumnRef {
    const column = this.newColumn(functionByKey(fn).name, type);
    this.calls.push({ column, fn, args, filter, frame: DEFAULT_FRAME });
    return column;
  }

  private lead(expr: Expr): Expr {
    return this.windowCall('lead(anyelement)', [expr], expr.type);
  }

  /** The expression's value in the aggregate's row that this row repeats. */
  private inOwnBucket(expr: Expr): Expr {
    return this.windowCall('lead(anyelement,int4)', [this.inMeasured(expr), constant(0, T.int4)], expr.type);
  }

  private isOwn(): Expr {
    return compare('notDistinct', columnRef(this.bucket), this.own);
  }

  private isLeadingGap(): Expr {
    return coalesce(compare('<', columnRef(this.bucket), this.own), not(this.isOwn()));
  }

  /** Whether `prev` stands in for what comes before a gap: nothing, or a NULL from before the range. */
  private startsFromPrev(here: Expr): Expr {
    const followsNull = connect('and', [
      compare('<', this.own, this.range.firstBucket),
      not(this.isOwn()),
      isNull(here),
    ]);
    return connect('or', [this.isLeadingGap(), followsNull]);
  }

  private carryForward([value, prev, skipsNulls]: readonly Expr[]): Expr {
    if (skipsNulls.kind !== 'constant')
      throw new SqlError('22023', 'invalid locf argument: treat_null_as_missing must be a BOOL literal');
    if (!skipsNulls.value) {
      const here = this.inOwnBucket(value);
      return caseOf(this.startsFromPrev(here), prev, here);
    }
    const measured = this.inMeasured(value);
    const last = this.windowCall('last(anyelement,any)', [measured, this.own], value.type, not(isNull(measured)));
    const none = constant(null, value.type);
    const isInRange = compare('>=', columnRef(this.bucket), this.range.firstBucket);
    return coalesce(caseOf(this.isLeadingGap(), none, last), caseOf(isInRange, prev, none));
  }

  private interpolate([value, prev, next]: readonly Expr[]): Expr {
    const { own, following } = this;
    const [here, ahead] = [this.inOwnBucket(value), this.lead(this.inMeasured(value))];
    const isLeading = this.isLeadingGap();
    const isTrailing = connect('or', [isNull(own), connect('and', [not(isLeading), isNull(following)])]);
    const [before, after] = [prev, next].map((record) => this.sampleOf(record, value.type));
    const from = [own, here].map((expr, at) => caseOf(this.startsFromPrev(here), before[at], expr));
    const to = [following, ahead].map((expr, at) => caseOf(isTrailing, after[at], isLeading, [own, here][at], expr));
    const name = value.type.name;
    const fn = `value_between(anyelement,anyelement,${name},anyelement,${name})`;
    return caseOf(this.isOwn(), here, {
      kind: 'call',
      type: value.type,
      fn,
      args: [columnRef(this.bucket), ...from, ...to],
    });
  }

  /** The time and the value in interpolate's `prev` or `next`. */
  private sampleOf(record: Expr, valueType: SqlType): Expr[] {
    const types = [this.bucket.type, valueType];
    if (record.kind === 'constant' && record.value === null) return types.map((type) => constant(null, type));
    const { fields = [] } = record.type;
    if (fields.length !== 2 || !fields.every(({ type }, at) => sameType(type, types[at]))) {
      const message = `prev and next of interpolate must be records of (${types.map(typeName).join(', ')})`;
      throw this.scope.binding.error('42804', message, record);
    }
    return types.map((type, index) => ({ kind: 'field', type, index, args: [record] }));
  }
}
