/** Functions in FROM. */
import type { Node, RangeFunction } from '@pgsql/types';
import { SqlError, unsupported } from '../../types/errors.ts';
import { recordOf, T, typeName, type Field, type SqlType } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, Expr } from '../expr.ts';
import type { Expand, Plan } from '../plan.ts';
import { fieldOf, oneRow } from './build.ts';
import { finishCall, resolveCall } from './calls.ts';
import { arrayTypeOf, resolveUnknown } from './coerce.ts';
import { bindExpr } from './expression.ts';
import { applyOverload, findOverloads, type ResolvedCall } from './functions.ts';
import { itemsOf, startOf, stringsOf, unwrapAll } from './nodes.ts';
import { renameColumns, sourceOf } from './ranges.ts';
import type { RangeColumn, Scope, Source, Visible } from './scope.ts';
import { nameOf } from './targets.ts';
import { resolveTypeName } from './type-names.ts';
import { sameShape } from './type-rules.ts';

interface Entry {
  readonly node: Node;
  readonly definitions: readonly Node[];
}

interface TableFunction {
  /** A set-returning call, or the expression that gives the one row. */
  readonly call: ResolvedCall | Expr;
  readonly columns: readonly Column[];
  readonly shown: readonly RangeColumn[];
  readonly scalar: boolean;
}

/** `unnest(a, b)` is short for `ROWS FROM (unnest(a), unnest(b))`. */
function entriesOf({ functions = [], coldeflist }: RangeFunction): Entry[] {
  const entries = functions.flatMap((item): Entry[] => {
    const [node, list] = itemsOf(item);
    const definitions = itemsOf(list);
    if (!('FuncCall' in node) || definitions.length > 0 || stringsOf(node.FuncCall.funcname).join() !== 'unnest')
      return [{ node, definitions }];
    const { args } = node.FuncCall;
    return args
      ? args.map((arg) => ({ node: { FuncCall: { ...node.FuncCall, args: [arg] } }, definitions }))
      : [{ node, definitions }];
  });
  if (!coldeflist) return entries;
  if (entries.length > 1 || entries[0].definitions.length > 0) {
    throw new SqlError('42601', 'a column definition list must follow its own function inside ROWS FROM()', {
      location: startOf(coldeflist),
    });
  }
  return [{ ...entries[0], definitions: coldeflist }];
}

function definedFields(definitions: readonly Node[], { binding }: Scope): Field[] {
  const seen = new Set<string>();
  return unwrapAll(definitions, 'ColumnDef').map(({ colname, typeName, collClause }) => {
    if (seen.has(colname!)) throw new SqlError('42701', `column name "${colname}" specified more than once`);
    if (collClause) throw unsupported('COLLATE in a column definition list', collClause.location);
    seen.add(colname!);
    return { name: colname!, type: resolveTypeName(typeName!, binding.context) };
  });
}

/** A definition list cannot say what is in a `record`, so that comes from the function. */
function withKnownShapes(defined: SqlType, actual: SqlType): SqlType {
  const fields = defined.fields!.map(({ name, type }, at) => {
    if ((type.element ?? type).name !== 'record') return { name, type };
    if (!actual.fields) throw unsupported(`a column of type ${typeName(type)} from this function`);
    return { name, type: actual.fields[at].type };
  });
  return recordOf(fields);
}

function resultType({ node, definitions }: Entry, type: SqlType, hasOutputs: boolean, scope: Scope): SqlType {
  const fail = (message: string, at: object): SqlError =>
    new SqlError('42601', `a column definition list is ${message}`, { location: startOf(at) });
  if (definitions.length === 0) {
    if (type.name === 'record' && !type.fields) throw fail('required for functions returning "record"', node);
    return type;
  }
  if (hasOutputs) throw fail('redundant for a function with OUT parameters', definitions);
  if (type.name !== 'record') throw fail('only allowed for functions returning "record"', definitions);
  const defined = recordOf(definedFields(definitions, scope));
  if (!sameShape(type, defined))
    throw new SqlError('42804', 'function return row and query-specified return row do not match');
  return withKnownShapes(defined, type);
}

function bindEntry(entry: Entry, alias: string | undefined, scope: Scope): TableFunction {
  const { node } = entry;
  const resolved =
    'FuncCall' in node ? resolveCall(node.FuncCall, scope) : resolveUnknown(bindExpr(node, scope), scope.binding);
  const set = 'kind' in resolved || resolved.definition.kind !== 'set' ? undefined : resolved.definition;
  const call = 'FuncCall' in node && !set ? finishCall(node.FuncCall, resolved, scope) : resolved;
  const outputs = set?.columns ?? [];
  const type = resultType(entry, call.type, outputs.length > 1, scope);
  const name =
    outputs[0]?.name ?? ('kind' in resolved ? undefined : resolved.resultName) ?? alias ?? nameOf(node, scope);
  const columns = (outputs.length > 1 ? type.fields! : [{ name, type }]).map((field) =>
    scope.binding.column(field.name, field.type),
  );
  const shown =
    type.fields && outputs.length <= 1
      ? type.fields.map((field, index) => ({ name: field.name, expr: fieldOf(columnRef(columns[0]), index) }))
      : columns.map((column) => ({ name: column.name, expr: columnRef(column) }));
  return { call: { ...call, type }, columns, shown, scalar: !type.fields };
}

/** Beside sets, a single value is a set of one. */
function asSet({ call, columns }: TableFunction, scope: Scope): Expand['calls'][number] {
  if (!('kind' in call)) return { fn: call.fn, args: call.args, columns };
  if (call.type.element) throw unsupported('a function that returns one array beside others in ROWS FROM');
  const array: Expr = { kind: 'array', type: arrayTypeOf(call.type), args: [call] };
  const unnest = { name: { name: 'unnest' }, args: [array], argNames: [] };
  return { fn: applyOverload(unnest, findOverloads(unnest, scope), scope.binding).fn, args: [array], columns };
}

function planFunctions(functions: readonly TableFunction[], ordinality: Column | undefined, scope: Scope): Plan {
  const row = functions.flatMap(({ call }) => ('kind' in call ? [call] : []));
  if (row.length < functions.length) {
    return { kind: 'expand', input: oneRow(), calls: functions.map((item) => asSet(item, scope)), ordinality };
  }
  const columns = functions.flatMap((item) => item.columns);
  if (!ordinality) return { kind: 'values', columns, rows: [row] };
  return { kind: 'values', columns: [...columns, ordinality], rows: [[...row, constant(1n, T.int8)]] };
}

export function bindTableFunction(node: RangeFunction, scope: Scope, preceding: readonly Visible[]): Source {
  const { alias } = node;
  const entries = entriesOf(node);
  const columnName = entries.length === 1 ? alias?.aliasname : undefined;
  const functions = scope.within(
    'functions in FROM',
    () => entries.map((entry) => bindEntry(entry, columnName, scope)),
    preceding,
  );
  const ordinality = node.ordinality ? scope.binding.column('ordinality', T.int8) : undefined;
  const columns = functions.flatMap(({ shown }) => shown);
  if (ordinality) columns.push({ name: ordinality.name, expr: columnRef(ordinality) });
  const range = {
    name: alias?.aliasname ?? nameOf(entries[0].node, scope),
    columns: renameColumns(columns, alias),
    scalar: columns.length === 1 && functions[0].scalar,
  };
  return sourceOf(range, scope, () => planFunctions(functions, ordinality, scope));
}
