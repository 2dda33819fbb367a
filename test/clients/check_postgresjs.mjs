// postgres.js: describes each statement before binding it, and pipelines queries.
import { deepStrictEqual as equal, rejects } from 'node:assert';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { BATCH, FIRST, TYPE_OIDS, check, load, main } from './harness.mjs';

const postgres = await load('postgres');
const rows = async (query) => [...(await query)];
const count = async (sql) => Number((await sql`SELECT count(*) FROM kit_readings`)[0].count);
const storedBatch = (sql) => rows(sql`SELECT * FROM kit_readings WHERE seq >= 100 ORDER BY seq`);

check('read every column type', async (sql) => {
  equal(await rows(sql`SELECT * FROM kit_readings WHERE seq = ${1}`), [FIRST]);
});

check('describe a statement', async (sql) => {
  const { types, columns } = await sql`SELECT * FROM kit_readings WHERE ts > ${0} AND cost < ${0}`.describe();
  equal([types, columns.map((column) => column.type)], [[1184, 1700], TYPE_OIDS]);
});

check('multi-row insert', async (sql) => {
  equal((await sql`INSERT INTO kit_readings ${sql(BATCH)}`).count, 50);
  equal(await storedBatch(sql), BATCH);
});

check('pipelined inserts in a transaction', async (sql) => {
  await sql.begin((tx) => BATCH.map((row) => tx`INSERT INTO kit_readings ${tx(row)}`));
  equal(await storedBatch(sql), BATCH);
});

check('COPY streams', async (sql) => {
  const lines = Array.from({ length: 5000 }, (_, i) => `2024-04-01 00:00:00+00\tsensor-${i}\t${100 + i}\n`);
  await pipeline(Readable.from(lines), await sql`COPY kit_readings (ts, device, seq) FROM STDIN`.writable());
  const out = sql`COPY (SELECT device FROM kit_readings WHERE seq >= 100 ORDER BY seq) TO STDOUT (FORMAT csv)`;
  equal(await text(await out.readable()), lines.map((line) => `${line.split('\t')[1]}\n`).join(''));
});

check('savepoint and roll back', async (sql) => {
  const wipe = async (tx) => {
    await tx`DELETE FROM kit_readings`;
    throw new Error('undo');
  };
  await sql.begin(async (tx) => {
    await tx`DELETE FROM kit_readings WHERE seq = ${6}`;
    await rejects(tx.savepoint(wipe), { message: 'undo' });
  });
  await rejects(sql.begin(wipe), { message: 'undo' });
  equal(await count(sql), 5);
});

check('an error leaves pipelined neighbours alone', async (sql) => {
  const divide = (n) =>
    sql`SELECT seq / ${n} AS q FROM kit_readings WHERE seq = 6`.then(
      ([{ q }]) => q,
      (e) => e.code,
    );
  equal(await Promise.all([2, 0, 3].map(divide)), [3, '22012', 2]);
});

check('cursor batches and early exit', async (sql) => {
  const batches = [];
  for await (const batch of sql`SELECT seq FROM kit_readings ORDER BY seq`.cursor(2)) {
    if (batches.push(batch.map((row) => row.seq)) === 2) break;
  }
  equal(
    [batches, await count(sql)],
    [
      [
        [1, 2],
        [3, 4],
      ],
      6,
    ],
  );
});

check('cancel and statement_timeout', async (sql) => {
  const slow = sql`SELECT pg_sleep(10)`.execute();
  setTimeout(() => slow.cancel(), 500);
  await rejects(slow, { code: '57014' });
  await rejects(
    sql.begin((tx) => [tx`SET LOCAL statement_timeout = 300`, tx`SELECT pg_sleep(10)`]),
    { code: '57014' },
  );
  equal(await count(sql), 6);
});

check('time zones', async (sql) => {
  await sql`SET TIME ZONE 'Asia/Kathmandu'`;
  equal(sql.parameters.TimeZone, 'Asia/Kathmandu');
  equal(await rows(sql`SELECT ts, ts::text FROM kit_readings WHERE seq = 2`.values()), [
    [new Date('2024-03-10T07:00Z'), '2024-03-10 12:45:00+05:45'],
  ]);
});

check('LATERAL, arrays and jsonb filters', async (sql) => {
  equal(
    await rows(sql`SELECT d.name, r.temp FROM unnest(${['alpha', 'beta']}::text[]) AS d(name),
    LATERAL (SELECT temp FROM kit_readings WHERE device = d.name AND tags @> ${{ site: 'Oslo' }}
      ORDER BY ts DESC LIMIT 1) r`),
    [{ name: 'beta', temp: -4.5 }],
  );
});

await main({
  open: () => postgres({ max: 1, onnotice: () => {} }),
  execute: (sql, statement) => sql.unsafe(statement),
  close: (sql) => sql.end({ timeout: 0 }),
});
