/** Text made from values of any type: joining, formatting and quoting. */
import { textFormatter } from '../../types/forms.ts';
import { parseIdent, quoteIdent, quoteLiteral } from '../../types/identifiers.ts';
import { T } from '../../types/sql-type.ts';
import { sqlArray, type Value } from '../../types/value.ts';
import { castBody } from '../casts.ts';
import { defineScalar, type CallSite, type ScalarFunction } from '../definition.ts';
import { simple } from '../overloads.ts';
import { checkSize } from './characters.ts';
import { format } from './format.ts';

function append(a: string, b: string): string {
  checkSize(a.length + b.length);
  return a + b;
}

function join(texts: readonly (string | null)[], separator: string): string {
  const present = texts.filter((text) => text !== null);
  checkSize(present.reduce((size, text) => size + text.length + separator.length, -separator.length));
  return present.join(separator);
}

/** `||` and the quoting functions cast to text, where `concat` and `format` print: `true` against `t`. */
function caster({ argTypes, context }: CallSite, position: number): (value: Value) => string {
  return castBody(argTypes[position], T.text, true, context) as (value: Value) => string;
}

/** `first` is the position of the first of the values. */
function printer({ argTypes, context }: CallSite, first: number): (values: Value[]) => (string | null)[] {
  const formatters = argTypes.slice(first).map((type) => textFormatter(type, context));
  return (values) => values.map((value, index) => (value === null ? null : formatters[index](value)));
}

const OF_ANY_TYPE = { returns: 'text', volatility: 'stable' } as const;
const VARIADIC = { ...OF_ANY_TYPE, variadic: true, strict: false } as const;
const APPEND_DOC = 'Joins a text and a value cast to text.';
const FORMAT_DOC = 'Fills the %s, %I and %L of a template.';
const LITERAL_DOC = 'Quotes as a string literal.';
const NULLABLE_DOC = 'Quotes as a string literal, or gives the word NULL.';

export const composeFunctions: readonly ScalarFunction[] = [
  { ...simple('||', ['text', 'text'], 'text', 'Joins two texts.', append), kernel: 'append' },
  defineScalar({
    ...OF_ANY_TYPE,
    name: '||',
    args: ['text', 'anynonarray'],
    doc: APPEND_DOC,
    bind: (site) => {
      const cast = caster(site, 1);
      return (text: string, value: Value) => append(text, cast(value));
    },
  }),
  defineScalar({
    ...OF_ANY_TYPE,
    name: '||',
    args: ['anynonarray', 'text'],
    doc: APPEND_DOC,
    bind: (site) => {
      const cast = caster(site, 0);
      return (value: Value, text: string) => append(cast(value), text);
    },
  }),
  defineScalar({
    ...VARIADIC,
    name: 'concat',
    args: ['any'],
    doc: 'Joins the text forms of all arguments that are not NULL.',
    bind: (site) => {
      const print = printer(site, 0);
      return (...values: Value[]) => join(print(values), '');
    },
  }),
  defineScalar({
    ...VARIADIC,
    name: 'concat_ws',
    args: ['text', 'any'],
    doc: 'The same, with the first argument between them.',
    bind: (site) => {
      const print = printer(site, 1);
      return (separator: string | null, ...values: Value[]) =>
        separator === null ? null : join(print(values), separator);
    },
  }),
  simple('format', ['text'], 'text', FORMAT_DOC, (template: string) => format(template, [])),
  defineScalar({
    ...VARIADIC,
    name: 'format',
    args: ['text', 'any'],
    doc: FORMAT_DOC,
    bind: (site) => {
      const print = printer(site, 1);
      return (template: string | null, ...values: Value[]) =>
        template === null ? null : format(template, print(values));
    },
  }),
  simple('quote_ident', ['text'], 'text', 'Quotes as an identifier, where that is needed.', quoteIdent),
  ...(['text', 'anyelement'] as const).flatMap((type) =>
    [true, false].map((strict) =>
      defineScalar({
        name: strict ? 'quote_literal' : 'quote_nullable',
        args: [type],
        returns: 'text',
        strict,
        volatility: type === 'text' ? 'immutable' : 'stable',
        doc: strict ? LITERAL_DOC : NULLABLE_DOC,
        bind: (site) => {
          const cast = caster(site, 0);
          return (value: Value) => (value === null ? 'NULL' : quoteLiteral(cast(value)));
        },
      }),
    ),
  ),
  defineScalar({
    name: 'parse_ident',
    args: ['text', 'bool'],
    argNames: ['str', 'strict'],
    defaults: ['true'],
    returns: 'text[]',
    doc: 'Splits a qualified name into its parts.',
    body: (text: string, strict: boolean) => sqlArray(parseIdent(text, strict)),
  }),
];
