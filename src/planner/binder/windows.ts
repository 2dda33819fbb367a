/** Window calls. Those with the same partition and order share one `Window` node. */
import type { FuncCall, Node, WindowDef } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import { columnRef } from '../columns.ts';
import type { Expr, SortKey } from '../expr.ts';
import type { Frame, FrameBound, Plan, WindowCall } from '../plan.ts';
import { exprsOf, isVolatile, mapInputs } from '../traverse.ts';
import { bindFilter, checkAggregateSyntax, findRole, rejectSets, sameOptional } from './aggregates.ts';
import { coerce, coerceArgument, requireSupport, resolveUnknown } from './coerce.ts';
import { sameExprs, supply } from './deferred.ts';
import { bindExpr } from './expression.ts';
import type { ResolvedCall } from './functions.ts';
import { bindSortKeys, rejectVariables, sameKeys } from './ordering.ts';
import type { Clause, Scope } from './scope.ts';
import { canCoerce, isUnknown } from './type-rules.ts';

const ALLOWED: readonly Clause[] = ['SELECT', 'ORDER BY', 'DISTINCT ON'];

/** The bits of `WindowDef.frameOptions`. A bound's bit is that of the start; the end's is the next one up. */
const EXPLICIT_FRAME = 0x1;
const UNITS = { range: 0x2, rows: 0x4, groups: 0x8 };
const BOUNDS = {
  unboundedPreceding: 0x20,
  unboundedFollowing: 0x80,
  currentRow: 0x200,
  preceding: 0x800,
  following: 0x2000,
};
const EXCLUSIONS = { currentRow: 0x8000, group: 0x10000, ties: 0x20000 };

/** By the type of the order key. */
const RANGE_OFFSETS: Partial<Record<SqlType['name'], SqlType>> = {
  int2: T.int8,
  int4: T.int8,
  int8: T.int8,
  float4: T.float8,
  float8: T.float8,
  numeric: T.numeric,
  date: T.interval,
  time: T.interval,
  timestamp: T.interval,
  timestamptz: T.interval,
  interval: T.interval,
};

interface Specification {
  readonly partition: readonly Expr[];
  readonly order: readonly SortKey[];
  readonly frame: Frame;
}

function flagged<Name extends string>(bits: Record<Name, number>, options: number): Name | undefined {
  return (Object.keys(bits) as Name[]).find((name) => options & bits[name]);
}

function rangeOffset(offset: Expr, key: SqlType, { binding }: Scope): Expr {
  const type = RANGE_OFFSETS[key.name];
  const message = `RANGE with offset PRECEDING/FOLLOWING is not supported for column type ${typeName(key)}`;
  if (!type) throw binding.error('0A000', message, offset);
  if (!canCoerce(offset.type, type, 'implicit')) {
    const hint = 'Cast the offset value to an appropriate type.';
    throw binding.error('0A000', `${message} and offset type ${typeName(offset.type)}`, offset, { hint });
  }
  return coerce(isUnknown(offset.type) && type === T.int8 ? coerce(offset, key, binding) : offset, type, binding);
}

function bindFrame(
  { frameOptions = 0, startOffset, endOffset, location }: WindowDef,
  order: readonly SortKey[],
  scope: Scope,
): Frame {
  const unit = flagged(UNITS, frameOptions)!;
  const keyword = unit.toUpperCase() as Uppercase<typeof unit>;
  if (unit === 'range' && (startOffset ?? endOffset) && order.length !== 1) {
    throw new SqlError('42P20', 'RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column', {
      location,
    });
  }
  if (unit === 'groups' && order.length === 0)
    throw new SqlError('42P20', 'GROUPS mode requires an ORDER BY clause', { location });
  const bound = (options: number, node: Node | undefined): FrameBound => {
    const kind = flagged(BOUNDS, options)!;
    if (!node) return { kind };
    const expr = scope.within(`window ${keyword}`, () => bindExpr(node, scope));
    const offset =
      unit === 'range'
        ? rangeOffset(expr, order[0].expr.type, scope)
        : coerceArgument(expr, T.int8, keyword, scope.binding);
    rejectVariables(offset, keyword, scope);
    return { kind, offset };
  };
  return {
    unit,
    start: bound(frameOptions, startOffset),
    end: bound(frameOptions >> 1, endOffset),
    exclude: flagged(EXCLUSIONS, frameOptions) ?? 'none',
  };
}

function namedWindow(name: string, definitions: readonly WindowDef[], location?: number): WindowDef {
  const definition = definitions.find((other) => other.name === name);
  if (!definition) throw new SqlError('42704', `window "${name}" does not exist`, { location });
  return definition;
}

/** With the partition and order of the window that it copies, which must be defined before it. */
function inherit(definition: WindowDef, definitions: readonly WindowDef[]): WindowDef {
  const { refname, location } = definition;
  if (refname === undefined) return definition;
  const position = definitions.indexOf(definition);
  const base = inherit(
    namedWindow(refname, position < 0 ? definitions : definitions.slice(0, position), location),
    definitions,
  );
  const fail = (message: string): SqlError => new SqlError('42P20', message, { location });
  if (definition.partitionClause) throw fail(`cannot override PARTITION BY clause of window "${refname}"`);
  if (definition.orderClause && base.orderClause) throw fail(`cannot override ORDER BY clause of window "${refname}"`);
  if (base.frameOptions! & EXPLICIT_FRAME) throw fail(`cannot copy window "${refname}" because it has a frame clause`);
  return {
    ...definition,
    partitionClause: base.partitionClause,
    orderClause: definition.orderClause ?? base.orderClause,
  };
}

function bindSpecification(definition: WindowDef, scope: Scope): Specification {
  const { partitionClause = [], orderClause = [] } = inherit(definition, scope.windowDefinitions);
  return scope.within('window definitions', () => {
    const order = bindSortKeys(orderClause, scope);
    const partition = partitionClause.map((node) => resolveUnknown(bindExpr(node, scope), scope.binding));
    for (const expr of partition) requireSupport(expr, 'equality', scope.binding);
    return { partition, order, frame: bindFrame(definition, order, scope) };
  });
}

/** The WINDOW clause must be sound even where no call uses it. */
export function checkWindowDefinitions(scope: Scope): void {
  for (const definition of scope.windowDefinitions) {
    const { name, location } = definition;
    if (namedWindow(name!, scope.windowDefinitions) !== definition) {
      throw new SqlError('42P20', `window "${name}" is already defined`, { location });
    }
    bindSpecification(definition, scope);
  }
}

function checkSyntax(node: FuncCall, { definition }: ResolvedCall): void {
  const fail = (code: string, message: string): SqlError => new SqlError(code, message, { location: node.location });
  if (definition.kind === 'aggregate') {
    checkAggregateSyntax(node, definition);
    if (node.agg_within_group)
      throw fail('0A000', `OVER is not supported for ordered-set aggregate ${definition.name}`);
  }
  if (!node.over) throw fail('42809', `window function ${definition.name} requires an OVER clause`);
  if (node.agg_within_group) throw fail('42809', `window function ${definition.name} cannot have WITHIN GROUP`);
  if (node.agg_distinct) throw fail('0A000', 'DISTINCT is not implemented for window functions');
  if (node.agg_order) throw fail('0A000', 'aggregate ORDER BY is not implemented for window functions');
  if (node.agg_filter && definition.kind === 'window')
    throw fail('0A000', 'FILTER is not implemented for non-aggregate window functions');
}

function sameBound(a: FrameBound, b: FrameBound): boolean {
  return a.kind === b.kind && sameOptional(a.offset, b.offset);
}

function sameCall(a: WindowCall, b: Omit<WindowCall, 'column'>): boolean {
  return (
    a.fn === b.fn &&
    sameExprs(a.args, b.args) &&
    sameOptional(a.filter, b.filter) &&
    a.frame.unit === b.frame.unit &&
    a.frame.exclude === b.frame.exclude &&
    sameBound(a.frame.start, b.frame.start) &&
    sameBound(a.frame.end, b.frame.end)
  );
}

export function bindWindowCall(node: FuncCall, resolved: ResolvedCall, scope: Scope): Expr {
  checkSyntax(node, resolved);
  const { fn, args, definition, type } = resolved;
  const filter = bindFilter(node, scope);
  rejectSets(args, 'window', scope);
  const nested = findRole(args, ['window'], scope);
  if (nested) throw scope.binding.error('42P20', 'window function calls cannot be nested', nested);
  if (!ALLOWED.includes(scope.clause)) {
    throw new SqlError('42P20', `window functions are not allowed in ${scope.clause}`, { location: node.location });
  }
  const over = node.over!;
  const window = over.name === undefined ? over : namedWindow(over.name, scope.windowDefinitions, over.location);
  const { partition, order, frame } = bindSpecification(window, scope);
  let group = scope.windows.find((other) => sameExprs(other.partition, partition) && sameKeys(other.order, order));
  if (!group) scope.windows.push((group = { partition, order, calls: [] }));
  const call = { fn, args, filter, frame };
  const known = group.calls.find((other) => sameCall(other, call));
  if (known && !args.some(isVolatile)) return columnRef(known.column);
  const column = scope.resultColumn('window', definition.name, type);
  group.calls.push({ column, ...call });
  return columnRef(column);
}

/** The window named first runs last, so that rows come out in its order, as they do in PostgreSQL. */
export function planWindows(input: Plan, windows: readonly Plan[], scope: Scope): Plan {
  return windows.reduceRight((plan, window) => mapInputs(window, () => supply(plan, exprsOf(window), scope)), input);
}
