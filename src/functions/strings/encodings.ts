/** Between text and bytes: textual encodings of binary data, and character sets. */
import { SqlError, unsupported } from '../../types/errors.ts';
import { parseEscapedBytes, parseHex } from '../../types/scalars/bytes.ts';
import { decodeUtf8, rejectNul } from '../../types/utf8.ts';
import { asBuffer } from '../../types/vector.ts';
import type { ScalarFunction } from '../definition.ts';
import { simple } from '../overloads.ts';
import { charLength, checkSize, TextBuilder } from './characters.ts';

interface Codec {
  /** At least this many characters for each byte. */
  readonly growth: number;
  encode(bytes: Buffer): string;
  decode(text: string): Uint8Array;
}

function decodeBase64(text: string): Uint8Array {
  const symbols = text.replace(/[ \t\n\r]+/g, '');
  const invalid = /[^A-Za-z\d+/=]/u.exec(symbols);
  if (invalid) throw new SqlError('22023', `invalid symbol "${invalid[0]}" found while decoding base64 sequence`);
  const padding = symbols.indexOf('=');
  if (padding >= 0 && padding % 4 < 2) throw new SqlError('22023', 'unexpected "=" while decoding base64 sequence');
  if (symbols.length % 4 !== 0 || (padding >= 0 && padding < symbols.length - 2)) {
    const hint = 'Input data is missing padding, is truncated, or is otherwise corrupted.';
    throw new SqlError('22023', 'invalid base64 end sequence', { hint });
  }
  return Buffer.from(symbols, 'base64');
}

function encodeEscaped(bytes: Buffer): string {
  const result = new TextBuilder();
  for (const byte of bytes) {
    if (byte === 0 || byte > 127) result.add(`\\${byte.toString(8).padStart(3, '0')}`);
    else result.add(byte === 92 ? '\\\\' : String.fromCharCode(byte));
  }
  return result.toString();
}

const CODECS = new Map<string, Codec>([
  ['hex', { growth: 2, encode: (bytes) => bytes.toString('hex'), decode: parseHex }],
  [
    'base64',
    {
      growth: 4 / 3,
      encode: (bytes) => bytes.toString('base64').replace(/.{75}[^=]/g, '$&\n'),
      decode: decodeBase64,
    },
  ],
  ['escape', { growth: 1, encode: encodeEscaped, decode: parseEscapedBytes }],
]);

function codecNamed(name: string): Codec {
  const codec = CODECS.get(name.toLowerCase());
  if (!codec) throw new SqlError('22023', `unrecognized encoding: "${name}"`);
  return codec;
}

function encode(bytes: Uint8Array, name: string): string {
  const codec = codecNamed(name);
  checkSize(bytes.length * codec.growth);
  return codec.encode(asBuffer(bytes));
}

const OTHER_CHARSETS =
  /^(?:latin\d+|iso8859\d+|win(?:dows)?\d+|euc\w+|koi8[ru]?|sjis|shiftjis\w*|big5|gbk|gb18030|uhc|johab|muleinternal)$/;

function charsetNamed(name: string, role: string): 'utf8' | 'latin1' {
  const plain = name.toLowerCase().replace(/[^a-z\d]/g, '');
  if (plain === 'utf8' || plain === 'unicode' || plain === 'sqlascii') return 'utf8';
  if (plain === 'latin1' || plain === 'iso88591') return 'latin1';
  if (OTHER_CHARSETS.test(plain)) throw unsupported(`encoding "${name}"`);
  throw new SqlError('22023', `invalid ${role}encoding name "${name}"`);
}

function convertFrom(bytes: Uint8Array, charset: string, role = 'source '): string {
  const buffer = asBuffer(bytes);
  return charsetNamed(charset, role) === 'utf8' ? decodeUtf8(buffer) : rejectNul(buffer.toString('latin1'));
}

function convertTo(text: string, name: string): Uint8Array {
  const charset = charsetNamed(name, 'destination ');
  const foreign = charset === 'latin1' && /[\u0100-\u{10ffff}]/u.exec(text);
  if (!foreign) return Buffer.from(text, charset);
  const shown = Array.from(Buffer.from(foreign[0]), (byte) => `0x${byte.toString(16)}`).join(' ');
  throw new SqlError(
    '22P05',
    `character with byte sequence ${shown} in encoding "UTF8" has no equivalent in encoding "LATIN1"`,
  );
}

export const encodingFunctions: readonly ScalarFunction[] = [
  simple('encode', ['bytea', 'text'], 'text', 'Writes bytes as base64, hex or escape text.', encode),
  simple(
    'decode',
    ['text', 'text'],
    'bytea',
    'Reads bytes from base64, hex or escape text.',
    (text: string, name: string) => codecNamed(name).decode(text),
  ),
  simple('convert_from', ['bytea', 'name'], 'text', 'Reads bytes as UTF8 or LATIN1.', convertFrom),
  simple('convert_to', ['text', 'name'], 'bytea', 'Writes a text as UTF8 or LATIN1.', convertTo),
  simple(
    'convert',
    ['bytea', 'name', 'name'],
    'bytea',
    'Converts between UTF8 and LATIN1.',
    (bytes: Uint8Array, from: string, to: string) => convertTo(convertFrom(bytes, from), to),
  ),
  simple(
    'length',
    ['bytea', 'name'],
    'int4',
    'The number of characters in the given encoding.',
    (bytes: Uint8Array, charset: string) => charLength(convertFrom(bytes, charset, '')),
  ),
];
