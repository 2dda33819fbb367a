// A pipeline of executions gets the replies, and leaves the rows, that it would if each were sent by itself.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { connectRaw, serialize, summary } from '../support/raw-client.ts';
import { startVarve } from '../support/varve.ts';

const { parse, bind, describe, execute, flush, sync } = serialize;
let server;
let client;
beforeAll(async () => {
  server = await startVarve();
  client = await connectRaw(server);
});
afterAll(() => server.stop());

const ROWS = Array.from({ length: 12 }, (_, n) => [`${n}`, n % 3 ? `é${n}` : null]);
const INSERT = 'INSERT INTO t (id, note) VALUES ($1, $2)';
const UPSERT = `${INSERT} ON CONFLICT (id) DO UPDATE SET note = excluded.note || t.note`;

async function outcome(text, rows, isPipelined) {
  const reference = text.includes('(id, above)') ? 'REFERENCES t' : '';
  await client.query(`DROP TABLE IF EXISTS t;
    CREATE TABLE t (id int4 PRIMARY KEY, note varchar(9) CHECK (note <> 'bad'), above int4 ${reference});
    INSERT INTO t VALUES (100, 'old')`);
  const executions = rows.map((values, at) => [
    bind({ values }),
    ...(at % 2 ? [describe({ type: 'P' })] : []),
    execute(),
  ]);
  const replies = [];
  client.send(parse({ text }));
  if (isPipelined) client.send(...executions.flat());
  for (const messages of isPipelined ? [] : executions) {
    client.send(...messages, flush());
    do replies.push(await client.next());
    while (!['commandComplete', 'error'].includes(replies.at(-1).name));
    if (replies.at(-1).name === 'error') break;
  }
  return [...replies.map(summary), ...(await client.exchange(sync())), ...(await client.query('TABLE t ORDER BY id'))];
}

test.each([
  ['plain rows', INSERT, ROWS],
  ['binary values', INSERT, ROWS.map(([id, note]) => [Buffer.of(0, 0, 0, Number(id)), note && Buffer.from(note)])],
  ['expressions', `INSERT INTO t VALUES ($1 + 1, upper($2), 10 / ($1 - 7))`, ROWS],
  ['a repeated key', INSERT, ROWS.with(7, ROWS[2])],
  ['a broken check', INSERT, ROWS.with(7, ['7', 'bad'])],
  [
    'a parent that comes later',
    'INSERT INTO t (id, above) VALUES ($1, $2)',
    ROWS.map(([id]) => [id, id === '7' ? '9' : '0']),
  ],
  ['a bad value', INSERT, ROWS.with(7, ['x', ''])],
  ['a zero byte', INSERT, ROWS.with(7, ['7', '\0'])],
  ['too few values', INSERT, ROWS.with(7, ['7'])],
  ['a skipped row', `${INSERT} ON CONFLICT DO NOTHING`, ROWS.with(7, ['100', 'new'])],
  ['an updated row', UPSERT, ROWS.with(7, ['100', 'new'])],
  ['a row that is updated twice', UPSERT, [...ROWS, ['1', 'a'], ['1', 'b']]],
  ['a subquery', 'INSERT INTO t VALUES ($1, $2, (SELECT count(*) FROM t))', ROWS],
])('%s', async (_, text, rows) => {
  expect(await outcome(text, rows, true)).toEqual(await outcome(text, rows, false));
});

test('plain executions run as one statement, and draw from a sequence in order', async () => {
  await client.query('CREATE TABLE drawn (n serial, id int4)');
  const executions = ROWS.flatMap(([id]) => [bind({ statement: 's', values: [id] }), execute()]);
  await client.exchange(parse({ name: 's', text: 'INSERT INTO drawn (id) VALUES ($1)' }), ...executions, sync());
  const counts = `SELECT (SELECT count(*) FROM drawn WHERE n = id + 1), custom_plans + generic_plans
    FROM pg_prepared_statements`;
  // The statement's own plan was never needed.
  expect(await client.query(counts)).toContain('row 12,0');
});
