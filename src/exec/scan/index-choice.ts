/** Chooses the index that best narrows a scan. Its ranges may hold more than is wanted: the open conditions decide. */
import type { Index, Table } from '../../catalog/objects.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import { keyRanges, keysSortAsValues, type KeyLimits } from '../../storage/index/key-ranges.ts';
import type { Probe } from '../../storage/index/sorted-run.ts';
import { indexesMembers, isInLayout, storedIndexes } from '../../storage/zones/stored-indexes.ts';
import { keyColumns } from '../../storage/zones/unique-keys.ts';
import { comparatorOf } from '../../types/compare.ts';
import { memoized } from '../../types/memoized.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { Scope } from '../expr/evaluator.ts';
import { asConstantComparison } from '../expr/predicate.ts';
import type { Condition } from './conditions.ts';
import { memberChoices } from './member-choice.ts';
import { membership, operandOf } from './membership.ts';

const MAX_RANGES = 4096;
/** An equal column counts for more than the two bounds of a range. */
const EQUALITY_SCORE = 3;

export interface IndexChoice extends Probe {
  readonly index: Index;
  /** The conditions that a key in the ranges may still fail. */
  readonly open: readonly Condition[];
}

interface StoredIndex {
  readonly index: Index;
  readonly types: readonly SqlType[];
  /** How many of its leading columns the rows are sorted by. */
  readonly servedByLayout: number;
}

/** What the conditions allow of one column. */
interface Allowed {
  values?: readonly Value[];
  low?: Value;
  high?: Value;
  /** The condition that `values` came from, and those that every value within the bounds meets. */
  listed?: Expr;
  readonly bounding: Expr[];
}

interface Limits extends KeyLimits {
  /** The greater it is, the fewer rows are likely: a whole unique key, then more equal columns, then more bounds. */
  readonly score: number;
  readonly settled: readonly Expr[];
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
  if (comparison.operator.endsWith('=')) allowed.bounding.push(expr);
}

/** What the conditions allow of each column, by its id. */
function allowedBy(conditions: readonly Condition[], scan: Scan, scope: Scope): Map<number, Allowed> {
  const all = new Map<number, Allowed>();
  const allowedOf = (source: number): Allowed => all.get(source) ?? all.set(source, { bounding: [] }).get(source)!;
  for (const { expr } of conditions) {
    const members = membership(expr, scan, scope);
    if (!members) addBound(expr, scan, scope, allowedOf);
    if (!members?.values.length || all.get(members.source)?.values) continue;
    const allowed = allowedOf(members.source);
    allowed.values = members.values;
    allowed.listed = expr;
  }
  return all;
}

function extended(prefixes: readonly Value[][], values: readonly Value[]): Value[][] {
  const longer: Value[][] = [];
  for (const prefix of prefixes) for (const value of values) longer.push([...prefix, value]);
  return longer;
}

function limitsOn({ index, servedByLayout }: StoredIndex, all: Map<number, Allowed>): Limits | undefined {
  let prefixes: Value[][] = [[]];
  let bounds: Allowed | undefined;
  const settled: Expr[] = [];
  for (const { column } of index.keys) {
    const allowed = all.get(column);
    if (!allowed?.values || prefixes.length * allowed.values.length > MAX_RANGES) {
      bounds = allowed;
      break;
    }
    prefixes = extended(prefixes, allowed.values);
    settled.push(allowed.listed!);
  }
  const equal = prefixes[0].length;
  const [low, high] = [bounds?.low, bounds?.high];
  const ends = Number(low !== undefined) + Number(high !== undefined);
  if (equal + Math.sign(ends) <= servedByLayout) return undefined;
  if (bounds) settled.push(...bounds.bounding);
  const score = index.unique && equal === index.keys.length ? Number.MAX_VALUE : EQUALITY_SCORE * equal + ends;
  return { prefixes, low, high, score, settled };
}

const indexesOf = memoized((table: Table): StoredIndex[] =>
  storedIndexes(table).map((index) => {
    const columns = keyColumns(table, index);
    const other = columns.findIndex(({ id }) => !isInLayout(table, id));
    return { index, types: columns.map(({ type }) => type), servedByLayout: other < 0 ? columns.length : other };
  }),
);

/** The indexes that may serve, the most promising first. */
export function chooseIndexes(scan: Scan, conditions: readonly Condition[], scope: Scope): IndexChoice[] {
  const indexes = indexesOf(scan.table);
  if (indexes.length === 0 || scan.hints?.seriesEnd || conditions.every(({ about }) => about !== 'rows')) return [];
  const allowed = allowedBy(conditions, scan, scope);
  const choices: (IndexChoice & Pick<Limits, 'score'>)[] = [];
  for (const stored of indexes) {
    if (indexesMembers(scan.table, stored.index)) {
      for (const choice of memberChoices(stored.index, scan, conditions, scope))
        choices.push({ ...choice, score: EQUALITY_SCORE });
      continue;
    }
    const limits = limitsOn(stored, allowed);
    if (!limits) continue;
    const ranges = keyRanges(limits, stored.types);
    const span = limits.prefixes.length === 1 ? ranges : undefined;
    const open = conditions.filter(({ expr }) => !limits.settled.includes(expr));
    choices.push({ index: stored.index, ranges, span, open, score: limits.score });
  }
  return choices.length > 1 ? choices.sort((a, b) => b.score - a.score) : choices;
}
