/** The kinds of setting: how each reads a value and prints it. */
import type { Catalog } from '../../catalog/catalog.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { parseBoolean } from '../../types/scalars/boolean.ts';
import { roundHalfEven } from '../../types/scalars/floats.ts';

/** A row of `pg_settings`. */
export interface SettingRow {
  readonly name: string;
  /** The value in `unit`, without the unit's name. */
  readonly setting: string;
  /** The value as SHOW prints it. */
  readonly shown: string;
  readonly unit?: string;
  readonly description: string;
  readonly context: 'internal' | 'superuser' | 'user';
  readonly type: 'bool' | 'integer' | 'real' | 'string' | 'enum';
  readonly source: 'default' | 'client' | 'session';
  readonly min?: number;
  readonly max?: number;
  readonly choices?: readonly string[];
  readonly bootValue: string;
  readonly resetValue: string;
}

/** What a setting's rules may consult. */
export interface SettingScope {
  readonly catalog: Catalog;
  readonly database: number;
  /** The role that logged in. */
  readonly role: number;
  /** Whether the transaction has run a query, and whether it has a savepoint. */
  readonly transactionUse: { readonly queried: boolean; readonly nested: boolean };
  /** A setting's value as it is kept. */
  value(name: string): string;
}

export interface Setting extends Pick<
  SettingRow,
  'name' | 'description' | 'type' | 'unit' | 'min' | 'max' | 'choices'
> {
  readonly initial: string;
  /** `user` unless given. */
  readonly context?: SettingRow['context'];
  /** Sent to the client whenever it changes. */
  readonly reported?: boolean;
  /** SET takes several values, and `names` quotes each as an identifier. */
  readonly list?: 'words' | 'names';
  /** Returns the value as it is kept. */
  parse(text: string, scope: SettingScope): string;
  show?(value: string, scope: SettingScope): string;
}

export function invalidValue(name: string, text: string, fields: SqlError['fields'] = {}): SqlError {
  return new SqlError('22023', `invalid value for parameter "${name}": "${text}"`, fields);
}

export function text(name: string, initial: string, description: string): Setting {
  return { name, initial, description, type: 'string', parse: (value) => value };
}

export function flag(name: string, initial: 'on' | 'off', description: string): Setting {
  const parse = (value: string): string => {
    const parsed = parseBoolean(value);
    if (parsed === undefined) throw new SqlError('22023', `parameter "${name}" requires a Boolean value`);
    return parsed ? 'on' : 'off';
  };
  return { name, initial, description, type: 'bool', parse };
}

export function choice(name: string, initial: string, choices: readonly string[], description: string): Setting {
  const parse = (value: string): string => {
    const truth = choices.includes('on') ? parseBoolean(value) : undefined;
    const word = truth === undefined ? value.toLowerCase() : truth ? 'on' : 'off';
    if (!choices.includes(word)) throw invalidValue(name, value, { hint: `Available values: ${choices.join(', ')}.` });
    return word;
  };
  return { name, initial, description, type: 'enum', choices, parse };
}

/** Each unit's size in the setting's own, largest first. */
const UNITS = {
  ms: new Map(Object.entries({ d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1, us: 0.001 })),
  kB: new Map(Object.entries({ TB: 2 ** 30, GB: 2 ** 20, MB: 1024, kB: 1, B: 1 / 1024 })),
};

interface Range {
  readonly min?: number;
  readonly max?: number;
  readonly unit?: keyof typeof UNITS;
  /** The amount may have a fraction of its unit. */
  readonly fractional?: boolean;
}

/** As in C, a whole number is hexadecimal after `0x` and octal after `0`. NaN if the text starts with no number. */
function splitNumber(text: string): [amount: number, unit: string] {
  const [, sign, digits, unit] =
    /^([-+]?)(0x[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?)\s*([a-z]*)$/i.exec(text.trim()) ?? [];
  const amount = Number(/^0\d+$/.test(digits) ? `0o${digits}` : digits);
  return [sign === '-' ? -amount : amount, unit];
}

export function integer(name: string, initial: number, range: Range, description: string): Setting {
  const { min = 0, max = 0x7fffffff, unit } = range;
  const units = unit ? UNITS[unit] : new Map<string, number>();
  const parse = (value: string): string => {
    const [number, suffix] = splitNumber(value);
    const exact = number * (suffix ? (units.get(suffix) ?? NaN) : 1);
    const amount = range.fractional ? exact : roundHalfEven(exact);
    if (!(Math.abs(amount) <= 0x7fffffff)) throw invalidValue(name, value);
    if (amount < min || amount > max) {
      const given = unit ? `${amount} ${unit}` : amount;
      throw new SqlError('22023', `${given} is outside the valid range for parameter "${name}" (${min} .. ${max})`);
    }
    return String(amount);
  };
  const show = (value: string): string => {
    const fitting = Number(value) > 0 && [...units].find(([, size]) => Number(value) % size === 0 || size < 1);
    return fitting ? `${Math.round(Number(value) / fitting[1])}${fitting[0]}` : value;
  };
  return {
    name,
    initial: String(initial),
    description,
    type: range.fractional ? 'real' : 'integer',
    min,
    max,
    unit,
    parse,
    show,
  };
}

export function real(
  name: string,
  initial: number,
  { min = 0, max }: Omit<Range, 'unit'>,
  description: string,
): Setting {
  const parse = (value: string): string => {
    if (!/^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(value)) throw invalidValue(name, value);
    const amount = Number(value);
    if (amount >= min && amount <= (max ?? Number.MAX_VALUE)) return String(amount);
    throw new SqlError('22023', `${amount} is outside the valid range for parameter "${name}"`);
  };
  return { name, initial: String(initial), description, type: 'real', min, max, parse };
}

export function reported(setting: Setting): Setting {
  return { ...setting, reported: true };
}

export function constant(setting: Setting): Setting {
  return { ...setting, context: 'internal' };
}

export function restricted(setting: Setting): Setting {
  return { ...setting, context: 'superuser' };
}

/** Clients set it, but only its initial value and the given others describe what Varve does. */
export function pinned(setting: Setting, ...others: string[]): Setting {
  const parse = (given: string, scope: SettingScope): string => {
    const value = setting.parse(given, scope);
    if (value !== setting.initial && !others.includes(value)) throw unsupported(`${setting.name} = '${value}'`);
    return value;
  };
  return { ...setting, parse };
}
