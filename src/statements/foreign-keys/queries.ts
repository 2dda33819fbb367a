/**
 * The statements that check a foreign key and carry out its actions. Each works on a whole batch of keys, which it
 * reads as the relation `keys`, and is planned like any other query. No privilege is checked for them.
 */
import { Catalog } from '../../catalog/catalog.ts';
import { columnById } from '../../catalog/columns.ts';
import type { Reference } from '../../catalog/foreign-keys.ts';
import { qualifiedName } from '../../catalog/names.ts';
import type { ForeignKey, TableColumn } from '../../catalog/objects.ts';
import type { Batches } from '../../exec/context.ts';
import { execute } from '../../exec/execute.ts';
import { COPY_BUFFER_ID } from '../../planner/binder/binding.ts';
import { bindStatement } from '../../planner/binder/index.ts';
import { compareDirectly } from '../../planner/binder/operators.ts';
import { parse } from '../../planner/parse.ts';
import type { Query } from '../../planner/plan.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { typeName, type SqlType } from '../../types/sql-type.ts';
import { BATCH_ROWS, type Batch } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import type { Tracked } from '../plan-cache/dependencies.ts';
import { PlanHistory } from '../plan-cache/generic-plans.ts';
import { inPieces } from '../rows.ts';

/** Says which table's columns a batch of keys came from, and so which types it has. */
export type Side = 'child' | 'parent';

export function keyColumnsOf({ key, child, parent }: Reference, side: Side): TableColumn[] {
  const [table, ids] = side === 'child' ? [child, key.columns] : [parent, key.parentColumns];
  return ids.map((id) => columnById(table.columns, id));
}

function columnsAs(alias: string, reference: Reference, side: Side): string[] {
  return keyColumnsOf(reference, side).map(({ name }) => `${alias}.${quoteIdent(name)}`);
}

function keyNames({ key }: Reference, first = 0): string[] {
  return key.columns.map((_, at) => `keys.k${first + at}`);
}

/** A child's value is converted to its parent's type, unless the two types compare directly. */
function matching(reference: Reference, children: readonly string[], parents: readonly string[]): string {
  const [from, to] = [keyColumnsOf(reference, 'child'), keyColumnsOf(reference, 'parent')];
  const terms = children.map((child, at) => {
    const cast = compareDirectly(from[at].type, to[at].type) ? '' : `::pg_catalog.${quoteIdent(to[at].type.name)}`;
    return `${child}${cast} = ${parents[at]}`;
  });
  return terms.join(' AND ');
}

/** Yields the keys that the parent has, and keeps their rows from losing them. */
export function parentsQuery(catalog: Catalog, reference: Reference, side: Side): string {
  const [keys, own] = [keyNames(reference), columnsAs('p', reference, 'parent')];
  const condition =
    side === 'child' ? matching(reference, keys, own) : keys.map((key, at) => `${key} = ${own[at]}`).join(' AND ');
  return `SELECT keys.* FROM keys JOIN ${qualifiedName(catalog, reference.parent)} p ON ${condition} FOR KEY SHARE OF p`;
}

/** Yields a key that some child has. The lock makes it wait for a transaction that is deleting that child. */
export function childrenQuery(catalog: Catalog, reference: Reference, side: Side): string {
  const [keys, own] = [keyNames(reference), columnsAs('c', reference, 'child')];
  const operator = reference.key.matchFull ? 'IS NOT DISTINCT FROM' : '=';
  const condition =
    side === 'parent'
      ? matching(reference, own, keys)
      : keys.map((key, at) => `${key} ${operator} ${own[at]}`).join(' AND ');
  return `SELECT keys.* FROM keys JOIN ${qualifiedName(catalog, reference.child)} c ON ${condition} LIMIT 1 FOR KEY SHARE OF c`;
}

/** Yields the key of a child that has no parent. */
export function orphanQuery(catalog: Catalog, reference: Reference): string {
  const own = columnsAs('c', reference, 'child');
  const isSet = own.map((column) => `${column} IS NOT NULL`).join(reference.key.matchFull ? ' OR ' : ' AND ');
  const condition = matching(reference, own, columnsAs('p', reference, 'parent'));
  return `SELECT ${own.join(', ')} FROM ${qualifiedName(catalog, reference.child)} c WHERE (${isSet})
    AND NOT EXISTS (SELECT FROM ${qualifiedName(catalog, reference.parent)} p WHERE ${condition}) LIMIT 1`;
}

/** Changes the children of keys that have gone. After an update, `keys` has each old key and then the new one. */
export function actionQuery(catalog: Catalog, reference: Reference, isUpdate: boolean): string {
  const { key, child } = reference;
  const action = isUpdate ? key.onUpdate : key.onDelete;
  const condition = matching(reference, columnsAs('c', reference, 'child'), keyNames(reference));
  const target = `${qualifiedName(catalog, child)} c`;
  if (action === 'CASCADE' && !isUpdate) return `DELETE FROM ${target} USING keys WHERE ${condition}`;
  const newKeys = keyNames(reference, key.columns.length);
  const assignments = [...new Set(isUpdate ? key.columns : (key.resetColumns ?? key.columns))].map((id) => {
    const value = action === 'CASCADE' ? newKeys[key.columns.indexOf(id)] : action.slice('SET '.length);
    return `${quoteIdent(columnById(child.columns, id).name)} = ${value}`;
  });
  return `UPDATE ${target} SET ${assignments.join(', ')} FROM keys WHERE ${condition}`;
}

interface KeptQuery {
  readonly bound: Tracked<Query>;
  readonly plans: PlanHistory;
}

const keptQueries = new WeakMap<ForeignKey, Map<string, KeptQuery>>();

/** A plan is kept for each order of magnitude of the keys, since few are looked up and many are joined. */
function keptQuery(
  context: StatementContext,
  { key }: Reference,
  sql: string,
  keys: Batch,
  types: readonly SqlType[],
): KeptQuery {
  const rows = 16 ** Math.floor(Math.log2(keys.length) / 4);
  const label = `${rows} ${types.map(typeName).join()} ${sql}`;
  if (!keptQueries.has(key)) keptQueries.set(key, new Map());
  const kept = keptQueries.get(key)!;
  if (!kept.get(label)?.bound.dependencies.holdIn(context.nameScope)) {
    const input = { name: 'keys', rows, columns: types.map((type, at) => ({ name: `k${at}`, type })) };
    const bound = context.track(() => bindStatement(parse(sql)[0].node, { ...context.bindContext, input }).query);
    kept.set(label, { bound, plans: new PlanHistory() });
  }
  return kept.get(label)!;
}

/** Runs one of the statements above, and does not carry out the foreign keys that its own changes bear on. */
export function runOverKeys(
  context: StatementContext,
  reference: Reference,
  sql: string,
  keys: Batch,
  types: readonly SqlType[],
): Batches {
  const { bound, plans } = keptQuery(context, reference, sql, keys, types);
  const inputs = new Map([[COPY_BUFFER_ID, inPieces(keys, BATCH_ROWS)]]);
  return execute(context.optimize(bound.result, plans), context.environment(), inputs);
}
