// Rollups and retentions that release 0.1.0 stored come right when its folder is opened.
//
// That release wrote the folder. The table `clocks` has a row for each of the 240 minutes around Oslo's change of clocks
// on 2023-10-29. It had one more, of 5 kWh on Havana's long day 2020-11-01, which drop_chunks has removed. Its rollups are
// `oslo` by the hour, `havana` by the day, and `daily` in UTC. The tables `keyed` (by pump and seen) and `guessed` have the
// columns built, seen and pump, and a retention of 90 days. The retention of `brief` is '6m'.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { failure } from '../support/fixture.ts';
import { site } from '../support/site.ts';

function released() {
  const folder = site();
  fs.cpSync(new URL('time-series-0.1', import.meta.url), folder.dataDir, { recursive: true });
  return folder;
}

test('rollups have the right buckets from the first query on, and keep their history', async () => {
  const { start } = released();
  for (let run = 0; run < 2; run++) {
    const server = await start();
    for (let pass = 0; pass < 2; pass++) {
      expect((await server.rows(`SELECT to_char(hour, 'YY/HH24'), count FROM oslo ORDER BY hour`)).join(' ')).toBe(
        '20/12,1 23/23,60 23/00,60 23/01,60 23/02,60',
      );
      expect(await server.rows('TABLE havana ORDER BY 1 LIMIT 1')).toEqual([['2020-11-01 04:00:00+00', '5']]);
      expect(await server.value('SELECT sum(sum) FROM daily')).toBe('245');
      expect(await server.value('SELECT sum(kwh) FROM clocks')).toBe('240');
      await server.rows('VACUUM');
    }
    expect(await server.value('SELECT count(*) FROM daily_history')).toBe('1');
    expect(await failure(server.rows(`INSERT INTO clocks VALUES ('a', '2020-11-01 12:00Z', 5)`))).toBe('23514');
    await server.stop('SIGKILL');
  }
});

test('a retention goes by the key, and is not applied by a guess or for less than a day', async () => {
  const server = await released().start();
  const client = await server.connect();
  const warnings = [];
  client.on('notice', ({ message }) => warnings.push(message));
  const pumps = async (table) => (await client.rows(`SELECT pump FROM ${table} ORDER BY 1`)).flat();
  await client.query('VACUUM keyed, guessed, brief');
  expect([await pumps('keyed'), await pumps('guessed')]).toEqual([['fresh'], ['fresh', 'old']]);
  expect(await server.value('SELECT count(*) FROM brief')).toBe('1');
  expect(warnings).toEqual([expect.stringMatching(/"guessed" is not applied/), expect.stringMatching(/6 minutes/)]);
  await client.query('ALTER TABLE guessed ADD note text');
  await client.query(`ALTER TABLE guessed SET (time_column = 'seen')`);
  await client.query('VACUUM guessed');
  expect(await pumps('guessed')).toEqual(['fresh']);
  await client.end();
});
