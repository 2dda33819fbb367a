/**
 * Makes a correlated plan compute its result for every row of an `Apply`'s domain at once: the domain is joined in
 * where the correlation begins, and each node above keeps the domain's rows apart by their number.
 */
import { unsupported } from '../../../types/errors.ts';
import { T } from '../../../types/sql-type.ts';
import { outputColumns } from '../../columns.ts';
import type { Column, ColumnRef, Expr } from '../../expr.ts';
import type { Aggregate, Apply, Join, Plan, Recursive, SetOperation, Union, Values } from '../../plan.ts';
import {
  conjuncts,
  exprsOf,
  freeColumns,
  isVolatile,
  isVolatileNode,
  mapExprs,
  mapInputs,
  somePlan,
  type Unary,
} from '../../traverse.ts';
import {
  coalesce,
  compare,
  filter,
  isOneRow,
  join,
  ONE_ROW,
  optionalConjunction,
  partition,
  passThrough,
  project,
  selectColumns,
  substitute,
} from '../build.ts';
import { newColumn, type Optimization } from '../optimization.ts';
import { canFail, overlaps, readsAny, type ColumnSet } from '../properties.ts';
import { aggregatePerRow, limitPerRow, NO_VALUES, windowPerRow, type Numbered } from './per-row.ts';

export class Domain {
  readonly id: number;
  private readonly outer: ColumnSet;
  /** The recursions being rewritten, whose rounds have gained the row number as their last column. */
  private readonly recursions = new Map<number, number>();

  constructor(
    private readonly correlated: readonly Column[],
    private readonly context: Optimization,
  ) {
    this.id = context.nextId();
    this.outer = new Set(correlated.map((column) => column.id));
  }

  push(plan: Plan, needsValues: boolean): Numbered {
    const pushed = this.dependsOnRow(plan) ? this.pushInto(plan, needsValues) : this.joinTo(plan, []);
    if (!needsValues || pushed.values.size === this.outer.size) return pushed;
    const domain = this.read();
    return { ...domain, plan: join('inner', pushed.plan, domain.plan, [compare('=', pushed.row, domain.row)]) };
  }

  private read(): Numbered {
    const row = this.newRow();
    const values = new Map(this.correlated.map(({ id, name, type }) => [id, newColumn(name, type, this.context)]));
    const columns = [row, ...values.values()];
    const sources = columns.map((_, at) => at);
    return { plan: { kind: 'buffered', id: this.id, name: 'outer', columns, sources }, row, values };
  }

  private newRow(): ColumnRef {
    return newColumn('outer_row', T.int4, this.context);
  }

  private readsRound(plan: Plan): boolean {
    return somePlan(plan, (node) => node.kind === 'buffered' && this.recursions.has(node.id));
  }

  private dependsOnRow(plan: Plan): boolean {
    return overlaps(freeColumns(plan), this.outer) || this.readsRound(plan) || somePlan(plan, isVolatileNode);
  }

  private readsOuter(plan: Plan): boolean {
    return exprsOf(plan).some((expr) => readsAny(expr, this.outer));
  }

  /** `plan` is the same for every row of the domain. */
  private joinTo(plan: Plan, terms: readonly Expr[]): Numbered {
    const domain = this.read();
    const condition = terms.map((term) => substitute(term, domain.values));
    const joined = isOneRow(plan) ? filter(domain.plan, condition) : join('inner', plan, domain.plan, condition);
    return { ...domain, plan: joined };
  }

  /** A term that can fail waits for the join, since an outer row may be all that keeps bad values from it. */
  private joinWhere(terms: readonly Expr[], restricted: (local: readonly Expr[]) => Plan): Numbered {
    const [late, local] = partition(terms, (term) => readsAny(term, this.outer) || canFail(term) || isVolatile(term));
    return this.joinTo(restricted(local), late);
  }

  private pushInto(plan: Plan, needsValues: boolean): Numbered {
    switch (plan.kind) {
      case 'scan':
        return this.joinWhere(plan.filters!, (filters) => ({ ...plan, filters }));
      case 'values':
        return this.pushIntoValues(plan);
      case 'buffered': {
        const row = this.newRow();
        const sources = [...plan.sources, this.recursions.get(plan.id)!];
        return { plan: { ...plan, columns: [...plan.columns, row], sources }, row, values: NO_VALUES };
      }
      case 'join':
        return this.pushIntoJoin(plan, needsValues);
      case 'union':
      case 'setOperation':
      case 'recursive':
        return this.pushIntoBranches(plan);
      case 'apply':
        return this.pushIntoApply(plan);
      case 'aggregate':
        return this.pushIntoAggregate(plan);
      case 'filter':
        if (this.dependsOnRow(plan.input)) return this.pushIntoUnary(plan, needsValues);
        return this.joinWhere(conjuncts(plan.predicate), (local) => filter(plan.input, local));
      default:
        return this.pushIntoUnary(plan as Unary, needsValues);
    }
  }

  private pushIntoUnary(plan: Unary, needsValues: boolean): Numbered {
    const below = this.push(plan.input, needsValues || this.readsOuter(plan));
    const { row, values } = below;
    const node = mapExprs({ ...plan, input: below.plan }, (expr) => substitute(expr, values));
    switch (node.kind) {
      case 'project':
        return { ...below, plan: { ...node, items: [...node.items, ...[row, ...values.values()].map(passThrough)] } };
      case 'limit':
        return { ...below, plan: limitPerRow(node, row, this.context) };
      case 'window':
        return { ...below, plan: windowPerRow(node, row) };
      default:
        return { ...below, plan: node };
    }
  }

  private pushIntoAggregate(plan: Aggregate): Numbered {
    const below = this.push(plan.input, this.readsOuter(plan));
    return aggregatePerRow(plan, below, () => this.read(), this.context);
  }

  private pushIntoValues({ columns, rows }: Values): Numbered {
    const inputs = rows.map((exprs) =>
      project(
        ONE_ROW,
        exprs.map((expr, at) => ({ column: newColumn(columns[at].name, columns[at].type, this.context), expr })),
      ),
    );
    return this.pushIntoBranches({ kind: 'union', inputs, columns });
  }

  private pushIntoBranches(plan: Union | SetOperation | Recursive): Numbered {
    if (plan.kind === 'recursive') this.recursions.set(plan.id, plan.columns.length);
    const pushed = mapInputs(plan, (branch) => {
      const numbered = this.push(branch, false);
      return selectColumns(numbered.plan, [...outputColumns(branch), numbered.row]);
    }) as typeof plan;
    if (plan.kind === 'recursive') this.recursions.delete(plan.id);
    const row = this.newRow();
    return { plan: { ...pushed, columns: [...plan.columns, row] }, row, values: NO_VALUES };
  }

  private pushIntoApply(plan: Apply): Numbered {
    if (this.readsRound(plan.subplan)) throw unsupported('a lateral recursive reference in a correlated subquery');
    const below = this.push(plan.input, true);
    const correlated = plan.correlated.map((column) => below.values.get(column.id) ?? column);
    const guard = plan.guard && substitute(plan.guard, below.values);
    return { ...below, plan: { ...plan, input: below.plan, correlated, guard } };
  }

  private pushIntoJoin(plan: Join, needsValues: boolean): Numbered {
    const [onLeft, onRight] = [this.dependsOnRow(plan.left), this.dependsOnRow(plan.right)];
    const withValues = needsValues || this.readsOuter(plan);
    const rebuilt = (sides: Partial<Join>, source: Numbered): Numbered => ({
      ...source,
      plan: mapExprs({ ...plan, ...sides }, (expr) => substitute(expr, source.values)),
    });
    if (plan.type === 'inner' && !onLeft) {
      if (!onRight) return this.joinWhere(conjuncts(plan.condition), (on) => join('inner', plan.left, plan.right, on));
      const right = this.push(plan.right, withValues);
      return rebuilt({ right: right.plan }, right);
    }
    const left = this.push(plan.left, withValues);
    // The single key of a null-aware join leaves no room for the row number, and its right side is never correlated.
    if ((!onRight && plan.type !== 'full') || plan.mark?.nullAware) return rebuilt({ left: left.plan }, left);
    const right = this.push(plan.right, false);
    const condition = optionalConjunction([compare('=', left.row, right.row), ...conjuncts(plan.condition)]);
    const joined = rebuilt({ left: left.plan, right: right.plan, condition }, left);
    if (plan.type !== 'full') return joined;
    const row = this.newRow();
    const items = [...outputColumns(plan).map(passThrough), { column: row, expr: coalesce(left.row, right.row) }];
    return { plan: project(joined.plan, items), row, values: NO_VALUES };
  }
}
