// node-postgres: extended query protocol with untyped text parameters.
import { deepStrictEqual as equal, rejects } from 'node:assert';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { BATCH, FIRST, TYPE_OIDS, check, load, main } from './harness.mjs';

const pg = await load('pg');
const rows = async (db, text, values) => (await db.query({ text, values, rowMode: 'array' })).rows;
const count = async (db) => Number((await rows(db, 'SELECT count(*) FROM kit_readings'))[0][0]);
const storedBatch = async (db) => (await db.query('SELECT * FROM kit_readings WHERE seq >= 100 ORDER BY seq')).rows;
const placeholders = (row) => `(${TYPE_OIDS.map((_, column) => `$${row * 12 + column + 1}`).join(', ')})`;

async function copy(db, sql, input = []) {
  const output = [];
  const query = new pg.Query(sql);
  query.handleCopyData = ({ chunk }) => output.push(Buffer.from(chunk));
  query.handleCopyInResponse = (connection) => {
    for (const chunk of input) connection.sendCopyFromChunk(Buffer.from(chunk));
    connection.endCopyFrom();
  };
  await once(db.query(query), 'end');
  return Buffer.concat(output).toString();
}

check('read every column type', async (db) => {
  const result = await db.query('SELECT * FROM kit_readings WHERE seq = $1', [1]);
  equal(result.rows, [FIRST]);
  equal(
    result.fields.map((field) => field.dataTypeID),
    TYPE_OIDS,
  );
});

check('insert with a named statement', async (db) => {
  const text = `INSERT INTO kit_readings VALUES ${placeholders(0)}`;
  for (const row of BATCH) await db.query({ name: 'ingest', text, values: Object.values(row) });
  equal(await storedBatch(db), BATCH);
});

check('multi-row insert is safe to retry', async (db) => {
  const text = `INSERT INTO kit_readings VALUES ${BATCH.map((_, i) => placeholders(i))} ON CONFLICT DO NOTHING`;
  for (const inserted of [50, 0]) equal((await db.query(text, BATCH.flatMap(Object.values))).rowCount, inserted);
  equal(await storedBatch(db), BATCH);
});

check('COPY with rows split across messages', async (db) => {
  await copy(db, 'COPY kit_readings (ts, device, seq) FROM STDIN (FORMAT csv)', [
    '2024-04-01,"two',
    '\nlines",10',
    '0\n2024-04-02,plain,101\n',
  ]);
  equal(
    await copy(db, 'COPY (SELECT device, seq, temp FROM kit_readings WHERE seq >= 100 ORDER BY seq) TO STDOUT'),
    'two\\nlines\t100\t\\N\nplain\t101\t\\N\n',
  );
});

check('uncommitted changes stay private', async (db) => {
  const pool = new pg.Pool();
  await db.query('BEGIN');
  await db.query('DELETE FROM kit_readings WHERE device = $1', ['beta']);
  equal([await count(db), await count(pool)], [3, 6]);
  await db.query('ROLLBACK');
  equal(await count(db), 6);
  await pool.end();
});

check('error fields and recovery', async (db) => {
  await rejects(db.query('INSERT INTO kit_readings (ts, device) VALUES ($1, $2)', ['2024-03-10T07:00Z', 'alpha']), {
    code: '23505',
    severity: 'ERROR',
    table: 'kit_readings',
    constraint: 'kit_readings_pkey',
  });
  await rejects(db.query('SELECT * FROM kit_readings WHERE seq = $1', ['many']), { code: '22P02' });
  await rejects(db.query('SELECT * FROM kit_readings WHERE seq = $1', [1, 2]), { code: '08P01' });
  equal(await count(db), 6);
});

check('page with a row limit', async (db) => {
  let suspensions = 0;
  db.connection.on('portalSuspended', () => suspensions++);
  const result = await db.query({ text: 'SELECT seq FROM kit_readings ORDER BY seq', rows: 4 });
  equal([result.rows.map((row) => row.seq), suspensions], [[1, 2, 3, 4, 5, 6], 1]);
});

check('several statements, and none, in one query', async (db) => {
  const results = await db.query(`UPDATE kit_readings SET healthy = false WHERE temp < 0;
    DELETE FROM kit_readings WHERE temp IS NULL; SELECT seq FROM kit_readings WHERE NOT healthy`);
  equal(
    results.map((result) => `${result.command} ${result.rowCount}`),
    ['UPDATE 2', 'DELETE 1', 'SELECT 3'],
  );
  equal((await db.query('-- ping')).command, null);
});

check('pg_cancel_backend and statement_timeout', async (db) => {
  const pool = new pg.Pool({ statement_timeout: 300 });
  await Promise.all([
    rejects(db.query('SELECT pg_sleep(10)'), { code: '57014' }),
    sleep(500).then(() => pool.query('SELECT pg_cancel_backend($1)', [db.processID])),
  ]);
  await rejects(pool.query('SELECT pg_sleep(10)'), { code: '57014' });
  equal(await count(db), 6);
  await pool.end();
});

check('dashboard buckets in a local time zone', async (db) => {
  await db.query("SET TIME ZONE 'Asia/Kolkata'");
  equal(
    await rows(
      db,
      `SELECT floor(extract(epoch FROM ts) / 3600) * 3600 AS "time", avg(temp),
      to_char(min(ts), 'YYYY-MM-DD HH24:MI') FROM kit_readings
    WHERE ts BETWEEN '2024-03-10T06:00:00Z' AND '2024-03-10T08:00:00Z' AND device = ANY($1) GROUP BY 1 ORDER BY 1`,
      [['alpha']],
    ),
    [
      ['1710050400', 21.25, '2024-03-10 12:00'],
      ['1710054000', 23, '2024-03-10 12:30'],
    ],
  );
});

check('browse information_schema', async (db) => {
  equal(
    await rows(
      db,
      `SELECT c.column_name, c.data_type, c.is_nullable
    FROM information_schema.table_constraints t
    JOIN information_schema.key_column_usage k USING (table_schema, table_name, constraint_name)
    JOIN information_schema.columns c USING (table_schema, table_name, column_name)
    WHERE table_name = $1 AND t.constraint_type = 'PRIMARY KEY' ORDER BY k.ordinal_position`,
      ['kit_readings'],
    ),
    [
      ['device', 'text', 'NO'],
      ['ts', 'timestamp with time zone', 'NO'],
    ],
  );
  equal(
    await rows(db, 'SELECT table_schema, table_type FROM information_schema.tables WHERE table_name = $1', [
      'kit_readings',
    ]),
    [['public', 'BASE TABLE']],
  );
});

await main({
  open: () => new pg.Client().on('error', () => {}), // The pending query reports the same error.
  execute: (db, sql) => db.query(sql),
  close: (db) => db.connection.stream.destroy(),
});
