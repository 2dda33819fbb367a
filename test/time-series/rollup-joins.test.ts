// A rollup with joins, or on another rollup, gives what its query gives over a copy of the table that loses no rows.
import { expect, test } from 'vitest';
import { failure, useVarve } from '../support/fixture.ts';

const varve = useVarve();
const HOUR = `time_bucket('1 hour', ts) AS hour`;

/** In the order of their creation. A later one may read an earlier one. */
const ROLLUPS = {
  hourly: `SELECT ${HOUR}, dev, sum(v), count(*), avg(v), stats_agg(v) AS stats FROM r GROUP BY 1, 2`,
  by_site: `SELECT ${HOUR}, site, sum(v), max(v), count(*) FROM d JOIN r ON d.id = r.dev AND v > 0 WHERE site <> 'x' GROUP BY 1, 2`,
  unknown_too: `SELECT ${HOUR}, site || kind::text AS label, avg(v) FROM r LEFT JOIN d ON d.id = dev AND kind < 2 GROUP BY 1, 2`,
  tagged: `SELECT tag, ${HOUR}, sum(v) FROM r, d, tag_view tags WHERE dev = d.id AND tags.site = d.site AND ts >= '2024-01-01 03:00'
    GROUP BY 1, 2 HAVING count(*) > 1`,
  priced: `SELECT ${HOUR}, sum(v * price) FROM r JOIN d ON id = dev GROUP BY 1`,
  daily: `SELECT time_bucket('2 days', hour) AS day, dev, sum(sum), avg(avg), count(*), num_vals(rollup(stats)) FROM hourly GROUP BY 1, 2`,
  daily_site: `SELECT time_bucket('1 day', hour) AS day, site, sum(sum) FROM hourly JOIN d ON id = dev GROUP BY 1, 2`,
  monthly: `SELECT time_bucket('1 month', day), sum(sum), max(count) FROM daily GROUP BY 1`,
};
let databases = 0;

async function setUp() {
  const database = `joins_${++databases}`;
  await (await varve.connect()).query(`CREATE DATABASE ${database}`);
  const client = await varve.connect({ database });
  const notices = [];
  client.on('notice', ({ message }) => notices.push(message));
  await client.query(`CREATE TABLE r (dev int, kind int, ts timestamptz, v int) WITH (series_key = 'dev', partitions = 1);
    CREATE TABLE d (id int, site text, price int); INSERT INTO d VALUES (0, 'a', 2), (1, 'a', 3), (2, 'b', 5), (3, 'x', 7);
    CREATE TABLE tags (site text, tag text); INSERT INTO tags VALUES ('a', 'one'), ('a', 'two'), ('b', 'one');
    CREATE VIEW tag_view AS SELECT DISTINCT * FROM tags;
    CREATE SCHEMA plain; CREATE TABLE plain.r (LIKE r)`);
  for (const [name, sql] of Object.entries(ROLLUPS)) {
    await client.query(`CREATE MATERIALIZED VIEW ${name} WITH (timescaledb.continuous) AS ${sql};
      SET LOCAL search_path = plain, public; CREATE VIEW ${name} AS ${sql}`);
  }
  const both = (sql) => client.query(`${sql}; SET LOCAL search_path = plain, public; ${sql}`);
  const load = (first) =>
    both(`INSERT INTO r SELECT i % 5, i % 3, timestamptz '2024-01-01Z' + i * interval '7 min', i % 11 - 1
      FROM generate_series(${first}, 1000, 2) i`);
  async function agree(names = Object.keys(ROLLUPS)) {
    const rows = (name) => client.rows(`SELECT to_jsonb(v) - 'stats' FROM ${name} v ORDER BY 1`);
    const rounded = async (name) => (await rows(name)).join().replace(/(\.\d{9})\d*/g, '$1');
    for (const name of names) expect(await rounded(name), name).toBe(await rounded(`plain.${name}`));
  }
  await load(0);
  return { client, database, notices, both, load, agree };
}

test('each is exact after loads, deletes, changes to the joined tables, retention and TRUNCATE', async () => {
  const { client, notices, both, load, agree } = await setUp();
  expect(notices).toEqual([expect.stringContaining('"priced" aggregates columns of joined tables')]);
  await agree();
  await client.query('VACUUM');
  const plan = (await client.rows('EXPLAIN (ANALYZE, TIMING OFF) TABLE by_site')).join('\n');
  expect(plan).toMatch(/Rollup Scan on by_site .*actual rows=[1-9]/);
  expect(plan).toMatch(/Seq Scan on r .*actual rows=0/);
  await load(1);
  await both('DELETE FROM r WHERE v = 4');
  await client.query(`UPDATE d SET site = 'b' WHERE id = 1`);
  await client.query(`SELECT drop_chunks('r', date '2024-01-03')`);
  await agree();
  await client.query(
    `SELECT drop_chunks('hourly', date '2024-01-02'); SELECT drop_chunks('hourly', date '2024-01-04')`,
  );
  await agree(['daily', 'daily_site', 'monthly']);
  await client.query(`SELECT drop_chunks('daily', date '2024-01-04')`);
  expect(await client.rows(`SELECT min(hour)::date, min(day)::date FROM hourly, daily`)).toEqual([
    ['2024-01-04', '2024-01-05'],
  ]);
  await agree(['monthly']);
  await both('TRUNCATE r');
  await agree();
});

test('a snapshot from before buckets moved to a history fails, and does not miss them', async () => {
  const { client, database } = await setUp();
  const reader = await varve.connect({ database });
  await reader.query('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE daily');
  await client.query(`SELECT drop_chunks('hourly', date '2024-01-03')`);
  expect(await failure(reader.query('TABLE daily'))).toBe('40001');
});

test('an index is listed, used, renamed and dropped', async () => {
  const { client } = await setUp();
  await client.query(`CREATE TABLE events (ts timestamptz, customer int);
    INSERT INTO events SELECT timestamptz '2024-01-01Z' + i * interval '1 s', i * 7919 % 20000 FROM generate_series(1, 40000) i`);
  await client.query('VACUUM events');
  await client.query(`CREATE MATERIALIZED VIEW visits WITH (timescaledb.continuous) AS
      SELECT ${HOUR}, customer, count(*) FROM events GROUP BY 1, 2;
    CREATE INDEX ON visits (customer, hour DESC); CREATE INDEX by_count ON visits (count)`);
  await client.query('VACUUM visits');
  const lookUp = 'SELECT sum(count) FROM visits WHERE customer = 77';
  expect((await client.rows(`EXPLAIN ANALYZE ${lookUp}`)).join()).toContain('Index: visits_customer_hour_idx');
  expect(await failure(client.query('CREATE UNIQUE INDEX ON visits (hour, customer)'))).toBe('0A000');
  await client.query(`ALTER INDEX by_count RENAME TO busiest; COMMENT ON INDEX busiest IS 'recorded'; REINDEX INDEX busiest;
    DROP INDEX visits_customer_hour_idx`);
  expect(
    await client.rows(
      `SELECT indexdef, obj_description(indexname::text::regclass) FROM pg_indexes WHERE tablename = 'visits'`,
    ),
  ).toEqual([['CREATE INDEX busiest ON public.visits USING btree (count)', 'recorded']]);
  expect(await client.rows(lookUp)).toEqual([['2']]);
  await client.query('DROP MATERIALIZED VIEW visits; CREATE TABLE busiest ()');
});
