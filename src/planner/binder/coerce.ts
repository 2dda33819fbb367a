/** Gives expressions the types that their places need. A literal without a type is parsed here. */
import { castBody, castVolatility } from '../../functions/casts.ts';
import { SqlError } from '../../types/errors.ts';
import { textParser } from '../../types/forms.ts';
import { modifierOf, withoutModifier } from '../../types/modifiers.ts';
import { arrayOf, BASE_TYPES, sameType, T, typeName, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { constant } from '../build.ts';
import type { Constant, Expr } from '../expr.ts';
import type { Binding } from './binding.ts';
import { startOf } from './nodes.ts';
import { canCoerce, categoryOf, isUnknown, sameShape, supports, unify, type CastMode } from './type-rules.ts';

export const CLOCK_WORDS = /now|today|tomorrow|yesterday/i;

function conversionKey(type: SqlType): string {
  return type.name === 'array' ? `${type.element!.name}[]${modifierOf(type)}` : `${type.name}${type.typmod}`;
}

function conversion<From>(key: string, binding: Binding, make: () => (value: From) => Value): (value: From) => Value {
  let convert = binding.conversions.get(key) as ((value: From) => Value) | undefined;
  if (!convert) binding.conversions.set(key, (convert = make()));
  return convert;
}

export function parseLiteral(text: string, type: SqlType, binding: Binding): Constant {
  const scalar = type.element ?? type;
  if (scalar.name === 'record') throw new SqlError('0A000', 'input of anonymous composite types is not implemented');
  if (categoryOf(scalar) === 'D' && CLOCK_WORDS.test(text)) binding.readsClock = true;
  return constant(conversion(conversionKey(type), binding, () => textParser(type, binding.context.format))(text), type);
}

function typeUnknown(expr: Expr, type: SqlType, binding: Binding): Expr {
  if (expr.kind === 'parameter') return binding.parameters.resolve(expr, type);
  const { value } = expr as Constant;
  if (value === null) return constant(null, type);
  try {
    // The fields of an interval decide how its text is read; other modifiers apply afterwards, as a cast.
    return parseLiteral(value as string, type.name === 'interval' ? type : withoutModifier(type), binding);
  } catch (error) {
    throw error instanceof SqlError ? error.with({ location: binding.locationOf(expr) }) : error;
  }
}

/** The caller has checked `canCoerce`. Only assignments and explicit casts apply the modifier of `type`. */
export function coerce(expr: Expr, type: SqlType, binding: Binding, mode: CastMode = 'implicit'): Expr {
  if (isUnknown(expr.type) && isUnknown(type)) return expr;
  const typed = isUnknown(expr.type) ? typeUnknown(expr, type, binding) : expr;
  if (typed !== expr && binding.collations.has(expr)) binding.collations.set(typed, binding.collations.get(expr));
  if (sameType(typed.type, type)) {
    const modifier = modifierOf(type);
    if (mode === 'implicit' || modifier === modifierOf(typed.type)) return typed;
    if (mode === 'assignment' && modifier === -1) return typed;
  }
  return { kind: 'cast', type, explicit: mode === 'explicit', args: [typed] };
}

/** Where nothing else decides, a literal or parameter is text. */
export function resolveUnknown(expr: Expr, binding: Binding): Expr {
  return isUnknown(expr.type) ? coerce(expr, T.text, binding) : expr;
}

/** For places that take any type as it is. These leave a parameter's type undetermined. */
export function resolveLiteral(expr: Expr, binding: Binding): Expr {
  return expr.kind === 'constant' ? resolveUnknown(expr, binding) : expr;
}

/** Computes an immutable cast of a constant now, which spares later stages an expression for each item of a long list. */
export function foldCast(expr: Expr, binding: Binding): Expr {
  if (expr.kind !== 'cast') return expr;
  const [arg] = expr.args;
  if (arg.kind !== 'constant' || arg.type.name === 'record') return expr;
  if (arg.value === null) return constant(null, expr.type);
  const key = `${conversionKey(arg.type)} ${conversionKey(expr.type)} ${expr.explicit}`;
  if (!binding.conversions.has(key) && castVolatility(arg.type, expr.type) !== 'immutable') return expr;
  const convert = conversion(key, binding, () => castBody(arg.type, expr.type, expr.explicit, binding.context.format));
  return constant(convert(arg.value), expr.type);
}

/** For the argument of a construct such as WHERE or LIMIT. */
export function coerceArgument(expr: Expr, type: SqlType, construct: string, binding: Binding): Expr {
  if (canCoerce(expr.type, type, 'assignment')) return coerce(expr, type, binding);
  const message = `argument of ${construct} must be type ${typeName(type)}, not type ${typeName(expr.type)}`;
  throw binding.error('42804', message, expr);
}

export function assign(expr: Expr, column: string, type: SqlType, binding: Binding, what = 'expression'): Expr {
  if (canCoerce(expr.type, type, 'assignment')) return coerce(expr, type, binding, 'assignment');
  const message = `column "${column}" is of type ${typeName(type)} but ${what} is of type ${typeName(expr.type)}`;
  throw binding.error('42804', message, expr, { hint: 'You will need to rewrite or cast the expression.' });
}

/** A type to which all of `exprs` convert implicitly. */
export function commonType(exprs: readonly Expr[], construct: string, binding: Binding): SqlType {
  const type = unify(exprs.map((expr) => expr.type));
  if ('conflict' in type) {
    const expr = exprs[type.conflict];
    const message = `${construct} types ${typeName(type.held)} and ${typeName(expr.type)} cannot be matched`;
    throw binding.error('42804', message, expr);
  }
  for (const expr of exprs) {
    if (!canCoerce(expr.type, type, 'implicit')) {
      const message = `${construct} could not convert type ${typeName(expr.type)} to ${typeName(type)}`;
      throw binding.error('42846', message, expr);
    }
    if (sameType(expr.type, type) && !sameShape(expr.type, type)) {
      throw binding.error('0A000', `${construct} over records of different shapes is not supported`, expr);
    }
  }
  return type;
}

export function arrayTypeOf(element: SqlType, location?: number): SqlType {
  if (element.name !== 'array' && BASE_TYPES[element.name].arrayOid) return arrayOf(element);
  throw new SqlError('42704', `could not find array type for data type ${typeName(element)}`, { location });
}

export function requireSupport(
  expr: Expr,
  need: 'equality' | 'ordering',
  binding: Binding,
  node = binding.nodes.get(expr),
): void {
  if (supports(expr.type, need)) return;
  const hint = need === 'ordering' ? 'Use an explicit ordering operator or modify the query.' : undefined;
  const message = `could not identify an ${need} operator for type ${typeName(expr.type)}`;
  throw new SqlError('42883', message, { hint, location: startOf(node) });
}
