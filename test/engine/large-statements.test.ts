// Rows that are lifted out of a statement mean what they would have meant in it, and large input waits for memory.
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { loadParser } from '../../src/planner/parse.ts';
import { outline } from '../../src/statements/script/outline.ts';
import { parseInsertions } from '../../src/statements/script/parse.ts';
import { connectRaw, frame, serialize } from '../support/raw-client.ts';
import { startVarve } from '../support/varve.ts';

let server;
let client;
const times = (length, make) => Array.from({ length }, (_, at) => make(at));
const outcomeOf = (sql, shift = 0) =>
  client.rows(sql).catch(({ code, message, position }) => ({ code, message, position: position && position - shift }));

beforeAll(async () => {
  await loadParser();
  // The trees of the long statements below would not fit in this memory.
  server = await startVarve({ args: ['--memory', '128MB'] });
  client = await server.connect();
  await client.query(`CREATE TABLE t (id int8, at timestamptz, note text DEFAULT 'none', v float8)`);
});
afterAll(() => server.stop());

const NUMBERS = ['0', '-7', '40000', '2147483648', '1.5', '-0.0', '.5e1', '1e400', '12345678901234567890', '- 1', '1x'];
const STRINGS = [`''`, `'1'`, `'it''s é'`, `'2024-01-02 03:04'`, `'{1}'`, `E'a\\'b'`, `$q$);$q$`, `'1'\n'2'`];
const OTHERS = [
  'NULL',
  'DEFAULT',
  'true',
  `'1'::int4`,
  `'1' :: text || 'x'`,
  '1 + 1',
  '(SELECT 1)',
  '/* ), */ 2',
  '$1',
];
const TYPES = [
  'int2',
  'int8',
  'float4',
  'numeric(6, 1)',
  'varchar(3)',
  'bool',
  'date',
  'interval hour',
  'jsonb',
  'int4[]',
];

test.each(TYPES)('an insertion into %s gives the rows or the error that it does unlifted', async (type) => {
  await client.query(`DROP TABLE IF EXISTS one; CREATE TABLE one (n int4 DEFAULT 9, v ${type})`);
  // A short list is not lifted from a statement that starts so.
  const prefix = 'WITH unused AS (SELECT) ';
  for (const cell of [...NUMBERS, ...STRINGS, ...OTHERS, '1, 2', '']) {
    for (const rows of [`(1, ${cell})`, `${times(20, (n) => `(${n}, NULL)`)}, (DEFAULT,${cell})`]) {
      const sql = `INSERT INTO one VALUES ${rows} RETURNING *`;
      await client.query('BEGIN');
      const lifted = await outcomeOf(sql);
      await client.query('ROLLBACK; BEGIN');
      expect(lifted, sql).toEqual(await outcomeOf(prefix + sql, prefix.length));
      await client.query('ROLLBACK');
    }
  }
});

test('plain rows are lifted, and leave the same skeleton', () => {
  const keyOf = (sql) => parseInsertions(sql)?.[0].lifted.key;
  expect(keyOf(`insert into t values (1, 'a', DEFAULT), (-2.5, NULL, default)`)).toBe(
    'insert into t values (NULL,NULL,DEFAULT)',
  );
  expect(keyOf('insert into t values (now())')).toBeUndefined();
});

test('a semicolon ends a statement only where it does for the parser', () => {
  const pieces = [
    `';'`,
    `''';'`,
    `E'\\';'`,
    `";"`,
    '$$;$$',
    '$a$ $$; $a$',
    '/* /* */ ; */ 1',
    '-- ;\n 1',
    'a$$',
    `'\\'`,
  ];
  const statement = fc
    .array(fc.constantFrom(...pieces), { minLength: 1 })
    .map((items) => `SELECT ${items.join(', ')};`);
  const splitsAlike = (statements) => {
    const bytes = Buffer.from(statements.join(''));
    const parts = [...outline(bytes, { start: 0, end: bytes.length })];
    expect(parts.map(({ start, end }) => bytes.toString('utf8', start, end))).toEqual(statements);
  };
  fc.assert(fc.property(fc.array(statement), splitsAlike), { seed: 1 });
});

test('a long INSERT takes literals and expressions, and points at a bad row', async () => {
  const row = (n) => (n % 9000 === 0 ? `(${n}, now(), DEFAULT, 1 / 2)` : `(${n}, '2024-01-01'::timestamptz, 'é', 0.5)`);
  const rows = times(40_000, row).join();
  expect((await client.query(`INSERT INTO t VALUES ${rows}`)).rowCount).toBe(40_000);
  const bad = `INSERT INTO t VALUES ${rows}, (1, 'soon', '', 0)`;
  expect(await outcomeOf(bad)).toMatchObject({ code: '22007', position: bad.indexOf(`'soon'`) + 1 });
  expect(await client.rows(`SELECT count(*), sum(id), sum(v), count(*) FILTER (WHERE note = 'none') FROM t`)).toEqual([
    ['40000', '799980000', '19997.5', '5'],
  ]);
});

test('a long VALUES list has the types of all its rows, and can be read twice', async () => {
  const rows = `${times(60_000, (n) => `(${n}, NULL, '2024-01-01')`)}, (0.5, 3000000000, '2024-01-02'::date)`;
  const sql = `WITH v (a, b, c) AS NOT MATERIALIZED (VALUES ${rows})
    SELECT sum(a), pg_typeof(max(b)), max(c), (SELECT count(*) FROM v) FROM v`;
  expect(await client.rows(sql)).toEqual([['1799970000.5', 'bigint', '2024-01-02', '60001']]);
});

test("a long IN list takes its operand's type, and treats NULL as a short one does", async () => {
  const list = times(100_000, (n) => `'${2 * n}'`).join();
  const count = (condition) => client.rows(`SELECT count(*) FROM generate_series(1, 10) g WHERE ${condition}`);
  expect(await count(`g IN (${list}, 1 + 2)`)).toEqual([['6']]);
  expect(await count(`g NOT IN (${list}, 1)`)).toEqual([['4']]);
  expect(await count(`(g IN (${list}, NULL)) IS NULL`)).toEqual([['5']]);
  expect(await count(`g NOT IN (${list}, NULL)`)).toEqual([['0']]);
});

test('a long script is checked whole before it runs, and is one transaction', async () => {
  const script = `CREATE TABLE s (n int4); ${times(1500, (n) => `INSERT INTO s VALUES (${n});`).join(' ')}`;
  expect(await outcomeOf(`${script} COMMIT; SELEC`)).toMatchObject({ code: '42601', position: script.length + 10 });
  expect(await outcomeOf(`${script} SELECT nope`)).toMatchObject({ code: '42703', position: script.length + 9 });
  await client.query(script);
  expect(await client.rows('SELECT count(*) FROM s')).toEqual([['1500']]);
});

test('a large parameter or literal is read as a small one is', async () => {
  const document = JSON.stringify(times(30_000, (n) => ({ b: n, a: [1] })));
  const last = [['{"a": [1], "b": 29999}']];
  expect(await client.rows('SELECT $1::jsonb -> -1', [document])).toEqual(last);
  const array = `{NULL,${times(100_000, (n) => n)}}`;
  expect(await client.rows('SELECT sum(n), count(*) FROM unnest($1::int8[]) n', [array])).toEqual([
    ['4999950000', '100001'],
  ]);
  await client.query('CREATE TABLE documents (body jsonb)');
  expect(await client.rows(`INSERT INTO documents VALUES ('${document}') RETURNING body -> -1`)).toEqual(last);
  await expect(client.rows('SELECT $1::jsonb', [`${document},`])).rejects.toMatchObject({ code: '22P02' });
});

test('what cannot fit alone is refused, and the connection goes on', async () => {
  const terms = times(200_000, (n) => `[${n}]`);
  expect(await outcomeOf(`SELECT cardinality(ARRAY[${terms}])`)).toMatchObject({ code: '53200' });
  const huge = 'x'.repeat(40 * 2 ** 20);
  await expect(client.rows('SELECT length($1)', [huge])).rejects.toMatchObject({ code: '53200' });
  expect(await client.rows('SELECT 1')).toEqual([['1']]);
});

test('large messages that would not fit together take turns, and one that stalls holds nobody up', async () => {
  const text = 'x'.repeat(12 * 2 ** 20);
  const stalled = await connectRaw(server);
  stalled.send(frame('B', text).subarray(0, 2 ** 20));
  const clients = await Promise.all(times(8, () => server.connect()));
  const lengths = await Promise.all(clients.map((each) => each.rows('SELECT octet_length($1::text)', [text])));
  expect(lengths.flat(2)).toEqual(times(8, () => `${text.length}`));
  stalled.socket.destroy();
  await Promise.all(clients.map((each) => each.end()));
});

test('a CopyData message may be larger than the memory for queries', async () => {
  const raw = await connectRaw(server);
  await raw.query('CREATE TABLE lines (line text)');
  const data = Buffer.from(`${'x'.repeat(2 ** 16 - 1)}\n`.repeat(1100));
  const copy = [serialize.query('COPY lines FROM STDIN'), serialize.copyData(data), serialize.copyDone()];
  expect(await raw.exchange(...copy)).toContain('COPY 1100');
  raw.socket.destroy();
});

test('queries that fit only one at a time all succeed, whatever their estimates', async () => {
  await client.query('CREATE TABLE sizes (bytes int8)');
  // An aggregate that keeps its rows is expected to be small here, and takes two thirds of the budget.
  const sql = `SELECT length(string_agg(repeat('x', 100000 + g % 2), '')) FROM generate_series(1, 200) g`;
  const clients = await Promise.all(times(6, () => server.connect()));
  const run = (each, at) => each.rows(at % 2 ? sql : `INSERT INTO sizes ${sql} RETURNING bytes`);
  expect((await Promise.all(clients.map(run))).flat(2)).toEqual(times(6, () => '20000100'));
  expect(await client.rows('SELECT count(*) FROM sizes')).toEqual([['3']]);
  await Promise.all(clients.map((each) => each.end()));
});
