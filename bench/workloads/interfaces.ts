// The ways in which clients write and read, each as the messages that a driver sends.
import { serialize } from 'pg-protocol';

const { query, parse, bind, execute, describe, sync, copyData, copyDone } = serialize;
const START = Date.UTC(2024, 0, 1);
const COLUMNS = 'id int8, ts timestamptz, device text, reading float8, status int4';
const SUMMARY = 'SELECT count(*), sum(id), max(ts), count(DISTINCT device), sum(reading), sum(status) FROM t';
const PLAIN = `CREATE TABLE t (${COLUMNS})`;
const KEYED = `CREATE TABLE t (${COLUMNS}, PRIMARY KEY (id))`;
const STORED_ROWS = 100_000;
const UPSERT = 'ON CONFLICT (id) DO UPDATE SET reading = excluded.reading, status = t.status + 1';
const INSERT = 'INSERT INTO t VALUES ($1, $2, $3, $4, $5)';
const READ = 'SELECT * FROM t';

const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const cellsOf = (id) =>
  [id, new Date(START + 1000 * id).toISOString(), `device-${id % 100}`, (id % 977) / 4 - 50, id % 7].map(String);
const rowsOf = (step, count) => times(count, (at) => cellsOf(step * count + at));
const tuple = ([id, ts, device, reading, status]) => `(${id}, '${ts}', '${device}', ${reading}, ${status})`;
const scattered = (step) => (step * 7919) % STORED_ROWS;

const filled = (create) => `${create};
  INSERT INTO t SELECT g, timestamptz '2024-01-01 00:00Z' + g * interval '1 s', 'device-' || g % 100, g % 977 / 4.0, g % 7
  FROM generate_series(0, ${STORED_ROWS - 1}) g`;

/** These run the statement that a way has prepared. */
const call = (values, binary = false) => [bind({ statement: 's', values, binary }), execute()];
const exchange = (...messages) => Buffer.concat([...messages.flat(2), sync()]);
const unnamed = (text, values) => exchange(parse({ text }), bind({ values }), describe({ type: 'P' }), execute());
const copyIn = (format, data) =>
  Buffer.concat([query(`COPY t FROM STDIN (FORMAT ${format})`), copyData(data), copyDone()]);
const delimited = (rows, separator) => Buffer.from(rows.map((cells) => `${cells.join(separator)}\n`).join(''));

function binaryRows(rows) {
  const field = (size, write) => {
    const bytes = Buffer.alloc(4 + size);
    bytes.writeInt32BE(size);
    write(bytes);
    return bytes;
  };
  const micros = (ts) => 1000n * BigInt(Date.parse(ts) - Date.UTC(2000, 0, 1));
  const encoded = rows.flatMap(([id, ts, device, reading, status]) => [
    Buffer.of(0, 5),
    field(8, (bytes) => bytes.writeBigInt64BE(BigInt(id), 4)),
    field(8, (bytes) => bytes.writeBigInt64BE(micros(ts), 4)),
    field(device.length, (bytes) => bytes.write(device, 4)),
    field(8, (bytes) => bytes.writeDoubleBE(Number(reading), 4)),
    field(4, (bytes) => bytes.writeInt32BE(Number(status), 4)),
  ]);
  return Buffer.concat([Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1'), Buffer.alloc(8), ...encoded, Buffer.of(255, 255)]);
}

/**
 * `step` gives the messages of one operation, or a list of them where the client waits between. `steps` is how many
 * are timed. `check` reads what the writes left; a way without it is checked by the rows that it is sent.
 */
const writes = [
  { name: 'one-row INSERT', steps: 2000, step: (n) => query(`INSERT INTO t VALUES ${tuple(cellsOf(n))}`) },
  {
    name: 'one-row INSERT, 16 clients',
    steps: 4000,
    clients: 16,
    step: (n) => query(`INSERT INTO t VALUES ${tuple(cellsOf(n))}`),
  },
  { name: 'prepared INSERT', steps: 2000, prepare: INSERT, step: (n) => exchange(call(cellsOf(n))) },
  { name: 'unnamed INSERT, 16 clients', steps: 4000, clients: 16, step: (n) => unnamed(INSERT, cellsOf(n)) },
  {
    name: 'pipelined batch of 500',
    steps: 40,
    prepare: INSERT,
    step: (n) => exchange(rowsOf(n, 500).map((cells) => call(cells))),
  },
  {
    name: 'pipelined batch of 500, with a key',
    steps: 40,
    setup: KEYED,
    prepare: INSERT,
    step: (n) => exchange(rowsOf(n, 500).map((cells) => call(cells))),
  },
  { name: '1,000-row VALUES', steps: 60, step: (n) => query(`INSERT INTO t VALUES ${rowsOf(n, 1000).map(tuple)}`) },
  {
    name: '100-row VALUES of parameters',
    steps: 300,
    prepare: `INSERT INTO t VALUES ${times(100, (row) => `(${times(5, (at) => `$${5 * row + at + 1}`)})`)}`,
    step: (n) => exchange(call(rowsOf(n, 100).flat())),
  },
  {
    name: 'unnest of 1,000-item arrays',
    steps: 60,
    prepare: `INSERT INTO t SELECT * FROM unnest($1::int8[], $2::timestamptz[], $3::text[], $4::float8[], $5::int4[])`,
    step(n) {
      const rows = rowsOf(n, 1000);
      return exchange(call(times(5, (at) => `{${rows.map((cells) => cells[at])}}`)));
    },
  },
  { name: 'COPY of 10,000, text', steps: 20, step: (n) => copyIn('text', delimited(rowsOf(n, 10_000), '\t')) },
  { name: 'COPY of 10,000, CSV', steps: 20, step: (n) => copyIn('csv', delimited(rowsOf(n, 10_000), ',')) },
  { name: 'COPY of 10,000, binary', steps: 20, step: (n) => copyIn('binary', binaryRows(rowsOf(n, 10_000))) },
  {
    name: 'one-row upsert',
    steps: 1500,
    setup: filled(KEYED),
    prepare: `${INSERT} ${UPSERT}`,
    step: (n) => exchange(call(cellsOf(2 * scattered(n)))),
  },
  {
    name: '500-row upsert',
    steps: 40,
    setup: filled(KEYED),
    step: (n) => query(`INSERT INTO t VALUES ${rowsOf((n * 37) % 400, 500).map(tuple)} ${UPSERT}`),
  },
  {
    name: 'one-row UPDATE',
    steps: 1500,
    setup: filled(KEYED),
    step: (n) => query(`UPDATE t SET status = status + ${n % 9} WHERE id = ${scattered(n)}`),
  },
  {
    name: 'one-row DELETE',
    steps: 1500,
    setup: filled(KEYED),
    prepare: 'DELETE FROM t WHERE id = $1',
    step: (n) => exchange(call([`${scattered(n)}`])),
  },
  {
    name: 'five fields of 1,000 columns',
    steps: 500,
    setup: `CREATE TABLE t (${COLUMNS}, ${times(995, (at) => `spare_${at} float8`)})`,
    step: (n) => query(`INSERT INTO t (id, ts, device, reading, status) VALUES ${tuple(cellsOf(n))}`),
  },
  {
    name: 'SKIP LOCKED claim among 300,000',
    steps: 200,
    setup: `CREATE TABLE t (id int8 PRIMARY KEY, state text, task text);
      INSERT INTO t SELECT g, 'waiting', 'task ' || g FROM generate_series(1, 300000) g;
      CREATE INDEX ON t (id) WHERE state = 'waiting'`,
    step: () =>
      query(`UPDATE t SET state = 'running'
        WHERE id = (SELECT id FROM t WHERE state = 'waiting' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id`),
    check: 'SELECT state, count(*), sum(id) FROM t GROUP BY 1 ORDER BY 1',
  },
].map((way) => ({ setup: PLAIN, check: SUMMARY, ...way }));

const reads = [
  {
    name: 'prepared look-up',
    steps: 3000,
    prepare: `${READ} WHERE id = $1`,
    step: (n) => exchange(call([`${scattered(n)}`])),
  },
  { name: '100,000 rows, text', step: () => query(READ) },
  { name: '100,000 rows, binary', prepare: READ, step: () => exchange(call([], true)) },
  ...['text', 'csv', 'binary'].map((format) => ({
    name: `COPY TO, ${format}`,
    step: () => query(`COPY (${READ} ORDER BY id) TO STDOUT (FORMAT ${format})`),
  })),
  {
    name: 'cursor, 1,000 rows a FETCH',
    step: () =>
      [`BEGIN; DECLARE c CURSOR FOR ${READ}`, ...times(STORED_ROWS / 1000, () => 'FETCH 1000 c'), 'COMMIT'].map(query),
  },
  {
    name: 'portal, 100 rows an Execute',
    prepare: READ,
    step: () => [
      query('BEGIN'),
      exchange(bind({ portal: 'p', statement: 's' })),
      ...times(STORED_ROWS / 100, () => exchange(execute({ portal: 'p', rows: 100 }))),
      query('COMMIT'),
    ],
  },
  { name: 'json_agg of 100,000 rows', step: () => query('SELECT json_agg(t ORDER BY id) FROM t') },
].map((way) => ({ setup: filled(KEYED), steps: 6, ...way }));

export const WAYS = [...writes, ...reads].map(({ prepare, ...way }) => ({
  ...way,
  opening: prepare && exchange(parse({ name: 's', text: prepare })),
}));
