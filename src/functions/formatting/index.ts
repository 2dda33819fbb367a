import { fieldsOf, isFiniteTimestamp, secondsOf } from '../../types/datetime/calendar.ts';
import { fieldsOfInterval } from '../../types/datetime/interval.ts';
import { offsetOfInstant, sessionZone } from '../../types/datetime/zone.ts';
import { decimalFromInteger } from '../../types/decimal.ts';
import type { Decimal, Interval, Value } from '../../types/value.ts';
import type { FunctionContext } from '../context.ts';
import {
  defineScalar,
  type FunctionDefinition,
  type ScalarFunction,
  type Signature,
  type TypeSpec,
} from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { toDate, toTimestamp } from './date-from-char.ts';
import { parseDateTemplate, resolutionOf } from './date-template.ts';
import { compileDateWriter, type DateWriter } from './date-to-char.ts';
import { toNumber } from './number-from-char.ts';
import { parseNumberTemplate, type NumberTemplate } from './number-template.ts';
import { decimalToChar, floatToChar } from './number-to-char.ts';

/** A function of a value and a template, which is compiled once for as long as it stays the same. */
function templated<Compiled>(
  signature: Pick<ScalarFunction, 'name' | 'args' | 'returns' | 'doc' | 'steadyOn'>,
  compile: (template: string) => Compiled,
  apply: (value: never, compiled: Compiled, context: FunctionContext) => Value,
): FunctionDefinition {
  return defineScalar({
    ...signature,
    volatility: 'stable',
    bind: ({ context }) => {
      const compiled = rememberLast(compile);
      return (value: never, template: string) => apply(value, compiled(template), context);
    },
  });
}

function toChar(type: TypeSpec): Signature {
  return { name: 'to_char', args: [type, 'text'], returns: 'text', doc: 'Writes a value by a template.' };
}

function fromChar(name: string, returns: TypeSpec): Signature {
  return { name, args: ['text', 'text'], returns, doc: 'Reads a value by a template.' };
}

/** An empty template gives NULL. */
function dateToChar(
  type: TypeSpec,
  write: (value: never, writer: DateWriter, context: FunctionContext) => string | null,
): FunctionDefinition {
  const steadyOn: ScalarFunction['steadyOn'] = ([, template], context) => {
    const seconds = resolutionOf(template as string);
    return seconds ? { seconds, zone: type === 'timestamptz' ? sessionZone(context) : undefined } : undefined;
  };
  return templated(
    { ...toChar(type), steadyOn },
    (template) => (template ? compileDateWriter(template, type === 'interval') : null),
    (value, writer, context) => writer && write(value, writer, context),
  );
}

function numberToChar(type: TypeSpec, write: (value: never, template: NumberTemplate) => string): FunctionDefinition {
  return templated(toChar(type), parseNumberTemplate, write);
}

export const formattingFunctions: readonly FunctionDefinition[] = [
  dateToChar('timestamp', (local: bigint, writer) => (isFiniteTimestamp(local) ? writer(fieldsOf(local), 0) : null)),
  dateToChar('timestamptz', (instant: bigint, writer, context) => {
    if (!isFiniteTimestamp(instant)) return null;
    const zone = sessionZone(context);
    const offset = offsetOfInstant(zone, instant);
    return writer(fieldsOf(instant, offset), offset, () => zone.abbreviationAt(secondsOf(instant)));
  }),
  dateToChar('interval', (interval: Interval, writer) => writer(fieldsOfInterval(interval), 0)),
  numberToChar('int4', (value: number, template) => decimalToChar(decimalFromInteger(value), template)),
  numberToChar('int8', (value: bigint, template) => decimalToChar(decimalFromInteger(value), template)),
  numberToChar('numeric', (value: Decimal, template) => decimalToChar(value, template)),
  numberToChar('float4', (value: number, template) => floatToChar(value, template, 6)),
  numberToChar('float8', (value: number, template) => floatToChar(value, template, 15)),
  templated(fromChar('to_date', 'date'), parseDateTemplate, toDate),
  templated(fromChar('to_timestamp', 'timestamptz'), parseDateTemplate, (text: string, items, context) =>
    toTimestamp(text, items, sessionZone(context)),
  ),
  templated(
    fromChar('to_number', 'numeric'),
    (template) => (template ? parseNumberTemplate(template) : null),
    (text: string, template) => template && toNumber(text, template),
  ),
];
