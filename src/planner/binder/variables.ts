/** Resolves the names of a routine's parameters and variables in the statements of its body. */
import type { ColumnRef, ParamRef } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { project } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Expr } from '../expr.ts';
import { fieldOf, oneRow } from './build.ts';
import { applyOverload, findOverloads } from './functions.ts';
import { stringsOf } from './nodes.ts';
import type { BoundQuery, RangeColumn, Scope } from './scope.ts';

/** These errors say that no column has the name. */
const NO_SUCH_COLUMN = ['42703', '42P01', '3F000', '0A000'];

function shapeless(name: string): SqlError {
  const detail = 'The tuple structure of a not-yet-assigned record is indeterminate.';
  return new SqlError('55000', `record "${name}" is not assigned yet`, { detail });
}

/** An error counts only if no column has the name either. */
function variableNamed(parts: readonly string[], { variables }: Scope): RangeColumn | SqlError | undefined {
  const found = variables!.find(parts);
  if (!found) return undefined;
  let { expr } = found;
  let name = parts[found.length - 1];
  for (const field of parts.slice(found.length)) {
    if (!expr.type.fields) return expr.type.name === 'record' ? shapeless(name) : undefined;
    const index = expr.type.fields.findIndex((each) => each.name === field);
    if (index < 0) return new SqlError('42703', `record "${name}" has no field "${field}"`);
    [expr, name] = [fieldOf(expr, index), field];
  }
  return { name, expr };
}

function unlessMissing<Found>(find: () => Found): Found | undefined {
  try {
    return find();
  } catch (error) {
    if (error instanceof SqlError && NO_SUCH_COLUMN.includes(error.code)) return undefined;
    throw error;
  }
}

function choose<Found>(
  node: ColumnRef,
  scope: Scope,
  column: () => Found,
  of: (variable: RangeColumn) => Found,
): Found {
  const parts = stringsOf(node.fields!.filter((field) => 'String' in field));
  const variable = parts.length > 0 ? variableNamed(parts, scope) : undefined;
  if (!variable) return column();
  if (variable instanceof SqlError) {
    const found = unlessMissing(column);
    if (!found) throw variable;
    return found;
  }
  const { conflict } = scope.variables!;
  const found = conflict === 'variable' ? undefined : unlessMissing(column);
  if (!found || conflict === 'column') return found ?? of(variable);
  throw new SqlError('42702', `column reference "${parts.join('.')}" is ambiguous`, {
    detail: 'It could refer to either a PL/pgSQL variable or a table column.',
    location: node.location,
  });
}

export function columnOrVariable(node: ColumnRef, scope: Scope, column: () => RangeColumn): RangeColumn {
  return choose(node, scope, column, (variable) => variable);
}

/** Expands `name.*`. */
export function columnsOrFields(node: ColumnRef, scope: Scope, columns: () => RangeColumn[]): RangeColumn[] {
  return choose(node, scope, columns, ({ name, expr }) => {
    if (expr.type.name !== 'record') return columns();
    if (!expr.type.fields) throw shapeless(name);
    return expr.type.fields.map((field, index) => ({ name: field.name, expr: fieldOf(expr, index) }));
  });
}

export function bindParameter({ number = 0, location }: ParamRef, { variables, binding }: Scope): Expr {
  if (!variables) return binding.parameters.reference(number, location);
  const found = variables.find([`$${number}`]);
  if (!found) throw new SqlError('42P02', `there is no parameter $${number}`, { location });
  return found.expr;
}

/** Reads a trigger's transition table, which is a variable that holds an array of rows. */
export function readTransitionTable(name: string, scope: Scope): BoundQuery | undefined {
  const array = scope.variables?.table?.(name);
  if (!array) return undefined;
  const { binding } = scope;
  const unnest = { name: { name: 'unnest' }, args: [array], argNames: [] };
  const { fn } = applyOverload(unnest, findOverloads(unnest, scope), binding);
  const row = binding.column(name, array.type.element!);
  const items = row.type.fields!.map((field, index) => ({
    column: binding.column(field.name, field.type),
    expr: fieldOf(columnRef(row), index),
  }));
  return {
    plan: project({ kind: 'expand', input: oneRow(), calls: [{ fn, args: [array], columns: [row] }] }, items),
    outputs: items.map(({ column }) => ({ name: column.name, column })),
  };
}
