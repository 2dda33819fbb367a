import { expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';

const varve = useVarve({ args: ['--memory', '128MB'] });
const [SERIES, DAYS] = [8000, 16];

test('lists of series stay within their share of the cache, and answers do not depend on them', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE r (sensor text, ts timestamp, day int) WITH (series_key = 'sensor', partitions = 1);
    INSERT INTO r SELECT lpad(s::text, 100, 's'), timestamp '2024-01-01' + d * interval '1 day', d
    FROM generate_series(1, ${DAYS}) d, generate_series(1, ${SERIES}) s`);
  await client.query('VACUUM r');
  const [[bytes, limit]] = await client.rows(`SELECT bytes, limit_bytes FROM varve.cache WHERE contents = 'synopsis'`);
  expect(100 * SERIES * DAYS).toBeGreaterThan(limit / 3);
  expect(Number(bytes)).toBeLessThan(limit / 3);
  expect(await client.rows(`SELECT sum(day) FROM r WHERE sensor = lpad('77', 100, 's')`)).toEqual([['136']]);
  const latest = 'SELECT DISTINCT ON (sensor) day FROM r ORDER BY sensor, ts DESC';
  expect(await client.rows(`SELECT count(*), min(day) FROM (${latest}) l`)).toEqual([[`${SERIES}`, `${DAYS}`]]);
});
