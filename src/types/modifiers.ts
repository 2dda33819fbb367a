/** Type modifiers: how they are encoded and spelled, and how lengths and precisions constrain values. */
import { roundInterval, roundTime, roundTimestamp } from './datetime/forms.ts';
import { magnitude, powerOfTen, roundDecimal } from './decimal.ts';
import { SqlError } from './errors.ts';
import { arrayOf, T, typeName, type SqlType } from './sql-type.ts';
import type { Decimal, Interval, Value } from './value.ts';

/** PostgreSQL adds the size of a length word to the modifiers of character types and numeric. */
const HEADER = 4;
const MAX_LENGTH = 10_485_760;
const MAX_NUMERIC_PRECISION = 1000;
const MAX_SECOND_PRECISION = 6;
const ALL_INTERVAL_FIELDS = 0x7fff;
const NO_INTERVAL_PRECISION = 0xffff;

/** By the bit mask that the parser gives. */
const INTERVAL_FIELDS = new Map([
  [ALL_INTERVAL_FIELDS, ''],
  [0x0004, ' year'],
  [0x0002, ' month'],
  [0x0008, ' day'],
  [0x0400, ' hour'],
  [0x0800, ' minute'],
  [0x1000, ' second'],
  [0x0006, ' year to month'],
  [0x0408, ' day to hour'],
  [0x0c08, ' day to minute'],
  [0x1c08, ' day to second'],
  [0x0c00, ' hour to minute'],
  [0x1c00, ' hour to second'],
  [0x1800, ' minute to second'],
]);

function invalid(message: string): SqlError {
  return new SqlError('22023', message);
}

function single(args: readonly number[]): number {
  if (args.length !== 1) throw invalid('invalid type modifier');
  return args[0];
}

function lengthModifier(name: string, length: number): number {
  if (length < 1) throw invalid(`length for type ${name} must be at least 1`);
  if (length > MAX_LENGTH) throw invalid(`length for type ${name} cannot exceed ${MAX_LENGTH}`);
  return length + HEADER;
}

function numericModifier(args: readonly number[]): number {
  const [precision, scale = 0] = args;
  const most = MAX_NUMERIC_PRECISION;
  if (args.length > 2) throw invalid('invalid NUMERIC type modifier');
  if (precision < 1 || precision > most) throw invalid(`NUMERIC precision ${precision} must be between 1 and ${most}`);
  if (Math.abs(scale) > most) throw invalid(`NUMERIC scale ${scale} must be between -${most} and ${most}`);
  return ((precision << 16) | (scale & 0x7ff)) + HEADER;
}

function secondPrecision(keyword: string, precision: number, suffix = ''): number {
  if (precision < 0) throw invalid(`${keyword}(${precision})${suffix} precision must not be negative`);
  return Math.min(precision, MAX_SECOND_PRECISION);
}

function intervalModifier(args: readonly number[]): number {
  const [fields, precision] = args;
  if (args.length > 2 || !INTERVAL_FIELDS.has(fields)) throw invalid('invalid INTERVAL type modifier');
  if (args.length === 2) return (fields << 16) | secondPrecision('INTERVAL', precision);
  return fields === ALL_INTERVAL_FIELDS ? -1 : (fields << 16) | NO_INTERVAL_PRECISION;
}

function encode(type: SqlType, args: readonly number[]): number {
  switch (type.name) {
    case 'varchar':
      return lengthModifier('varchar', single(args));
    case 'bpchar':
      return lengthModifier('char', single(args));
    case 'numeric':
      return numericModifier(args);
    case 'time':
    case 'timestamp':
      return secondPrecision(type.name.toUpperCase(), single(args));
    case 'timestamptz':
      return secondPrecision('TIMESTAMP', single(args), ' WITH TIME ZONE');
    case 'interval':
      return intervalModifier(args);
    default:
      throw new SqlError('42601', `type modifier is not allowed for type "${type.name}"`);
  }
}

/** `args` are the numbers in parentheses after the type's name, as the parser gives them. */
export function withModifiers(type: SqlType, args: readonly number[]): SqlType {
  if (args.length === 0) return type;
  return type.name === 'array' ? arrayOf(withModifiers(type.element!, args)) : { ...type, typmod: encode(type, args) };
}

export function modifierOf(type: SqlType): number {
  return (type.element ?? type).typmod;
}

export function withoutModifier(type: SqlType): SqlType {
  if (modifierOf(type) === -1) return type;
  return type.name === 'array' ? arrayOf(withoutModifier(type.element!)) : T[type.name];
}

export function numericShape(typmod: number): { precision: number; scale: number } {
  return { precision: (typmod - HEADER) >>> 16, scale: ((typmod - HEADER) << 21) >> 21 };
}

/** As `format_type` prints it. */
export function formatType(type: SqlType): string {
  if (type.name === 'array') return `${formatType(type.element!)}[]`;
  const { name, typmod } = type;
  // A bare "character" would read back as character(1).
  if (typmod < 0) return name === 'bpchar' ? name : typeName(type);
  switch (name) {
    case 'varchar':
    case 'bpchar':
      return `${typeName(type)}(${typmod - HEADER})`;
    case 'numeric': {
      const { precision, scale } = numericShape(typmod);
      return `numeric(${precision},${scale})`;
    }
    case 'time':
    case 'timestamp':
    case 'timestamptz':
      return typeName(type).replace(' ', `(${typmod}) `);
    case 'interval': {
      const precision = typmod & NO_INTERVAL_PRECISION;
      return `interval${INTERVAL_FIELDS.get(typmod >> 16) ?? ''}${precision === NO_INTERVAL_PRECISION ? '' : `(${precision})`}`;
    }
    default:
      return typeName(type);
  }
}

/** For varchar(n) and char(n). Only an explicit cast may cut off more than spaces. */
function fitLength(text: string, type: SqlType, explicit: boolean): string {
  let room = type.typmod - HEADER;
  if (type.name === 'varchar' && text.length <= room) return text;
  let end = 0;
  for (; room > 0 && end < text.length; room--) end += text.codePointAt(end)! > 0xffff ? 2 : 1;
  if (!explicit && /[^ ]/.test(text.slice(end)))
    throw new SqlError('22001', `value too long for type ${formatType(type)}`);
  return text.slice(0, end) + (type.name === 'bpchar' ? ' '.repeat(room) : '');
}

/** For numeric(p, s). */
function fitPrecision(value: Decimal, typmod: number): Decimal {
  if (value.special === 'NaN') return value;
  const { precision, scale } = numericShape(typmod);
  const rounded = roundDecimal(value, scale);
  const whole = precision - scale;
  if (!value.special && magnitude(rounded.digits) < powerOfTen(whole + rounded.scale)) return rounded;
  const limit = value.special
    ? 'cannot hold an infinite value'
    : `must round to an absolute value less than ${whole === 0 ? '1' : `10^${whole}`}`;
  const detail = `A field with precision ${precision}, scale ${scale} ${limit}.`;
  throw new SqlError('22003', 'numeric field overflow', { detail });
}

function fit(value: Value, type: SqlType, explicit: boolean): Value {
  if (value === null) return null;
  switch (type.name) {
    case 'varchar':
    case 'bpchar':
      return fitLength(value as string, type, explicit);
    case 'numeric':
      return fitPrecision(value as Decimal, type.typmod);
    case 'time':
      return roundTime(value as bigint, type.typmod);
    case 'timestamp':
    case 'timestamptz':
      return roundTimestamp(value as bigint, type.typmod);
    case 'interval':
      return roundInterval(value as Interval, type.typmod);
    default:
      return value;
  }
}

/** Makes `produce` apply the modifier of `type` to its result. */
export function thenFit<Input>(
  produce: (input: Input) => Value,
  type: SqlType,
  explicit = false,
): (input: Input) => Value {
  return type.typmod < 0 ? produce : (input) => fit(produce(input), type, explicit);
}
