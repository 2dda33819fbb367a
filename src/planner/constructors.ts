/** Scalar bodies of the expressions that are syntax and not functions. */
import { comparatorOf } from '../types/compare.ts';
import { SqlError } from '../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../types/value.ts';
import type { Expr } from './expr.ts';

type Constructor = Extract<Expr, { kind: 'greatest' | 'least' | 'array' | 'row' | 'field' }>;

const MAX_DIMENSIONS = 6;

export function constructorBody(expr: Constructor): (...args: Value[]) => Value {
  switch (expr.kind) {
    case 'greatest':
    case 'least': {
      const compare = comparatorOf(expr.type);
      const sign = expr.kind === 'greatest' ? 1 : -1;
      const better = (best: Value, next: Value): Value =>
        next !== null && (best === null || sign * compare(next, best) > 0) ? next : best;
      return expr.args.length === 2 ? better : (...args) => args.reduce((best, next) => better(best, next));
    }
    case 'array':
      return expr.args[0]?.type.name === 'array'
        ? (...rows) => stack(rows as (SqlArray | null)[])
        : (...items) => sqlArray(items);
    case 'row':
      return (...fields) => fields;
    case 'field':
      return (record) => (record === null ? null : (record as readonly Value[])[expr.index]);
  }
}

function stack(rows: readonly (SqlArray | null)[]): SqlArray {
  const first = rows.find((row) => row?.items.length);
  if (!first) return sqlArray([]);
  const shapeOf = (row: SqlArray | null): string => `${row?.lengths} ${row?.lowerBounds}`;
  if (rows.some((row) => shapeOf(row) !== shapeOf(first))) {
    throw new SqlError('2202E', 'multidimensional arrays must have array expressions with matching dimensions');
  }
  if (first.lengths.length === MAX_DIMENSIONS) {
    throw new SqlError(
      '54000',
      `number of array dimensions (${MAX_DIMENSIONS + 1}) exceeds the maximum allowed (${MAX_DIMENSIONS})`,
    );
  }
  return {
    items: rows.flatMap((row) => row!.items),
    lengths: [rows.length, ...first.lengths],
    lowerBounds: [1, ...first.lowerBounds],
  };
}
