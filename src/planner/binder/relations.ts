/** Named relations in FROM: tables, views, sequences and system relations. */
import type { RangeVar } from '@pgsql/types';
import { findSchema, lookupRelation } from '../../catalog/lookup.ts';
import { SEQUENCE_COLUMNS, type Relation, type Table, type ViewSource } from '../../catalog/objects.ts';
import { ROW_ID } from '../../storage/block.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column } from '../expr.ts';
import { setCollation } from './collations.ts';
import { renameColumns, sourceOf } from './ranges.ts';
import { Scope, type Range, type Source } from './scope.ts';
import { viewPlan } from './views.ts';

/** `id` is as in `ViewSource.columns`. */
interface Attribute {
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
  readonly hidden?: boolean;
  readonly collation?: string;
}

function attributesOf(relation: Relation): readonly Attribute[] {
  if (relation.kind === 'table') return relation.columns;
  const columns = relation.kind === 'sequence' ? SEQUENCE_COLUMNS : relation.columns;
  return columns.map((column, index) => ({ ...column, id: index + 1 }));
}

function pinnedSource({ location = 0 }: RangeVar, { view }: Scope): ViewSource | undefined {
  return view?.sources.find((source) => source.location === location);
}

export function resolveRelation(node: RangeVar, scope: Scope): Relation {
  const { binding } = scope;
  const pinned = pinnedSource(node, scope);
  if (pinned) return binding.context.catalog.get(pinned.oid) as Relation;
  const { catalogname: database, schemaname: schema, relname: name, location } = node;
  const relation = lookupRelation(binding.context, { database, schema, name: name!, location });
  if (schema !== undefined) binding.require(findSchema(binding.context, schema)!.oid, 'USAGE', scope.role);
  return relation;
}

/** `columns` has one for each attribute. In a view, the range shows them as they were when the view was made. */
function rangeOver(relation: Relation, columns: readonly Column[], node: RangeVar, scope: Scope): Range {
  const attributes = attributesOf(relation);
  const pinned = pinnedSource(node, scope)?.columns;
  const shown = (pinned ?? attributes).map(({ id, name }, position) => {
    const index = pinned ? attributes.findIndex((attribute) => attribute.id === id) : position;
    // A column that has been dropped is one the view never read, but it still counts in a list of aliases.
    const expr = index < 0 ? constant(null, T.text) : columnRef(columns[index]);
    const hidden = attributes[index]?.hidden;
    return {
      name,
      expr,
      hidden,
      unnamed: hidden && relation.kind === 'table',
      origin: { tableOid: relation.oid, columnId: id },
    };
  });
  const present = attributes.flatMap(({ name, hidden }, at) => (hidden ? [] : { name, expr: columnRef(columns[at]) }));
  const name = node.alias?.aliasname ?? node.relname;
  return { name, relation, columns: renameColumns(shown, node.alias), row: { present, known: shown } };
}

export function freshColumns(relation: Relation, { binding }: Scope): Column[] {
  return attributesOf(relation).map(({ name, type, collation }) => {
    const column = binding.column(name, type);
    if (collation) setCollation(column, { name: collation, explicit: false }, binding);
    return column;
  });
}

/** A table's row as a change sees it, held in `columns`. */
export function tableRange(table: Table, columns: readonly Column[], name: string, scope: Scope): Range {
  return scope.addRange(rangeOver(table, columns, { relname: name }, scope));
}

/** With `rowId`, the scan of a table also yields that. */
export function relationSource(relation: Relation, node: RangeVar, scope: Scope, rowId?: Column): Source {
  const { binding } = scope;
  const attributes = attributesOf(relation);
  const view = relation.kind === 'view' ? viewPlan(relation, scope) : undefined;
  const all = view?.columns ?? freshColumns(relation, scope);
  const source = sourceOf(rangeOver(relation, all, node, scope), scope, () => {
    if (view) return view.plan;
    const read = [...all.keys()].filter((index) => binding.slots.get(all[index].id)?.used);
    const columns = read.map((index) => all[index]);
    if (relation.kind !== 'table')
      return { kind: 'systemScan', oid: relation.oid, name: relation.name, columns, sources: read };
    const sources = read.map((index) => attributes[index].id);
    return {
      kind: 'scan',
      table: relation,
      columns: rowId ? [...columns, rowId] : columns,
      sources: rowId ? [...sources, ROW_ID] : sources,
    };
  });
  if (!scope.view) {
    const columns = attributes.map(({ id, name }, index) => ({ id, name, slot: binding.slots.get(all[index].id)! }));
    const named = columns.filter((_, at) => !source.range.columns[at].unnamed);
    binding.mentions.push({ location: node.location ?? 0, oid: relation.oid, columns: named });
  }
  return source;
}
