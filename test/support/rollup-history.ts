/** The key of a row that has been dropped. */
export const OLD = `'a', '2024-01-01 10:00Z'`;
let databases = 0;

/** A database whose table has lost two rows of 5 and 7 on 1 January, and still has one of 30. */
export async function rollupWithHistory(
  varve,
  table = 'r (dev text, time timestamptz, kwh float8, PRIMARY KEY (dev, time))',
) {
  const database = `history_${++databases}`;
  await (await varve.connect()).query(`CREATE DATABASE ${database}`);
  const client = await varve.connect({ database });
  await client.query(`CREATE TABLE ${table};
    CREATE MATERIALIZED VIEW daily WITH (timescaledb.continuous) AS
      SELECT time_bucket('1 day', time) AS day, upper(dev) AS device, sum(kwh) FROM r GROUP BY 1, dev;
    INSERT INTO r (dev, time, kwh) VALUES (${OLD}, 5), ('b', '2024-01-01 11:00Z', 7), ('b', '2024-03-01Z', 30)`);
  await client.query(`SELECT drop_chunks('r', date '2024-02-01')`);
  return { client, database, total: async () => Number(await client.rows('SELECT sum(sum) FROM daily')) };
}
