// Logs, leaders and topics as real clusters leave them.
import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { expect, onTestFinished, test } from 'vitest';
import { decompress } from '../../src/ingest/kafka/client/codecs.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { oldBatch, recordBatch } from '../support/kafka-batches.ts';
import { startBroker } from '../support/kafka-broker.ts';
import { numbered, subscribeFor } from '../support/subscriptions.ts';

const varve = useVarve();
const numbers = async (client) => (await client.rows('SELECT n FROM t ORDER BY n')).join();

async function brokerFor(options = { ids: false }) {
  const broker = await startBroker(options);
  onTestFinished(broker.stop);
  return broker;
}

test('any broker of the list will do', async () => {
  const broker = await brokerFor({ ids: false, nodes: 2 });
  broker.silent.add(1);
  broker.createTopic('t')[0].append(numbered(0, 3));
  const { status } = await subscribeFor(
    varve,
    `kafka://127.0.0.1:${broker.ports[1]},127.0.0.1:${broker.ports[0]}`,
    't',
  );
  await eventually(() => status('state, rows')).toBe('running,3');
});

test.each([false, true])('compacted, aborted and old batches are read past (topic ids: %s)', async (ids) => {
  const broker = await brokerFor({ ids });
  const [log] = broker.createTopic('t');
  log.appendBytes(2, (first) => oldBatch(first, numbered(0, 2)));
  log.appendRecords([{ value: numbered(2, 1)[0], delta: 1 }], { span: 5 });
  log.aborted.push([7, log.end]);
  log.append(numbered(100, 2), { producer: 7 });
  log.append(numbered(3, 1), { producer: 8 });
  for (const producer of [7, 8]) log.appendRecords([{ key: Buffer.alloc(4), value: '' }], { producer, control: true });
  log.append(numbered(4, 1), { producer: 7 });
  log.append([], { span: 10 });
  const { client, status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('state, lag, offsets')).toBe('running,0,{"0": 23}');
  log.append(numbered(5, 1));
  await eventually(() => numbers(client)).toBe('0,1,2,3,4,5');
});

test('a batch may have 140,000 records', async () => {
  const broker = await brokerFor();
  broker.createTopic('t')[0].append(numbered(0, 140_000), { codec: 1, pack: gzipSync });
  const { status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('rows, lag'), 200).toBe('140000,0');
});

test.each([
  { ids: true, paused: false },
  { ids: false, paused: false },
  { ids: false, paused: true },
])('a topic that is made anew stops it, and is then read from the start: %o', async ({ ids, paused }) => {
  const broker = await brokerFor({ ids });
  broker.createTopic('t')[0].append(numbered(0, 10));
  const { client, status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('rows')).toBe('10');
  if (paused) await client.query('ALTER SUBSCRIPTION t DISABLE');
  broker.createTopic('t')[0].append(numbered(0, 25), { time: 1.8e12 });
  if (paused) await client.query('ALTER SUBSCRIPTION t ENABLE');
  await eventually(() => status('state, rows, error')).toMatch(/^stopped,10,.*made anew/);
  await client.query('ALTER SUBSCRIPTION t SKIP (expired)');
  await eventually(() => status('state, rows')).toBe('running,35');
});

test('a batch that compaction has rewritten is not taken for another topic', async () => {
  const broker = await brokerFor();
  const [log] = broker.createTopic('t');
  log.append(numbered(0, 3));
  const { client, status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('rows')).toBe('3');
  log.batches[0].bytes = recordBatch(0, [{ value: numbered(2, 1)[0], delta: 2 }], { span: 3 });
  log.append(numbered(3, 1));
  await eventually(() => numbers(client)).toBe('0,1,2,3');
});

test('a partition without a leader, or with a silent one, holds up no other', async () => {
  const broker = await brokerFor({ ids: false, nodes: 2 });
  const logs = broker.createTopic('t', 3);
  logs.forEach((log, at) => log.append(numbered(at, 1)));
  [logs[1].leader, logs[2].leader] = [-1, 1];
  broker.silent.add(1);
  const { client, status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('state, rows, error')).toBe('retrying,1,cannot read partition 1: it has no leader');
  logs[1].leader = 0;
  await eventually(() => numbers(client)).toBe('0,1');
});

test('a batch that fails its checksum is fetched again, and one that cannot be unpacked is a dead letter', async () => {
  const broker = await brokerFor();
  const [log] = broker.createTopic('t');
  log.append(numbered(1, 1));
  const { bytes } = log.batches[0];
  const digit = bytes.lastIndexOf('1');
  bytes[digit]++;
  const { client, status, reasons } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('state, rows, error')).toMatch(/^retrying,0,.*offset 0 fails its checksum/);
  bytes[digit]--;
  log.append(numbered(2, 2), { codec: 1 });
  log.append(numbered(4, 1));
  await eventually(() => status('state, rows')).toBe('running,2');
  expect(await numbers(client)).toBe('1,4');
  expect(await reasons()).toEqual([expect.stringMatching(/^the batch of offsets 1 to 2 cannot be read/)]);
});

test.each([
  ['gzip', 1, gzipSync(Buffer.from('reading=1234567'), { level: 0 }).toString('hex')],
  ['LZ4 with a checksum of the frame', 3, '04224d186440a70f00008072656164696e673d31323334353637000000005f6847b2'],
  ['LZ4 with a checksum of each block', 3, '04224d187040ad0f00008072656164696e673d313233343536375f6847b200000000'],
  ['zstd', 4, '28b52ffd045879000072656164696e673d313233343536378eb4d7c4'],
])('%s notices a changed byte', (_, codec, hex) => {
  const packed = Buffer.from(hex, 'hex');
  expect(String(decompress(codec, packed))).toBe('reading=1234567');
  packed[packed.indexOf('1234567')]++;
  expect(() => decompress(codec, packed)).toThrow(/checksum|data check/);
});

test("Snappy is read in the framing of Java's clients too", () => {
  const block = (text) => [Buffer.of(0, 0, 0, compressSync(text).length), compressSync(text)];
  const header = Buffer.from('\x82SNAPPY\0\0\0\0\x01\0\0\0\x01', 'latin1');
  expect(String(decompress(2, Buffer.concat([header, ...block('one '), ...block('two')])))).toBe('one two');
});

test('an idle subscription commits nothing and leaves the processor alone', async () => {
  const broker = await brokerFor();
  broker.createTopic('t');
  const { status } = await subscribeFor(varve, broker.url, 't');
  await eventually(() => status('state')).toBe('running');
  // How often the main thread sleeps and wakes does not depend on the machine's speed.
  const wakeUps = () =>
    Number(/^voluntary.*\s(\d+)/m.exec(fs.readFileSync(`/proc/${varve.server.pid}/status`, 'utf8'))[1]);
  const [committed, before, start] = [await status('last_commit'), wakeUps(), performance.now()];
  await new Promise((resolve) => setTimeout(resolve, 1500));
  expect((wakeUps() - before) / ((performance.now() - start) / 1000)).toBeLessThan(300);
  expect(await status('last_commit')).toBe(committed);
});

test('a running subscription leaves cached plans alone', async () => {
  const broker = await brokerFor();
  const [log] = broker.createTopic('t');
  const { client, status } = await subscribeFor(varve, broker.url, 't');
  await client.query('CREATE TEMP TABLE beside AS SELECT 1 AS v; PREPARE kept AS SELECT sum(v) FROM beside');
  const planned = async () => {
    await client.query('EXECUTE kept');
    return client.rows("SELECT custom_plans FROM pg_prepared_statements WHERE name = 'kept'");
  };
  for (let turn = 0; turn < 7; turn++) await planned();
  const before = await planned();
  for (let batch = 1; batch <= 3; batch++) {
    log.append(numbered(batch, 1));
    await eventually(() => status('rows')).toBe(`${batch}`);
    expect(await planned()).toEqual(before);
  }
});
