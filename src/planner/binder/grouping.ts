/** GROUP BY: its keys and sets, and the rewriting of what is evaluated after it to read only those and the aggregates. */
import type { Node, SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { compare, constant } from '../build.ts';
import { columnRef } from '../columns.ts';
import type { Column, ColumnRef, Expr } from '../expr.ts';
import type { Computed, Plan } from '../plan.ts';
import { exprsOf, freeColumns, mapArgs, mapExprs, mapInputs, sameExpr } from '../traverse.ts';
import { findRole } from './aggregates.ts';
import type { Slot } from './binding.ts';
import { oneRow } from './build.ts';
import { requireSupport } from './coerce.ts';
import { supply } from './deferred.ts';
import { findTarget } from './ordering.ts';
import type { Scope } from './scope.ts';
import type { Target } from './targets.ts';

/** Each lists positions among the keys. */
type Sets = number[][];

const MAX_SETS = 4096;
const MAX_CUBE = 12;

function product(factors: readonly Sets[]): Sets {
  return factors.reduce<Sets>(
    (sets, factor) => {
      if (sets.length * factor.length > MAX_SETS) {
        throw new SqlError('54001', `too many grouping sets present (maximum ${MAX_SETS})`);
      }
      return sets.flatMap((set) => factor.map((other) => [...new Set([...set, ...other])]));
    },
    [[]],
  );
}

export class Grouping {
  private readonly keys: Computed[] = [];
  private readonly sets: Sets;
  private readonly setColumn?: Column;
  /** Constants match a key only where GROUP BY names their very item of the select list. */
  private readonly keyOfTarget = new Map<Target, number>();
  /** With grouping sets, two items of the select list that are alike are two keys, which a set can hold one of. */
  private readonly keepsItemsApart: boolean;

  constructor(
    { groupClause = [], groupDistinct }: SelectStmt,
    private readonly targets: readonly Target[],
    private readonly scope: Scope,
  ) {
    this.keepsItemsApart = groupClause.some((node) => 'GroupingSet' in node);
    this.sets = product(groupClause.map((node) => this.bindSets(node)));
    if (groupDistinct) this.sets = [...new Map(this.sets.map((set) => [set.toSorted().join(), set])).values()];
    if (this.sets.length > 1) this.setColumn = scope.binding.column('set', T.int4);
  }

  private bindSets(node: Node): Sets {
    if ('RowExpr' in node && node.RowExpr.row_format === 'COERCE_IMPLICIT_CAST') {
      return product(node.RowExpr.args!.map((arg) => this.bindSets(arg)));
    }
    if (!('GroupingSet' in node)) return [[this.bindKey(node)]];
    const { kind, content = [], location } = node.GroupingSet;
    const parts = content.map((item) => this.bindSets(item));
    if (kind === 'GROUPING_SET_SETS') return parts.flat();
    if (kind !== 'GROUPING_SET_CUBE')
      return [...parts.map((_, dropped) => product(parts.slice(0, parts.length - dropped))[0]), []];
    if (parts.length > MAX_CUBE) throw new SqlError('54011', `CUBE is limited to ${MAX_CUBE} elements`, { location });
    return product(parts.map(([set]) => [set, []]));
  }

  private bindKey(node: Node): number {
    const { scope } = this;
    const target = findTarget(node, 'GROUP BY', this.targets, scope);
    const { expr } = target;
    const aggregate = findRole([expr], ['aggregate', 'grouping'], scope);
    if (aggregate) throw scope.binding.error('42803', 'aggregate functions are not allowed in GROUP BY', aggregate);
    const window = scope.windows.length > 0 && findRole([expr], ['window'], scope);
    if (window) throw scope.binding.error('42P20', 'window functions are not allowed in GROUP BY', window);
    requireSupport(expr, 'equality', scope.binding, node);
    const isItem = this.keepsItemsApart && this.targets.includes(target);
    const known = isItem ? (this.keyOfTarget.get(target) ?? -1) : this.positionOf(expr);
    const position =
      known >= 0 ? known : this.addKey(expr, target.name ?? (expr.kind === 'column' ? expr.name : 'key'));
    this.keyOfTarget.set(target, position);
    return position;
  }

  private positionOf(expr: Expr): number {
    return this.keys.findIndex((key) => sameExpr(key.expr, expr));
  }

  private addKey(expr: Expr, name: string): number {
    return this.keys.push({ column: this.scope.binding.column(name, expr.type), expr }) - 1;
  }

  /** Whether every set holds the whole primary key of the column's table. */
  private isDependent({ range }: Slot): boolean {
    if (range?.relation?.kind !== 'table') return false;
    const primary = range.relation.indexes.find((index) => index.constraint?.kind === 'primary');
    const isHeld = primary?.keys.every((key) => {
      const column = range.columns.find(({ origin }) => origin?.columnId === key.column);
      const position = column ? this.positionOf(column.expr) : -1;
      return this.sets.every((set) => set.includes(position));
    });
    const { binding, expanding } = this.scope;
    if (isHeld && expanding.length <= 1) binding.groupingKeys.add(primary!.constraint!.oid);
    return isHeld ?? false;
  }

  /** A bit for each argument, set where the row's grouping set leaves it out. */
  private groupingMask(column: ColumnRef): Expr {
    const { groupings, binding } = this.scope;
    const positions = groupings
      .find((call) => call.column.id === column.id)!
      .args.map((arg) => {
        const position = this.positionOf(arg);
        if (position >= 0) return position;
        throw binding.error(
          '42803',
          'arguments to GROUPING must be grouping expressions of the associated query level',
          arg,
        );
      });
    const masks = this.sets.map((set) =>
      constant(
        positions.reduce((mask, key) => mask * 2 + Number(!set.includes(key)), 0),
        T.int4,
      ),
    );
    if (!this.setColumn) return masks[0];
    const set = columnRef(this.setColumn);
    const arms = masks.slice(1).flatMap((mask, index) => [compare('=', set, constant(index + 1, T.int4)), mask]);
    return { kind: 'case', type: T.int4, args: [...arms, masks[0]] };
  }

  private rewriteColumn(column: ColumnRef, inSubquery: boolean): Expr {
    const { binding } = this.scope;
    const slot = binding.slots.get(column.id);
    if (slot?.scope !== this.scope) return column;
    if (slot.role === 'grouping') return this.groupingMask(column);
    if (slot.role !== 'input') return column;
    if (this.isDependent(slot)) {
      const position = this.addKey(column, column.name);
      for (const set of this.sets) set.push(position);
      return columnRef(this.keys[position].column);
    }
    const name = slot.range ? `${slot.range.name}.${slot.name}` : slot.name;
    const message = inSubquery
      ? `subquery uses ungrouped column "${name}" from outer query`
      : `column "${name}" must appear in the GROUP BY clause or be used in an aggregate function`;
    throw binding.error('42803', message, column);
  }

  private rewritePlan(plan: Plan): Plan {
    if (freeColumns(plan).size === 0) return plan;
    return mapInputs(
      mapExprs(plan, (expr) => this.rewrite(expr, true)),
      (input) => this.rewritePlan(input),
    );
  }

  rewrite(expr: Expr, inSubquery = false): Expr {
    if (expr.kind === 'constant' || expr.kind === 'parameter') return expr;
    const position = !inSubquery || expr.kind === 'column' ? this.positionOf(expr) : -1;
    if (position >= 0) return columnRef(this.keys[position].column);
    if (expr.kind === 'column') return this.rewriteColumn(expr, inSubquery);
    const rewritten = mapArgs(expr, (arg) => this.rewrite(arg, inSubquery));
    return rewritten.kind === 'subquery' ? { ...rewritten, plan: this.rewritePlan(rewritten.plan) } : rewritten;
  }

  isKey(target: Target): boolean {
    return this.keyOfTarget.has(target);
  }

  rewriteTarget(target: Target): Expr {
    const position = this.keyOfTarget.get(target);
    return position === undefined ? this.rewrite(target.expr) : columnRef(this.keys[position].column);
  }

  /** The node shares `keys` and `sets`, to which later rewrites still add the columns that depend on a primary key. */
  plan(input: Plan): Plan {
    const { scope, keys, sets, setColumn } = this;
    const aggregates = scope.aggregates.map((call) =>
      call.directArgs ? { ...call, directArgs: call.directArgs.map((arg) => this.rewrite(arg)) } : call,
    );
    // With neither keys nor aggregates, each group is there whatever the input holds, so that is not read.
    if (keys.length + aggregates.length === 0) input = oneRow();
    const node: Plan = {
      kind: 'aggregate',
      input,
      keys,
      aggregates,
      grouping: setColumn && { sets, column: setColumn },
    };
    if (scope.deferred.length === 0) return node;
    const supplied = supply(input, exprsOf(node), scope);
    const pending = scope.deferred;
    // What WHERE and the keys did not need is computed after the grouping.
    scope.deferred = pending.map((item) => ({ ...item, args: item.args.map((arg) => this.rewrite(arg)) }));
    return { ...node, input: supplied };
  }
}
