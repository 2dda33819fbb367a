/** The nodes that work on whole sets of rows, made to work on each domain row's set apart. */
import type { AggregateFunction } from '../../../functions/definition.ts';
import { functionByKey } from '../../../functions/registry.ts';
import { unsupported } from '../../../types/errors.ts';
import { T } from '../../../types/sql-type.ts';
import { INT64_MAX, type Value } from '../../../types/value.ts';
import { columnRef } from '../../columns.ts';
import type { ColumnId, ColumnRef, Expr } from '../../expr.ts';
import type { Aggregate, AggregateCall, Computed, Limit, Plan, Window } from '../../plan.ts';
import { columnsUsed, mapExprs } from '../../traverse.ts';
import {
  coalesce,
  compare,
  constant,
  DEFAULT_FRAME,
  filter,
  join,
  passThrough,
  project,
  substitute,
} from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';

/** A plan with its original columns, and the number of the domain row that each of its rows belongs to. */
export interface Numbered {
  readonly plan: Plan;
  readonly row: ColumnRef;
  /** The columns that stand for the outer ones. Empty where they have been left behind. */
  readonly values: ReadonlyMap<ColumnId, ColumnRef>;
}

export const NO_VALUES: Numbered['values'] = new Map();

function readsColumn(expr: Expr | undefined): boolean {
  return expr !== undefined && columnsUsed(expr).size > 0;
}

export function windowPerRow(plan: Window, row: ColumnRef): Plan {
  if (plan.calls.some(({ frame }) => readsColumn(frame.start.offset) || readsColumn(frame.end.offset))) {
    throw unsupported('a window frame offset that reads an outer query');
  }
  return { ...plan, partition: [row, ...plan.partition] };
}

/** A count or offset that differs from row to row becomes a condition on the rows' positions. */
export function limitPerRow(plan: Limit, row: ColumnRef, context: Optimization): Plan {
  const groups = [row, ...plan.groups];
  if (!readsColumn(plan.count) && !readsColumn(plan.offset)) return { ...plan, groups };
  const [position, rank] = [newColumn('row_number', T.int8, context), newColumn('rank', T.int8, context)];
  const calls = [position, rank].map((column) => ({ column, fn: `${column.name}()`, args: [], frame: DEFAULT_FRAME }));
  const bound = (clause: string, absent: bigint, expr: Expr | undefined): Expr => {
    if (!expr) return constant(absent, T.int8);
    const args = [coalesce(expr, constant(absent, T.int8)), constant(clause, T.text)];
    return { kind: 'call', type: T.int8, fn: 'checked_row_count(int8,text)', args };
  };
  const offset = bound('OFFSET', 0n, plan.offset);
  const taken: Expr = {
    kind: 'call',
    type: T.int8,
    fn: '-(int8,int8)',
    args: [plan.withTies ? rank : position, offset],
  };
  return filter({ kind: 'window', input: plan.input, partition: groups, order: plan.order, calls }, [
    compare('>', position, offset),
    compare('<=', taken, bound('LIMIT', INT64_MAX, plan.count)),
  ]);
}

/** `below` is the aggregate's input, and each call of `readDomain` gives a fresh copy of the domain. */
export function aggregatePerRow(
  plan: Aggregate,
  below: Numbered,
  readDomain: () => Numbered,
  context: Optimization,
): Numbered {
  const copy = (expr: ColumnRef): Computed => ({ column: newColumn(expr.name, expr.type, context), expr });
  // Direct arguments are evaluated over the keys, so the outer values that they read become keys too.
  const direct = new Set<ColumnId>();
  for (const call of plan.aggregates) for (const arg of call.directArgs ?? []) columnsUsed(arg, direct);
  const carried = new Map([...below.values].filter(([id]) => direct.has(id)).map(([id, value]) => [id, copy(value)]));
  const asKeys = new Map([...carried].map(([id, key]) => [id, columnRef(key.column)]));
  const added = [copy(below.row), ...carried.values()];
  const positions = added.map((_, at) => plan.keys.length + at);
  const grouped = mapExprs(
    {
      kind: 'aggregate',
      input: below.plan,
      keys: [...plan.keys, ...added],
      aggregates: plan.aggregates.map((call) => ({
        ...call,
        directArgs: call.directArgs?.map((arg) => substitute(arg, asKeys)),
      })),
      grouping: plan.grouping && { ...plan.grouping, sets: plan.grouping.sets.map((set) => [...set, ...positions]) },
    },
    (expr) => substitute(expr, below.values),
  ) as Aggregate;
  const row = columnRef(added[0].column);
  const emptySets = (plan.grouping?.sets ?? [plan.keys]).flatMap((set, at) => (set.length === 0 ? [at] : []));
  if (emptySets.length === 0) return { plan: grouped, row, values: NO_VALUES };
  return withEmptyGroups({ plan: grouped, row }, emptySets, readDomain(), context);
}

/** An aggregate over no keys yields a row even from no input, so the domain rows that had none get theirs here. */
function withEmptyGroups(
  { plan, row }: { readonly plan: Aggregate; readonly row: ColumnRef },
  emptySets: readonly number[],
  domain: Numbered,
  context: Optimization,
): Numbered {
  const items = plan.keys.map((key) => passThrough(key.column));
  const aggregates = plan.aggregates.map((call) => {
    const column = newColumn(call.column.name, call.column.type, context);
    const empty = resultOfNoRows(call, context);
    items.push({ column: call.column, expr: empty === null ? column : coalesce(column, constant(empty, column.type)) });
    return { ...call, column };
  });
  const sameRow = compare('=', domain.row, row);
  if (!plan.grouping) {
    const joined = join('left', domain.plan, { ...plan, aggregates }, [sameRow]);
    return {
      ...domain,
      plan: project(joined, [...items, ...[domain.row, ...domain.values.values()].map(passThrough)]),
    };
  }
  const [set, emptySet, anyRow] = ['set', 'set', row.name].map((name) => newColumn(name, T.int4, context));
  const sets: Plan = { kind: 'values', columns: [emptySet], rows: emptySets.map((at) => [constant(at, T.int4)]) };
  const grouped: Plan = { ...plan, aggregates, grouping: { ...plan.grouping, column: set } };
  const joined = join('full', join('inner', domain.plan, sets, []), grouped, [sameRow, compare('=', emptySet, set)]);
  items.push(
    { column: plan.grouping.column, expr: coalesce(set, emptySet) },
    { column: anyRow, expr: coalesce(row, domain.row) },
  );
  return { plan: project(joined, items), row: anyRow, values: NO_VALUES };
}

function resultOfNoRows({ fn, args, directArgs = [], column }: AggregateCall, { functions }: Optimization): Value {
  const argTypes = [...directArgs, ...args].map((arg) => arg.type);
  const reducer = functionByKey<AggregateFunction>(fn).reducer({
    argTypes,
    returnType: column.type,
    context: functions,
  });
  return reducer.finish(reducer.start(), ...(directArgs.map(() => null) as never[]));
}
