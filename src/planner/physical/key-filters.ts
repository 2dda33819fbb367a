/** Lets a join's build side prune the scan that its probe side's key comes from. */
import { INTEGER_BITS } from '../../types/sql-type.ts';
import { outputColumns } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import type { Join, Plan } from '../plan.ts';
import type { Ids } from '../rules/optimization.ts';
import { isVolatile } from '../traverse.ts';

const TEXT_TYPES = ['text', 'varchar', 'name'];

/** The column that the key is, give or take a cast that changes no value. */
export function keyColumn(key: Expr): ColumnId | undefined {
  if (key.kind === 'column') return key.id;
  if (key.kind !== 'cast' || key.args[0].kind !== 'column') return undefined;
  const [from, to] = [key.args[0].type.name, key.type.name];
  const keepsValue =
    (INTEGER_BITS[from] ?? Infinity) <= (INTEGER_BITS[to] ?? 0) || (to === 'text' && TEXT_TYPES.includes(from));
  return keepsValue ? key.args[0].id : undefined;
}

/** Holds when a probe row without a match adds nothing to the output. */
export function addKeyFilters(join: Join, ids: Ids): Join {
  const probeSide = join.build === 'left' ? 'right' : 'left';
  const dropsUnmatched =
    probeSide === 'left'
      ? join.type === 'inner' || join.type === 'semi'
      : join.type !== 'full' && !join.mark?.nullAware;
  if (!dropsUnmatched || !join.keys) return join;
  let probe = join[probeSide];
  const keyFilters: { slot: number; key: number }[] = [];
  join.keys.forEach((pair, key) => {
    const column = isVolatile(pair[join.build ?? 'right']) ? undefined : keyColumn(pair[probeSide]);
    const slot = ids.nextId();
    const narrowed = column === undefined ? undefined : attachKeyFilter(probe, column, slot);
    if (!narrowed) return;
    probe = narrowed;
    keyFilters.push({ slot, key });
  });
  return keyFilters.length > 0 ? { ...join, [probeSide]: probe, keyFilters } : join;
}

/** Descends only where leaving out the rows with some values of the column changes no row with another value. */
export function attachKeyFilter(plan: Plan, column: ColumnId, slot: number): Plan | undefined {
  const into = (input: Plan, expr?: Expr): Plan | undefined => {
    if (expr && expr.kind !== 'column') return undefined;
    const narrowed = attachKeyFilter(input, expr?.id ?? column, slot);
    return narrowed && ({ ...plan, input: narrowed } as Plan);
  };
  const isColumn = (expr: Expr): boolean => expr.kind === 'column' && expr.id === column;
  switch (plan.kind) {
    case 'scan':
      return plan.columns.some(({ id }) => id === column)
        ? { ...plan, hints: { ...plan.hints, keyFilters: [...(plan.hints?.keyFilters ?? []), { slot, column }] } }
        : undefined;
    case 'filter':
    case 'sort':
      return into(plan.input);
    case 'project':
    case 'aggregate': {
      const item = (plan.kind === 'project' ? plan.items : plan.grouping ? [] : plan.keys).find(
        (each) => each.column.id === column,
      );
      return item && into(plan.input, item.expr);
    }
    case 'limit':
      return plan.groups.some(isColumn) ? into(plan.input) : undefined;
    case 'window':
      return plan.partition.some(isColumn) ? into(plan.input) : undefined;
    case 'join': {
      const side = outputColumns(plan.left).some(({ id }) => id === column) ? 'left' : 'right';
      if (plan.type === 'full' || (side === 'right' && plan.type !== 'inner')) return undefined;
      const narrowed = attachKeyFilter(plan[side], column, slot);
      return narrowed && { ...plan, [side]: narrowed };
    }
    default:
      return undefined;
  }
}
