/** Drops what nothing reads. Volatile expressions stay, as they do in PostgreSQL. */
import { linkCount, outputColumns } from '../columns.ts';
import type { Column, ColumnId } from '../expr.ts';
import type { Aggregate, Apply, Modify, Plan, Project, Union } from '../plan.ts';
import { columnsUsed, exprsOf, isVolatile, isVolatileNode, mapInputs, somePlan } from '../traverse.ts';
import { selectColumns } from './build.ts';
import { mergeProjection } from './merge-projections.ts';
import type { ColumnSet } from './properties.ts';

/** For a plan that is read by position: the result has the same values in the same order, under any ids. */
export function pruneColumns(plan: Plan): Plan {
  const pruned = pruneTo(plan, outputColumns(plan));
  if (pruned.kind !== 'project') return pruned;
  const sources = pruned.items.map((item) => item.expr);
  return sources.every((expr) => expr.kind === 'column') && outputs(pruned.input, sources) ? pruned.input : pruned;
}

function pruneTo(plan: Plan, columns: readonly Column[]): Plan {
  const pruned = prune(plan, new Set(columns.map((column) => column.id)));
  return outputs(pruned, columns) ? pruned : mergeProjection(selectColumns(pruned, columns));
}

function outputs(plan: Plan, columns: readonly Column[]): boolean {
  const actual = outputColumns(plan);
  return actual.length === columns.length && actual.every((column, at) => column.id === columns[at].id);
}

function withReads(plan: Plan, needed: ColumnSet = new Set()): Set<ColumnId> {
  const reads = new Set(needed);
  for (const expr of exprsOf(plan)) columnsUsed(expr, reads);
  return reads;
}

function positionsIn(columns: readonly Column[], needed: ColumnSet): number[] {
  const positions: number[] = [];
  for (let at = 0; at < columns.length; at++) if (needed.has(columns[at].id)) positions.push(at);
  return positions;
}

function pick<Item>(items: readonly Item[], positions: readonly number[]): readonly Item[] {
  return positions.length === items.length ? items : positions.map((at) => items[at]);
}

/** The result has the plan's columns that are in `needed`, and perhaps more. */
function prune(plan: Plan, needed: ColumnSet): Plan {
  switch (plan.kind) {
    case 'scan':
    case 'systemScan':
    case 'buffered': {
      const reads = withReads(plan, needed);
      if (plan.kind === 'scan' && plan.rollup) reads.add(plan.columns[0].id);
      const kept = positionsIn(plan.columns, reads);
      return { ...plan, columns: pick(plan.columns, kept), sources: pick(plan.sources, kept) };
    }
    case 'values': {
      const kept = positionsIn(plan.columns, needed);
      if (kept.length === plan.columns.length || isVolatileNode(plan)) return plan;
      return { ...plan, columns: pick(plan.columns, kept), rows: plan.rows.map((row) => pick(row, kept)) };
    }
    case 'project':
      return pruneProjection(plan, needed);
    case 'aggregate':
      return pruneAggregate(plan, needed);
    case 'window': {
      const calls = plan.calls.filter((call) => needed.has(call.column.id));
      return calls.length === 0 ? prune(plan.input, needed) : pruneHeldInputs({ ...plan, calls }, needed);
    }
    case 'join':
      return plan.mark && !needed.has(plan.mark.column.id) ? prune(plan.left, needed) : pruneInputs(plan, needed);
    case 'sort':
      return pruneHeldInputs(plan, needed);
    case 'union':
      return pruneUnion(plan, needed);
    case 'setOperation':
    case 'recursive':
      return mapInputs(plan, pruneColumns);
    case 'apply':
      return pruneApply(plan, needed);
    case 'modify':
      return pruneModify(plan, needed);
    default:
      return pruneInputs(plan, needed);
  }
}

function pruneInputs(plan: Plan, needed: ColumnSet): Plan {
  const reads = withReads(plan, needed);
  return mapInputs(plan, (input) => prune(input, reads));
}

/** For nodes that hold their input in memory: also drops the columns that only the nodes below read. */
function pruneHeldInputs(plan: Plan, needed: ColumnSet): Plan {
  const reads = withReads(plan, needed);
  return mapInputs(plan, (input) =>
    pruneTo(
      input,
      outputColumns(input).filter((column) => reads.has(column.id)),
    ),
  );
}

function pruneProjection(plan: Project, needed: ColumnSet): Plan {
  const items = plan.items.filter((item) => needed.has(item.column.id) || isVolatile(item.expr));
  const narrowed = { ...plan, items };
  const merged = mergeProjection({ ...narrowed, input: prune(plan.input, withReads(narrowed)) }) as Project;
  const passesThrough = merged.items.every(({ column, expr }) => expr.kind === 'column' && expr.id === column.id);
  return passesThrough && outputs(merged.input, outputColumns(merged)) ? merged.input : merged;
}

function pruneAggregate(plan: Aggregate, needed: ColumnSet): Plan {
  const aggregates = plan.aggregates.filter((call) => needed.has(call.column.id) || call.args.some(isVolatile));
  const narrowed = { ...plan, aggregates };
  return mergeProjection({ ...narrowed, input: prune(plan.input, withReads(narrowed)) });
}

function pruneUnion(plan: Union, needed: ColumnSet): Plan {
  const kept = positionsIn(plan.columns, needed);
  const inputs = plan.inputs.map((input) => pruneTo(input, pick(outputColumns(input), kept)));
  return { ...plan, inputs, columns: pick(plan.columns, kept) };
}

function pruneApply(plan: Apply, needed: ColumnSet): Plan {
  const columns = outputColumns(plan.subplan);
  const links = columns.slice(0, linkCount(plan));
  const kept = columns.slice(links.length).filter((column) => needed.has(column.id));
  const isUnread = plan.result
    ? !needed.has(plan.result.id)
    : (plan.asOf ? plan.type === 'left' : plan.type === 'single') && kept.length === 0;
  if (isUnread && !somePlan(plan.subplan, isVolatileNode)) return prune(plan.input, needed);
  const reads = withReads(plan, needed);
  for (const { id } of plan.correlated) reads.add(id);
  return { ...plan, input: prune(plan.input, reads), subplan: pruneTo(plan.subplan, [...links, ...kept]) };
}

function pruneModify(plan: Modify, needed: ColumnSet): Plan {
  const reads = withReads(plan, needed);
  for (const id of plan.row) reads.add(id);
  if (plan.rowId !== undefined) reads.add(plan.rowId);
  return { ...plan, input: prune(plan.input, reads) };
}
