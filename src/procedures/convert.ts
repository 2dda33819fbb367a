/** Converts a value for a variable or a result. Where there is no assignment cast, PL/pgSQL goes through the text form. */
import { castBody } from '../functions/casts.ts';
import type { FunctionContext } from '../functions/context.ts';
import { canCoerce } from '../planner/binder/type-rules.ts';
import { SqlError } from '../types/errors.ts';
import { textFormatter, textParser } from '../types/forms.ts';
import { memoized } from '../types/memoized.ts';
import { formatType } from '../types/modifiers.ts';
import { sameType, type SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import { perContext } from './scalar.ts';

type Convert = (value: Value) => Value;

function conversion(from: SqlType, to: SqlType, context: FunctionContext): Convert {
  if (to.name === 'record' && from.name === 'record') {
    const [sources, targets] = [from.fields, to.fields];
    if (!sources || !targets) return (value) => value;
    // Fields are matched by position, and those that the source lacks are NULL.
    return (row) =>
      targets.map(({ type }, at) =>
        at < sources.length ? convert((row as Value[])[at], sources[at].type, type, context) : null,
      );
  }
  if (to.name === 'record' && !to.fields)
    throw new SqlError('0A000', 'input of anonymous composite types is not implemented');
  if (canCoerce(from, to, 'assignment')) return castBody(from, to, false, context);
  const [format, parse] = [textFormatter(from, context), textParser(to, context)];
  return (value) => parse(format(value));
}

const conversions = memoized((to: SqlType) =>
  memoized((from: SqlType) => perContext((context) => conversion(from, to, context))),
);

export function convert(value: Value, from: SqlType, to: SqlType, context: FunctionContext): Value {
  if (value === null || from === to || (from.name === to.name && to.typmod < 0 && !to.fields && !to.element))
    return value;
  return conversions(to)(from)(context)(value);
}

/** A row that a function returns must have exactly the declared types. */
export function requireShape(given: SqlType, wanted: SqlType, message: string): void {
  const [sources = [], targets] = [given.fields, wanted.fields];
  if (!targets) return;
  if (sources.length !== targets.length) {
    const detail = `Number of returned columns (${sources.length}) does not match expected column count (${targets.length}).`;
    throw new SqlError('42804', message, { detail });
  }
  const at = targets.findIndex(({ type }, position) => !sameType(type, sources[position].type));
  if (at < 0) return;
  const detail = `Returned type ${formatType(sources[at].type)} does not match expected type ${formatType(targets[at].type)} in column ${at + 1}.`;
  throw new SqlError('42804', message, { detail });
}
