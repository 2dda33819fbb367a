import type { IndexElem, IndexStmt, Node } from '@pgsql/types';
import type { Catalog } from '../catalog/catalog.ts';
import { columnById } from '../catalog/columns.ts';
import type { Index, IndexKey, Table, TableColumn } from '../catalog/objects.ts';
import { INDEX_METHODS, operatorClassOf } from '../catalog/operator-classes.ts';
import { isPointKey, pointKeyOf } from '../catalog/point-keys.ts';
import { standInFor } from '../catalog/rollup-indexes.ts';
import { isRollup } from '../catalog/rollups.ts';
import { storedRoutine } from '../catalog/routines.ts';
import { collationNamed } from '../planner/binder/collations.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import { parseExpression } from '../planner/binder/table-expressions.ts';
import { nameOf as expressionName, UNNAMED } from '../planner/binder/targets.ts';
import type { Expr } from '../planner/expr.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { T, typeName } from '../types/sql-type.ts';
import { checkColumnType } from './columns.ts';
import { TableDraft } from './draft.ts';
import { bindCheck, bindOver, storedSql } from './expressions.ts';
import { isImmutable, storedKeys } from './generated-columns.ts';
import { readOptions } from './layout.ts';
import { claimName, enterSchema, kindOf, lockTarget, nameOf } from './objects.ts';
import { checkTablespace } from './syntax.ts';

const MAX_INDEX_COLUMNS = 32;

export type IndexRequest = Omit<Index, 'oid' | 'name' | 'constraint'> & Partial<Pick<Index, 'oid' | 'name'>>;

export function plainKey(column: number): IndexKey {
  return { column, descending: false, nullsFirst: false };
}

export function checkIndexable(table: Table, { keys, method = 'btree' }: IndexRequest): void {
  for (const { column: id, operatorClass } of keys) {
    const type = table.columns.find((column) => column.id === id)?.type;
    if (!type || operatorClass !== undefined) continue;
    if (method === 'gin' ? type.name !== 'jsonb' && type.name !== 'array' : (type.element ?? type).name === 'json') {
      const message = `data type ${typeName(type)} has no default operator class for access method "${method}"`;
      throw new SqlError('42704', message);
    }
  }
}

function checkPointKey(table: Table, request: IndexRequest, kind: string | undefined): void {
  if (!isPointKey(request) || kind !== 'unique' || !request.nullsNotDistinct)
    throw new SqlError('22023', 'the option "points" takes no value, and needs a UNIQUE NULLS NOT DISTINCT constraint');
  if (pointKeyOf(table)) throw new SqlError('42P16', `multiple point keys for table "${table.name}" are not allowed`);
}

export function makePointKey(draft: TableDraft, name: string): void {
  const index = draft.table.indexes.find((candidate) => candidate.name === name);
  if (!index) throw new SqlError('42704', `constraint "${name}" for table "${draft.table.name}" does not exist`);
  if (isPointKey(index)) return;
  const key = { ...index, options: { ...index.options, points: 'true' } };
  checkPointKey(draft.table, key, key.constraint?.kind);
  draft.change({ indexes: draft.table.indexes.map((other) => (other === index ? key : other)) });
}

/** An expression is named as it would be in a select list. */
export function keyName(table: Table, { column, expression }: IndexKey, catalog: Catalog): string {
  const name = expression ? expressionName(parseExpression(expression)) : columnById(table.columns, column).name;
  if (!expression) return name;
  return storedRoutine(catalog, name)?.name ?? (name === UNNAMED ? 'expr' : name);
}

export async function addIndex(draft: TableDraft, request: IndexRequest, kind?: 'primary' | 'unique'): Promise<void> {
  const { table, context } = draft;
  const columns = [...request.keys, ...(request.included ?? []).map(plainKey)].map((key) =>
    keyName(table, key, draft.context.transaction.catalog),
  );
  if (request.options?.points !== undefined) checkPointKey(table, request, kind);
  // A point may have any number of tags, and a restore adds its key before it says that it is one.
  if (columns.length > MAX_INDEX_COLUMNS && !request.nullsNotDistinct)
    throw new SqlError('54011', `cannot use more than ${MAX_INDEX_COLUMNS} columns in an index`);
  checkIndexable(table, request);
  if (kind === 'primary') {
    if (table.indexes.some(({ constraint }) => constraint?.kind === 'primary'))
      throw new SqlError('42P16', `multiple primary keys for table "${table.name}" are not allowed`);
    for (const { column } of request.keys) draft.changeColumn(column, { notNull: true });
  }
  const name = await (kind === 'primary'
    ? draft.takeName(request.name, [], 'pkey')
    : draft.takeName(request.name, columns, kind ? 'key' : 'idx'));
  if (kind && draft.hasConstraint(name))
    throw new SqlError('42710', `constraint "${name}" for relation "${table.name}" already exists`);
  const oid = request.oid ?? context.store.allocateOid();
  const constraint = kind && { oid: context.store.allocateOid(), kind };
  const keys = request.unique ? storedKeys(draft, request) : request.keys;
  draft.change({ indexes: [...draft.table.indexes, { ...request, keys, oid, name, constraint }] });
}

function immutableSql(context: StatementContext, expr: Expr, place: string): string {
  if (!isImmutable(expr)) throw new SqlError('42P17', `functions in index ${place} must be marked IMMUTABLE`);
  return storedSql(context, expr);
}

export function keyColumn(draft: TableDraft, name: string | undefined): TableColumn {
  if (name === undefined) throw new SqlError('0A000', 'expressions are not supported in included columns');
  const column = draft.findColumn(name);
  if (!column || column.hidden) throw new SqlError('42703', `column "${name}" does not exist`);
  return column;
}

function keyTarget(
  draft: TableDraft,
  name: string | undefined,
  node: Node | undefined,
): Pick<IndexKey, 'column' | 'expression'> {
  if (!node) return { column: keyColumn(draft, name).id };
  const { expr } = bindOver(draft.context, node, draft.table);
  if (expr.kind === 'column') return { column: expr.id };
  checkColumnType('expr', expr.type);
  return { column: 0, expression: immutableSql(draft.context, expr, 'expression') };
}

function keyOf(draft: TableDraft, element: IndexElem, method: string): IndexKey {
  const target = keyTarget(draft, element.name, element.expr);
  const column = draft.table.columns.find(({ id }) => id === target.column);
  const collation = element.collation && collationNamed({ collname: element.collation }, column?.type ?? T.text);
  if (element.opclassopts) throw unsupported('an option of an operator class');
  const operatorClass = stringsOf(element.opclass).at(-1);
  const descending = element.ordering === 'SORTBY_DESC';
  const nulls = element.nulls_ordering;
  return {
    ...target,
    collation: collation === (column?.collation ?? 'default') ? undefined : collation,
    operatorClass:
      column && operatorClass === operatorClassOf(method, column.type, undefined).name ? undefined : operatorClass,
    descending,
    nullsFirst: nulls === 'SORTBY_NULLS_FIRST' || (descending && nulls !== 'SORTBY_NULLS_LAST'),
  };
}

function requestOf(draft: TableDraft, statement: IndexStmt): IndexRequest {
  const { context, table } = draft;
  const { accessMethod: method = 'btree', unique = false, whereClause } = statement;
  if (!Object.hasOwn(INDEX_METHODS, method)) throw new SqlError('42704', `access method "${method}" does not exist`);
  const keys = unwrapAll(statement.indexParams, 'IndexElem').map((element) => keyOf(draft, element, method));
  if (unique) {
    if (method !== 'btree') throw new SqlError('0A000', `access method "${method}" does not support unique indexes`);
  }
  return {
    name: statement.idxname,
    keys,
    unique,
    nullsNotDistinct: statement.nulls_not_distinct,
    method: method === 'btree' ? undefined : method,
    included: unwrapAll(statement.indexIncludingParams, 'IndexElem').map(({ name }) => keyColumn(draft, name).id),
    predicate: whereClause && immutableSql(context, bindCheck(context, whereClause, table).expr, 'predicate'),
    options: readOptions(statement.options),
  };
}

export async function createIndex(statement: IndexStmt, context: StatementContext): Promise<void> {
  const { idxname, if_not_exists: ifNotExists } = statement;
  checkTablespace(statement.tableSpace);
  const member = (await lockTarget(context, statement.relation!))!;
  const target = 'index' in member || !isRollup(member) ? member : standInFor(member);
  if (kindOf(target) !== 'table') throw new SqlError('42809', `cannot create index on relation "${nameOf(member)}"`);
  const draft = new TableDraft(context, target as Table);
  const schema = context.transaction.catalog.getAs('schema', draft.table.parent)!;
  if (!schema.temporary) await enterSchema(context, schema, draft.table.name);
  const request = requestOf(draft, statement);
  if (idxname !== undefined && !(await claimName(context, schema.oid, idxname, ifNotExists))) return;
  await addIndex(draft, request);
  await draft.finish();
}
