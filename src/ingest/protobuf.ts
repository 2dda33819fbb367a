/** Reading protobuf that anyone may have sent. */
import protobuf from 'protobufjs';
import { SqlError } from '../types/errors.ts';

/** An empty message takes two bytes to send and a hundred to hold, so a body's size does not bound its memory. */
export const MAX_FIELDS = 4_000_000;

export function tooManyFields(): SqlError {
  return new SqlError('54000', `a request may have ${MAX_FIELDS} fields`);
}

/** `schema` is the text of a .proto file. It is parsed when a message's type is first asked for. */
export function messageTypes(schema: string): (name: string) => protobuf.Type {
  let root: protobuf.Root | undefined;
  return (name) => (root ??= protobuf.parse(`syntax = "proto3"; ${schema}`).root).lookupType(name);
}

/** Gives the library's errors the SQLSTATE of malformed input. */
export function reading<Result>(what: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (error instanceof SqlError) throw error;
    throw new SqlError('22P03', `the body is not a valid ${what}: ${(error as Error).message}`);
  }
}

/** The library's declarations lack the method that reads a field's tag. */
export type Reader = protobuf.Reader & { tag(): number };

export function decodeMessage<Message>(type: protobuf.Type, bytes: Buffer): Message {
  const reader = protobuf.Reader.create(bytes) as Reader;
  const readTag = reader.tag.bind(reader);
  let fields = 0;
  reader.tag = () => {
    if (++fields > MAX_FIELDS) throw tooManyFields();
    return readTag();
  };
  return reading(type.name, () => type.decode(reader) as Message);
}

/** The library gives a 64-bit integer as its two words. */
export type Long = protobuf.Long;

export function bigintOf({ low, high, unsigned }: Long): bigint {
  return (BigInt(unsigned ? high >>> 0 : high) << 32n) + BigInt(low >>> 0);
}

export function numberOf({ low, high, unsigned }: Long): number {
  return (unsigned ? high >>> 0 : high) * 2 ** 32 + (low >>> 0);
}
