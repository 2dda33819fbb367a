/** What triggers add to binding: their WHEN conditions, and changes to views, which INSTEAD OF triggers carry out. */
import type { Node, RangeVar } from '@pgsql/types';
import type { Table, TriggerEvent, View } from '../../catalog/objects.ts';
import { rowTypeOf } from '../../catalog/routines.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Column, Expr } from '../expr.ts';
import type { Modify } from '../plan.ts';
import { Binding } from './binding.ts';
import { extend, rowOf } from './build.ts';
import type { BindContext, Variables } from './context.ts';
import { bindCondition } from './expression.ts';
import { hasBeforeRowTrigger, withGenerated } from './generated.ts';
import { relationSource } from './relations.ts';
import { Scope, type Source } from './scope.ts';

const ROW_NAMES: Readonly<Partial<Record<string, number>>> = { new: 0, $1: 0, old: 1, $2: 1 };

/** The result reads NEW as its first parameter and OLD as its second. */
export function bindTriggerCondition(node: Node, row: SqlType, context: BindContext): Expr {
  const binding = new Binding(context);
  binding.inlines = false;
  const variables: Variables = {
    conflict: 'variable',
    find([name]) {
      const index = Object.hasOwn(ROW_NAMES, name) ? ROW_NAMES[name] : undefined;
      return index === undefined ? undefined : { expr: { kind: 'parameter', index, type: row }, length: 1 };
    },
  };
  return bindCondition(node, 'trigger WHEN conditions', new Scope(binding, undefined, [], variables), 'WHEN');
}

/** Returns a table with the view's columns and triggers, if one of those carries out the event. */
export function triggeredView(view: View, event: TriggerEvent): Table | undefined {
  const { oid, name, parent, owner, triggers } = view;
  if (!triggers?.some(({ timing, events }) => timing === 'instead' && events.includes(event))) return undefined;
  const columns = view.columns.map(({ name, type }, at) => ({ id: at + 1, name, type, notNull: false }));
  const storage = { filenode: 0, layout: { seriesKey: [], partitions: 1 }, nextColumnId: columns.length + 1 };
  return {
    kind: 'table',
    oid,
    name,
    parent,
    owner,
    columns,
    triggers,
    isView: true,
    indexes: [],
    checks: [],
    options: {},
    ...storage,
  };
}

/** Reads the target of an UPDATE or DELETE. A view's rows have no ids, so `rowId` holds each of them whole. */
export function changedSource(table: Table, node: RangeVar, scope: Scope): { source: Source; rowId: Column } {
  const { binding } = scope;
  const view = table.isView && binding.context.catalog.getAs('view', table.oid);
  const rowId = binding.column('rowid', view ? rowTypeOf(view) : T.int8);
  if (!view) return { source: relationSource(table, node, scope, rowId), rowId };
  const source = relationSource(view, node, scope);
  const build = (): ReturnType<Source['build']> =>
    extend(source.build(), { column: rowId, expr: rowOf(source.range.columns) });
  return { source: { ...source, build }, rowId };
}

/** Returns the generated columns that `planNewRow` leaves until the BEFORE triggers have fired. */
export function forTriggers(table: Table, columns: readonly Column[], binding: Binding): Pick<Modify, 'generated'> {
  return hasBeforeRowTrigger(table) ? { generated: withGenerated(table, columns, binding) } : {};
}
