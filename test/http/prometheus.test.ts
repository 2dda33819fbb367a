import { compressSync, uncompressSync } from 'snappy';
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { useVarve } from '../support/fixture.ts';
import { remoteRead, remoteWrite, STALE, writeRequest } from '../support/remote-storage.ts';

const varve = useVarve();
const AT = 1_710_000_000_000;
const write = (series, options = {}) => remoteWrite(varve.server, series, options);
const read = (matchers, options = {}) => remoteRead(varve.server, matchers, options);
const named = (metric) => [['__name__', '=', metric]];
const one = (metric, labels = {}, value = 1) => ({ labels: { __name__: metric, ...labels }, samples: [[AT, value]] });
const query = async (sql) => (await varve.connect()).rows(sql);

test('writers that race to create the schema and the same series all succeed, and a retry counts once', async () => {
  expect(await read(named('raced'))).toEqual([]);
  const series = Array.from({ length: 200 }, (_, at) => one('raced', { n: `${at}` }, at));
  const replies = await Promise.all([1, 2, 3, 4, 5, 6].map((at) => write(at % 2 ? series : series.toReversed())));
  expect(new Set(replies)).toEqual(new Set(['204']));
  await query('CHECKPOINT');
  expect(await write(series)).toBe('204');
  expect(await query("SELECT count(*), sum(value) FROM prometheus.samples WHERE metric = 'raced'")).toEqual([
    ['200', '19900'],
  ]);
});

test('SQL sees the time, the metric, the other labels and the value', async () => {
  const labels = { job: `it's "é"\n`, empty: '', __name__: 'seen', a: 'b' };
  expect(await write([{ labels, samples: [[AT + 1, 0.5]] }, one('seen', { a: 'b', job: labels.job })])).toBe('204');
  expect(await query("SELECT * FROM prometheus.samples WHERE metric = 'seen' ORDER BY time")).toEqual([
    ['2024-03-09 16:00:00+00', 'seen', String.raw`{"a": "b", "job": "it's \"é\"\n"}`, '1'],
    ['2024-03-09 16:00:00.001+00', 'seen', String.raw`{"a": "b", "job": "it's \"é\"\n"}`, '0.5'],
  ]);
  expect(await read([['job', '=', labels.job]])).toHaveLength(1);
});

test('every float and a staleness marker come back as they went, also from a segment', async () => {
  const values = [0, -0, NaN, STALE, Infinity, -Infinity, 5e-324, 0.1];
  const series = [{ labels: { __name__: 'floats' }, samples: values.map((value, at) => [at - 3, value]) }];
  expect(await write(series)).toBe('204');
  for (const step of ['SELECT', 'CHECKPOINT', 'VACUUM']) {
    await query(step);
    expect(await read(named('floats'), { start: -(2 ** 62), end: 2 ** 62 })).toEqual(series);
  }
  expect(await read(named('floats'), { start: -1, end: 0 })).toMatchObject([
    { samples: series[0].samples.slice(2, 4) },
  ]);
});

test('matchers choose the series that Prometheus would', async () => {
  const random = seeded(1);
  const VALUES = ['', 'a', 'ab', 'a.b', 'a|b', 'b', 'a\\'];
  const PATTERNS = [
    '',
    'a',
    'a|b',
    '(a|ab)',
    '(a)|(b)',
    'a|',
    'a.*',
    '.+',
    '.*',
    'a\\.b|b',
    'a\\|b',
    'a\\\\',
    '(?i)A',
    '\\w',
  ];
  const all = VALUES.flatMap((x) => VALUES.map((y) => ({ x, y })));
  expect(await write(all.map((labels) => one('matched', labels)))).toBe('204');
  const holds = ([name, type, value], labels) => {
    const pattern = type.endsWith('~') && new RegExp(`^(?:${value.replace('(?i)A', '[aA]')})$`);
    return (pattern ? pattern.test(labels[name]) : labels[name] === value) !== type.startsWith('!');
  };
  const texts = (list) => list.map(({ x = '', y = '' }) => `${x} ${y}`).sort();
  for (let round = 0; round < 80; round++) {
    const matchers = ['x', random.pick(['x', 'y'])].slice(random.below(2)).map((name) => {
      const type = random.pick(['=', '!=', '=~', '=~', '!~']);
      return [name, type, random.pick(type.endsWith('~') ? PATTERNS : VALUES)];
    });
    const found = await read([
      [
        '__name__',
        ...random.pick([
          ['=', 'matched'],
          ['=~', 'match.*'],
        ]),
      ],
      ...matchers,
    ]);
    const expected = all.filter((labels) => matchers.every((matcher) => holds(matcher, labels)));
    expect(texts(found.map(({ labels }) => labels)), `${matchers}`).toEqual(texts(expected));
  }
  expect(await read([['x', '=~', '(']])).toMatch(/^400 .*missing closing/);
});

test('a condition on the metric or a label finds its series by an index, and reads only their samples', async () => {
  const series = Array.from({ length: 30_000 }, (_, at) =>
    one(`many_${at % 300}`, { job: 'all', host: `h${at % 1009}` }),
  );
  expect(await write(series)).toBe('204');
  await query('VACUUM');
  for (const [condition, index, count] of [
    ["labels ->> 'host' = 'h7'", 'series_labels_idx', 30],
    [`labels @> '{"job": "all", "host": "h7"}'`, 'series_labels_idx', 30],
    ["metric = 'many_7'", 'series_metric_idx', 100],
  ]) {
    const sql = `SELECT sum(value) FROM prometheus.samples WHERE ${condition}`;
    const plan = (await query(`EXPLAIN ANALYZE ${sql}`)).join('\n');
    expect(plan).toContain(`Index: ${index} rows=${count}`);
    expect(plan).toMatch(new RegExp(`Scan on .*points.* rows=${count}\\b`));
    expect(await query(sql)).toEqual([[`${count}`]]);
  }
});

test('a series whose id is taken gets another, and one that was deleted is stored again', async () => {
  expect(await write([one('first')])).toBe('204');
  await query("UPDATE prometheus.series SET metric = 'squatter' WHERE metric = 'first'");
  expect(await write([one('first', {}, 2)])).toBe('204');
  expect([await read(named('squatter')), await read(named('first'))]).toEqual([
    [one('squatter')],
    [one('first', {}, 2)],
  ]);
  await query("DELETE FROM prometheus.series WHERE metric = 'first'");
  await query('VACUUM prometheus.series');
  expect(await write([one('first', {}, 3)])).toBe('204');
  expect(await read(named('first'))).toEqual([one('first', {}, 3)]);
});

test('samples that cannot be stored are reported, and the others are kept', async () => {
  await query('ALTER TABLE prometheus.points ADD CHECK (value <> 666), ADD received timestamptz DEFAULT now()');
  const twice = [
    ['__name__', 'odd'],
    ['a', '1'],
    ['a', '2'],
  ];
  for (const [at, [bad, reason]] of [
    [one('odd', { a: '\0' }), 'NUL'],
    [{ ...one('odd'), labels: twice }, 'twice'],
    [{ ...one('odd'), samples: [[2 ** 60, 1]] }, 'out of range'],
    [{ ...one('odd'), samples: [], histograms: [Buffer.from([8, 1])] }, 'native histograms'],
    [one('odd', {}, 666), 'check constraint'],
  ].entries())
    expect(await write([bad, one('kept', { at: `${at}` })])).toMatch(
      new RegExp(`^400 partial write: .*${reason}.* dropped=1`),
    );
  expect([(await read(named('kept'))).length, await read(named('odd'))]).toEqual([5, []]);
});

test('a role needs its privilege on the view, and is held to its limits', async () => {
  await query("CREATE ROLE agent LOGIN PASSWORD 'x'");
  await query('CREATE DATABASE other');
  const agent = { user: 'agent', password: 'x' };
  expect(await write([one('up')], { ...agent, password: 'y' })).toMatch(/^401/);
  expect(await write([one('up')], { ...agent, database: 'other' })).toMatch(/^403 permission denied for database/);
  expect(await write([one('up')], agent)).toMatch(/^403 permission denied for schema/);
  await query('GRANT USAGE ON SCHEMA prometheus TO agent');
  expect(await write([one('up')], agent)).toMatch(/^403 permission denied for view/);
  await query('GRANT INSERT ON prometheus.samples TO agent');
  expect(await write([one('up')], agent)).toBe('204');
  expect(await read(named('up'), agent)).toMatch(/^403/);
  await query('GRANT SELECT ON prometheus.samples TO agent');
  expect(await read(named('up'), agent)).toEqual([one('up')]);
  await query('ALTER ROLE agent SET default_transaction_read_only = on');
  expect(await write([one('up')], agent)).toMatch(/^403 .*read-only/);
  await query('ALTER ROLE agent CONNECTION LIMIT 0');
  expect(await write([one('up')], agent)).toMatch(/^503/);
});

test('a body that is too large once unpacked, or of another kind, is refused', async () => {
  expect(await write(compressSync(Buffer.alloc(33 * 2 ** 20)))).toMatch(/^413 .*unpacks/);
  expect(await write(Buffer.from('plain text'))).toMatch(/^400 .*snappy/);
  expect(await write(compressSync(Buffer.from([10, 100, 1])))).toMatch(/^400 .*WriteRequest/);
  const headers = { 'content-type': 'application/x-protobuf;proto=io.prometheus.write.v2.Request' };
  expect(await write(writeRequest([]), { headers })).toMatch(/^415/);
  expect(await write([])).toBe('204');
});

test('a damaged request gets an answer that blames it', async () => {
  const random = seeded(2);
  const whole = uncompressSync(writeRequest([one('damaged', { a: 'b' }), one('damaged', { c: 'd' }, NaN)]));
  for (let round = 0; round < 100; round++) {
    const bytes = Buffer.from(whole.subarray(0, whole.length - random.below(2) * random.below(20)));
    bytes[random.below(bytes.length)] = random.below(256);
    expect(await write(compressSync(bytes))).toMatch(/^(204|400)/);
  }
});
