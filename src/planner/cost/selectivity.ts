/** The share of rows that pass a condition. Columns are taken as independent, and their values as evenly spread. */
import { functionByKey } from '../../functions/registry.ts';
import type { SqlArray } from '../../types/value.ts';
import type { ColumnId, Compare, Expr } from '../expr.ts';
import { positionOf, type ColumnStatistics } from './statistics.ts';

export type StatisticsOf = (expr: Expr) => ColumnStatistics;
type Range = readonly [number, number];

const UNKNOWN_SHARE = 1 / 3;
/** Containment names a value, much as an equality does. */
const CONTAINING_SHARE = 0.01;

/** Narrows `range` by a comparison of a column with a constant, if `term` is one. */
export function narrowRange(range: Range, term: Expr, id: ColumnId): Range {
  if (boundedColumn(term)?.id !== id) return range;
  const { operator, args } = term as Compare;
  const position = args[1].kind === 'constant' ? positionOf(args[1].value) : NaN;
  if (Number.isNaN(position)) return range;
  return operator[0] === '<' ? [range[0], Math.min(range[1], position)] : [Math.max(range[0], position), range[1]];
}

function boundedColumn(term: Expr): (Expr & { kind: 'column' }) | undefined {
  if (term.kind !== 'compare' || !['<', '<=', '>', '>='].includes(term.operator)) return undefined;
  const [left, right] = term.args;
  return left.kind === 'column' && right.kind === 'constant' ? left : undefined;
}

/** The bounds on one column are judged together. */
export function selectivity(terms: readonly Expr[], statisticsOf: StatisticsOf): number {
  const judged = new Set<ColumnId>();
  let share = 1;
  for (const term of terms) {
    const column = boundedColumn(term);
    const statistics = column && statisticsOf(column);
    if (!column || !statistics?.range) {
      share *= termSelectivity(term, statisticsOf);
    } else if (!judged.has(column.id)) {
      judged.add(column.id);
      const { range, distinct } = statistics;
      const [low, high] = terms.reduce((narrowed, other) => narrowRange(narrowed, other, column.id), range);
      share *= Math.min(1, Math.max(0, high - low) / (range[1] - range[0] || 1) + 1 / distinct);
    }
  }
  return share;
}

function termSelectivity(term: Expr, statisticsOf: StatisticsOf): number {
  switch (term.kind) {
    case 'and':
      return selectivity(term.args, statisticsOf);
    case 'or':
      return 1 - term.args.reduce((missed, arm) => missed * (1 - selectivity([arm], statisticsOf)), 1);
    case 'not':
      return 1 - selectivity(term.args, statisticsOf);
    case 'isNull':
      return statisticsOf(term.args[0]).nullFraction;
    case 'compare': {
      const equal = 1 / Math.max(statisticsOf(term.args[0]).distinct, statisticsOf(term.args[1]).distinct);
      if (term.operator === '=' || term.operator === 'notDistinct') return equal;
      return term.operator === '<>' || term.operator === 'distinct' ? 1 - equal / 2 : UNKNOWN_SHARE;
    }
    case 'quantified': {
      const [left, list] = term.args;
      if (term.operator !== '=' || term.all) return 1 - UNKNOWN_SHARE;
      const count = list.kind === 'constant' ? ((list.value as SqlArray | null)?.items.length ?? 0) : 10;
      return Math.min(1, count / statisticsOf(left).distinct);
    }
    case 'call':
      return functionByKey(term.fn).name === '@>' ? CONTAINING_SHARE : UNKNOWN_SHARE;
    default:
      return term.kind === 'column' ? 0.5 : UNKNOWN_SHARE;
  }
}
