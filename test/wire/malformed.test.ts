import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SqlError } from '../../src/types/errors.ts';
import { decodeMessage, decodeOpening, decodeSaslInitial } from '../../src/wire/frontend.ts';
import { useVarve } from '../support/fixture.ts';
import { connectRaw, frame, int32, serialize } from '../support/raw-client.ts';

const varve = useVarve();

const VALID = [
  serialize.query("SELECT 'text', 1"),
  serialize.parse({ text: 'SELECT $1, $2', types: [23, 1009] }),
  serialize.bind({ values: [int32(1), '{a,b}'], binary: true }),
  serialize.describe({ type: 'P' }),
  serialize.execute({ rows: 1 }),
  serialize.close({ type: 'S', name: 'name' }),
  serialize.copyFail('reason'),
  serialize.sync(),
];

/** Overwrites some bytes, and may cut the end off. */
function damaged(original) {
  const edit = fc.tuple(fc.nat(original.length - 1), fc.oneof(fc.constantFrom(0, 1, 0x7f, 0x80, 0xff), fc.nat(255)));
  return fc
    .tuple(fc.array(edit, { maxLength: 4 }), fc.option(fc.nat(original.length), { freq: 2 }))
    .map(([edits, end]) => {
      const bytes = Buffer.from(original);
      for (const [at, value] of edits) bytes[at] = value;
      return bytes.subarray(0, end ?? undefined);
    });
}

test.each([
  ['an unknown type', frame('?'), '08P01'],
  ['a negative length', Buffer.concat([Buffer.from('Q'), int32(-1)]), '08P01'],
  ['a string without its end', frame('Q', 'SELECT 1'), '08P01'],
  ['bytes after the last field', frame('S', 'x'), '08P01'],
  ['a parameter longer than its message', frame('B', [0, 0, 0, 0, 0, 1], 100, 'x'), '08P01'],
  ['a parameter of negative length', frame('B', [0, 0, 0, 0, 0, 1], -2, [0, 0]), '08P01'],
  ['an unknown thing to describe', frame('D', 'X\0'), '08P01'],
  ['a statement past the limit', Buffer.concat([Buffer.from('Q'), int32(17 * 2 ** 20)]), '54000'],
  ['data past the limit', Buffer.concat([Buffer.from('d'), int32(2 ** 30)]), '54000'],
])('%s closes that connection alone, and undoes its transaction', async (_, bytes, code) => {
  const [client, other] = [await varve.raw(), await varve.raw()];
  await client.query('BEGIN; CREATE TABLE unfinished (id int4)');
  expect(await client.exchange(bytes)).toEqual([`FATAL ${code}`, 'closed']);
  expect(await other.query('CREATE TABLE unfinished (id int4); DROP TABLE unfinished')).toContain('DROP TABLE');
});

test('the decoder gives a message or a SQL error, whatever the bytes', () => {
  const startup = serialize.startup({ user: 'postgres' }).subarray(4);
  const sasl = serialize.sendSASLInitialResponseMessage('SCRAM-SHA-256', 'n,,n=,r=x').subarray(5);
  const attempts = fc.oneof(
    ...VALID.map((valid) =>
      damaged(valid).map(
        (bytes) => () => decodeMessage({ type: valid.toString('latin1', 0, 1), body: bytes.subarray(5) }),
      ),
    ),
    damaged(startup).map((bytes) => () => decodeOpening(bytes)),
    damaged(sasl).map((bytes) => () => decodeSaslInitial(bytes)),
  );
  const decodes = (attempt) => {
    try {
      return attempt() !== undefined;
    } catch (error) {
      return error instanceof SqlError;
    }
  };
  expect(fc.check(fc.property(attempts, decodes), { seed: 1, numRuns: 20_000 }).counterexample).toBeNull();
});

test('a damaged conversation never hangs or meets an internal error', async () => {
  for (const bytes of fc.sample(damaged(Buffer.concat(VALID)), { seed: 2, numRuns: 150 })) {
    const client = await connectRaw(varve.server);
    client.socket.end(bytes);
    expect((await client.until('closed')).filter(({ code }) => code === 'XX000')).toEqual([]);
  }
  expect(await (await varve.raw()).query('SELECT 1')).toContain('row 1');
});
