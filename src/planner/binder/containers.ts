/** Arrays and rows: their constructors, subscripts and fields. */
import type { A_ArrayExpr, A_Indices, A_Indirection, Node, RowExpr } from '@pgsql/types';
import { HIGHEST_BOUND, LOWEST_BOUND } from '../../functions/arrays/subscripts.ts';
import { checkDimensionCount } from '../../types/containers/array-shape.ts';
import { SqlError } from '../../types/errors.ts';
import { arrayOf, T, typeName, type SqlType } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import type { Expr } from '../expr.ts';
import type { RowColumn } from './binding.ts';
import { fieldOf, rowOf } from './build.ts';
import { arrayTypeOf, coerce, commonType, resolveLiteral } from './coerce.ts';
import { share } from './deferred.ts';
import { bindExpr, castTo } from './expression.ts';
import { callBuiltIn } from './functions.ts';
import { endsInStar, expandStar, reference } from './names.ts';
import { startOf } from './nodes.ts';
import { applyOperator } from './operators.ts';
import type { RangeColumn, Scope } from './scope.ts';
import { canCoerce, isUnknown } from './type-rules.ts';

/** Of a row or a select list. */
export const MAX_ENTRIES = 1664;

/** Under a cast to the array type `wanted`, the elements are cast one by one and need no common type. */
export function bindArray({ elements = [], location }: A_ArrayExpr, scope: Scope, wanted?: SqlType): Expr {
  const items = elements.map((node) =>
    'A_ArrayExpr' in node ? bindArray(node.A_ArrayExpr, scope, wanted) : bindExpr(node, scope),
  );
  const nests = items.some(({ type }) => type.name === 'array');
  if (wanted)
    return {
      kind: 'array',
      type: wanted,
      args: items.map((item) => castTo(item, nests ? wanted : wanted.element!, scope)),
    };
  if (items.length === 0) {
    const hint = 'Explicitly cast to the desired type, for example ARRAY[]::integer[].';
    throw new SqlError('42P18', 'cannot determine type of empty array', { hint, location });
  }
  const type = commonType(items, 'ARRAY', scope.binding);
  return {
    kind: 'array',
    type: nests ? type : arrayTypeOf(type, location),
    args: items.map((item) => coerce(item, type, scope.binding)),
  };
}

/** The columns of `name.*` or `(record).*`, or undefined for any other node. */
export function expandRecord(node: Node, scope: Scope): RangeColumn[] | undefined {
  let columns: RangeColumn[];
  if ('ColumnRef' in node && endsInStar(node.ColumnRef.fields)) {
    columns = expandStar(node.ColumnRef, scope);
  } else if ('A_Indirection' in node && endsInStar(node.A_Indirection.indirection)) {
    const { arg, indirection } = node.A_Indirection;
    const record = bindExpr({ A_Indirection: { arg, indirection: indirection!.slice(0, -1) } }, scope);
    if (!record.type.fields) throw new SqlError('42809', `type ${typeName(record.type)} is not composite`);
    const read = record.kind === 'row' ? (): Expr => record : share(record, scope);
    columns = fieldsOf(record, scope).map((field) => ({ name: field.name, expr: takeField(read(), field, scope) }));
  } else {
    return undefined;
  }
  for (const { expr } of columns) if (expr.kind === 'column') scope.binding.nodes.set(expr, node);
  return columns;
}

/** Literals and parameters are left without a type, for the caller to decide. */
export function bindList(nodes: readonly Node[], scope: Scope): Expr[] {
  if (nodes.length > MAX_ENTRIES)
    throw new SqlError('54011', `ROW expressions can have at most ${MAX_ENTRIES} entries`);
  return nodes.flatMap((node) => expandRecord(node, scope)?.map(({ expr }) => expr) ?? bindExpr(node, scope));
}

export function bindRow({ args = [] }: RowExpr, scope: Scope): Expr {
  return rowOf(
    bindList(args, scope).map((expr, index) => ({ name: `f${index + 1}`, expr: resolveLiteral(expr, scope.binding) })),
  );
}

export function bindSubscript(node: Node, scope: Scope): Expr {
  const expr = bindExpr(node, scope);
  if (canCoerce(expr.type, T.int4, 'assignment')) return coerce(expr, T.int4, scope.binding);
  throw scope.binding.error('42804', 'array subscript must have type integer', expr);
}

/** As a step of a path: unlike ->, a subscript reads a number as a key and a key as a number. */
function jsonbStep({ is_slice: isSlice, lidx, uidx }: A_Indices, scope: Scope): Expr {
  if (isSlice)
    throw new SqlError('42804', 'jsonb subscript does not support slices', { location: startOf(uidx ?? lidx) });
  const key = bindExpr(uidx!, scope);
  const type = isUnknown(key.type) ? T.text : [T.int4, T.text].find((other) => canCoerce(key.type, other, 'implicit'));
  if (!type) {
    const hint = 'jsonb subscript must be coercible to either integer or text.';
    throw scope.binding.error('42804', `subscript type ${typeName(key.type)} is not supported`, key, { hint });
  }
  return coerce(key, type, scope.binding);
}

/** The steps as texts, and whether the first was a number. */
export function jsonbPath(indices: readonly A_Indices[], scope: Scope): { path: Expr; startsWithNumber: boolean } {
  const steps = indices.map((index) => jsonbStep(index, scope));
  const args = steps.map((step) => coerce(step, T.text, scope.binding));
  return { path: { kind: 'array', type: arrayOf(T.text), args }, startsWithNumber: steps[0].type.name === 'int4' };
}

export function notSubscriptable(type: SqlType, location: number | undefined): SqlError {
  return new SqlError('42804', `cannot subscript type ${typeName(type)} because it does not support subscripting`, {
    location,
  });
}

function subscript(container: Expr, indices: readonly A_Indices[], scope: Scope): Expr {
  const { type } = container;
  if (indices.length === 0) return container;
  if (type.name === 'jsonb')
    return applyOperator({ symbol: '#>' }, [container, jsonbPath(indices, scope).path], scope.binding);
  if (type.name === 'name' && indices.length === 1 && !indices[0].is_slice) {
    const position = applyOperator(
      { symbol: '+' },
      [bindSubscript(indices[0].uidx!, scope), constant(1, T.int4)],
      scope.binding,
    );
    return castTo(callBuiltIn('substr', [container, position, constant(1, T.int4)], scope), T.char, scope);
  }
  if (!type.element) throw notSubscriptable(type, scope.binding.locationOf(container));
  checkDimensionCount(indices.length);
  if (!indices.some((index) => index.is_slice)) {
    const args = [container, ...indices.map(({ uidx }) => bindSubscript(uidx!, scope))];
    return { ...callBuiltIn('array_subscript', args, scope), type: type.element };
  }
  const args = [container, ...sliceBounds(indices, scope)];
  return { ...callBuiltIn('array_slice', args, scope), type: arrayOf(type.element) };
}

/** Returns a lower and an upper bound for each dimension. */
export function sliceBounds(indices: readonly A_Indices[], scope: Scope): Expr[] {
  return indices.flatMap(({ is_slice: isSlice, lidx, uidx }) => [
    lidx ? bindSubscript(lidx, scope) : constant(isSlice ? LOWEST_BOUND : 1, T.int4),
    uidx ? bindSubscript(uidx, scope) : constant(HIGHEST_BOUND, T.int4),
  ]);
}

type NamedField = Pick<RowColumn, 'name' | 'position'> | RowColumn;

/** A relation's row is taken apart by the names that the text knows its columns by, which its type may not have. */
function fieldsOf(record: Expr, { binding }: Scope): readonly NamedField[] {
  const { fields = [] } = record.type;
  const columns = binding.rowColumns.get(record) ?? binding.rowColumns.get(fields);
  return columns ?? fields.map(({ name }, position) => ({ name, position }));
}

function takeField(record: Expr, field: NamedField, scope: Scope): Expr {
  if ('expr' in field) reference(field, scope);
  return fieldOf(record, field.position);
}

function selectField(record: Expr, name: string, location: number | undefined, scope: Scope): Expr {
  const { type } = record;
  if (type.name !== 'record') {
    const message = `column notation .${name} applied to type ${typeName(type)}, which is not a composite type`;
    throw new SqlError('42809', message, { location });
  }
  const field = fieldsOf(record, scope).find((other) => other.name === name);
  if (!field) throw new SqlError('42703', `could not identify column "${name}" in record data type`, { location });
  return takeField(record, field, scope);
}

export function bindIndirection({ arg, indirection = [] }: A_Indirection, scope: Scope): Expr {
  let expr = bindExpr(arg!, scope);
  let indices: A_Indices[] = [];
  for (const step of indirection) {
    if ('A_Indices' in step) {
      indices.push(step.A_Indices);
    } else if ('String' in step) {
      expr = selectField(subscript(expr, indices, scope), step.String.sval!, startOf(arg), scope);
      indices = [];
    } else {
      throw new SqlError('0A000', 'row expansion via "*" is not supported here', { location: startOf(arg) });
    }
  }
  return subscript(expr, indices, scope);
}
