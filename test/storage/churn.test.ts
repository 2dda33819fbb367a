import { expect, test } from 'vitest';
import { site } from '../support/site.ts';

test('a look-up among series that come and go reads one block, also after a restart', async () => {
  const place = site();
  let server = await place.start();
  await server.rows(`CREATE TABLE pods (ts timestamptz, pod text, n int) WITH (series_key = 'pod')`);
  await server.rows(`INSERT INTO pods SELECT timestamptz '2020-01-01Z' + day * interval '1 day', md5(day || ' ' || n), n
    FROM generate_series(1, 3) day, generate_series(1, 20000) n`);
  await server.rows('CHECKPOINT');
  const reads = () => server.value(`SELECT hits + misses FROM varve.cache WHERE contents = 'data'`);
  const readsOf = async (pod, expected) => {
    const before = await reads();
    expect(await server.rows(`SELECT n FROM pods WHERE pod = md5('${pod}')`)).toEqual(expected);
    return (await reads()) - before;
  };
  for (let start = 0; start < 2; start++) {
    expect(await readsOf('2 777', [['777']])).toBeLessThanOrEqual(4);
    expect(await readsOf('no such pod', [])).toBe(0);
    await server.stop();
    server = await place.start();
  }
});
