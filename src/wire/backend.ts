/** Encodes the messages that the server sends, other than rows. */
import { Writer } from 'pg-protocol/dist/buffer-writer.js';
import type { Notice } from '../statements/context.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import type { ErrorFields, SqlError } from '../types/errors.ts';
import { modifierOf } from '../types/modifiers.ts';
import { BASE_TYPES, oidOf, type SqlType } from '../types/sql-type.ts';

function message(type: string, fill: (body: Writer) => unknown = () => {}): Buffer {
  const body = new Writer();
  fill(body);
  return body.flush(type.charCodeAt(0));
}

export const PARSE_COMPLETE = message('1');
export const BIND_COMPLETE = message('2');
export const CLOSE_COMPLETE = message('3');
export const NO_DATA = message('n');
export const PORTAL_SUSPENDED = message('s');
export const EMPTY_QUERY = message('I');
export const COPY_DONE = message('c');

export const READY = {
  idle: message('Z', (body) => body.addString('I')),
  open: message('Z', (body) => body.addString('T')),
  failed: message('Z', (body) => body.addString('E')),
};

const AUTHENTICATION_STEPS = { ok: 0, sasl: 10, saslContinue: 11, saslFinal: 12 };

export function authentication(step: keyof typeof AUTHENTICATION_STEPS, data = ''): Buffer {
  return message('R', (body) => body.addInt32(AUTHENTICATION_STEPS[step]).addString(data));
}

export function negotiateVersion(version: number, unknownOptions: readonly string[]): Buffer {
  return message('v', (body) => {
    body.addInt32(version).addInt32(unknownOptions.length);
    for (const option of unknownOptions) body.addCString(option);
  });
}

export function backendKey(pid: number, secret: number): Buffer {
  return message('K', (body) => body.addInt32(pid).addInt32(secret));
}

export function parameterStatus(name: string, value: string): Buffer {
  return message('S', (body) => body.addCString(name).addCString(value));
}

export function commandComplete(tag: string): Buffer {
  return message('C', (body) => body.addCString(tag));
}

export function parameterDescription(types: readonly SqlType[]): Buffer {
  return message('t', (body) => {
    body.addInt16(types.length);
    for (const type of types) body.addInt32(oidOf(type));
  });
}

export function rowDescription(columns: readonly ResultColumn[], binary: readonly boolean[]): Buffer {
  return message('T', (body) => {
    body.addInt16(columns.length);
    columns.forEach(({ name, type, tableOid, columnId }, index) => {
      body.addCString(name).addInt32(tableOid);
      body.addInt16(columnId).addInt32(oidOf(type));
      body.addInt16(type.name === 'array' ? -1 : BASE_TYPES[type.name].length);
      body.addInt32(modifierOf(type)).addInt16(binary[index] ? 1 : 0);
    });
  });
}

export function copyResponse(direction: 'in' | 'out', binary: boolean, columns: number): Buffer {
  const format = binary ? 1 : 0;
  return message(direction === 'in' ? 'G' : 'H', (body) => {
    body.add(Buffer.of(format)).addInt16(columns);
    for (let column = 0; column < columns; column++) body.addInt16(format);
  });
}

const FIELD_CODES: Record<Exclude<keyof ErrorFields, 'location'>, string> = {
  detail: 'D',
  hint: 'H',
  where: 'W',
  schema: 's',
  table: 't',
  column: 'c',
  dataType: 'd',
  constraint: 'n',
  routine: 'R',
};

function report(type: 'E' | 'N', head: Record<string, string | undefined>, fields: ErrorFields): Buffer {
  const rest = Object.entries(FIELD_CODES).map(([name, code]) => [code, fields[name as keyof typeof FIELD_CODES]]);
  return message(type, (body) => {
    for (const [code, value] of [...Object.entries(head), ...rest]) {
      // A message may quote bad input, and a NUL would end its field early.
      if (value !== undefined) body.addCString(code + value.replaceAll('\0', ''));
    }
    body.addCString('');
  });
}

/** Counts characters from 1, where the parser counts bytes from 0. */
function position(source: string, location: number | undefined): string | undefined {
  if (location === undefined || location < 0) return undefined;
  const bytes = Buffer.from(source);
  if (location > bytes.length) return undefined;
  let characters = 1;
  for (let at = 0; at < location; at++) if ((bytes[at] & 0xc0) !== 0x80) characters++;
  return String(characters);
}

/** `source` is the text that the error's location refers to. */
export function errorResponse(severity: 'ERROR' | 'FATAL', error: SqlError, source = ''): Buffer {
  const { code, fields } = error;
  const head = { S: severity, V: severity, C: code, M: error.message, P: position(source, fields.location) };
  return report('E', head, fields);
}

export function noticeResponse(notice: Notice): Buffer {
  const { severity = 'NOTICE', code = '00000' } = notice;
  return report('N', { S: severity, V: severity, C: code, M: notice.message }, notice);
}
