import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { useVarve } from '../support/fixture.ts';
import { rollupWithHistory } from '../support/rollup-history.ts';

const varve = useVarve();

test('pg_dump and restore keep a rollup whole, and COPY still may not send a dropped row again', async () => {
  const { client, database } = await rollupWithHistory(varve);
  const run = (command, args, input = undefined) =>
    execFileSync(command, args, { env: { ...varve.server.env, PGDATABASE: database }, input, stdio: 'pipe' });
  await client.query(`SET TIME ZONE 'Asia/Tokyo'; CREATE TABLE "Odd.name_history" ();
    CREATE MATERIALIZED VIEW "Odd.name" WITH (timescaledb.continuous, retention = '900 years') AS
      SELECT time_bucket('1 day', time), avg(kwh), stddev(kwh), last(dev, time), distinct_count(hyperloglog(16, dev))
      FROM r WHERE time >= '2024-03-01 05:00' GROUP BY 1;
    INSERT INTO r SELECT 'c', timestamptz '2024-02-29Z' + i * interval '1 hour', i FROM generate_series(0, 99) i;
    RESET TIME ZONE; CREATE INDEX ON daily (device);
    CREATE MATERIALIZED VIEW monthly WITH (timescaledb.continuous) AS SELECT time_bucket('1 month', day), sum(sum) FROM daily GROUP BY 1;
    SELECT drop_chunks('daily', date '2024-03-01'), add_continuous_aggregate_policy('monthly', NULL, NULL, '1 day');
    CREATE EXTENSION timescaledb; CREATE TABLE counted (clock int) WITH (tsdb.hypertable, tsdb.partition_column = 'clock', tsdb.chunk_interval = 50);
    ALTER TABLE counted SET (time_unit = 'seconds');
    CREATE MATERIALIZED VIEW tens WITH (timescaledb.continuous, retention = '1 year') AS
      SELECT time_bucket(10, clock), count(*) FROM counted GROUP BY 1`);
  await client.query(`SELECT drop_chunks('r', date '2024-03-03')`);
  await client.query('VACUUM');
  const contents = [
    '-c',
    'TABLE daily ORDER BY 1, 2',
    '-c',
    'TABLE "Odd.name" ORDER BY 1',
    '-c',
    'SELECT sum(kwh) FROM r',
    '-c',
    'TABLE monthly ORDER BY 1',
    '-c',
    'TABLE timescaledb_information.dimensions',
  ];
  const dump = (name, ...flags) => run('pg_dump', [...flags, name]);
  const text = (name) => String(dump(name, '--schema-only')).replace(/^\\(un)?restrict.*$/gm, '');
  const restore = (name, script) => run('psql', ['-v', 'ON_ERROR_STOP=1', name], script);
  const ways = {
    plain: (name) => restore(name, dump(database)),
    clean: (name) => [dump(database), dump(database, '--clean')].forEach((script) => restore(name, script)),
    apart: (name) => ['-s', '-a'].forEach((flag) => restore(name, dump(database, flag))),
    custom: (name) => run('pg_restore', ['--single-transaction', '-d', name], dump(database, '-Fc')),
  };
  for (const [name, copy] of Object.entries(ways)) {
    await client.query(`CREATE DATABASE ${name}`);
    copy(name);
    expect(String(run('psql', [...contents, name])), name).toBe(String(run('psql', contents)));
    expect(text(name), name).toBe(text(database));
    expect(() => restore(name, 'COPY r FROM STDIN;\na\t2024-01-01 10:00Z\t5\n'), name).toThrow(/dropped by retention/);
  }
});
