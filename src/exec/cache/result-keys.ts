/** Names what an aggregate computes from a segment. Equal names mean equal results. */
import { createHash } from 'node:crypto';
import { serialize } from 'node:v8';
import { castVolatility } from '../../functions/casts.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Expr } from '../../planner/expr.ts';
import type { Aggregate, Scan } from '../../planner/plan.ts';
import { overTable } from '../../planner/rollups/definition.ts';
import { exprsOf, mapArgs, mapExprs, someExpr } from '../../planner/traverse.ts';
import type { Part } from '../../storage/block.ts';
import { settingsOf } from '../../types/format-context.ts';
import type { Execution } from '../execution.ts';
import { conditionsOf } from '../scan/conditions.ts';
import type { BlockRead } from '../scan/prune.ts';

/** These depend on the settings alone. Other stable functions may read the clock. */
const READ_SETTINGS = new Set(['date_trunc', 'date_part', 'extract', 'to_char', '+', '-']);

/** A part is replaced whenever the rows that a reader sees in it change, also by that reader's own deletes. */
const partNumbers = new WeakMap<Part, number>();
let partsNumbered = 0;

function mayReadClock(expr: Expr): boolean {
  if (expr.kind === 'cast') {
    const from = expr.args[0].type;
    return castVolatility(from, expr.type) === 'stable' && !from.name.startsWith('timestamp') && from.name !== 'date';
  }
  const definition = expr.kind === 'call' ? functionByKey(expr.fn) : undefined;
  return definition?.volatility === 'stable' && !READ_SETTINGS.has(definition.name);
}

function digestOf(plan: Aggregate, scan: Scan, filters: readonly Expr[], { scope, tuning }: Execution): string {
  const rename = overTable(scan);
  const withValues = (expr: Expr): Expr =>
    expr.kind === 'parameter'
      ? { kind: 'constant', type: expr.type, value: scope.parameters[expr.index] }
      : mapArgs(expr, withValues);
  const settled = (expr: Expr): Expr => withValues(rename(expr));
  const { keys, aggregates, grouping } = mapExprs(plan, settled) as Aggregate;
  const fragment = [
    keys.map(({ expr }) => expr),
    aggregates.map(({ column, ...call }) => call),
    grouping?.sets,
    filters.map(settled),
    scan.table.columns.filter(({ id }) => scan.sources.includes(id)),
    { ...settingsOf(scope.functions), now: undefined },
    tuning,
  ];
  return createHash('sha256').update(serialize(fragment)).digest('base64');
}

/**
 * Bounds on time are left out of the name, so that a window that slides finds the same ones again. In return only
 * a segment that is wholly within them has a name. Undefined when none has.
 *
 * The name says which blocks were read, since the synopses may have answered for the others.
 */
export function resultKeys(
  plan: Aggregate,
  scan: Scan,
  execution: Execution,
): ((segment: Part, reads: readonly BlockRead[]) => string | undefined) | undefined {
  const { all, range } = conditionsOf(scan, execution);
  const filters = all.flatMap(({ about, expr }) => (about === 'time' ? [] : [expr]));
  if ([...exprsOf(plan), ...filters].some((expr) => someExpr(expr, mayReadClock))) return undefined;
  const digest = digestOf(plan, scan, filters, execution);
  const isWithinBounds = ({ block }: Part['blocks'][number]): boolean => {
    const times = block.synopsis(scan.table.layout.timeColumn!);
    return times?.nulls === 0 && (times.min as bigint) >= range.low && (times.max as bigint) <= range.high;
  };
  return (segment, reads) => {
    if (filters.length < all.length && !segment.blocks.every(isWithinBounds)) return undefined;
    if (!partNumbers.has(segment)) partNumbers.set(segment, ++partsNumbered);
    const read = new Set(reads.map(({ block }) => block));
    return `${partNumbers.get(segment)} ${segment.blocks.map(({ block }) => Number(read.has(block))).join('')} ${digest}`;
  };
}
