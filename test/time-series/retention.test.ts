import fs from 'node:fs';
import { expect, test } from 'vitest';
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
  expect(await client.rows(misses)).toEqual(before);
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
