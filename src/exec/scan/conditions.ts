/** Sorts a scan's conditions by what can settle them: the order of time, a block's list of series, or only the rows. */
import { columnById } from '../../catalog/columns.ts';
import type { Column, Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { conjuncts } from '../../planner/traverse.ts';
import { memoized } from '../../types/memoized.ts';
import { INT64_MAX, INT64_MIN } from '../../types/value.ts';
import type { Execution } from '../execution.ts';
import { constantOf } from '../expr/compile.ts';
import type { Predicate, Scope } from '../expr/evaluator.ts';
import { allOf, asConstantComparison, compilePredicate } from '../expr/predicate.ts';
import { soughtSeries, type SoughtSeries } from './seek.ts';
import { currentTagFilters } from './segments.ts';
import { judgeOf, undecided, type Judge } from './verdict.ts';

/** A range includes both its ends. */
export interface TimeRange {
  readonly low: bigint;
  readonly high: bigint;
}

export const ALL_TIME: TimeRange = { low: INT64_MIN, high: INT64_MAX };

export interface Condition {
  readonly expr: Expr;
  readonly judge: Judge;
  readonly about: 'time' | 'series' | 'rows';
}

export interface ScanConditions {
  readonly all: readonly Condition[];
  /** What the `time` conditions come to. */
  readonly range: TimeRange;
  /** The `series` conditions, over a batch of series keys. */
  readonly series: Predicate;
  readonly sought: SoughtSeries | undefined;
}

/** Where the table's time column is among the scan's columns, or -1. */
export function timePosition({ sources, table }: Scan): number {
  return table.layout.timeColumn === undefined ? -1 : sources.indexOf(table.layout.timeColumn);
}

/** The series key, with a column that no expression reads in place of each that is not scanned. */
export const seriesColumns = memoized(({ columns, sources, table }: Scan): readonly Column[] =>
  table.layout.seriesKey.map(
    (source) => columns[sources.indexOf(source)] ?? { ...columnById(table.columns, source), id: -1 },
  ),
);

export const ownFilters = memoized(({ filters = [] }: Scan): readonly Expr[] => filters.flatMap(conjuncts));

function learntFilters(scan: Scan, { narrowings }: Execution): Expr[] {
  const learnt = (scan.hints?.keyFilters ?? []).flatMap(
    ({ slot, column }) => narrowings.get(slot)?.(columnById(scan.columns, column)) ?? [],
  );
  const probe = scan.probeSlot === undefined ? undefined : narrowings.get(scan.probeSlot);
  return probe ? [...probe(scan.columns[timePosition(scan)]), ...learnt] : learnt;
}

export function conditionsOf(scan: Scan, execution: Execution): ScanConditions {
  const { scope } = execution;
  const { disabled } = execution.tuning;
  const time = scan.columns[timePosition(scan)] as Column | undefined;
  const series = seriesColumns(scan);
  const range = { low: INT64_MIN, high: INT64_MAX };
  const filters =
    scan.rollup || execution.narrowings.size > 0
      ? [...currentTagFilters(scan, execution), ...ownFilters(scan), ...learntFilters(scan, execution)]
      : ownFilters(scan);
  const all: Condition[] = [];
  let sought: SoughtSeries | undefined;
  for (const expr of filters) {
    const limits = time && !disabled.has('time_search') ? timeRangeOf(expr, time, scope) : undefined;
    if (limits && limits.low > range.low) range.low = limits.low;
    if (limits && limits.high < range.high) range.high = limits.high;
    const about = limits ? 'time' : !disabled.has('series_lists') && testsOnly(expr, series, scope) ? 'series' : 'rows';
    if (about === 'series' && !disabled.has('series_search')) sought ??= soughtSeries(expr, scan, scope);
    let judge = disabled.has('block_synopses') ? undecided : undefined;
    all.push({ expr, judge: (block) => (judge ??= judgeOf(expr, scan, scope))(block), about });
  }
  // The synopses often settle these for every block.
  let test: Predicate | undefined;
  const compile = ({ expr, about }: Condition): Predicate[] =>
    about === 'series' ? [compilePredicate(expr, series, scope)] : [];
  return { all, range, sought, series: (keys, rows) => (test ??= allOf(all.flatMap(compile)))(keys, rows) };
}

function timeRangeOf(expr: Expr, time: Column, scope: Scope): TimeRange | undefined {
  if (expr.kind === 'not' && expr.args[0].kind === 'isNull' && isAmong(expr.args[0].args[0], [time])) return ALL_TIME;
  const comparison = asConstantComparison(expr, scope);
  if (!comparison || !isAmong(comparison.operand, [time]) || typeof comparison.value !== 'bigint') return undefined;
  const { operator, value } = comparison;
  if (operator === '=') return { low: value, high: value };
  if (operator === '<' || operator === '<=') return { low: INT64_MIN, high: operator === '<' ? value - 1n : value };
  if (operator === '>' || operator === '>=') return { low: operator === '>' ? value + 1n : value, high: INT64_MAX };
  return undefined;
}

function isAmong(expr: Expr, columns: readonly Column[]): boolean {
  return expr.kind === 'column' && columns.some(({ id }) => id === expr.id);
}

/** Whether the condition only compares these columns with constants, so that it cannot fail and equal keys fare alike. */
export function testsOnly(expr: Expr, columns: readonly Column[], scope: Scope): boolean {
  switch (expr.kind) {
    case 'and':
    case 'or':
    case 'not':
      return expr.args.every((arg) => testsOnly(arg, columns, scope));
    case 'quantified':
    case 'compare':
    case 'isNull':
      if (expr.kind === 'quantified' && typeof expr.operator !== 'string') return false;
      return expr.args.every((arg) => isAmong(arg, columns) || constantOf(arg, scope));
    default:
      return false;
  }
}
