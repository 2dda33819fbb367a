// Kills the server again and again while it writes, flushes and compacts. TEST_KILL_ROUNDS=n sets how often.
import fs from 'node:fs';
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { scratchFolder, startVarve } from '../support/varve.ts';

const ROUNDS = Number(process.env.TEST_KILL_ROUNDS ?? 6);
const WRITERS = 4;
/** The largest is more than this server's transactions keep in memory. */
const SIZES = [1, 1, 1, 10, 500, 5000, 150_000];

const SCHEMA = `
  CREATE TABLE events (at timestamptz, txn int, n int, note text);
  CREATE TABLE receipts (txn int PRIMARY KEY, size int, serial serial UNIQUE);
  CREATE TABLE totals (writer int PRIMARY KEY, total bigint);
  INSERT INTO totals SELECT g, 0 FROM generate_series(0, ${WRITERS - 1}) g`;

function transaction(writer, txn, size) {
  return `
    INSERT INTO events SELECT timestamptz '2024-01-01' + g * interval '1s', ${txn}, g, repeat('n', 40) || g
      FROM generate_series(1, ${size}) g;
    INSERT INTO receipts VALUES (${txn}, ${size});
    UPDATE totals SET total = total + ${size} WHERE writer = ${writer}`;
}

/** `sent` has the size of every transaction that was begun. Returns those that are there. */
async function checkWhole(client, sent, acknowledged) {
  const receipts = (await client.rows('SELECT txn, size FROM receipts ORDER BY txn')).map((row) => row.map(Number));
  const present = new Set(receipts.map(([txn]) => txn));
  expect([...acknowledged].filter((txn) => !present.has(txn))).toEqual([]);
  expect(receipts).toEqual([...present].map((txn) => [txn, sent[txn]]));
  const events = await client.rows('SELECT txn, count(*), sum(n) FROM events GROUP BY txn ORDER BY txn');
  expect(events.map((row) => row.map(Number))).toEqual(
    receipts.map(([txn, size]) => [txn, size, (size * (size + 1)) / 2]),
  );
  const total = receipts.reduce((sum, [, size]) => sum + size, 0);
  expect(await client.rows('SELECT count(*), sum(total) FROM totals')).toEqual([[`${WRITERS}`, `${total}`]]);
  return present;
}

/** Repeats `step` until the connection is lost. Any error from the server fails the test. */
async function untilKilled(client, step) {
  try {
    for (;;) await step(client);
  } catch (error) {
    if (error.severity) throw error;
  }
}

test(
  'every acknowledged transaction is there once and whole, and no other in part',
  async () => {
    const random = seeded(7);
    const dataDir = scratchFolder();
    const start = () => startVarve({ dataDir, args: ['--memory', '256MB'] });
    const sent = [];
    let acknowledged = new Set();
    let server = await start();
    try {
      await (await server.connect()).query(SCHEMA);
      for (let round = 0; round < ROUNDS; round++) {
        const [keeper, ...writers] = await Promise.all(Array.from({ length: WRITERS + 1 }, () => server.connect()));
        const killAt = acknowledged.size + 5 + random.below(40);
        const write = (writer) => async (client) => {
          const txn = sent.push(random.pick(SIZES)) - 1;
          await client.query(transaction(writer, txn, sent[txn]));
          if (acknowledged.add(txn).size === killAt) setTimeout(() => server.stop('SIGKILL'), random.below(50));
        };
        await Promise.all([
          untilKilled(keeper, (client) => client.query(random.pick(['CHECKPOINT', 'CHECKPOINT', 'VACUUM']))),
          ...writers.map((client, writer) => untilKilled(client, write(writer))),
        ]);
        await server.stop('SIGKILL');
        server = await start();
        acknowledged = await checkWhole(await server.connect(), sent, acknowledged);
      }
    } finally {
      await server.stop('SIGKILL');
      fs.rmSync(dataDir, { recursive: true });
    }
  },
  20_000 * ROUNDS,
);
