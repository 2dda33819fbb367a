/** Text forms of bytea, "char", name and uuid. */
import { invalidText, SqlError } from '../errors.ts';
import { asBuffer } from '../vector.ts';

function octal(byte: number): string {
  return `\\${byte.toString(8).padStart(3, '0')}`;
}

/** Pairs of hexadecimal digits, with white space allowed between pairs. */
export function parseHex(text: string): Uint8Array {
  const runs = text.split(/[ \t\n\r]+/);
  runs.forEach((run, index) => {
    const odd = run.length % 2 === 1;
    const stray = /[^\da-fA-F]/u.exec(run)?.[0] ?? (odd && index < runs.length - 1 ? ' ' : undefined);
    if (stray) throw new SqlError('22023', `invalid hexadecimal digit: "${stray}"`);
    if (odd) throw new SqlError('22023', 'invalid hexadecimal data: odd number of digits');
  });
  return new Uint8Array(Buffer.from(runs.join(''), 'hex'));
}

export function parseEscapedBytes(text: string): Uint8Array {
  const unescaped = Buffer.from(text)
    .toString('latin1')
    .replace(/\\(\\|[0-3][0-7]{2})?/g, (_, escape?: string) => {
      if (!escape) throw new SqlError('22P02', 'invalid input syntax for type bytea');
      return escape === '\\' ? escape : String.fromCharCode(parseInt(escape, 8));
    });
  return new Uint8Array(Buffer.from(unescaped, 'latin1'));
}

export function parseBytea(text: string): Uint8Array {
  return text.startsWith('\\x') ? parseHex(text.slice(2)) : parseEscapedBytes(text);
}

export function formatBytea(bytes: Uint8Array, style: 'hex' | 'escape'): string {
  if (style === 'hex') return `\\x${asBuffer(bytes).toString('hex')}`;
  return asBuffer(bytes)
    .toString('latin1')
    .replace(/[^ -~]|\\/g, (char) => (char === '\\' ? '\\\\' : octal(char.charCodeAt(0))));
}

/** A "char" is one byte, held as its output text. */
export function charFromByte(byte: number): string {
  return byte === 0 ? '' : byte < 0x80 ? String.fromCharCode(byte) : octal(byte);
}

export function byteOfChar(text: string): number {
  return /^\\[0-7]{3}$/.test(text) ? parseInt(text.slice(1), 8) & 0xff : (Buffer.from(text.slice(0, 2))[0] ?? 0);
}

export const MAX_NAME_BYTES = 63;

/** Cuts at a character boundary. */
export function clipText(text: string, bytes: number): string {
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(bytes)).read);
}

export function truncateName(text: string): string {
  return Buffer.byteLength(text) <= MAX_NAME_BYTES ? text : clipText(text, MAX_NAME_BYTES);
}

export function uuidFromHex(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
}

export function parseUuid(text: string): string {
  const bare = text.startsWith('{') && text.endsWith('}') ? text.slice(1, -1) : text;
  if (!/^(?:[\da-f]{4}-?){7}[\da-f]{4}$/i.test(bare)) throw invalidText('uuid', text);
  return uuidFromHex(bare.replaceAll('-', '').toLowerCase());
}
