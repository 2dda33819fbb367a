/** Text from outside: it must be UTF-8 and hold no NUL. */
import { isUtf8 } from 'node:buffer';
import { SqlError } from './errors.ts';

export const LF = 0x0a;
export const CR = 0x0d;
const SHORT_BYTES = 128;

function invalidBytes(bytes: Iterable<number>): SqlError {
  const shown = Array.from(bytes, (byte) => `0x${byte.toString(16).padStart(2, '0')}`).join(' ');
  return new SqlError('22021', `invalid byte sequence for encoding "UTF8": ${shown}`);
}

function sequenceLength(lead: number): number {
  return lead < 0xc0 || lead >= 0xf8 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

/** For a few bytes, a loop is quicker than two calls into the runtime. */
function isShortAscii(bytes: Uint8Array): boolean {
  if (bytes.length > SHORT_BYTES) return false;
  for (let at = 0; at < bytes.length; at++) if (bytes[at] === 0 || bytes[at] >= 0x80) return false;
  return true;
}

export function checkUtf8(bytes: Uint8Array): void {
  if (isShortAscii(bytes)) return;
  if (isUtf8(bytes) && !bytes.includes(0)) return;
  for (let at = 0; ; at += sequenceLength(bytes[at])) {
    if (bytes[at] > 0 && bytes[at] < 0x80) continue;
    const sequence = bytes.subarray(at, at + sequenceLength(bytes[at]));
    if (bytes[at] === 0 || !isUtf8(sequence)) throw invalidBytes(sequence);
  }
}

export function decodeUtf8(bytes: Buffer): string {
  checkUtf8(bytes);
  return bytes.toString();
}

export function rejectNul(text: string): string {
  if (text.includes('\0')) throw invalidBytes([0]);
  return text;
}
