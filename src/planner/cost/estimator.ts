/** Estimates of rows and distinct values, for the plans of one query. They steer choices and never decide a result. */
import type { Table } from '../../catalog/objects.ts';
import type { FunctionContext } from '../../functions/context.ts';
import type { ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { TableSnapshot } from '../../storage/block.ts';
import type { Call, ColumnId, Expr } from '../expr.ts';
import type { Aggregate, Apply, Computed, Expand, Join, Limit, Plan, Scan } from '../plan.ts';
import { conjuncts, inputsOf } from '../traverse.ts';
import { narrowRange, selectivity } from './selectivity.ts';
import { columnStatistics, DEFAULT_DISTINCT, positionOf, type ColumnStatistics } from './statistics.ts';

interface Sources {
  readonly functions: FunctionContext;
  snapshot(table: Table): TableSnapshot;
}

const UNKNOWN_ROWS = 100;
const ROWS_PER_SET = 10;
const UNKNOWN_COLUMN: ColumnStatistics = { distinct: DEFAULT_DISTINCT, nullFraction: 0.01 };
const ONE_VALUE: ColumnStatistics = { distinct: 1, nullFraction: 0 };

export class Estimator {
  private readonly known = new Map<Plan, number>();
  private readonly columns = new Map<Plan, Map<ColumnId, ColumnStatistics | undefined>>();
  private readonly buffers = new Map<number, number>();
  private readonly snapshots = new Map<Table, TableSnapshot>();

  constructor(private readonly sources: Sources) {}

  defineBuffer(id: number, plan: Plan): void {
    this.buffers.set(id, this.rows(plan));
  }

  defineDomain({ id, input, correlated }: Apply): void {
    const values = correlated.map((column): Expr => ({ ...column, kind: 'column' }));
    this.buffers.set(id, this.groups(input, values));
  }

  /** At least 1. */
  rows(plan: Plan): number {
    let rows = plan.estimate ?? this.known.get(plan);
    if (rows === undefined) this.known.set(plan, (rows = Math.min(Math.max(1, this.countRows(plan)), 1e18)));
    return rows;
  }

  private countRows(plan: Plan): number {
    switch (plan.kind) {
      case 'scan':
        return this.scannedRows(plan);
      case 'systemScan':
        return UNKNOWN_ROWS;
      case 'values':
        return plan.rows.length;
      case 'buffered':
        return plan.rows ?? this.buffers.get(plan.id) ?? UNKNOWN_ROWS;
      case 'filter':
        return this.rows(plan.input) * selectivity(conjuncts(plan.predicate), (expr) => this.of(plan.input, expr));
      case 'expand':
        return this.rows(plan.input) * Math.max(...plan.calls.map(rowsOfSet));
      case 'join':
        return this.joinedRows(plan);
      case 'aggregate':
        return this.groupedRows(plan);
      case 'limit':
        return this.limitedRows(plan);
      case 'union':
        return plan.inputs.reduce((sum, input) => sum + this.rows(input), 0);
      case 'setOperation':
        return this.rows(plan.left);
      case 'recursive':
        return this.rows(plan.seed) + ROWS_PER_SET * this.rows(plan.step);
      case 'apply': {
        if (plan.asOf) return this.rows(plan.input);
        const perRow = this.rows(plan.subplan) / (this.buffers.get(plan.id) ?? UNKNOWN_ROWS);
        return this.rows(plan.input) * (plan.type === 'inner' || plan.type === 'left' ? Math.max(1, perRow) : 1);
      }
      default:
        return this.rows(plan.input);
    }
  }

  snapshot(table: Table): TableSnapshot {
    let snapshot = this.snapshots.get(table);
    if (!snapshot) this.snapshots.set(table, (snapshot = this.sources.snapshot(table)));
    return snapshot;
  }

  private stored({ table, columns, sources }: Scan, id: ColumnId): ColumnStatistics | undefined {
    const at = columns.findIndex((column) => column.id === id);
    return at < 0 ? undefined : columnStatistics(table, this.snapshot(table), sources[at]);
  }

  private scannedRows(scan: Scan): number {
    const unfiltered = (expr: Expr): ColumnStatistics => this.derive(expr, (id) => this.stored(scan, id));
    return this.snapshot(scan.table).rows * selectivity(scan.filters ?? [], unfiltered);
  }

  private joinedRows(plan: Join): number {
    const [left, right] = [this.rows(plan.left), this.rows(plan.right)];
    const keys = plan.keys ?? [];
    const leftKeys = this.groups(
      plan.left,
      keys.map((key) => key.left),
    );
    const rightKeys = this.groups(
      plan.right,
      keys.map((key) => key.right),
    );
    const residual = selectivity(conjuncts(plan.condition), (expr) =>
      this.derive(expr, (id) => this.column(plan.left, id) ?? this.column(plan.right, id)),
    );
    const pairs = ((left * right) / Math.max(leftKeys, rightKeys)) * residual;
    const matched = Math.min(1, rightKeys / leftKeys) * residual;
    switch (plan.type) {
      case 'inner':
        return pairs;
      case 'left':
        return Math.max(pairs, left);
      case 'full':
        return Math.max(pairs, left, right);
      case 'semi':
        return left * matched;
      case 'anti':
        return left * Math.max(0.1, 1 - matched);
      case 'mark':
        return left;
    }
  }

  private groupedRows({ input, keys, grouping }: Aggregate): number {
    const exprs = keys.map((key) => key.expr);
    const sets = grouping?.sets.map((set) => set.map((at) => exprs[at])) ?? [exprs];
    return sets.reduce((sum, set) => sum + this.groups(input, set), 0);
  }

  private limitedRows({ input, groups, count }: Limit): number {
    const perGroup = count?.kind === 'constant' && count.value !== null ? Number(count.value) : Infinity;
    return Math.min(this.rows(input), this.groups(input, groups) * perGroup);
  }

  private groups(plan: Plan, keys: readonly Expr[]): number {
    const combinations = keys.reduce((product, key) => product * this.of(plan, key).distinct, 1);
    return Math.min(combinations, this.rows(plan));
  }

  /** Of an expression over the plan's output. */
  private of(plan: Plan, expr: Expr): ColumnStatistics {
    return this.derive(expr, (id) => this.column(plan, id));
  }

  private derive(expr: Expr, column: (id: ColumnId) => ColumnStatistics | undefined): ColumnStatistics {
    if (expr.kind === 'column') return column(expr.id) ?? UNKNOWN_COLUMN;
    if (!('args' in expr)) return ONE_VALUE;
    if (expr.type.name === 'bool') return { distinct: 2, nullFraction: 0 };
    const args = expr.args.map((arg) => this.derive(arg, column));
    const distinct = args.reduce((product, arg) => product * arg.distinct, 1);
    const buckets = expr.kind === 'call' ? this.buckets(expr, args) : undefined;
    return { ...UNKNOWN_COLUMN, ...buckets, distinct: Math.min(distinct, buckets?.distinct ?? Infinity) };
  }

  private buckets(call: Call, args: readonly ColumnStatistics[]): ColumnStatistics | undefined {
    const { grid, monotoneIn } = functionByKey<ScalarFunction>(call.fn);
    if (!grid || monotoneIn === undefined) return undefined;
    const { range } = args[monotoneIn];
    const settings = call.args.map((arg) => (arg.kind === 'constant' ? arg.value : undefined));
    if (!range || settings.some((value, at) => at !== monotoneIn && (value ?? null) === null)) return undefined;
    const width = grid(settings, this.sources.functions)?.width;
    const distinct = width ? Math.max(0, range[1] - range[0]) / Number(width) + 1 : DEFAULT_DISTINCT;
    return { ...args[monotoneIn], distinct };
  }

  /** Undefined when the column does not come from the plan. */
  private column(plan: Plan, id: ColumnId): ColumnStatistics | undefined {
    let known = this.columns.get(plan);
    if (!known) this.columns.set(plan, (known = new Map()));
    if (!known.has(id)) {
      const source = this.columnAtSource(plan, id);
      known.set(id, source && { ...source, distinct: Math.min(source.distinct, this.rows(plan)) });
    }
    return known.get(id);
  }

  private columnAtSource(plan: Plan, id: ColumnId): ColumnStatistics | undefined {
    if (plan.kind === 'scan') return this.scanned(plan, id);
    if (plan.kind === 'project') return this.computed(plan.input, plan.items, id);
    if (plan.kind === 'aggregate') return this.computed(plan.input, plan.keys, id);
    if ('columns' in plan && plan.columns.some((column) => column.id === id)) {
      return { ...UNKNOWN_COLUMN, distinct: this.rows(plan) };
    }
    for (const input of inputsOf(plan)) {
      const statistics = this.column(input, id);
      if (statistics) return statistics;
    }
    return undefined;
  }

  private computed(input: Plan, items: readonly Computed[], id: ColumnId): ColumnStatistics | undefined {
    const item = items.find(({ column }) => column.id === id);
    return item && this.of(input, item.expr);
  }

  private scanned(scan: Scan, id: ColumnId): ColumnStatistics | undefined {
    const stored = this.stored(scan, id);
    if (!stored) return undefined;
    const own = (scan.filters ?? []).filter(
      (term) => 'args' in term && term.args[0]?.kind === 'column' && term.args[0].id === id,
    );
    if (own.length === 0) return stored;
    const share = selectivity(own, (expr) => this.derive(expr, () => stored));
    const range = stored.range && own.reduce((narrowed, term) => narrowRange(narrowed, term, id), stored.range);
    return { distinct: Math.max(1, stored.distinct * share), nullFraction: 0, range };
  }
}

function rowsOfSet({ fn, args }: Expand['calls'][number]): number {
  if (functionByKey(fn).name !== 'generate_series') return ROWS_PER_SET;
  const [start, stop, step = 1] = args.map((arg) => (arg.kind === 'constant' ? positionOf(arg.value) : NaN));
  const count = (stop - start) / step + 1;
  return Number.isFinite(count) ? count : UNKNOWN_ROWS;
}
