/** Reads a request of OTLP in either of its formats into the same messages. */
import { SqlError } from '../../types/errors.ts';
import { parseJson, type JsonBuilder } from '../../types/json/parse.ts';
import { decodeMessage, MAX_FIELDS, reading, tooManyFields } from '../protobuf.ts';
import { messageType } from './messages.ts';

export type Format = 'protobuf' | 'json';

/** A request's attributes are repeated for each of its series or records, and may come to this many characters so. */
const MAX_EXPANDED_CHARACTERS = 128 * 2 ** 20;
const SEVERITIES = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR', 'FATAL'];

function severityNumber(name: string): number {
  const [, level = '', step] = /^SEVERITY_NUMBER_([A-Z]+)([234])?$/.exec(name) ?? [];
  return SEVERITIES.includes(level) ? 4 * SEVERITIES.indexOf(level) + Number(step ?? 1) : Number(name) || 0;
}

/** OTLP's JSON has ids in hexadecimal, where protobuf's has base64. */
function memberValue(key: string, value: unknown): unknown {
  if (typeof value !== 'string') return value;
  if (key === 'traceId' || key === 'spanId') return Buffer.from(value, 'hex');
  return key === 'severityNumber' ? severityNumber(value) : value;
}

/** A long integer stays text, so that it loses no digit on its way into a 64-bit field. */
function jsonBuilder(): JsonBuilder<unknown> {
  let fields = 0;
  const counted = <Node>(node: Node): Node => {
    if (++fields > MAX_FIELDS) throw tooManyFields();
    return node;
  };
  return {
    scalar: (token) => counted(/^-?\d{16,}$/.test(token) ? token : (JSON.parse(token) as unknown)),
    array: counted,
    object: (members) =>
      counted(
        Object.fromEntries(
          members.map(([token, value]) => {
            const key = JSON.parse(token) as string;
            return [key, memberValue(key, value)];
          }),
        ),
      ),
  };
}

export function decodeRequest<Request>(name: string, bytes: Buffer, format: Format): Request {
  const type = messageType(name);
  if (format === 'protobuf') return decodeMessage(type, bytes);
  return reading(
    name,
    () => type.fromObject(parseJson(new TextDecoder().decode(bytes), jsonBuilder()) as object) as Request,
  );
}

export function encodeAnswer(name: string, answer: object, format: Format): Uint8Array | string {
  return format === 'json' ? JSON.stringify(answer) : messageType(name).encode(answer).finish();
}

/** Returns a function that is told the size of each thing that the request expands to. */
export function expansionLimit(): (characters: number) => void {
  let total = 0;
  return (characters) => {
    if ((total += characters) > MAX_EXPANDED_CHARACTERS)
      throw new SqlError('54000', `the request expands to more than ${MAX_EXPANDED_CHARACTERS / 2 ** 20} MB`);
  };
}
