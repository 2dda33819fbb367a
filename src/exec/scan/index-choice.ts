/** Chooses the index that best narrows a scan. Its ranges may hold more than is wanted: the conditions still decide. */
import type { Index } from '../../catalog/objects.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { keyRanges, keysSortAsValues, type KeyLimits } from '../../storage/index/key-ranges.ts';
import type { Probe } from '../../storage/index/sorted-run.ts';
import { isInLayout, storedIndexes } from '../../storage/zones/stored-indexes.ts';
import { keyColumns } from '../../storage/zones/unique-keys.ts';
import { comparatorOf } from '../../types/compare.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { wideningOf } from '../expr/call.ts';
import { constantOf, positionOf } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { asConstantComparison } from '../expr/predicate.ts';
import type { Condition } from './conditions.ts';

const MAX_RANGES = 4096;

export interface IndexChoice extends Probe {
  readonly index: Index;
}

/** What the conditions allow of one column. */
interface Allowed {
  values?: readonly Value[];
  low?: Value;
  high?: Value;
}

/** A column, bare or widened, and how a value that it is compared with becomes one of its own type. */
interface Operand {
  readonly source: number;
  readonly type: SqlType;
  /** Undefined when the column's type has no such value. */
  readonly narrow: (value: Value) => Value | undefined;
}

function operandOf(expr: Expr, scan: Scan): Operand | undefined {
  const column = expr.kind === 'cast' && wideningOf(expr.args[0].type, expr.type) ? expr.args[0] : expr;
  if (column.kind !== 'column') return undefined;
  const common = { source: scan.sources[positionOf(column.id, scan.columns)], type: column.type };
  if (column === expr || ['text', 'varchar'].includes(expr.type.name) || column.type.name === 'float4')
    return { ...common, narrow: (value) => value };
  if (expr.type.name === 'float8') return undefined;
  return { ...common, narrow: (value) => ((Number(value) | 0) === Number(value) ? Number(value) : undefined) };
}

/** Reads `x = a`, `x = ANY (list)` and an OR of those on one column. */
function membership(expr: Expr, scan: Scan, scope: Scope): { source: number; values: Value[] } | undefined {
  if (expr.kind === 'or') {
    const arms = expr.args.map((arg) => membership(arg, scan, scope));
    if (!arms.every((arm) => arm && arm.source === arms[0]?.source)) return undefined;
    return { source: arms[0]!.source, values: arms.flatMap((arm) => arm!.values) };
  }
  const comparison = asConstantComparison(expr, scope);
  const list = expr.kind === 'quantified' && expr.operator === '=' && !expr.all && constantOf(expr.args[1], scope);
  const operand = list
    ? operandOf(expr.args[0], scan)
    : comparison?.operator === '=' && operandOf(comparison.operand, scan);
  if (!operand) return undefined;
  const given = list ? ((list.value as SqlArray | null)?.items ?? []) : [comparison!.value];
  const values = given.map((value) => (value === null ? undefined : operand.narrow(value)));
  return { source: operand.source, values: values.filter((value) => value !== undefined) };
}

function addBound(expr: Expr, scan: Scan, scope: Scope, allowedOf: (source: number) => Allowed): void {
  const comparison = asConstantComparison(expr, scope);
  if (!comparison || comparison.value === null || !['<', '<=', '>', '>='].includes(comparison.operator)) return;
  const operand = operandOf(comparison.operand, scan);
  const value = operand && keysSortAsValues(operand.type) ? operand.narrow(comparison.value) : undefined;
  if (value === undefined) return;
  const allowed = allowedOf(operand!.source);
  const [end, sign] = comparison.operator.startsWith('>') ? (['low', 1] as const) : (['high', -1] as const);
  if (allowed[end] === undefined || sign * comparatorOf(operand!.type)(value, allowed[end]) > 0) allowed[end] = value;
}

/** By column id. */
function allowedBy(conditions: readonly Condition[], scan: Scan, scope: Scope): Map<number, Allowed> {
  const all = new Map<number, Allowed>();
  const allowedOf = (source: number): Allowed => all.get(source) ?? all.set(source, {}).get(source)!;
  for (const { expr } of conditions) {
    const members = membership(expr, scan, scope);
    if (!members) addBound(expr, scan, scope, allowedOf);
    else if (members.values.length > 0) allowedOf(members.source).values ??= members.values;
  }
  return all;
}

/** The greater the score, the fewer rows are likely: a whole unique key, then more equal columns, then more bounds. */
function limitsOn(index: Index, scan: Scan, all: Map<number, Allowed>): (KeyLimits & { score: number }) | undefined {
  let prefixes: Value[][] = [[]];
  let bounds: Allowed = {};
  for (const { column } of index.keys) {
    const { values, low, high } = all.get(column) ?? {};
    if (!values || prefixes.length * values.length > MAX_RANGES) {
      bounds = { low, high };
      break;
    }
    prefixes = prefixes.flatMap((prefix) => values.map((value) => [...prefix, value]));
  }
  const equal = prefixes[0].length;
  const ends = [bounds.low, bounds.high].filter((end) => end !== undefined).length;
  const used = index.keys.slice(0, equal + Math.sign(ends));
  if (used.every(({ column }) => isInLayout(scan.table, column))) return undefined;
  return { prefixes, ...bounds, score: index.unique && equal === index.keys.length ? Infinity : 3 * equal + ends };
}

/** The indexes that may serve, the most promising first. */
export function chooseIndexes(scan: Scan, conditions: readonly Condition[], scope: Scope): IndexChoice[] {
  const { table } = scan;
  if (scan.seriesEnd || conditions.every(({ about }) => about !== 'rows')) return [];
  const indexes = storedIndexes(table);
  if (indexes.length === 0) return [];
  const allowed = allowedBy(conditions, scan, scope);
  return indexes
    .flatMap((index) => {
      const limits = limitsOn(index, scan, allowed);
      return limits ? [{ index, limits }] : [];
    })
    .sort((a, b) => Number(a.limits.score < b.limits.score) - Number(a.limits.score > b.limits.score))
    .map(({ index, limits }) => {
      const types = keyColumns(table, index).map(({ type }) => type);
      const ranges = keyRanges(limits, types);
      return { index, ranges, span: limits.prefixes.length === 1 ? ranges : undefined };
    });
}
