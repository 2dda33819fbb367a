// Each answer that comes through an index is compared with that of a table with the same rows and no index.
import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const ROWS = 6000;
/** Replaced files are deleted in the background. */
const COLLECTED = { timeout: 60_000 };

/** Distinct values of `n`, a number that is scattered over the rows. */
const KEYS = {
  int2: 'n - 3000',
  int4: 'n * 1000',
  int8: 'n * 10000000000',
  float4: 'n / 8.0',
  float8: '(n - 3000) / 7.0',
  numeric: '(n - 3000) / 16.0',
  text: `md5(n::text)`,
  'varchar(40)': `'é' || n`,
  'char(8)': `n::text`,
  uuid: 'md5(n::text)',
  bytea: `decode(md5(n::text), 'hex')`,
  date: `date '2000-01-01' + n - 3000`,
  time: `time '00:00' + n * interval '1 second'`,
  interval: `n * interval '7 hours'`,
  oid: 'n * 700000::int8',
  jsonb: `jsonb_build_object('n', n)`,
  'int4[]': 'ARRAY[n, 1]',
};

async function twins(name, columns, select, indexes) {
  const client = await varve.connect();
  await client.query(`CREATE TABLE ${name}_plain (${columns}); CREATE TABLE ${name} (${columns});
    INSERT INTO ${name}_plain SELECT ${select} FROM (SELECT i, i * 7919 % ${ROWS} AS n FROM generate_series(1, ${ROWS}) i) s;
    INSERT INTO ${name} TABLE ${name}_plain; ${indexes}`);
  await client.query('CHECKPOINT');
  return {
    client,
    both: (sql) => Promise.all([name, `${name}_plain`].map((table) => client.rows(sql.replaceAll('$t', table)))),
    async check(condition, indexed = true) {
      const [found, expected] = await this.both(`SELECT i FROM $t WHERE ${condition} ORDER BY i`);
      expect(found, condition).toEqual(expected);
      const plan = await client.rows(`EXPLAIN ANALYZE SELECT i FROM ${name} WHERE ${condition}`);
      expect(plan.join().includes('Index: '), condition).toBe(indexed);
      return found.length;
    },
  };
}

test.each(Object.keys(KEYS))('keys of type %s', async (type) => {
  const name = `of_${type.replace(/\W/g, '_')}`;
  const unique = type.length % 2 ? 'UNIQUE' : '';
  const select = `i, CASE WHEN n > 10 THEN (${KEYS[type]})::${type} END`;
  const table = await twins(name, `i int, k ${type}`, select, `CREATE ${unique} INDEX ON ${name} (k)`);
  const sorted = await table.client.rows(`SELECT quote_literal(k) FROM ${name} ORDER BY k OFFSET 2970 LIMIT 41`);
  const [[low], [high]] = [sorted[0], sorted[40]];
  expect(await table.check(`k = ${low}`)).toBe(1);
  expect(await table.check(`k = ${low} OR ${high} = k OR k = ${low}`)).toBe(2);
  expect(await table.check(`k IN (${low}, ${high}) AND k = ${high}`)).toBe(1);
  expect(await table.check(`k >= ${low} AND k < ${high} AND k <= ${high}`, !/jsonb|\[/.test(type))).toBe(40);
  expect(await table.check(`k > ${low} AND k <= ${high}`, !/jsonb|\[/.test(type))).toBe(40);
});

test('prefixes, wider constants, joins, updates and deletes', async () => {
  const indexes = 'CREATE UNIQUE INDEX ON mixed (a, b); CREATE INDEX ON mixed (tag)';
  const select = `i, n / 10, nullif(n % 10, 3), 't' || n % 500`;
  const table = await twins('mixed', 'i int, a int, b int2, tag text', select, indexes);
  expect(await table.check('a = 77')).toBe(10);
  expect(await table.check('a IN (5, 77, NULL) AND b >= 2')).toBe(14);
  expect(await table.check('a = 77::int8 AND b = ANY (ARRAY[4, 5, 5000000000])')).toBe(2);
  expect(await table.check('a IN (5, 77, 78) AND a >= 77 AND b <= 4')).toBe(8);
  expect(await table.check(`tag = 't7' AND a > 100`)).toBe(9);
  await table.check('a > 100', false);
  await table.check('b = 4', false);
  await table.check('a = 77.5', false);
  await table.client.query('BEGIN');
  await table.both(`UPDATE $t SET tag = 't7' WHERE a = 77`);
  await table.both(`DELETE FROM $t WHERE tag = 't7' AND a < 77`);
  expect(await table.check(`tag = 't7'`)).toBe(20);
  await table.client.query('COMMIT');
  expect(await table.check(`tag = 't7'`)).toBe(20);
  const [found, expected] = await table.both('SELECT i FROM (VALUES (3), (400)) v (x) JOIN $t ON a = x ORDER BY i');
  expect(found).toEqual(expected);
  await table.client.query('DROP INDEX mixed_tag_idx');
  expect(await table.check(`tag = 't7'`, false)).toBe(20);
});

test('runs that are merged across days serve look-ups and keys, through deletes, compaction and retention', async () => {
  const select = `i, timestamptz '2024-01-01Z' + i * interval '2 minutes', n, n % 500`;
  const indexes = 'ALTER TABLE days ADD UNIQUE (k); CREATE INDEX ON days (tag)';
  const table = await twins('days', 'i int, ts timestamptz, k int, tag int', select, indexes);
  const [[segment]] = await table.client.rows(`SELECT path FROM varve.segments WHERE table_name = 'days'`);
  const { dir, name } = path.parse(segment);
  const runs = () => fs.readdirSync(dir).filter((file) => parseInt(file) === parseInt(name) && file.endsWith('.run'));
  const vacuumAndCheck = async (change) => {
    await table.both(change);
    await table.client.query('VACUUM days');
    await table.check('k IN (1, 2, 3, 4, 5, 6, 7, 8, 9)');
    await table.check('k BETWEEN 3000 AND 3040');
    await table.check(`tag = 7 AND ts > '2024-01-06Z'`);
    await table.check('k > 100', false);
    // The first index has too many entries, and the second does not.
    await table.check('k BETWEEN 100 AND 5900 AND tag >= 498');
    expect(await failure(table.client.query('INSERT INTO days (k) SELECT max(k) FROM days'))).toBe('23505');
  };
  await vacuumAndCheck('SELECT');
  await expect.poll(runs, COLLECTED).toHaveLength(2);
  await vacuumAndCheck(`UPDATE $t SET tag = 7 WHERE k IN (3, 3010)`);
  await vacuumAndCheck(`SELECT count(*) FROM drop_chunks('$t', older_than => timestamptz '2024-01-05Z')`);
  await table.both(`INSERT INTO $t SELECT i, '2024-01-08Z', i * 7919 % ${ROWS}, 7 FROM generate_series(1, 20) i`);
  await vacuumAndCheck('SELECT');
  await table.client.query('DELETE FROM days');
  await table.client.query('VACUUM days');
  await expect.poll(runs, COLLECTED).toEqual([]);
});

test('a key of series and time is found in whichever day it falls', async () => {
  const times = `CASE i WHEN 1 THEN NULL WHEN 2 THEN 'infinity' ELSE timestamp '2024-01-01' + i * interval '2 minutes' END`;
  const { client } = await twins(
    'timed',
    'i int, host int, ts timestamp',
    `i, n % 10, ${times}`,
    'CREATE UNIQUE INDEX ON timed (host, ts)',
  );
  const added = async (rows) => (await client.query(`INSERT INTO timed ${rows} ON CONFLICT DO NOTHING`)).rowCount;
  expect(await added('SELECT * FROM timed_plain WHERE i = 2')).toBe(0);
  expect(await added('SELECT * FROM timed_plain WHERE i = 4321')).toBe(0);
  expect(await added('SELECT * FROM timed_plain WHERE i BETWEEN 700 AND 1500')).toBe(0);
  expect(await added('SELECT * FROM timed_plain')).toBe(1);
  expect(await added('SELECT i, host + i % 2, ts FROM timed_plain WHERE i > 2')).toBe(ROWS / 2 - 1);
});

test('indexes that the layout serves store nothing, and a dropped one goes with VACUUM', async () => {
  const select = `i, timestamp '2024-01-01' + i * interval '1 second', n % 10, n`;
  const indexes = ['host, ts DESC', 'ts DESC', 'host', 'usage, ts DESC'].map((keys) => `CREATE INDEX ON cpu (${keys})`);
  const table = await twins('cpu', 'i int, ts timestamp, host int, usage float8', select, indexes.join(';'));
  await table.check(`host = 3 AND ts < '2024-01-01 00:01'`, false);
  await table.check('usage = 5', false);
  const indexBytes = async (sql) => {
    await table.client.query(sql);
    await table.client.query('VACUUM cpu');
    return Number(await table.client.rows(`SELECT pg_total_relation_size('cpu')`));
  };
  const bare = await indexBytes('SELECT');
  expect(await indexBytes('CREATE INDEX ON cpu (usage)')).toBeGreaterThan(bare + 2 * ROWS);
  await table.check('usage = 5');
  expect(await indexBytes('DROP INDEX cpu_usage_idx')).toBe(bare);
});
