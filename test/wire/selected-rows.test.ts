// A filter's rows reach the client as selections of their blocks. Each way of reading them is compared with the same
// rows behind a limit, which gathers them.
import { text } from 'node:stream/consumers';
import { to } from 'pg-copy-streams';
import { beforeAll, expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';
import { serialize } from '../support/raw-client.ts';

const varve = useVarve();
const { parse, bind, execute, sync } = serialize;

beforeAll(async () => {
  const client = await varve.server.connect();
  await client.query(`
    CREATE TABLE picked (host int4, ts timestamptz, step float8, real float4, wide int8, name text, amount numeric)
    WITH (series_key = 'host');
    INSERT INTO picked
    SELECT g % 3, timestamptz '1969-12-31 20:00Z' + g * interval '0.25 s', nullif(g % 100, 97),
           (ARRAY['-0', 'NaN', '1e6', '0.1', NULL]::float4[])[g % 5 + 1], (g - 20000) * 400000000000000,
           'é' || nullif(g % 11, 0), g / 8.0
    FROM generate_series(1, 40000) g`);
  await client.query('VACUUM picked');
  await client.query('DELETE FROM picked WHERE step = 95');
  await client.end();
});

const READERS = {
  async cursors(sql) {
    const client = await varve.raw();
    await client.query(`BEGIN; SET TimeZone = 'America/St_Johns'; UPDATE picked SET name = 'own' WHERE step = 96`);
    const replies = await client.query(`
      DECLARE onward NO SCROLL CURSOR FOR ${sql}; FETCH 3 onward; MOVE 1500 onward; FETCH ALL onward;
      DECLARE free SCROLL CURSOR FOR ${sql}; MOVE 1500 free; FETCH BACKWARD 40 free; FETCH LAST free`);
    await client.query('ROLLBACK');
    return replies;
  },
  async 'a held cursor'(sql) {
    const client = await varve.raw();
    await client.query(`BEGIN; DECLARE held NO SCROLL CURSOR WITH HOLD FOR ${sql}; FETCH 3 held; COMMIT`);
    return client.query('FETCH ALL held');
  },
  async 'a suspended portal, in binary'(sql) {
    const client = await varve.raw();
    const steps = [1, 700, 1300, 0].map((rows) => execute({ rows }));
    return client.exchange(parse({ text: sql }), bind({ binary: true }), ...steps, sync());
  },
  async COPY(sql) {
    const client = await varve.connect();
    return (await text(client.query(to(`COPY (${sql}) TO STDOUT`)))).split('\n');
  },
};

test.each(Object.keys(READERS))('%s', async (reader) => {
  for (const [columns, least] of [
    ['*', 93],
    ['name, step, real, ts, wide, step', 40],
  ]) {
    const sql = `SELECT ${columns} FROM picked WHERE step > ${least}`;
    const replies = await READERS[reader](sql);
    expect(replies.length).toBeGreaterThan(100);
    expect(replies.join('\n')).toBe((await READERS[reader](`${sql} LIMIT 1e12`)).join('\n'));
  }
});
