/**
 * Rollups that read more than one table's rows: those with joins, and those on other rollups.
 *
 * Such a rollup has one source, whose rows it summarises. The other relations are joined whenever it is read, so it
 * always shows their present rows. For example,
 *
 *     SELECT time_bucket('1 hour', r.ts), d.site, sum(r.kwh) FROM readings r JOIN devices d ON d.id = r.device GROUP BY 1, 2
 *
 * stores `readings` grouped by the hour and by `device`. Reading it joins those groups to `devices` and merges their sums.
 */
import { unsupported } from '../../types/errors.ts';
import { TRUE } from '../rules/build.ts';
import { outputColumns } from '../columns.ts';
import type { ColumnId, Expr } from '../expr.ts';
import type { Aggregate, Plan, Scan } from '../plan.ts';
import { columnsUsed, conjunction, conjuncts, inputsOf, mapArgs, mapInputs, sameExpr } from '../traverse.ts';

/** One relation in the FROM clause. */
export interface Leaf {
  /** That of its table, or of a rollup that it is or reads. Undefined for any other view. */
  readonly oid: number | undefined;
  readonly plan: Plan;
  /** An outer join may put NULLs in its place. */
  readonly isPadded: boolean;
}

/** The aggregate of the query itself, and not that of a rollup which it reads. */
export function outermostAggregate(plan: Plan): Aggregate {
  if (plan.kind === 'aggregate' && !plan.rollup) return plan;
  if (plan.kind !== 'aggregate' && 'input' in plan) return outermostAggregate(plan.input);
  throw unsupported('a continuous aggregate that is not a GROUP BY');
}

function rollupIn(plan: Plan): number | undefined {
  if (plan.kind === 'aggregate' && plan.rollup) return plan.rollup.oid;
  return inputsOf(plan).map(rollupIn).find(Boolean);
}

export function leavesOf(rows: Plan, isPadded = false): Leaf[] {
  if (rows.kind === 'filter') return leavesOf(rows.input, isPadded);
  if (rows.kind === 'join')
    return [
      ...leavesOf(rows.left, isPadded || rows.type === 'full'),
      ...leavesOf(rows.right, isPadded || rows.type !== 'inner'),
    ];
  return [{ oid: rows.kind === 'scan' ? rows.table.oid : rollupIn(rows), plan: rows, isPadded }];
}

/** The conditions of WHERE and of the joins. */
export function conditionsIn(rows: Plan): Expr[] {
  if (rows.kind === 'filter') return [rows.predicate, ...conditionsIn(rows.input)];
  return rows.kind === 'join' ? [...conjuncts(rows.condition), ...inputsOf(rows).flatMap(conditionsIn)] : [];
}

export function replaced(plan: Plan, old: Plan, replacement: Plan): Plan {
  return plan === old ? replacement : mapInputs(plan, (input) => replaced(input, old, replacement));
}

function idsOf(plan: Plan): Set<ColumnId> {
  return new Set(outputColumns(plan).map(({ id }) => id));
}

export function reads(expr: Expr, plan: Plan): boolean {
  const own = idsOf(plan);
  return [...columnsUsed(expr)].some((id) => own.has(id));
}

export function readsOnly(expr: Expr, plan: Plan): boolean {
  const own = idsOf(plan);
  return [...columnsUsed(expr)].every((id) => own.has(id));
}

export interface Separation {
  /** The conditions on the source alone. */
  readonly filters: readonly Expr[];
  /** What the rest of the query reads of the source. Stored rollups rest on their order. */
  readonly keys: readonly Expr[];
  /** The aggregate's keys and input with each of `keys` replaced by `keyAt` its position. The scan is still in the input. */
  readonly outerKeys: readonly Expr[];
  readonly input: Plan;
}

/** Takes out of the aggregate's keys and conditions what can be computed before the joins. */
export function separate(aggregate: Aggregate, scan: Scan, keyAt: (position: number, key: Expr) => Expr): Separation {
  const [keys, filters]: Expr[][] = [[], []];
  const isOwn = (expr: Expr): boolean => reads(expr, scan) && readsOnly(expr, scan);
  const lift = (expr: Expr): Expr => {
    if (!isOwn(expr)) return mapArgs(expr, lift);
    const known = keys.findIndex((key) => sameExpr(key, expr));
    return keyAt(known < 0 ? keys.push(expr) - 1 : known, expr);
  };
  const liftCondition = (condition: Expr, dropsRows: boolean): Expr => {
    const terms = conjuncts(condition);
    const own = dropsRows ? terms.filter(isOwn) : [];
    filters.push(...own);
    return conjunction([TRUE, ...terms.filter((term) => !own.includes(term)).map(lift)]);
  };
  const liftRows = (rows: Plan): Plan => {
    if (rows.kind === 'filter')
      return { ...rows, predicate: liftCondition(rows.predicate, true), input: liftRows(rows.input) };
    if (rows.kind !== 'join') return rows;
    const condition = rows.condition && liftCondition(rows.condition, rows.type === 'inner');
    return { ...rows, condition, left: liftRows(rows.left), right: liftRows(rows.right) };
  };
  const outerKeys = aggregate.keys.map(({ expr }) => lift(expr));
  return { outerKeys, input: liftRows(aggregate.input), keys, filters };
}
