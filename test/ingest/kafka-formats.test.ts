// What messages of each format become.
import { once } from 'node:events';
import http from 'node:http';
import avro from 'avsc';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { avroDecoder } from '../../src/ingest/kafka/formats/avro.ts';
import { eventually, useVarve } from '../support/fixture.ts';
import { startBroker } from '../support/kafka-broker.ts';
import { subscribeFor } from '../support/subscriptions.ts';

const READINGS = 'ts timestamptz, device text, reading float8';
const FIRST = ['2024-05-01 08:00:00+00', 'd1', '1.5'];
const NESTED = { fields: { reading: 1.5 }, name: 'air', tags: { device: 'd1' }, timestamp: 1714550400 };
const MICROS = 1714550400000000;

const varve = useVarve();
let broker;
beforeAll(async () => void (broker = await startBroker({ ids: false })));
afterAll(() => broker.stop());

class Keyed {
  constructor(
    readonly key,
    readonly value,
  ) {}
}

function produce(messages) {
  broker.createTopic('t')[0].appendRecords(messages.map((value) => (value instanceof Keyed ? value : { value })));
}

/** Resolves when the messages have been read. */
async function consume(messages, columns, options = '') {
  produce(messages);
  const subscription = await subscribeFor(varve, broker.url, 't', { columns, options });
  await eventually(() => subscription.status('lag, error')).toBe('0,');
  return { ...subscription, rows: await subscription.client.rows('SELECT * FROM t ORDER BY 1, 2') };
}

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));

test('digits that spell a date are not a count of seconds', async () => {
  const times = ['20240315', '202403151230', '20240315123045', '20240315123045678', '1710505845', 20240315, '202403'];
  const { rows, reasons } = await consume(
    times.map((ts, n) => ({ n, ts })),
    'n int, ts timestamptz',
  );
  const expected = ['00:00:00', '12:30:00', '12:30:45', '12:30:45.678', '12:30:45'];
  expect(rows.map(([, ts]) => ts)).toEqual(expected.map((time) => `2024-03-15 ${time}+00`));
  expect(await reasons()).toEqual(matching(/may be a date or a count/, /may be a date or a count/));
});

test('a message that would be a row of NULLs is a dead letter, and other unused fields are counted', async () => {
  const messages = [NESTED, '{"timestamp":1714550400,"device":"d1","Reading":9,"reading":1.5,"unit":"C"}'];
  const { rows, reasons, status } = await consume(messages, READINGS, ", timestamp_field = 'timestamp'");
  expect(rows).toEqual([FIRST]);
  expect(await reasons()).toEqual(matching(/^no field of the message matches a column: It has fields, name, tags/));
  expect(await status('ignored_fields')).toBe('{"unit": 1, "Reading": 1}');
});

test('paths reach nested fields, and one column can keep the rest', async () => {
  const paths = { device: 'tags.device', reading: 'fields.reading', odd: ['a.b', '1'] };
  const { rows, status } = await consume(
    [{ ...NESTED, tags: { device: 'd1', site: 'north' }, 'a.b': [5, 6] }],
    `${READINGS}, odd int, rest jsonb`,
    `, timestamp_field = 'timestamp', paths = '${JSON.stringify(paths)}', other_fields = 'rest'`,
  );
  expect(rows).toEqual([[...FIRST, '6', '{"name": "air", "a.b.0": 5, "tags.site": "north"}']]);
  expect(await status('ignored_fields')).toBe('{}');
});

test('an array gives a row for each event, and its letter names the events that are missing', async () => {
  const event = (reading) => ({ ts: 1714550400000, device: 'd1', reading });
  const { rows, reasons, status } = await consume(
    [[event(1), event(2)], [], [event('x'), event(3), event(-1), 7]],
    `${READINGS} CHECK (reading > 0)`,
  );
  expect(rows.map((row) => row[2]).sort()).toEqual(['1', '2', '3']);
  expect(await reasons()).toEqual(matching(/^event 1: "reading": invalid input.*\(also not stored: 3, 4\)$/));
  expect(await status('rows, dead_letters')).toBe('3,1');
});

test('events inside a message can take fields from around them', async () => {
  const { rows, reasons, status } = await consume(
    [{ id: 'd1', version: 2, data: { samples: [{ ts: 1714550400, reading: 1.5 }] } }, { id: 'd2' }],
    READINGS,
    `, events_path = 'data.samples', paths = '{"device": "$.id"}'`,
  );
  expect(rows).toEqual([FIRST]);
  expect([await reasons(), await status('ignored_fields')]).toEqual([matching(/no events in/), '{"version": 1}']);
});

test('where rows replace each other, the last message wins whatever fields it has', async () => {
  const messages = [
    { ts: 1, id: 1, kind: 'a' },
    { ts: 2, id: 1 },
    { ts: 3, id: 1, kind: 'c' },
  ];
  const columns = "id int PRIMARY KEY, kind text DEFAULT 'b', ts timestamptz) WITH (on_duplicate = 'replace'";
  expect((await consume(messages, columns)).rows).toEqual([['1', 'c', '1970-01-01 00:00:03+00']]);
});

const change = (op, before, after) => ({ before, after, op, source: { ts_ms: 1714550400000 }, ts_ms: 1714550400123 });

test("Debezium's inserts need no key, and its other changes say that they do", async () => {
  const row = { ts: MICROS, device: 'd1', reading: 1.5 };
  const { rows, reasons } = await consume(
    [change('c', null, row), change('u', null, row), row],
    READINGS,
    ", format = 'debezium'",
  );
  expect(rows).toEqual([FIRST]);
  expect(await reasons()).toEqual(matching(/without a primary key/, /not a Debezium envelope/));
});

test("Debezium's changes leave the table as the source is", async () => {
  const step = fc.tuple(
    fc.constantFrom('write', 'write', 'keep', 'delete', 'tombstone', 'move'),
    fc.nat(30),
    fc.nat(30),
  );
  const source = new Map();
  const messages = fc.sample(step, { numRuns: 400, seed: 5 }).flatMap(([kind, id, n]) => {
    const old = source.get(id);
    if (kind === 'write' || !old)
      return change(old ? 'u' : 'c', null, source.set(id, { id, n, body: `b${n}` }).get(id));
    if (kind === 'keep')
      return change('u', null, { ...source.set(id, { ...old, n }).get(id), body: '__debezium_unavailable_value' });
    source.delete(id);
    if (kind === 'move') return change('u', old, source.set(n, { ...old, id: n }).get(n));
    const tombstone = new Keyed({ id }, null);
    return kind === 'delete' ? [change('d', { id, n: null }, null), tombstone] : tombstone;
  });
  const { rows, reasons } = await consume(messages, 'id int PRIMARY KEY, n int, body text', ", format = 'debezium'");
  expect(await reasons()).toEqual([]);
  expect(rows).toEqual(
    [...source.values()].sort((a, b) => a.id - b.id).map(({ id, n, body }) => [`${id}`, `${n}`, body]),
  );
});

/** Each is a column's type, a field's schema, its value, and what is stored. */
const ENCODINGS = [
  ['timestamptz', { name: 'io.debezium.time.MicroTimestamp' }, MICROS + 1, '2024-05-01 08:00:00.000001+00'],
  ['timestamp(3)', { name: 'io.debezium.time.Timestamp' }, 86_400_000, '1970-01-02 00:00:00'],
  ['timestamptz', { name: 'io.debezium.time.ZonedTimestamp' }, '2024-05-01T10:00:00+02:00', FIRST[0]],
  ['date', { name: 'io.debezium.time.Date' }, -1, '1969-12-31'],
  ['time', { name: 'io.debezium.time.MicroTime' }, 3_600_000_001, '01:00:00.000001'],
  ['interval', { name: 'io.debezium.time.MicroDuration' }, 90_000_000, '00:01:30'],
  ['numeric(9,2)', { name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } }, 'z8c=', '-123.45'],
  ['numeric', { name: 'io.debezium.data.VariableScaleDecimal' }, { scale: 3, value: 'BQ==' }, '0.005'],
  ['bytea', { type: 'bytes' }, 'AP8=', '\\x00ff'],
  ['jsonb', { name: 'io.debezium.data.Json' }, '{"a":1}', '{"a": 1}'],
  ['date[]', { type: 'array', items: { name: 'io.debezium.time.Date' } }, [1, null], '{1970-01-02,NULL}'],
];

test("Debezium's encodings are read with and without their schema", async () => {
  const row = (id) => ({ id, ...Object.fromEntries(ENCODINGS.map(([, , value], at) => [`c${at}`, value])) });
  const fields = ENCODINGS.map(([, schema], at) => ({ ...schema, field: `c${at}` }));
  const wrapped = (payload) => ({ schema: { type: 'struct', fields: [{ field: 'after', fields }] }, payload });
  const { rows, reasons } = await consume(
    [
      ...[1, 3].map((id) => change('r', null, row(id))),
      wrapped(change('c', null, row(2))),
      new Keyed({ schema: { type: 'struct' }, payload: { id: 3 } }, { schema: null, payload: null }),
      change('c', null, { id: 4, c6: '1234' }),
      change('c', null, { id: 5, c7: 'BQ==' }),
    ],
    `id int PRIMARY KEY, ${ENCODINGS.map(([type], at) => `c${at} ${type}`)}, changed timestamptz`,
    `, format = 'debezium', paths = '{"changed": "$.source.ts_ms"}'`,
  );
  expect(await reasons()).toEqual(matching(/may be a number or base64/, /scale the message does not give/));
  expect(rows).toEqual(['1', '2'].map((id) => [id, ...ENCODINGS.map((encoding) => encoding[3]), FIRST[0]]));
});

const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});

function framed(id, schema, value) {
  return Buffer.concat([Buffer.of(0, 0, 0, 0, id), avro.Type.forSchema(schema).toBuffer(value)]);
}

async function startRegistry(answers) {
  const registry = { isUp: true };
  const server = http.createServer(({ url, headers }, response) => {
    const answer = answers[url.split('?')[0]];
    const status = !registry.isUp
      ? 503
      : headers.authorization !== `Basic ${btoa('ana:hunter2')}`
        ? 401
        : answer
          ? 200
          : 404;
    response.writeHead(status).end(JSON.stringify(status === 200 ? answer : { error_code: status * 100 + 3 }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(registry, {
    option: `schema_registry = 'http://ana:hunter2@127.0.0.1:${server.address().port}'`,
  });
}

test('Avro is read by the schema that each message names, and waits for a registry that is down', async () => {
  const plain = record('Reading', { ts: 'long', device: 'string', reading: 'double' });
  const price = { type: 'fixed', name: 'shop.Price', size: 2, logicalType: 'decimal', precision: 4, scale: 2 };
  const later = (type) =>
    record('Reading', { ts: { type: 'long', logicalType: 'timestamp-millis' }, reading: ['null', type] });
  const registry = await startRegistry({
    '/schemas/ids/7': { schema: JSON.stringify(plain) },
    '/schemas/ids/8': { schema: JSON.stringify(later('shop.Price')), references: [{ subject: 'price', version: 1 }] },
    '/subjects/price/versions/1': { schema: JSON.stringify(price) },
  });
  const first = Buffer.from('00000000078090d7b2e663046431000000000000f83f', 'hex');
  produce([
    first,
    framed(8, later(price), { ts: 1000, reading: Buffer.of(1, 0) }),
    first.subarray(0, -1),
    '{}',
    framed(9, 'int', 1),
  ]);
  registry.isUp = false;
  const options = `, format = 'avro', ${registry.option}`;
  const { client, status, reasons } = await subscribeFor(varve, broker.url, 't', { columns: READINGS, options });
  await eventually(() => status('state, rows, error')).toMatch(/^retrying,0,cannot get http:..127.*status 503/);
  registry.isUp = true;
  await eventually(() => status('state, rows')).toBe('running,2');
  expect(await client.rows('SELECT * FROM t ORDER BY 1')).toEqual([['1970-01-01 00:00:01+00', null, '2.56'], FIRST]);
  expect(await reasons()).toEqual(matching(/cut short/, /does not start with a zero/, /has no schema 9/));
});

test("Debezium's envelope may be in Avro", async () => {
  const row = record('Row', { id: 'int', ts: { type: 'long', 'connect.name': 'io.debezium.time.MicroTimestamp' } });
  const [value, key] = [
    record('Envelope', { before: ['null', row], after: ['null', 'Row'], op: 'string' }),
    record('Key', { id: 'int' }),
  ];
  const registry = await startRegistry({
    '/schemas/ids/1': { schema: JSON.stringify(value) },
    '/schemas/ids/2': { schema: JSON.stringify(key) },
  });
  const created = (id) => framed(1, value, { before: null, after: { id, ts: 5 }, op: 'c' });
  const messages = [created(1), created(2), new Keyed(framed(2, key, { id: 1 }), null)];
  const { rows } = await consume(
    messages,
    'id int PRIMARY KEY, ts timestamp',
    `, format = 'debezium_avro', ${registry.option}`,
  );
  expect(rows).toEqual([['2', '1970-01-01 00:00:00.000005']]);
});

test('Avro is read as another implementation writes it, and a wrong count fails quickly', () => {
  const schema = record('a.Node', {
    flag: 'boolean',
    n: 'long',
    x: 'double',
    kind: { type: 'enum', name: 'Kind', symbols: ['A', 'B'] },
    tags: { type: 'map', values: { type: 'array', items: ['null', 'string'] } },
    next: ['null', 'Node'],
  });
  const { node } = fc.letrec((tie) => ({
    node: fc.record({
      flag: fc.boolean(),
      n: fc.integer({ min: -(2 ** 51), max: 2 ** 51 }),
      x: fc.double({ noNaN: true, noDefaultInfinity: true }),
      kind: fc.constantFrom('A', 'B'),
      tags: fc.dictionary(fc.stringMatching(/^[a-c]*$/), fc.array(fc.option(fc.string())), { maxKeys: 3 }),
      next: fc.option(tie('node'), { maxDepth: 3 }),
    }),
  }));
  const decode = avroDecoder(
    new Map([
      [1, [JSON.stringify(schema)]],
      [2, ['{"type":"array","items":"null"}']],
    ]),
  );
  for (const value of fc.sample(node, { numRuns: 100, seed: 1 }))
    expect(JSON.parse(decode(framed(1, schema, value)).json)).toEqual(JSON.parse(JSON.stringify(value)));
  expect(() => decode(framed(2, 'long', 2 ** 40))).toThrow(/too many values/);
});

test('line protocol goes to the tables that it names, and no message runs into the next', async () => {
  produce([
    'air,device=d1 reading=1.5 1714550400\nair,device=d2 reading= 1714550400\nwind speed=3i 1714550400\n',
    'air,device=d3 note="open',
    'air,device=d4 note="',
    'wind speed=4i',
    'wind speed=5i',
  ]);
  const client = await varve.connect();
  await client.query(`CREATE SUBSCRIPTION lines CONNECTION '${broker.url}' PUBLICATION t
    WITH (format = 'line_protocol', timestamp_format = 'unix')`);
  await eventually(() => client.rows('SELECT rows, lag, target FROM varve.subscriptions')).toEqual([['4', '0', null]]);
  expect(await client.rows('SELECT time, device, reading FROM air')).toEqual([FIRST]);
  expect(await client.rows('SELECT time::date, speed FROM wind ORDER BY 2')).toEqual([
    ['2024-05-01', '3'],
    ['2023-11-14', '4'],
    ['2023-11-14', '5'],
  ]);
  const reasons = (await client.rows('SELECT reason FROM lines_dead_letters ORDER BY kafka_offset')).flat();
  expect(reasons).toEqual(matching(/^line 2: .*no value/, /^line 1: .*closing quote/, /^line 1: .*closing quote/));
  await client.query('DROP SUBSCRIPTION lines');
});
