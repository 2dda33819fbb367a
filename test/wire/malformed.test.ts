import fc from 'fast-check';
import { expect, test } from 'vitest';
import { damage, edits, VALID_MESSAGES } from '../fuzz/damage.ts';
import { useVarve } from '../support/fixture.ts';
import { connectRaw, frame, int32 } from '../support/raw-client.ts';

const varve = useVarve();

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

test('a damaged conversation never hangs or meets an internal error', async () => {
  for (const changes of fc.sample(edits, { seed: 2, numRuns: 150 })) {
    const client = await connectRaw(varve.server);
    client.socket.end(damage(Buffer.concat(VALID_MESSAGES), changes));
    expect((await client.until('closed')).filter(({ code }) => code === 'XX000')).toEqual([]);
  }
  expect(await (await varve.raw()).query('SELECT 1')).toContain('row 1');
});
