// What a scan remembers of the blocks that have no newest or oldest row never changes an answer.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { useVarve } from '../support/fixture.ts';

const varve = useVarve();
const minute = (at) => `timestamptz '2024-01-01Z' + (${at}) * interval '1 min'`;

/** The scan cannot see the time column through `coalesce`, and so reads every row. */
async function compare(client, random, now) {
  const filters = ['true', 'true', 'host IN (1, 2, 9)', 'v > 2', `ts < ${minute(now / 2)}`, `ts > ${minute(now / 2)}`];
  for (const filter of ['true', random.pick(filters)]) {
    for (const order of ['DESC', 'ASC']) {
      const count = random.pick([1, 1, 3, 700]);
      const text = (time) => `SELECT h, count(*), min(ts), max(ts) FROM generate_series(0, 9) h,
        LATERAL (SELECT ts FROM m WHERE host = h AND ${filter} ORDER BY ${time} ${order} LIMIT ${count}) e GROUP BY h ORDER BY h`;
      expect(await client.rows(text('ts')), text('ts')).toEqual(await client.rows(text('coalesce(ts, ts)')));
    }
  }
}

test('the ends of each series, while rows arrive, go and move', { timeout: 120_000 }, async () => {
  const random = seeded(1);
  const [writer, reader] = [await varve.connect(), await varve.connect()];
  await writer.query('CREATE TABLE m (host int, ts timestamptz, v float8); CREATE INDEX ON m (host, ts)');
  let now = 0;
  const insert = (hosts, from) =>
    writer.query(
      `INSERT INTO m SELECT i % ${hosts}, ${minute(`${from} + i / ${hosts}`)}, i % 7 FROM generate_series(0, 4199) i`,
    );
  const append = () => insert(random.pick([8, 8, 8, 7, 10]), (now += 600));
  const events = [
    append,
    append,
    () => writer.query(`DELETE FROM m WHERE host = ${random.below(8)} AND ts >= ${minute(now - random.below(900))}`),
    append,
    async () => {
      await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM m');
      await append();
      await compare(writer, random, now);
      await compare(reader, random, now);
      await reader.query('COMMIT');
    },
    () => writer.query('CHECKPOINT'),
    () => insert(9, random.below(now) - 600),
    async () => {
      await writer.query('BEGIN');
      await insert(10, now + 600);
      await compare(writer, random, now);
      await writer.query('ROLLBACK');
    },
    () => writer.query(`DELETE FROM m WHERE ts >= ${minute(now)}`).then(() => writer.query('VACUUM m')),
  ];
  for (const event of [...events, ...events]) {
    await event();
    await compare(reader, random, now);
  }
});
