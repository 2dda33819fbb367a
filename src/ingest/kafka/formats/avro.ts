/**
 * Reads Avro in the schema registry's framing (a zero byte, the schema's id in four, the value) as JSON text.
 *
 * Every count is checked against the bytes that are left, so a message of another schema fails quickly.
 */
import { Decoder } from 'kafka-ts/dist/utils/decoder.js';
import { SqlError } from '../../../types/errors.ts';
import { decodeUtf8 } from '../../../types/utf8.ts';
import type { AvroSchemas } from '../messages.ts';
import type { Document } from './json.ts';
import { bytea, logicalType } from './logical.ts';

const FRAME_BYTES = 5;
/** Nulls and empty records take no bytes, so only a count of values bounds a message that is made of them. */
const MAX_VALUES_FOR_A_BYTE = 64;
const MIN_VALUES_ALLOWED = 10_000;

type Schema = string | Schema[] | ComplexSchema;
interface ComplexSchema {
  readonly type: Schema;
  readonly name?: string;
  readonly namespace?: string;
  readonly fields?: readonly { readonly name: string; readonly type: Schema }[];
  readonly symbols?: readonly string[];
  readonly items?: Schema;
  readonly values?: Schema;
  readonly size?: number;
  readonly logicalType?: string;
  readonly scale?: number;
  readonly 'connect.name'?: string;
}

class Input extends Decoder {
  private allowance = MIN_VALUES_ALLOWED + MAX_VALUES_FOR_A_BYTE * this.getBufferLength();

  spend(values: number): void {
    if ((this.allowance -= values) < 0) throw new Error('it has too many values for its size');
  }

  /** This is a zigzag varint. */
  long(): bigint {
    let value = 0n;
    for (let shift = 0n; shift < 70n; shift += 7n) {
      if (!this.canReadBytes(1)) throw new Error('it is cut short');
      const byte = this.readInt8();
      value |= BigInt(byte & 0x7f) << shift;
      if (byte >= 0) return (value >> 1n) ^ -(value & 1n);
    }
    throw new Error('a number has more than 64 bits');
  }

  count(): number {
    return Number(this.long());
  }

  take(length = this.count()): Buffer {
    if (!(length >= 0 && this.canReadBytes(length))) throw new Error('it is cut short');
    return this.read(length);
  }

  pick<Item>(items: readonly Item[]): Item {
    const item = items[this.count()];
    if (item === undefined) throw new Error('it names a branch or a symbol that the schema lacks');
    return item;
  }

  /** An array or a map comes in blocks. A negative count is followed by the block's size. */
  list(read: () => string): string {
    const items: string[] = [];
    for (let count; (count = this.count()) !== 0;) {
      if (count < 0) this.count();
      this.spend(Math.abs(count));
      for (let left = Math.abs(count); left > 0; left--) items.push(read());
    }
    return items.join();
  }
}

type Read = (input: Input) => string;

function floatJson(value: number): string {
  return Number.isFinite(value) ? String(value) : `"${value}"`;
}

/** The shortest decimal that reads back as the same float, so that 0.1 does not become 0.10000000149. */
function shortest(value: number): number {
  for (let digits = 1; digits < 9; digits++)
    if (Math.fround(Number(value.toPrecision(digits))) === value) return Number(value.toPrecision(digits));
  return Number(value.toPrecision(9));
}

const readString: Read = (input) => JSON.stringify(decodeUtf8(input.take()));
const PRIMITIVES = new Map<unknown, Read>([
  ['null', () => 'null'],
  ['boolean', (input) => String(input.take(1)[0] !== 0)],
  ['int', (input) => String(input.long())],
  ['long', (input) => String(input.long())],
  ['float', (input) => floatJson(shortest(input.take(4).readFloatLE()))],
  ['double', (input) => floatJson(input.take(8).readDoubleLE())],
  ['string', readString],
]);

class Compiler {
  private readonly named = new Map<string, Read>();

  /** With `isRaw`, bytes stay in base64 for the logical type around them. */
  compile(schema: Schema, namespace = '', isRaw = false): Read {
    if (Array.isArray(schema)) {
      const branches = schema.map((branch) => this.compile(branch, namespace));
      return (input) => input.pick(branches)(input);
    }
    const complex: ComplexSchema = typeof schema === 'string' ? { type: schema } : schema;
    const { name, type } = complex;
    const fullName = name?.includes('.') ? name : [complex.namespace ?? namespace, name].filter(Boolean).join('.');
    const logical = logicalType(complex.logicalType ?? complex['connect.name'], complex.scale);
    const rewrite = logical ?? ((type === 'bytes' || type === 'fixed') && !isRaw ? bytea : undefined);
    // A record may refer to itself.
    if (name) this.named.set(fullName, (input) => read(input));
    const inner = name ? fullName.replace(/\.?[^.]*$/, '') : namespace;
    const bare = this.compileBare(complex, inner, logical !== undefined);
    const read: Read = rewrite ? (input) => rewrite(bare(input)) : bare;
    return read;
  }

  private compileBare(
    { type, fields, symbols, items, values, size }: ComplexSchema,
    space: string,
    isRaw: boolean,
  ): Read {
    switch (type) {
      case 'record': {
        const parts = fields!.map((at) => [JSON.stringify(at.name), this.compile(at.type, space, isRaw)] as const);
        return (input) => (input.spend(parts.length), `{${parts.map(([key, read]) => `${key}:${read(input)}`)}}`);
      }
      case 'enum':
        return (input) => JSON.stringify(input.pick(symbols!));
      case 'array': {
        const read = this.compile(items!, space);
        return (input) => `[${input.list(() => read(input))}]`;
      }
      case 'map': {
        const read = this.compile(values!, space);
        return (input) => `{${input.list(() => `${readString(input)}:${read(input)}`)}}`;
      }
      case 'bytes':
      case 'fixed':
        return (input) => `"${input.take(size).toString('base64')}"`;
    }
    if (typeof type !== 'string') return this.compile(type, space);
    const known = PRIMITIVES.get(type) ?? this.named.get(`${space}.${type}`) ?? this.named.get(type);
    if (!known) throw new Error(`the type "${type}" is not defined`);
    return known;
  }
}

export function schemaIdOf(bytes: Buffer | null): number | undefined {
  return bytes && bytes.length >= FRAME_BYTES && bytes[0] === 0 ? bytes.readUInt32BE(1) : undefined;
}

export function avroDecoder(schemas: AvroSchemas): (bytes: Buffer) => Document {
  const readers = new Map<number, Read>();
  return (bytes) => {
    const id = schemaIdOf(bytes);
    if (id === undefined) throw new SqlError('22P03', "the message does not start with a zero and an Avro schema's id");
    const texts = schemas.get(id)!;
    if ('missing' in texts) throw new SqlError('22P03', texts.missing);
    try {
      if (!readers.has(id)) {
        const compiler = new Compiler();
        readers.set(id, texts.map((text) => compiler.compile(JSON.parse(text))).at(-1)!);
      }
      const input = new Input(bytes.subarray(FRAME_BYTES));
      const json = readers.get(id)!(input);
      if (input.getOffset() !== input.getBufferLength()) throw new Error('its length does not fit');
      return { json, isTyped: true };
    } catch (error) {
      throw new SqlError('22P03', `the message is not Avro of schema ${id}: ${(error as Error).message}`);
    }
  };
}
