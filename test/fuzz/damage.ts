// Turns valid bytes into nearly valid ones.
import fc from 'fast-check';
import { int32, serialize } from '../support/raw-client.ts';

export const VALID_MESSAGES = [
  serialize.query("SELECT 'text', 1"),
  serialize.parse({ text: 'SELECT $1, $2', types: [23, 1009] }),
  serialize.bind({ values: [int32(1), '{a,b}'], binary: true }),
  serialize.describe({ type: 'P' }),
  serialize.execute({ rows: 1 }),
  serialize.close({ type: 'S', name: 'name' }),
  serialize.copyFail('reason'),
  serialize.sync(),
];

const pieces = fc.oneof(
  fc.uint8Array({ maxLength: 2 }),
  fc.constantFrom(0, 1, -1, -2, 0x7fff, 2 ** 31 - 1, -(2 ** 31)).map(int32),
  fc
    .constantFrom(...'\0\t\n\r "\',.:-+/\\{}[]()=eT09', '\\.', '\\u', 'e999999999', '9'.repeat(20), ' BC')
    .map((text) => Buffer.from(text)),
);

/** Each puts a piece, perhaps many times over, in place of some bytes. */
export const edits = fc.array(
  fc.record({
    at: fc.noBias(fc.nat()),
    piece: pieces,
    times: fc.oneof({ arbitrary: fc.constant(1), weight: 30 }, { arbitrary: fc.constant(20_000), weight: 1 }),
    removes: fc.constantFrom('nothing', 'as much', 'as much', 'the rest'),
  }),
  { minLength: 1, maxLength: 3 },
);

export function damage(valid, changes) {
  return changes.reduce((bytes, { at, piece, times, removes }) => {
    const start = at % (bytes.length + 1);
    const end = start + { nothing: 0, 'as much': piece.length, 'the rest': bytes.length }[removes];
    return Buffer.concat([bytes.subarray(0, start), ...Array(times).fill(piece), bytes.subarray(end)]);
  }, Buffer.from(valid));
}
