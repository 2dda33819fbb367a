/** What EXPLAIN says of each kind of node. Where PostgreSQL has a node like ours, we use its name. */
import { columnById } from '../catalog/columns.ts';
import { functionByKey } from '../functions/registry.ts';
import type { FormatContext } from '../types/format-context.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { columnRef, outputColumns } from './columns.ts';
import { deparseExpr } from './deparse.ts';
import type { Expr, SortKey } from './expr.ts';
import type { Aggregate, AggregateCall, Apply, Join, Plan, Scan, WindowCall } from './plan.ts';
import { compare, optionalConjunction } from './rules/build.ts';

export type Detail = readonly [name: string, value: string | readonly string[]];

interface Heading {
  /** The first line in the text format. */
  readonly title: string;
  /** The same facts as members of the JSON format. */
  readonly identity: Readonly<Record<string, string>>;
}

type Details = Readonly<Record<string, string | readonly string[] | undefined>>;
type Show = (expr: Expr) => string;

export function describe(
  plan: Plan,
  { verbose, context }: { readonly verbose: boolean; readonly context: FormatContext },
): Heading & { readonly details: readonly Detail[] } {
  const show: Show = (expr) => deparseExpr(expr, ({ name }) => quoteIdent(name), context);
  const all: Details = { Output: verbose ? outputOf(plan, show) : undefined, ...detailsOf(plan, show) };
  const details = Object.entries(all);
  return {
    ...headingOf(plan),
    details: details.filter((detail): detail is [string, Detail[1]] => !!detail[1]?.length),
  };
}

function capitalized(word: string): string {
  return word[0].toUpperCase() + word.slice(1);
}

function plain(type: string, title = type, more: Heading['identity'] = {}): Heading {
  return { title, identity: { 'Node Type': type, ...more } };
}

function reading(type: string, name: string, title = type): Heading {
  return plain(type, `${title} on ${quoteIdent(name)}`, { 'Relation Name': name });
}

function headingOf(plan: Plan): Heading {
  switch (plan.kind) {
    case 'scan':
      return plan.rollup ? reading('Rollup Scan', plan.rollup.name) : reading('Seq Scan', plan.table.name);
    case 'systemScan':
      return reading('System Scan', plan.name);
    case 'buffered':
      return plain('CTE Scan', `CTE Scan on ${quoteIdent(plan.name)}`, { 'CTE Name': plan.name });
    case 'modify':
      return reading('ModifyTable', plan.table.name, capitalized(plan.action));
    case 'values':
      return plain(plan.columns.length === 0 || plan.rows.length === 0 ? 'Result' : 'Values Scan');
    case 'expand':
      return plain('ProjectSet');
    case 'join':
      return joinHeading(plan);
    case 'apply':
      if (plan.asOf)
        return plain('As-Of Join', `As-Of ${capitalized(plan.type)} Join`, { 'Join Type': capitalized(plan.type) });
      return plain('Apply', `${capitalized(plan.type)} Apply`, { 'Join Type': capitalized(plan.type) });
    case 'aggregate':
      return plan.keys.length > 0
        ? plain('Aggregate', 'HashAggregate', { Strategy: 'Hashed' })
        : plain('Aggregate', 'Aggregate', { Strategy: 'Plain' });
    case 'window':
      return plain('WindowAgg');
    case 'union':
      return plain('Append');
    case 'setOperation': {
      const command = capitalized(plan.operator) + (plan.all ? ' All' : '');
      return plain('SetOp', `HashSetOp ${command}`, { Command: command });
    }
    case 'recursive':
      return plain('Recursive Union');
    case 'exchange':
      return plain(plan.mode === 'hash' ? 'Repartition' : capitalized(plan.mode));
    case 'timeProbe':
      return plain('Time Probe');
    default:
      return plain(capitalized(plan.kind));
  }
}

function joinHeading({ type, keys }: Join): Heading {
  const name = keys ? 'Hash Join' : 'Nested Loop';
  const title = type === 'inner' ? name : `${keys ? 'Hash' : name} ${capitalized(type)} Join`;
  return plain(name, title, { 'Join Type': capitalized(type) });
}

function outputOf(plan: Plan, show: Show): string[] {
  if (plan.kind === 'project') return plan.items.map(({ expr }) => show(expr));
  if (plan.kind === 'aggregate') {
    return [...plan.keys.map(({ expr }) => show(expr)), ...plan.aggregates.map((call) => callText(call, show))];
  }
  return outputColumns(plan).map(({ name }) => quoteIdent(name));
}

function callText({ fn, args }: Pick<AggregateCall | WindowCall, 'fn' | 'args'>, show: Show): string {
  return `${functionByKey(fn).name}(${fn === 'count()' ? '*' : args.map(show).join(', ')})`;
}

function sortKeys(keys: readonly SortKey[], show: Show): string[] {
  return keys.map(({ expr, descending, nullsFirst }) => {
    const nulls = nullsFirst === descending ? '' : ` NULLS ${nullsFirst ? 'FIRST' : 'LAST'}`;
    return `${show(expr)}${descending ? ' DESC' : ''}${nulls}`;
  });
}

function detailsOf(plan: Plan, show: Show): Details {
  const optional = (expr: Expr | undefined): string | undefined => expr && show(expr);
  switch (plan.kind) {
    case 'scan':
      return { Filter: optional(optionalConjunction(plan.filters ?? [])), ...hintsOf(plan) };
    case 'values':
      return { 'One-Time Filter': plan.rows.length === 0 ? 'false' : undefined };
    case 'filter':
      return { Filter: show(plan.predicate) };
    case 'exchange':
      return { 'Partial Step': plan.partial && capitalized(plan.partial), 'Hash Key': plan.keys?.map(show) };
    case 'call':
      return { Functions: plan.items.map(({ expr }) => show(expr)), Pace: plan.pace };
    case 'expand':
      return { Functions: plan.calls.map((call) => callText(call, show)) };
    case 'join': {
      const keys = (plan.keys ?? []).map((key) => compare(key.nullsEqual ? 'notDistinct' : '=', key.left, key.right));
      return {
        'Hash Cond': optional(optionalConjunction(keys)),
        'Join Filter': optional(plan.condition),
        'Build Side': plan.build,
      };
    }
    case 'apply':
      if (plan.asOf) return { 'Merge Cond': optional(optionalConjunction(linksOf(plan))) };
      return { 'Outer Key': plan.correlated.map(({ name }) => quoteIdent(name)), Guard: optional(plan.guard) };
    case 'aggregate':
      return groupingOf(plan, show);
    case 'window':
      return {
        Functions: plan.calls.map((call) => callText(call, show)),
        'Partition Key': plan.partition.map(show),
        'Sort Key': sortKeys(plan.order, show),
      };
    case 'sort':
      return { 'Sort Key': sortKeys(plan.keys, show) };
    case 'limit':
      return {
        'Group Key': plan.groups.map(show),
        'Sort Key': sortKeys(plan.order, show),
        Count: optional(plan.count),
        Offset: optional(plan.offset),
      };
    default:
      return {};
  }
}

function linksOf({ subplan, correlated, asOf }: Apply): Expr[] {
  const inner = outputColumns(subplan);
  return correlated.map((outer, at) =>
    compare(at === 0 ? asOf!.operator : '=', columnRef(inner[at]), columnRef(outer)),
  );
}

function hintsOf({ columns, hints = {}, segments }: Scan): Details {
  const { keyFilters = [], seriesEnd } = hints;
  return {
    Skips: segments?.tags.kind === 'parameter' ? 'the segments that the rollup covers' : undefined,
    'Join Keys': keyFilters.map(({ column }) => quoteIdent(columnById(columns, column).name)),
    'Rows of Each Series': seriesEnd && `${seriesEnd.descending ? 'last' : 'first'} ${seriesEnd.count}`,
  };
}

function groupingOf({ keys, grouping }: Aggregate, show: Show): Details {
  const texts = keys.map(({ expr }) => show(expr));
  if (!grouping) return { 'Group Key': texts };
  return { 'Grouping Sets': grouping.sets.map((set) => `(${set.map((at) => texts[at]).join(', ')})`) };
}
