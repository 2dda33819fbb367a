/** Measuring, slicing and editing text. */
import { comparatorOf, trimPadding } from '../../types/compare.ts';
import { outOfRange, SqlError } from '../../types/errors.ts';
import { lowerAscii, upperAscii } from '../../types/identifiers.ts';
import { T } from '../../types/sql-type.ts';
import { defineScalar, type Body, type ScalarFunction } from '../definition.ts';
import { simple, withAliases, withOptionalArgs } from '../overloads.ts';
import { rememberLast } from '../remember.ts';
import { advance, charLength, checkSize, positionAt, TextBuilder, unitsAt, unitsBefore } from './characters.ts';

/** How many to skip and how many to take, for a start that counts from 1 and may lie before it. */
export function substringRange(start: number, count: number): [number, number] {
  if (count < 0) throw new SqlError('22011', 'negative substring length not allowed');
  const skip = Math.max(start - 1, 0);
  return [skip, Math.max(start - 1 + count - skip, 0)];
}

/** How many OVERLAY keeps at the front, and where the kept tail begins. */
export function overlayRange(start: number, count: number): [number, number] {
  if (start <= 0) throw new SqlError('22011', 'negative substring length not allowed');
  if (start + count > 0x7fffffff) throw outOfRange('integer');
  return [start - 1, Math.max(start - 1 + count, 0)];
}

function substring(text: string, start: number, count = Infinity): string {
  const [skip, take] = substringRange(start, count);
  const from = advance(text, skip);
  return text.slice(from, advance(text, take, from));
}

function overlay(text: string, inserted: string, start: number, count = charLength(inserted)): string {
  const [head, tail] = overlayRange(start, count);
  checkSize(text.length + inserted.length);
  return text.slice(0, advance(text, head)) + inserted + text.slice(advance(text, tail));
}

function left(text: string, count: number): string {
  return text.slice(0, advance(text, count < 0 ? charLength(text) + count : count));
}

function right(text: string, count: number): string {
  return text.slice(advance(text, count < 0 ? -count : charLength(text) - count));
}

function padder(atStart: boolean): Body {
  return (text: string, width: number, fill = ' ') => {
    checkSize(width);
    const missing = width - charLength(text);
    if (missing <= 0 || !fill) return text.slice(0, advance(text, width));
    const fillLength = charLength(fill);
    const padding = repeat(fill, Math.floor(missing / fillLength)) + left(fill, missing % fillLength);
    return atStart ? padding + text : text + padding;
  };
}

function repeat(text: string, count: number): string {
  checkSize(Buffer.byteLength(text) * count);
  return text.repeat(Math.max(count, 0));
}

function trimmer(name: string, where: string, fromStart: boolean, fromEnd: boolean): ScalarFunction[] {
  const bind = (): Body => {
    const setOf = rememberLast((chars: string) => new Set(chars));
    return (text: string, chars = ' ') => {
      const unwanted = setOf(chars);
      let start = 0;
      let end = text.length;
      while (fromStart && start < end && unwanted.has(text.slice(start, start + unitsAt(text, start))))
        start += unitsAt(text, start);
      while (fromEnd && start < end && unwanted.has(text.slice(end - unitsBefore(text, end), end)))
        end -= unitsBefore(text, end);
      return text.slice(start, end);
    };
  };
  const doc = `Removes spaces, or the given characters, from ${where}.`;
  return withOptionalArgs(1, defineScalar({ name, args: ['text', 'text'], returns: 'text', doc, bind }));
}

function replace(text: string, from: string, to: string): string {
  if (!from || !text.includes(from)) return text;
  const result = new TextBuilder();
  let done = 0;
  for (let at; (at = text.indexOf(from, done)) >= 0; done = at + from.length) result.add(text.slice(done, at) + to);
  result.add(text.slice(done));
  return result.toString();
}

function translator(): Body {
  const tableOf = rememberLast((from: string) =>
    rememberLast((to: string) => {
      const replacements = to[Symbol.iterator]();
      const table = new Map<string, string>();
      for (const char of from) {
        const replacement = replacements.next().value ?? '';
        if (!table.has(char)) table.set(char, replacement);
      }
      return table;
    }),
  );
  return (text: string, from: string, to: string) => {
    const table = tableOf(from)(to);
    const result = new TextBuilder();
    for (const char of text) result.add(table.get(char) ?? char);
    return result.toString();
  };
}

function reverse(text: string): string {
  const result = new TextBuilder();
  for (let end = text.length; end > 0; end -= unitsBefore(text, end))
    result.add(text.slice(end - unitsBefore(text, end), end));
  return result.toString();
}

function initcap(text: string): string {
  return text.replace(/[A-Za-z\d]+/g, (word) => word[0].toUpperCase() + word.slice(1).toLowerCase());
}

function chr(code: number): string {
  if (code < 0) throw new SqlError('22023', 'character number must be positive');
  if (code === 0) throw new SqlError('54000', 'null character not permitted');
  if (code > 0x10ffff) throw new SqlError('54000', `requested character too large for encoding: ${code}`);
  if (code >= 0xd800 && code <= 0xdfff)
    throw new SqlError('54000', `requested character not valid for encoding: ${code}`);
  return String.fromCodePoint(code);
}

function normalForm(form: string): string {
  const upper = upperAscii(form);
  if (!/^NFK?[CD]$/.test(upper)) throw new SqlError('22023', `invalid normalization form: ${form}`);
  return upper;
}

const UNICODE_ESCAPE = /\\(?:\\|u?[\da-fA-F]{4}|\+[\da-fA-F]{6}|U[\da-fA-F]{8})?/g;

function unistr(text: string): string {
  const result = text.replace(UNICODE_ESCAPE, (escape) => {
    if (escape === '\\\\') return '\\';
    if (escape === '\\') {
      const hint = 'Unicode escapes must be \\XXXX, \\+XXXXXX, \\uXXXX, or \\UXXXXXXXX.';
      throw new SqlError('42601', 'invalid Unicode escape', { hint });
    }
    const code = parseInt(escape.replace(/^\\[uU+]?/, ''), 16);
    if (code > 0 && code <= 0x10ffff) return String.fromCodePoint(code);
    throw new SqlError('22023', `invalid Unicode code point: ${code.toString(16).toUpperCase().padStart(4, '0')}`);
  });
  if (!result.isWellFormed()) throw new SqlError('42601', 'invalid Unicode surrogate pair');
  return result;
}

const LENGTH_ALIASES = ['char_length', 'character_length'];
const byteLength = (text: string): number => Buffer.byteLength(text);

const BYTE_ORDERINGS = { '~<~': [-1], '~<=~': [-1, 0], '~>=~': [0, 1], '~>~': [1] };

function byteOrderings(type: 'text' | 'bpchar'): ScalarFunction[] {
  const compare = comparatorOf(T[type]);
  return Object.entries(BYTE_ORDERINGS).map(([name, signs]) =>
    simple(
      name,
      [type, type],
      'bool',
      `The same as ${name.slice(1, -1)}, which also compares bytes.`,
      (a: string, b: string) => signs.some((sign) => sign === Math.sign(compare(a, b))),
    ),
  );
}

export const textFunctions: readonly ScalarFunction[] = [
  ...byteOrderings('text'),
  ...byteOrderings('bpchar'),
  ...withAliases(LENGTH_ALIASES, {
    ...simple('length', ['text'], 'int4', 'The number of characters.', charLength),
    kernel: 'characters' as const,
  }),
  ...withAliases(
    LENGTH_ALIASES,
    simple('length', ['bpchar'], 'int4', 'The number of characters, without padding.', (text: string) =>
      charLength(trimPadding(text)),
    ),
  ),
  { ...simple('octet_length', ['text'], 'int4', 'The number of bytes.', byteLength), kernel: 'octets' },
  simple('octet_length', ['bpchar'], 'int4', 'The number of bytes, with padding.', byteLength),
  simple('bit_length', ['text'], 'int4', 'The number of bits.', (text: string) => byteLength(text) * 8),
  { ...simple('lower', ['text'], 'text', 'Puts ASCII letters in lower case.', lowerAscii), kernel: 'lower' },
  { ...simple('upper', ['text'], 'text', 'Puts ASCII letters in upper case.', upperAscii), kernel: 'upper' },
  simple('initcap', ['text'], 'text', 'Capitalizes each run of ASCII letters and digits.', initcap),
  ...withAliases(
    ['substr'],
    simple('substring', ['text', 'int4', 'int4'], 'text', 'The characters from a position on.', substring),
  ).flatMap((definition) => withOptionalArgs(2, definition)),
  ...withOptionalArgs(
    3,
    simple('overlay', ['text', 'text', 'int4', 'int4'], 'text', 'Replaces the characters at a position.', overlay),
  ),
  ...withAliases(
    ['position'],
    simple('strpos', ['text', 'text'], 'int4', 'Where a substring first occurs, or 0.', (text: string, part: string) =>
      positionAt(text, text.indexOf(part)),
    ),
  ),
  ...withAliases(
    ['^@'],
    simple(
      'starts_with',
      ['text', 'text'],
      'bool',
      'Whether a text begins with a prefix.',
      (text: string, prefix: string) => text.startsWith(prefix),
    ),
  ),
  simple('left', ['text', 'int4'], 'text', 'The first n characters, or all but the last -n.', left),
  simple('right', ['text', 'int4'], 'text', 'The last n characters, or all but the first -n.', right),
  ...withOptionalArgs(
    2,
    simple('lpad', ['text', 'int4', 'text'], 'text', 'Fills on the left, or cuts, to a length.', padder(true)),
  ),
  ...withOptionalArgs(
    2,
    simple('rpad', ['text', 'int4', 'text'], 'text', 'Fills on the right, or cuts, to a length.', padder(false)),
  ),
  ...trimmer('btrim', 'both ends', true, true),
  ...trimmer('ltrim', 'the start', true, false),
  ...trimmer('rtrim', 'the end', false, true),
  simple('repeat', ['text', 'int4'], 'text', 'A text so many times over.', repeat),
  simple('replace', ['text', 'text', 'text'], 'text', 'Replaces every occurrence of a substring.', replace),
  defineScalar({
    name: 'translate',
    args: ['text', 'text', 'text'],
    returns: 'text',
    doc: 'Replaces characters one for one.',
    bind: translator,
  }),
  simple('reverse', ['text'], 'text', 'The characters in reverse order.', reverse),
  simple(
    'ascii',
    ['text'],
    'int4',
    'The code point of the first character.',
    (text: string) => text.codePointAt(0) ?? 0,
  ),
  simple('chr', ['int4'], 'text', 'The character with a code point.', chr),
  simple('unistr', ['text'], 'text', 'Evaluates Unicode escapes.', unistr),
  {
    ...simple(
      'normalize',
      ['text', 'text'],
      'text',
      'Converts to a Unicode normal form.',
      (text: string, form: string) => text.normalize(normalForm(form)),
    ),
    defaults: ['NFC'],
  },
  {
    ...simple(
      'is_normalized',
      ['text', 'text'],
      'bool',
      'Whether a text is in a Unicode normal form.',
      (text: string, form: string) => text.normalize(normalForm(form)) === text,
    ),
    defaults: ['NFC'],
  },
  simple('to_hex', ['int4'], 'text', 'The number in hexadecimal.', (value: number) => (value >>> 0).toString(16)),
  simple('to_hex', ['int8'], 'text', 'The number in hexadecimal.', (value: bigint) =>
    BigInt.asUintN(64, value).toString(16),
  ),
];
