/** Decodes the messages that clients send. Whatever is malformed throws a `ProtocolViolation`. */
import { SqlError } from '../types/errors.ts';
import { decodeUtf8 } from '../types/utf8.ts';
import { MAX_CONTROL_MESSAGE_BYTES, MAX_DATA_MESSAGE_BYTES, MAX_STATEMENT_BYTES } from './limits.ts';

/** The client and the server no longer agree on the conversation, so the connection ends. */
export class ProtocolViolation extends SqlError {
  constructor(message: string, code = '08P01') {
    super(code, message);
  }
}

export interface Frame {
  /** The type byte as a character; empty for a startup packet, which has none. */
  readonly type: string;
  readonly body: Buffer;
}

export interface Bind {
  readonly kind: 'bind';
  readonly portal: string;
  readonly statement: string;
  readonly parameterFormats: readonly number[];
  readonly parameters: readonly (Buffer | null)[];
  readonly resultFormats: readonly number[];
}

export type Message =
  | Bind
  | { readonly kind: 'query'; readonly text: string }
  | { readonly kind: 'parse'; readonly name: string; readonly text: string; readonly types: readonly number[] }
  | { readonly kind: 'describe' | 'close'; readonly target: 'statement' | 'portal'; readonly name: string }
  | { readonly kind: 'execute'; readonly portal: string; readonly maxRows: number }
  | { readonly kind: 'copyData'; readonly data: Buffer }
  | { readonly kind: 'copyFail'; readonly reason: string }
  | { readonly kind: 'copyDone' | 'flush' | 'sync' | 'terminate' | 'functionCall' };

export type Opening =
  | { readonly kind: 'ssl' | 'gss' }
  | { readonly kind: 'cancel'; readonly pid: number; readonly secret: number }
  | { readonly kind: 'startup'; readonly minor: number; readonly parameters: ReadonlyMap<string, string> };

const CANCEL_REQUEST = 80877102;
const SSL_REQUEST = 80877103;
const GSS_REQUEST = 80877104;

class Fields {
  private offset = 0;

  constructor(private readonly body: Buffer) {}

  private advance(size: number): number {
    if (size < 0 || this.offset + size > this.body.length) {
      throw new ProtocolViolation('insufficient data left in message');
    }
    return (this.offset += size) - size;
  }

  byte(): number {
    return this.body[this.advance(1)];
  }

  uint16(): number {
    return this.body.readUInt16BE(this.advance(2));
  }

  int32(): number {
    return this.body.readInt32BE(this.advance(4));
  }

  bytes(size: number): Buffer {
    return this.body.subarray(this.advance(size), this.offset);
  }

  /** A length, then that many bytes; -1 is NULL. */
  value(): Buffer | null {
    const size = this.int32();
    return size === -1 ? null : this.bytes(size);
  }

  string(): string {
    const end = this.body.indexOf(0, this.offset);
    if (end < 0) throw new ProtocolViolation('invalid string in message');
    const start = this.advance(end + 1 - this.offset);
    return start === end ? '' : decodeUtf8(this.body.subarray(start, end));
  }

  list<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let left = this.uint16(); left > 0; left--) items.push(read());
    return items;
  }

  /** Returns what was decoded, once sure that nothing follows it. */
  end<Decoded>(decoded: Decoded): Decoded {
    if (this.offset !== this.body.length) throw new ProtocolViolation('invalid message format');
    return decoded;
  }
}

/** The longest body that a message of this type may have once the client has logged in. */
export function bodyLimit(type: string): number {
  if (type === 'Q' || type === 'P') return MAX_STATEMENT_BYTES;
  if (type === 'B' || type === 'd') return MAX_DATA_MESSAGE_BYTES;
  if ('CDEFHSXcf'.includes(type)) return MAX_CONTROL_MESSAGE_BYTES;
  throw unknownType(type);
}

function unknownType(type: string): ProtocolViolation {
  return new ProtocolViolation(`invalid frontend message type ${type.charCodeAt(0)}`);
}

export function decodeMessage({ type, body }: Frame): Message {
  if (type === 'd') return { kind: 'copyData', data: body };
  if (type === 'F') return { kind: 'functionCall' };
  const fields = new Fields(body);
  return fields.end(decodeFields(type, fields));
}

function decodeFields(type: string, fields: Fields): Message {
  switch (type) {
    case 'Q':
      return { kind: 'query', text: fields.string() };
    case 'P':
      return {
        kind: 'parse',
        name: fields.string(),
        text: fields.string(),
        types: fields.list(() => fields.int32() >>> 0),
      };
    case 'B':
      return {
        kind: 'bind',
        portal: fields.string(),
        statement: fields.string(),
        parameterFormats: fields.list(() => fields.uint16()),
        parameters: fields.list(() => fields.value()),
        resultFormats: fields.list(() => fields.uint16()),
      };
    case 'D':
      return { kind: 'describe', target: decodeTarget(fields, 'DESCRIBE'), name: fields.string() };
    case 'C':
      return { kind: 'close', target: decodeTarget(fields, 'CLOSE'), name: fields.string() };
    case 'E':
      return { kind: 'execute', portal: fields.string(), maxRows: fields.int32() };
    case 'f':
      return { kind: 'copyFail', reason: fields.string() };
    case 'c':
      return { kind: 'copyDone' };
    case 'H':
      return { kind: 'flush' };
    case 'S':
      return { kind: 'sync' };
    case 'X':
      return { kind: 'terminate' };
    default:
      throw unknownType(type);
  }
}

function decodeTarget(fields: Fields, message: string): 'statement' | 'portal' {
  const subtype = fields.byte();
  if (subtype === 'S'.charCodeAt(0)) return 'statement';
  if (subtype === 'P'.charCodeAt(0)) return 'portal';
  throw new ProtocolViolation(`invalid ${message} message subtype ${subtype}`);
}

export function decodeOpening(body: Buffer): Opening {
  const fields = new Fields(body);
  const code = fields.int32();
  if (code === SSL_REQUEST) return fields.end({ kind: 'ssl' });
  if (code === GSS_REQUEST) return fields.end({ kind: 'gss' });
  if (code === CANCEL_REQUEST) return fields.end({ kind: 'cancel', pid: fields.int32(), secret: fields.int32() });

  const [major, minor] = [code >>> 16, code & 0xffff];
  if (major !== 3) {
    throw new ProtocolViolation(`unsupported frontend protocol ${major}.${minor}: server supports 3.0 to 3.0`, '0A000');
  }
  const parameters = new Map<string, string>();
  for (let name = fields.string(); name !== ''; name = fields.string()) parameters.set(name, fields.string());
  return fields.end({ kind: 'startup', minor, parameters });
}

export function decodeSaslInitial(body: Buffer): { mechanism: string; response: string } {
  const fields = new Fields(body);
  return fields.end({ mechanism: fields.string(), response: fields.value()?.toString() ?? '' });
}
