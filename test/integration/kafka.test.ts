import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { useCertificate } from '../support/certificate.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { startKafkaGate } from '../support/kafka-gate.ts';
import { startKafka } from '../support/kafka.ts';
import { numbered, subscribeTo } from '../support/subscriptions.ts';
import { scratchFolder, startVarve } from '../support/varve.ts';

const varve = useVarve();
const certificate = useCertificate();
let kafka;
beforeAll(async () => void (kafka = await startKafka()));
afterAll(() => kafka.stop());

async function subscribe(name, { url = kafka.url, client = undefined, ...details } = {}) {
  return subscribeTo(client ?? (await varve.connect()), url, name, details);
}

test('200,000 messages arrive exactly once while the server is killed again and again', async () => {
  const [total, rounds] = [200_000, 8];
  const dataDir = scratchFolder();
  let server = await startVarve({ dataDir });
  onTestFinished(async () => {
    await server.stop();
    fs.rmSync(dataDir, { recursive: true });
  });
  let client = await server.connect();
  const count = async () => Number(await client.rows('SELECT count(*) FROM events'));
  await kafka.produce('events', ['not JSON']);
  await subscribe('events', { client });
  const lagsWhenKilled = [];
  for (let round = 0; round < rounds; round++) {
    await client.query('ALTER SUBSCRIPTION events DISABLE');
    const before = await count();
    const messages = numbered((round * total) / rounds, total / rounds);
    await kafka.produce('events', [...messages, 'not JSON'], ['-X', 'batch.num.messages=500']);
    await client.query('ALTER SUBSCRIPTION events ENABLE');
    await eventually(count, 2).toBeGreaterThan(before);
    lagsWhenKilled.push(Number(await client.rows('SELECT lag FROM varve.subscriptions')));
    // Each round stops at another point of the next fetch and commit.
    await new Promise((resolve) => setTimeout(resolve, 5 * round));
    await server.stop('SIGKILL');
    server = await startVarve({ dataDir });
    client = await server.connect();
    const agree = 'SELECT rows = (SELECT count(*) FROM events) FROM varve.subscriptions';
    expect(await client.rows(agree)).toEqual([['t']]);
  }
  const progress = () => client.rows('SELECT lag, rows, dead_letters FROM varve.subscriptions');
  await eventually(progress).toEqual([['0', `${total}`, `${rounds + 1}`]]);
  expect(lagsWhenKilled.filter((lag) => lag > 0).length).toBeGreaterThan(2);
  expect(await client.rows('SELECT count(*), count(DISTINCT n), min(n), max(n) FROM events')).toEqual([
    [`${total}`, `${total}`, '0', `${total - 1}`],
  ]);
  expect(await client.rows('SELECT count(*) FROM events_dead_letters')).toEqual([[`${rounds + 1}`]]);
}, 300_000);

test.each(['gzip', 'snappy', 'lz4', 'zstd'])('reads messages compressed with %s', async (codec) => {
  await kafka.produce(codec, numbered(0, 5000), ['-X', `compression.codec=${codec}`]);
  const { client } = await subscribe(codec);
  await eventually(() => client.rows(`SELECT count(*), sum(n) FROM ${codec}`)).toEqual([['5000', '12497500']]);
});

test('fields fill the columns of their names, and the others take their defaults', async () => {
  const messages = [
    '{"at": 1700000000123, "N": 9007199254740993, "doc": {"a": [1]}, "list": ["x,y", null], "unknown": 1}',
    '{"at": "1700000001000", "n": 2.0, "kind": "given"}',
    '{"at": 1700000002000, "kind": null}',
  ];
  await kafka.produce('shapes', messages);
  const { client } = await subscribe('shapes', {
    columns: "ts timestamptz, n bigint, kind text DEFAULT 'usual', doc jsonb, list text[]",
    options: ", format = 'json', timestamp_field = 'at', timestamp_format = 'unix_ms'",
  });
  await eventually(() => client.rows('SELECT * FROM shapes ORDER BY ts')).toEqual([
    ['2023-11-14 22:13:20.123+00', '9007199254740993', 'usual', '{"a": [1]}', '{"x,y",NULL}'],
    ['2023-11-14 22:13:21+00', '2', 'given', null, null],
    ['2023-11-14 22:13:22+00', null, null, null, null],
  ]);
});

test('a message that cannot be read or stored becomes a dead letter with its reason', async () => {
  const ts = '2024-01-01T00:00:00Z';
  const bad = [
    '{"ts":',
    '[1]',
    { n: 1 },
    { ts: 'now', n: 2 },
    { ts, n: 'x' },
    { ts, n: -1 },
    { ts, n: 7 },
    Buffer.of(0xff),
  ];
  await kafka.produce('mixed', [{ ts, n: 7 }, ...bad, ...numbered(100, 50)], ['-p', '0']);
  const { client, status } = await subscribe('mixed', { columns: 'ts timestamptz, n int PRIMARY KEY CHECK (n > 0)' });
  await eventually(() => status('state, rows, dead_letters, lag')).toBe('running,51,8,0');
  expect(await client.rows('SELECT count(*) FROM mixed')).toEqual([['51']]);
  const letters = await client.rows('SELECT reason, message FROM mixed_dead_letters ORDER BY kafka_offset');
  const reasons = [
    'type json',
    'JSON object',
    'no time',
    'not a time',
    'type integer',
    'check constraint',
    'duplicate key',
    'UTF8',
  ];
  expect(letters.map(([reason]) => reason)).toEqual(reasons.map((words) => expect.stringContaining(words)));
  expect(letters.at(-1)[1]).toBe('\\xff');
});

test('a message that retention has dropped, and that a rollup still counts, becomes a dead letter when sent again', async () => {
  const message = { ts: '2024-01-01T00:00:00Z', n: 7 };
  await kafka.produce('resent', [message], ['-p', '0']);
  const { client, status } = await subscribe('resent', { columns: 'ts timestamptz, n int PRIMARY KEY' });
  await eventually(() => status('rows')).toBe('1');
  await client.query(
    'CREATE MATERIALIZED VIEW resent_total WITH (timescaledb.continuous) AS SELECT sum(n) FROM resent',
  );
  await client.query(`SELECT drop_chunks('resent', date '2025-01-01')`);
  await kafka.produce('resent', [message], ['-p', '0']);
  await eventually(() => status('rows, dead_letters')).toBe('1,1');
  expect(await client.rows('SELECT sum, reason FROM resent_total, resent_dead_letters')).toEqual([
    ['7', expect.stringContaining('dropped by retention')],
  ]);
});

test('expired offsets stop the subscription until the loss is accepted', async () => {
  await kafka.produce('expiring', numbered(0, 10), ['-p', '0']);
  const { client, status } = await subscribe('expiring');
  await eventually(() => status('rows')).toBe('10');
  await client.query('ALTER SUBSCRIPTION expiring DISABLE');
  await kafka.produce('expiring', numbered(10, 8000, { padding: 'x'.repeat(1000) }), ['-p', '0']);
  await client.query('ALTER SUBSCRIPTION expiring ENABLE');
  await eventually(() => status('state, rows, error')).toMatch(/^stopped,10,offset 10 of partition 0 has expired/);
  await client.query('ALTER SUBSCRIPTION expiring SKIP (expired)');
  await eventually(() => client.rows('SELECT max(n) FROM expiring')).toEqual([['8009']]);
  expect(await status('state, error')).toBe('running,');
});

test("start = 'latest' leaves out what the topic already holds", async () => {
  await kafka.produce('fresh', numbered(0, 10));
  const { client, status } = await subscribe('fresh', { options: ", start = 'latest'" });
  await eventually(() => status('state')).toBe('running');
  await kafka.produce('fresh', numbered(10, 5));
  await eventually(() => client.rows('SELECT count(*), min(n) FROM fresh')).toEqual([['5', '10']]);
});

test('a consumer that was overtaken while it waited commits nothing', async () => {
  await kafka.produce('fenced', numbered(0, 1));
  const { client, status } = await subscribe('fenced');
  await eventually(() => status('rows')).toBe('1');
  const other = await varve.connect();
  await other.query("BEGIN; ALTER SUBSCRIPTION fenced SET (timestamp_format = 'unix')");
  await kafka.produce('fenced', numbered(1, 100));
  await eventually(() =>
    client.rows("SELECT query FROM pg_stat_activity WHERE application_name = 'subscription'"),
  ).toContainEqual(['consume for fenced']);
  await other.query('COMMIT');
  await eventually(() => status('rows, lag')).toBe('101,0');
  expect(await client.rows('SELECT count(*) FROM fenced')).toEqual([['101']]);
});

test('connects with TLS and SASL, and says when either fails', async () => {
  const [cert, key] = [certificate.cert, certificate.key].map((file) => fs.readFileSync(file, 'utf8'));
  const gate = await startKafkaGate(kafka.port, { cert, key }, 'reader', 'right one');
  onTestFinished(gate.stop);
  await kafka.produce('guarded', numbered(0, 20));
  const { client, status } = await subscribe('guarded', {
    url: `kafka://reader:hunter2@127.0.0.1:${gate.port}`,
    options: ", tls = true, sasl_mechanism = 'plain'",
  });
  await eventually(() => status('state, error')).toMatch(/^retrying,.*self.signed/);
  await client.query(`ALTER SUBSCRIPTION guarded SET (tls_ca = '${cert}')`);
  await eventually(() => status('state, error')).toMatch(/^retrying,.*authentication failed/);
  expect(await status('*')).not.toContain('hunter2');
  await client.query("ALTER SUBSCRIPTION guarded SET (sasl_password = 'right one')");
  await eventually(() => status('state, rows')).toBe('running,20');
  await client.query('DROP SUBSCRIPTION guarded');
});

test('a broker that never answers does not hold up a shutdown', async () => {
  const silent = net.createServer((socket) => socket.on('error', () => {}).resume());
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void silent.close());
  const server = await startVarve();
  const connected = once(silent, 'connection');
  await subscribe('unheard', { client: await server.connect(), url: `kafka://127.0.0.1:${silent.address().port}` });
  const [socket] = await connected;
  await server.stop();
  await eventually(() => socket.destroyed).toBe(true);
});
