/**
 * Lists of rows that were lifted out of a statement's text before it was parsed. The tree has a few items that stand
 * for such a list. They settle the types, and the plan then reads the real rows from a buffer.
 */
import type { Node } from '@pgsql/types';
import type { SqlType } from '../../types/sql-type.ts';
import type { Column, Expr } from '../expr.ts';
import type { Plan } from '../plan.ts';
import type { Binding } from './binding.ts';
import type { Scope } from './scope.ts';

interface LiftedList {
  /** This is its position among the statement's lists. */
  readonly index: number;
  /** Undefined where the bound statement may be used for lists of other lengths. */
  readonly rows: number | undefined;
}

type Items = readonly Node[] & { readonly lifted?: LiftedList };

export interface BoundRowList {
  readonly index: number;
  /** The plan reads the buffer that has this id. */
  readonly id: number;
  /** This has the type of each item of a row, or undefined for an item that the buffer has no column for. */
  readonly types: readonly (SqlType | undefined)[];
  /** Binds one of the real rows, and gives a value for each of the buffer's columns. */
  bindRow(node: Node, scope: Scope): Expr[];
}

export function markLifted(items: readonly Node[], lifted: LiftedList): void {
  Object.assign(items, { lifted });
}

export function isLifted(items: Items): boolean {
  return items.lifted !== undefined;
}

export function planLifted(
  { lifted }: Items,
  columns: readonly Column[],
  list: Pick<BoundRowList, 'types' | 'bindRow'>,
  binding: Binding,
): Plan {
  const id = binding.newId();
  binding.rowLists.push({ ...list, index: lifted!.index, id });
  return { kind: 'buffered', id, name: 'values', columns, sources: [...columns.keys()], rows: lifted!.rows };
}
