/** Finds the way from one type to another: a listed cast, item by item, or through the text form. */
import { mapArray } from '../types/containers/array-shape.ts';
import type { FormatContext } from '../types/format-context.ts';
import { textFormatter, textParser } from '../types/forms.ts';
import { thenFit, withoutModifier } from '../types/modifiers.ts';
import { BASE_TYPES, T, type SqlType } from '../types/sql-type.ts';
import type { SqlArray, Value } from '../types/value.ts';
import { CASTS, type CastContext, type CastEntry } from './casts/table.ts';

export type { CastContext };

type Convert = (value: Value) => Value;

interface Route {
  readonly context: CastContext;
  readonly stable: boolean;
  /** The result does not yet apply the modifier of the target itself. */
  bind(explicit: boolean, context: FormatContext): Convert;
}

const listed = new Map<string, CastEntry>(CASTS.map((entry) => [`${entry.from}:${entry.to}`, entry]));

const UNCHANGED: Route = { context: 'implicit', stable: false, bind: () => (value) => value };
const STRICTEST_FIRST: readonly CastContext[] = ['explicit', 'assignment', 'implicit'];

function isString(type: SqlType): boolean {
  return type.name !== 'array' && BASE_TYPES[type.name].category === 'S';
}

function hasStableText({ name }: SqlType): boolean {
  return name === 'array' || name.startsWith('reg') || ['D', 'T', 'P'].includes(BASE_TYPES[name].category);
}

function throughText(from: SqlType, to: SqlType, context: CastContext): Route {
  // Only in an interval literal does the modifier say what a bare number counts.
  const parsed = context === 'implicit' && to.name === 'interval' ? to : withoutModifier(to);
  return {
    context,
    stable: hasStableText(from) || hasStableText(to),
    bind(explicit, settings) {
      const format = textFormatter(from, settings);
      const parse = textParser(parsed, settings);
      if (to.name !== 'array' || to.element!.typmod < 0) return (value) => parse(format(value));
      const fitItems = castBody(parsed, to, explicit, settings);
      return (value) => fitItems(parse(format(value)));
    },
  };
}

function itemByItem(from: SqlType, to: SqlType): Route | undefined {
  const route = routeOf(from, to);
  return (
    route && {
      ...route,
      bind(explicit, context) {
        const convert = castBody(from, to, explicit, context);
        return (array) => mapArray(array as SqlArray, convert);
      },
    }
  );
}

function fieldByField(from: readonly SqlType[], to: readonly SqlType[]): Route | undefined {
  if (from.length !== to.length) return undefined;
  const routes = from.flatMap((type, index) => routeOf(type, to[index]) ?? []);
  if (routes.length < from.length) return undefined;
  return {
    context: STRICTEST_FIRST.find((context) => routes.some((route) => route.context === context)) ?? 'implicit',
    stable: routes.some((route) => route.stable),
    bind(explicit, context) {
      const converters = from.map((type, index) => castBody(type, to[index], explicit, context));
      return (record) => (record as Value[]).map((value, index) => (value === null ? null : converters[index](value)));
    },
  };
}

function routeOf(from: SqlType, to: SqlType): Route | undefined {
  if (from.element && to.name === 'array') return itemByItem(from.element, to.element!);
  if (from.fields && to.fields)
    return fieldByField(
      from.fields.map((field) => field.type),
      to.fields.map((field) => field.type),
    );
  if (from.name === to.name) return UNCHANGED;
  if (from.name === 'unknown') return throughText(T.text, to, 'implicit');
  const entry = listed.get(`${from.name}:${to.name}`);
  if (entry) return { ...entry, bind: (_explicit, context) => entry.bind(context) as Convert };
  if (isString(to)) return throughText(from, to, 'assignment');
  return isString(from) ? throughText(from, to, 'explicit') : undefined;
}

/** The weakest request under which the cast is made; undefined when there is no cast. */
export function castContext(from: SqlType, to: SqlType): CastContext | undefined {
  return routeOf(from, to)?.context;
}

/** The cast must exist. The result is never given NULL, and applies the modifier of `to`. */
export function castBody(from: SqlType, to: SqlType, explicit: boolean, context: FormatContext): Convert {
  return thenFit(routeOf(from, to)!.bind(explicit, context), to, explicit);
}

export function castVolatility(from: SqlType, to: SqlType): 'immutable' | 'stable' {
  return routeOf(from, to)?.stable ? 'stable' : 'immutable';
}
