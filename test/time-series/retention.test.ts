import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { site } from '../support/site.ts';

const varve = useVarve();

/** A row for each hour of the first ten days of 2024, and one without a time. */
async function tenDays(name, { flushed = true, server = varve } = {}) {
  const client = await server.connect();
  await client.query(`CREATE TABLE ${name} (ts timestamptz, device int, UNIQUE (device, ts));
    INSERT INTO ${name} SELECT timestamptz '2024-01-01Z' + i * interval '1 hour', i % 3 FROM generate_series(0, 239) i;
    INSERT INTO ${name} VALUES (NULL, 0)`);
  if (flushed) await client.query(`VACUUM ${name}`);
  return client;
}

const count = async (client, table) => Number(await client.rows(`SELECT count(*) FROM ${table}`));

test.each([true, false])('drop_chunks drops whole days (in segments: %s)', async (flushed) => {
  const table = `days_${flushed}`;
  const client = await tenDays(table, { flushed });
  const drop = (args) => client.rows(`SELECT drop_chunks('${table}', ${args})`);
  expect(await drop(`'2024-01-03 18:00Z'`)).not.toHaveLength(0);
  expect(await count(client, table)).toBe(193);
  expect(await drop(`older_than => date '2024-01-03'`)).toEqual([]);
  await drop(`newer_than => timestamptz '2024-01-04 01:00Z', older_than => timestamp '2024-01-07'`);
  expect(await count(client, table)).toBe(145);
  await drop(`interval '1 day'`);
  expect(await client.rows(`SELECT ts FROM ${table}`)).toEqual([[null]]);
  await client.query(`INSERT INTO ${table} VALUES ('2024-01-01Z', 0)`);
});

test('it rolls back, spares older snapshots, and then frees the files', async () => {
  const client = await tenDays('shared');
  const paths = (await client.rows(`SELECT path FROM varve.segments WHERE table_name = 'shared'`)).flat();
  const drop = `SELECT drop_chunks('shared', interval '1 day')`;
  await client.query(`BEGIN; ${drop}`);
  expect(await count(client, 'shared')).toBe(1);
  await client.query('ROLLBACK');
  const reader = await varve.connect();
  await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 FROM shared LIMIT 1');
  await client.query(drop);
  await client.query('VACUUM shared');
  expect(await reader.rows('SELECT count(ts), sum(device) FROM shared')).toEqual([['240', '240']]);
  await reader.query('COMMIT');
  await eventually(() => paths.filter((path) => fs.existsSync(path)).length).toBe(1);
});

test('it does not read the segments that it drops', async () => {
  // The counts are the whole server's, and other tables are compacted in the background.
  const client = await tenDays('unread', { server: await site().start() });
  const misses = `SELECT sum(hits + misses) FROM varve.cache WHERE contents = 'data'`;
  const before = await client.rows(misses);
  await client.query(`SELECT drop_chunks('unread', date '2024-01-06')`);
  await client.query('VACUUM unread');
  // The first five days have merged into one window, whose times are read to name its chunks.
  expect((await client.rows(misses)) - before).toBe(1);
  expect(await client.rows(`SELECT sum(rows) FROM varve.segments WHERE table_name = 'unread'`)).toEqual([['121']]);
});

test('the option and the policy are one setting, applied by VACUUM and in the background', async () => {
  const client = await tenDays('kept');
  const setting = () => client.rows(`SELECT retention::text FROM varve.tables WHERE table_name = 'kept'`);
  await client.query(`INSERT INTO kept VALUES (now() - interval '89 days', 1), ('infinity', 1)`);
  await client.query(`SELECT add_retention_policy('kept', INTERVAL '90 days')`);
  expect(await setting()).toEqual([['90 days']]);
  await eventually(() => count(client, 'kept'), 200).toBe(3);
  expect(await client.rows(`SELECT add_retention_policy('kept', '1 day', if_not_exists => true)`)).toEqual([['-1']]);
  await client.query(`SELECT remove_retention_policy('kept')`);
  expect(await setting()).toEqual([[null]]);
  await client.query(`ALTER TABLE kept SET (retention = '1000000 years')`);
  await client.query('VACUUM kept');
  expect(await count(client, 'kept')).toBe(3);
  await client.query(`ALTER TABLE kept SET (retention = '1 month')`);
  await client.query('VACUUM kept');
  expect(await count(client, 'kept')).toBe(2);
});

test('bad calls are refused and drop nothing', async () => {
  const client = await tenDays('guarded');
  await client.query(`CREATE TABLE timeless (n int); CREATE ROLE visitor; GRANT ALL ON guarded TO visitor;
    CREATE TABLE limited (ts timestamp) WITH (retention = '1 day')`);
  const refusals = {
    [`SELECT drop_chunks('guarded')`]: '22023',
    [`SELECT drop_chunks('guarded', 5)`]: '22023',
    [`SELECT drop_chunks('guarded', interval '2 days', interval '1 day')`]: '22023',
    [`SELECT drop_chunks('guarded', created_before => now())`]: '0A000',
    [`SELECT drop_chunks('timeless', now())`]: '42P16',
    [`SELECT drop_chunks('pg_class', now())`]: '42809',
    [`SET LOCAL ROLE visitor; SELECT drop_chunks('guarded', now())`]: '42501',
    [`SET LOCAL ROLE visitor; SELECT add_retention_policy('guarded', '1 day')`]: '42501',
    [`SET TRANSACTION READ ONLY; SELECT drop_chunks('guarded', now())`]: '25006',
    [`SELECT add_retention_policy('guarded', interval '-1 day')`]: '22023',
    [`SELECT add_retention_policy('limited', interval '1 day')`]: '42710',
    [`SELECT remove_retention_policy('guarded')`]: '42704',
  };
  for (const [sql, code] of Object.entries(refusals)) expect(await failure(client.query(sql)), sql).toBe(code);
  expect(await count(client, 'guarded')).toBe(241);
});

const WAYS_TO_SET = {
  'CREATE TABLE': (name, columns, period) => `CREATE TABLE ${name} (${columns}) WITH (retention = '${period}')`,
  'ALTER TABLE': (name, columns, period) =>
    `CREATE TABLE ${name} (${columns}); ALTER TABLE ${name} SET (retention = '${period}')`,
  add_retention_policy: (name, columns, period) =>
    `CREATE TABLE ${name} (${columns}); SELECT add_retention_policy('${name}', interval '${period}')`,
  'the policy of a dump': (name, columns, period) => `CREATE TABLE ${name} (${columns});
    CREATE POLICY varve_options ON ${name} AS RESTRICTIVE USING ('{"retention":"${period}"}'::json IS NOT NULL)`,
};
const TWO_TIMES = 'built timestamptz, seen timestamptz, pump text';
let tables = 0;

/** Gives the pumps that are left, of one that was built long ago and one that was seen long ago. */
async function survivors(client, name) {
  await client.query(`INSERT INTO ${name} (built, seen, pump)
    VALUES ('2019-05-01Z', now(), 'fresh'), (now(), '2019-05-01Z', 'old')`);
  await client.query(`VACUUM ${name}`);
  return (await client.rows(`SELECT pump FROM ${name}`)).flat();
}

describe.each(Object.entries(WAYS_TO_SET))('a retention set by %s', (_, setting) => {
  test.each(['PRIMARY KEY (pump, seen)', 'UNIQUE (seen, pump)', 'UNIQUE (built), PRIMARY KEY (seen)'])(
    'goes by the time in %s',
    async (key) => {
      const [client, name] = [await varve.connect(), `pumps_${++tables}`];
      await client.query(setting(name, `${TWO_TIMES}, ${key}`, '90 days'));
      expect(await survivors(client, name)).toEqual(['fresh']);
    },
  );

  test.each([
    TWO_TIMES,
    `${TWO_TIMES}, PRIMARY KEY (pump)`,
    `${TWO_TIMES}, PRIMARY KEY (built, seen)`,
    'built timestamptz, seen date PRIMARY KEY',
    'built timestamptz, seen date, pump text, UNIQUE (pump, seen)',
    'built date, seen date',
  ])('is refused for (%s)', async (columns) => {
    const refusal = (await varve.connect()).query(setting('guessed', columns, '90 days'));
    await expect(refusal).rejects.toMatchObject({ code: '42P16', message: expect.stringContaining('built, seen') });
  });

  test.each([
    ['90', '90 seconds'],
    ['6m', '6 minutes'],
    ['23 hours', '23 hours'],
  ])('refuses the period %s, which is %s', async (period, meaning) => {
    const refusal = (await varve.connect()).query(setting('brief', 'ts timestamptz', period));
    await expect(refusal).rejects.toMatchObject({ code: '22023', message: expect.stringContaining(meaning) });
  });
});

test.each([
  'CREATE INDEX ON $ (pump, seen DESC)',
  'CREATE INDEX ON $ USING brin (seen); CREATE INDEX ON $ (built) WHERE pump IS NULL',
  `ALTER TABLE $ SET (time_column = 'seen'); CREATE INDEX ON $ (built)`,
  `SELECT create_hypertable('$', 'seen')`,
])('the time column is known after %s', async (naming) => {
  const [client, name] = [await varve.connect(), `pumps_${++tables}`];
  await client.query(`CREATE TABLE ${name} (${TWO_TIMES})`);
  expect(await failure(client.query(`SELECT drop_chunks('${name}', now())`))).toBe('42P16');
  await client.query(`${naming.replaceAll('$', name)}; ALTER TABLE ${name} SET (retention = '24 hours')`);
  expect(await survivors(client, name)).toEqual(['fresh']);
});

test('an index on a date leaves the time column in doubt, unless the timestamp is indexed too', async () => {
  const client = await varve.connect();
  await client.query('CREATE TABLE visits (built timestamptz, seen date); CREATE INDEX ON visits (seen)');
  const setting = `ALTER TABLE visits SET (retention = '90 days')`;
  expect(await failure(client.query(setting))).toBe('42P16');
  await client.query(`CREATE INDEX ON visits (built); ${setting}`);
});

test('no later change moves a retention to another column', async () => {
  const client = await varve.connect();
  await client.query(`CREATE TABLE steady (seen timestamptz, pump text) WITH (retention = '90 days');
    ALTER TABLE steady ADD built timestamptz; ALTER TABLE steady ADD PRIMARY KEY (pump, built);
    ALTER TABLE steady RESET (time_column)`);
  expect(await failure(client.query('ALTER TABLE steady DROP seen'))).toBe('2BP01');
  expect(await survivors(client, 'steady')).toEqual(['fresh']);
});
