import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const COLUMNS = '(ts timestamptz, built timestamptz, site int, dev text, v float8)';
let tables = 0;

/** Runs the statements with `$` as a new table's name. */
async function made(sql) {
  const [client, name] = [await varve.connect(), `t${++tables}`];
  const rows = (text) => client.rows(text.replaceAll('$', name));
  await client.query(sql.replaceAll('$', name));
  return { client, name, rows, text: async (query) => (await rows(query)).join(' ') };
}

const THREE_DAYS = `CREATE TABLE $ (ts timestamptz, dev int, v float8) WITH (tsdb.hypertable, tsdb.segmentby = 'dev');
  INSERT INTO $ SELECT timestamptz '2024-01-01Z' + i * interval '1 min', i % 5, i % 7 FROM generate_series(0, 4319) i`;

test.each([
  [`WITH (tsdb.hypertable, tsdb.partition_column = 'built', tsdb.segmentby = 'site, dev')`, 'built,{site,dev},4'],
  [`WITH (timescaledb.hypertable, tsdb.chunk_interval = '1 week', tsdb.orderby = 'ts DESC')`, 'ts,{},1'],
  [`; ALTER TABLE $ SET (timescaledb.compress, timescaledb.compress_segmentby = 'v, dev')`, 'ts,{dev},4'],
  [`; SELECT create_hypertable('$', by_range('ts')); SELECT add_dimension('$', by_hash('dev', 2))`, 'ts,{dev},2'],
  [`; SELECT create_hypertable('$', 'ts', 'site', 3); SELECT add_dimension('$', 'dev', 2)`, 'ts,{site,dev},6'],
  [`; SELECT create_hypertable('$', 'ts', 'site', 3); SELECT set_number_partitions('$', 8)`, 'ts,{site},8'],
])('CREATE TABLE %s has the layout %s', async (rest, layout) => {
  const { text } = await made(`CREATE TABLE $ ${COLUMNS} ${rest}`);
  expect(await text(`SELECT time_column, series_key, partitions FROM varve.tables WHERE table_name = '$'`)).toBe(
    layout,
  );
});

test.each([
  [`WITH (tsdb.hypertable, tsdb.partition_column = 'nothing')`, '42703'],
  [`WITH (tsdb.partition_column = 'ts')`, '42703'],
  [`WITH (tsdb.hypertable, tsdb.segmentby = 'nothing')`, '42703'],
  [`WITH (tsdb.hypertable, tsdb.partition_column = 'v')`, '0A000'],
  [`WITH (tsdb.hypertable, tsdb.chunk_interval = '-1 day')`, '22023'],
  [`WITH (tsdb.hypertable = 'perhaps')`, '22023'],
  [`WITH (time_unit = 'seconds')`, '22023'],
  [`WITH (time_column = 'site', retention = '90 days')`, '22023'],
  [`WITH (time_column = 'site', time_unit = 'seconds', retention = 90)`, '22023'],
  [`; SELECT create_hypertable('$', by_hash('dev', 2))`, '22023'],
  [`; SELECT create_hypertable('$', by_range('site', interval '1 day'))`, '22023'],
  [`WITH (tsdb.hypertable); SELECT add_dimension('$', by_hash('dev', 0))`, '22023'],
  [`WITH (tsdb.hypertable); SELECT add_dimension('$', by_hash('ts', 2))`, 'TS130'],
  [`WITH (tsdb.hypertable); SELECT create_hypertable('$', 'ts')`, 'TS110'],
  [`WITH (tsdb.hypertable); SELECT compress_chunk('$')`, '42704'],
])('CREATE TABLE %s fails with %s', async (rest, code) => {
  expect(await failure(made(`CREATE TABLE $ ${COLUMNS} ${rest}`))).toBe(code);
});

test('the chunks are the days that have rows, wherever those rows are', async () => {
  const { client, name, rows, text } = await made(THREE_DAYS);
  const days = `SELECT extract(day FROM range_start), range_end - range_start, is_compressed
    FROM timescaledb_information.chunks WHERE hypertable_name = '$' ORDER BY 1`;
  await client.query(`BEGIN; INSERT INTO ${name} VALUES ('1969-12-31 12:00Z'), ('infinity')`);
  expect((await rows(days)).at(-1)).toEqual(['31', '1 day', 'f']);
  await client.query('ROLLBACK');
  expect(await rows(`SELECT compress_chunk(c) FROM show_chunks('$') c`)).toEqual(await rows(`SELECT show_chunks('$')`));
  expect(await text(days)).toBe('1,1 day,t 2,1 day,t 3,1 day,t');
  await rows(`DELETE FROM $ WHERE ts::date = '2024-01-02'`);
  const [[first]] = await rows(`SELECT show_chunks('$', older_than => date '2024-01-03')`);
  await rows(`CALL convert_to_columnstore('${first}')`);
  expect(await rows(`SELECT decompress_chunk('${first}')`)).toEqual([[first]]);
  expect(await rows(`SELECT drop_chunks('$', date '2024-01-03')`)).toEqual([[first]]);
  expect(
    await text(`SELECT num_chunks, compression_enabled, primary_dimension, primary_dimension_type
    FROM timescaledb_information.hypertables WHERE hypertable_name = '$'`),
  ).toBe('1,t,ts,timestamp with time zone');
});

test('the sizes are those of the segments', async () => {
  const { rows } = await made(THREE_DAYS);
  await rows('VACUUM $');
  const [[stored]] = await rows(`SELECT sum(bytes) FROM varve.segments WHERE table_name = '$'`);
  expect(
    await rows(`SELECT table_bytes, total_bytes = hypertable_size('$') FROM hypertable_detailed_size('$')`),
  ).toEqual([[stored, 't']]);
  expect(await rows(`SELECT count(*), sum(table_bytes) FROM chunks_detailed_size('$')`)).toEqual([['3', stored]]);
  expect(
    await rows(`SELECT number_compressed_chunks, after_compression_table_bytes, before_compression_table_bytes >= 4320 * 20
      FROM hypertable_compression_stats('$')`),
  ).toEqual([['3', stored, 't']]);
});

test('only a reader sees the chunks, and only the owner changes a policy', async () => {
  const { client, rows, name } = await made(`${THREE_DAYS}; CREATE ROLE stranger`);
  const [[job]] = await rows(`SELECT add_retention_policy('$', interval '900 years')`);
  await client.query('SET ROLE stranger');
  expect(await rows(`SELECT 1 FROM timescaledb_information.chunks WHERE hypertable_name = '$'`)).toEqual([]);
  for (const call of [`show_chunks('${name}')`, `delete_job(${job})`, `alter_job(${job}, scheduled => false)`])
    expect(await failure(client.query(`SELECT ${call}`)), call).toBe('42501');
});

test('policies are jobs, and a retention that is paused drops nothing', async () => {
  const { rows, text } = await made(`${THREE_DAYS};
    CREATE MATERIALIZED VIEW $_daily WITH (timescaledb.continuous, timescaledb.compress) AS
      SELECT time_bucket('1 day', ts), count(*) FROM $ GROUP BY 1;
    SELECT add_continuous_aggregate_policy('$_daily', NULL, interval '1 hour', interval '5 min');
    CALL add_columnstore_policy('$', after => interval '7 days');
    SELECT alter_job(add_retention_policy('$', interval '30 days'), scheduled => false)`);
  const jobs = `SELECT proc_name, scheduled, config - 'hypertable_id' - 'mat_hypertable_id'
    FROM timescaledb_information.jobs WHERE hypertable_name IN ('$', '$_daily') ORDER BY job_id`;
  expect(await rows(jobs)).toEqual([
    ['policy_retention', 'f', '{"drop_after": "30 days"}'],
    ['policy_compression', 't', '{"compress_after": "7 days"}'],
    ['policy_refresh_continuous_aggregate', 't', '{"end_offset": "01:00:00", "start_offset": null}'],
  ]);
  await rows('VACUUM $');
  expect(await text('SELECT count(*) FROM $')).toBe('4320');
  const [[id]] = await rows(`SELECT min(job_id) FROM timescaledb_information.jobs WHERE hypertable_name = '$'`);
  expect(await failure(rows(`SELECT alter_job(${id}, config => '{"drop_after": "6m"}')`))).toBe('22023');
  await rows(`CALL run_job(${id})`);
  expect(await text('SELECT (SELECT count(*) FROM $), sum(count) FROM $_daily')).toBe('0,4320');
  expect(await rows(`SELECT drop_chunks('$_daily', date '2024-01-02')`)).toHaveLength(1);
  expect(await text('SELECT sum(count) FROM $_daily')).toBe('2880');
  await rows(`SELECT delete_job(${id}), remove_compression_policy('$'), remove_continuous_aggregate_policy('$_daily')`);
  expect(await rows(jobs)).toEqual([]);
});

test('timescaledb_information is listed once the extension is created', async () => {
  const { client, text } = await made('BEGIN');
  const listed = `SELECT count(*) FROM pg_namespace WHERE nspname = 'timescaledb_information'`;
  expect(await text(listed)).toBe('0');
  await client.query('CREATE EXTENSION timescaledb; CREATE EXTENSION timescaledb_toolkit');
  expect(await text(listed)).toBe('1');
});

/** Each has the time of day `d` since 1970, the width of a day, and how the table is told of them. */
const COUNTED = [
  [
    'int4',
    (d) => `(${d}) * 86400`,
    '86400',
    `SELECT create_hypertable('$', 'clock', chunk_time_interval => 86400)`,
    'seconds',
  ],
  [
    'int8',
    (d) => `(${d}) * 86400000::int8`,
    '86400000::int8',
    `SELECT create_hypertable('$', by_range('clock'))`,
    'milliseconds',
  ],
  ['date', (d) => `date '1970-01-01' + (${d})`, `interval '1 day'`, 'SELECT 1', undefined],
];
const TODAY = `(current_date - date '1970-01-01')`;

test.each(COUNTED)('a time of type %s prunes, and is dropped by retention', async (type, day, width, naming, unit) => {
  const { client, name, rows, text } = await made(`
    CREATE TABLE $ (item int8, clock ${type}, n int, v float8, PRIMARY KEY (item, clock, n)); ${naming};
    INSERT INTO $ SELECT i % 20, ${day(`${TODAY} - 5 - i / 1000 * 10`)}, i, 1 FROM generate_series(0, 9999) i;
    CREATE MATERIALIZED VIEW $_daily WITH (timescaledb.continuous) AS
      SELECT time_bucket(${width}, clock) AS day, sum(v) FROM $ GROUP BY 1`);
  await rows('VACUUM $');
  expect(await text(`SELECT time_column, series_key FROM varve.tables WHERE table_name = '$'`)).toBe('clock,{item}');
  expect(await text(`SELECT count(*) FROM show_chunks('$')`)).toBe('10');
  const recent = `SELECT sum(v) FROM $ WHERE item = 3 AND clock >= ${day(`${TODAY} - 10`)}`;
  expect(await text(recent)).toBe('50');
  expect(await text(`EXPLAIN ANALYZE ${recent.replace('sum', 'max')}`)).toMatch(/Blocks: read=1\b/);

  expect(await rows(`SELECT drop_chunks('$', ${day(`${TODAY} - 90`)})`)).toHaveLength(1);
  if (unit) await client.query(`ALTER TABLE ${name} SET (time_unit = '${unit}')`);
  await rows(`SELECT add_retention_policy('$', ${unit ? `50 * ${width}` : `interval '50 days'`})`);
  await rows('VACUUM $');
  expect(await text('SELECT (SELECT count(*) FROM $), sum(sum) FROM $_daily')).toBe('5000,10000');
  expect(await failure(rows(`INSERT INTO $ VALUES (0, ${day(`${TODAY} - 95`)}, 9000, 1)`))).toBe('23514');
  await rows(`SELECT add_retention_policy('$_daily', interval '70 days')`);
  await rows('VACUUM $_daily');
  expect(await text('SELECT sum(sum) FROM $_daily')).toBe('7000');
});
