/** Splits the text of a date, time or interval into lower-case tokens, and names what can be wrong with it. */
import { SqlError } from '../errors.ts';
import { roundHalfEven } from '../scalars/floats.ts';
import { DAY_NAMES, MONTH_NAMES } from './calendar.ts';

export interface Token {
  /** A 'date' has inner punctuation, so it may also be a zone's name; 'signed' is a sign and digits. */
  readonly kind: 'number' | 'date' | 'time' | 'signed' | 'word';
  readonly text: string;
}

type Problem = 'syntax' | 'field' | 'monthOrDay' | 'intervalField' | 'displacement';

/** Thrown by the readers, which do not know the whole text or its type. */
export class Misread {
  constructor(readonly problem: Problem) {}

  toError(typeName: string, text: string): SqlError {
    switch (this.problem) {
      case 'syntax':
        return new SqlError('22007', `invalid input syntax for type ${typeName}: "${text}"`);
      case 'intervalField':
        return new SqlError('22015', `interval field value out of range: "${text}"`);
      case 'displacement':
        return new SqlError('22009', `time zone displacement out of range: "${text}"`);
      default: {
        const hint = this.problem === 'field' ? undefined : 'Perhaps you need a different "datestyle" setting.';
        return new SqlError('22008', `date/time field value out of range: "${text}"`, { hint });
      }
    }
  }
}

export function reading<Result>(typeName: string, text: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof Misread ? error.toError(typeName, text) : error;
  }
}

function numbered(names: readonly string[]): [string, number][] {
  return names.flatMap((name, index) =>
    [name, name.slice(0, 3)].map((word): [string, number] => [word.toLowerCase(), index + 1]),
  );
}

export const MONTH_WORDS: ReadonlyMap<string, number> = new Map([...numbered(MONTH_NAMES), ['sept', 9]]);
export const WEEKDAY_WORDS: ReadonlySet<string> = new Set([
  ...numbered(DAY_NAMES).map(([word]) => word),
  ...['tues', 'weds', 'thur', 'thurs'],
]);
const OTHER_WORDS = new Set(
  'ad allballs am at bc d dow doy dst epoch h infinity isodow isoyear j jd julian m mm now on pm s t today tomorrow y yesterday'.split(
    ' ',
  ),
);

function isDateWord(word: string): boolean {
  return OTHER_WORDS.has(word) || MONTH_WORDS.has(word) || WEEKDAY_WORDS.has(word);
}

const MAX_TOKENS = 25;
const MAX_TOKEN_BYTES = 256;

const SEPARATORS = /[\t-\r -*,/:-@[-`{-~]*/y;
const SHAPES: readonly (readonly [Token['kind'], RegExp])[] = [
  ['time', /\d+:[\d:.]*/y],
  ['date', /\d+(?:-\d+(?:-[\d-]*)?|\/\d+(?:\/[\d/]*)?|\.\d+\.[\d.]*|-[a-z\d-]*|\/[a-z\d/]*|\.(?!\d)[a-z\d.]*)/iy],
  ['number', /\d+(?:\.\d+)?|\.\d*/y],
  ['signed', /[-+][\t-\r ]*\d[\d:.-]*/y],
  ['word', /(?:[-+][\t-\r ]*)?[a-z]+/iy],
];
const NAME_TAIL = /[-+/_.:a-z\d]*/iy;

function matchAt(pattern: RegExp, text: string, position: number): string | undefined {
  pattern.lastIndex = position;
  return pattern.exec(text)?.[0];
}

function tokenAt(text: string, position: number): Token {
  for (const [kind, pattern] of SHAPES) {
    const found = matchAt(pattern, text, position)?.toLowerCase();
    if (found === undefined) continue;
    const next = text.charAt(position + found.length);
    const continues =
      kind === 'word' && found[0] >= 'a' && (/[-/.]/.test(next) || (/[+\d]/.test(next) && !isDateWord(found)));
    return continues
      ? { kind: 'date', text: matchAt(NAME_TAIL, text, position)!.toLowerCase() }
      : { kind, text: found };
  }
  throw new Misread('syntax');
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  let bytes = 0;
  let position = 0;
  while ((position += matchAt(SEPARATORS, text, position)!.length) < text.length) {
    const token = tokenAt(text, position);
    position += token.text.length;
    bytes += token.text.length + 1;
    if (tokens.length === MAX_TOKENS || bytes > MAX_TOKEN_BYTES) throw new Misread('syntax');
    tokens.push({ kind: token.kind, text: token.text.replace(/\s/g, '') });
  }
  return tokens;
}

/** `text` is empty or begins with the decimal point. */
export function readFraction(text: string): number {
  if (!/^(?:\.\d*)?$/.test(text)) throw new Misread('syntax');
  return Number(`0${text}`);
}

export function readMicros(fraction: string): number {
  return roundHalfEven(readFraction(fraction) * 1e6);
}

export interface Clock {
  hour: number;
  minute: number;
  second: number;
  micro: number;
}

/** Reads `h:m`, `h:m:s.f` or `m:s.f`. With `minutesFirst`, two bare numbers are `m:s` too. */
export function readClock(text: string, minutesFirst = false): Clock {
  const match = /^(\d+):(\d*)(?::(\d*))?(\.\d*)?$/.exec(text);
  if (!match) throw new Misread('syntax');
  const [, first, second, third, fraction = ''] = match;
  const parts = third === undefined && (fraction || minutesFirst) ? [0, first, second] : [first, second, third ?? 0];
  const clock = {
    hour: Number(parts[0]),
    minute: Number(parts[1]),
    second: Number(parts[2]),
    micro: readMicros(fraction),
  };
  if (clock.minute > 59 || clock.second > 60) throw new Misread('field');
  return clock;
}

/** Reads `+h`, `+hmm` or `+h:m[:s]` as seconds east. */
export function readDisplacement(text: string): number {
  const match = /^([-+])(\d*)(?::(\d*)(?::(\d*))?)?(.*)$/.exec(text);
  if (!match) throw new Misread('syntax');
  const [, sign, first, second, third = '', rest] = match;
  const joined = second === undefined && !rest && first.length > 2;
  const hours = Number(joined ? first.slice(0, -2) : first);
  const minutes = Number(joined ? first.slice(-2) : (second ?? ''));
  if (hours > 15 || minutes > 59 || Number(third) > 59) throw new Misread('displacement');
  if (rest) throw new Misread('syntax');
  const size = hours * 3600 + minutes * 60 + Number(third);
  return sign === '-' ? 0 - size : size;
}
