/** What the readers and writers of COPY data have in common. */
import { isUtf8 } from 'node:buffer';
import { SqlError } from '../../types/errors.ts';

export const BACKSLASH = 0x5c;
export const POINT = 0x2e;

export const BINARY_SIGNATURE = Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1');

/** In the text format, the letter after a backslash and the control character that it stands for. */
export const LETTER_ESCAPES = Object.entries({ b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' }).map(
  ([letter, control]) => [letter.charCodeAt(0), control.charCodeAt(0)] as const,
);

export function badCopyData(message: string, hint?: string): SqlError {
  return new SqlError('22P04', message, { hint });
}

export function isCleanText(bytes: Buffer): boolean {
  return isUtf8(bytes) && !bytes.includes(0);
}

/** 1 for each of the given bytes. */
export function byteSet(members: Iterable<number>): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of members) set[byte] = 1;
  return set;
}

const MAX_SHOWN_BYTES = 100;

/** The context of an error: the line, the column if one is at fault, and the start of the text at fault. */
export function copyContext(table: string, line: number, column?: string, text?: Buffer): string {
  const place = `COPY ${table}, line ${line}${column === undefined ? '' : `, column ${column}`}`;
  if (!text) return place;
  let end = Math.min(text.length, MAX_SHOWN_BYTES);
  while (end < text.length && text[end] >> 6 === 0b10) end--;
  return `${place}: "${text.toString('utf8', 0, end)}${end < text.length ? '...' : ''}"`;
}
