/** Stored expressions, indexes and constraints as the SQL that would create them. */
import { quoteIdent, quoteLiteral } from '../types/identifiers.ts';
import type { TableIndex } from './catalog.ts';
import { columnById, declaredKeysOf } from './columns.ts';
import { qualifiedName, schemaMember, shortestName, type NameScope } from './names.ts';
import type { Check, Index, IndexKey, Table } from './objects.ts';
import { portableOptions } from './point-keys.ts';
import { prettySql } from './pretty-sql.ts';
import { shortestRoutineName } from './routines.ts';

/** Matches every quoted name and string, so that what is inside one is not taken for a relation's OID. */
const QUOTED = /"#(\d+)"(?=\()|"[^"]*"|'(\d+)'::regclass|'[^']*(?:''[^']*)*'/g;

/** Returns the relations and routines that a stored expression names. */
export function relationsIn(sql: string): number[] {
  return [...sql.matchAll(QUOTED)].flatMap(([, routine, relation]) =>
    routine || relation ? [Number(routine || relation)] : [],
  );
}

export function displaySql(scope: NameScope, sql: string): string {
  return sql.replace(QUOTED, (text, called: string | undefined, oid: string | undefined) => {
    const routine = called && scope.catalog.getAs('routine', Number(called));
    if (routine) return shortestRoutineName(scope, routine);
    const member = oid && schemaMember(scope.catalog, Number(oid));
    return member ? `${quoteLiteral(shortestName(scope, member))}::regclass` : text;
  });
}

function columnName(table: Table, id: number): string {
  return quoteIdent(columnById(table.columns, id).name);
}

export function columnList(table: Table, ids: readonly number[]): string {
  return `(${ids.map((id) => columnName(table, id)).join(', ')})`;
}

function includeClause({ table, index }: TableIndex): string {
  return index.included?.length ? ` INCLUDE ${columnList(table, index.included)}` : '';
}

function nullsClause({ nullsNotDistinct }: Index): string {
  return nullsNotDistinct ? ' NULLS NOT DISTINCT' : '';
}

function withClause(index: Index): string {
  const items = portableOptions(index).map(([name, value]) => `${name}=${quoteLiteral(value)}`);
  return items.length > 0 ? ` WITH (${items.join(', ')})` : '';
}

function keyText(table: Table, { column, expression }: IndexKey, pretty: boolean): string {
  if (expression === undefined) return columnName(table, column);
  const text = pretty ? prettySql(expression) : expression;
  return /^[\w"#]+\(.*\)$/s.test(expression) ? text : `(${text})`;
}

function keyWithOrder(table: Table, key: IndexKey, pretty: boolean): string {
  const nulls = key.nullsFirst === key.descending ? '' : key.nullsFirst ? 'NULLS FIRST' : 'NULLS LAST';
  const collation = key.collation && `COLLATE ${quoteIdent(key.collation)}`;
  return [keyText(table, key, pretty), collation, key.operatorClass, key.descending && 'DESC', nulls]
    .filter(Boolean)
    .join(' ');
}

/** `position` counts from 1, through the keys and then the included columns. */
export function indexColumnDefinition({ table, index }: TableIndex, position: number, pretty: boolean): string {
  const included = (index.included ?? []).map((id) => columnName(table, id));
  return [...declaredKeysOf(index).map((key) => keyText(table, key, pretty)), ...included][position - 1] ?? '';
}

export function indexDefinition(scope: NameScope, found: TableIndex, pretty: boolean): string {
  const { table, index } = found;
  const target = pretty ? shortestName(scope, table) : qualifiedName(scope.catalog, table);
  const keys = declaredKeysOf(index)
    .map((key) => keyWithOrder(table, key, pretty))
    .join(', ');
  const where = index.predicate === undefined ? '' : ` WHERE ${pretty ? prettySql(index.predicate) : index.predicate}`;
  const head = `CREATE ${index.unique ? 'UNIQUE ' : ''}INDEX ${quoteIdent(index.name)} ON ${target}`;
  return `${head} USING ${index.method ?? 'btree'} (${keys})${includeClause(found)}${nullsClause(index)}${withClause(index)}${where}`;
}

export function keyConstraintDefinition(found: TableIndex): string {
  const { table, index } = found;
  const ids = index.keys.map((key) => key.column);
  const kind = index.constraint?.kind === 'primary' ? 'PRIMARY KEY' : 'UNIQUE';
  return `${kind}${nullsClause(index)} ${columnList(table, ids)}${includeClause(found)}`;
}

export function checkDefinition(scope: NameScope, check: Check, pretty: boolean): string {
  const sql = displaySql(scope, check.sql);
  return `CHECK (${pretty ? prettySql(sql) : sql})${check.noInherit ? ' NO INHERIT' : ''}${check.notValid ? ' NOT VALID' : ''}`;
}
