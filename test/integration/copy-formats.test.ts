// Random COPY data, mostly malformed, gives the same rows or the same error as in PostgreSQL.
import { pipeline } from 'node:stream/promises';
import fc from 'fast-check';
import copyStreams from 'pg-copy-streams';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { encodeCopyRows } from '../../src/wire/rows/encode.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf } from '../../src/types/vector.ts';
import { bodiesOf, copyTarget, decodeAll } from '../support/copy-data.ts';
import { startPostgres } from '../support/postgres.ts';

const TYPES = [T.text, T.text];
let server, client;

beforeAll(async () => {
  server = await startPostgres();
  client = await server.connect();
  await client.query('CREATE TABLE t (c1 text, c2 text)');
});
afterAll(() => server.stop());

function optionList(given) {
  const spell = (value) => (Array.isArray(value) ? `(${value})` : `'${value.replaceAll("'", "''")}'`);
  const options = Object.entries(given).map(([name, value]) => `${name} ${spell(value)}`);
  return options.length > 0 ? `(${options})` : '';
}

async function inPostgres(given, data) {
  await client.query('DELETE FROM t');
  try {
    await pipeline([data], client.query(copyStreams.from(`COPY t FROM STDIN ${optionList(given)}`)));
  } catch ({ code, message, hint, where }) {
    return { code, message, hint, where };
  }
  return client.rows('SELECT * FROM t ORDER BY ctid');
}

function inVarve(given, data, step) {
  try {
    return decodeAll(data, copyTarget(TYPES, given), step);
  } catch ({ code, message, fields }) {
    return { code, message, hint: fields?.hint, where: fields?.where };
  }
}

const OPTIONS = [
  { delimiter: ',' },
  { delimiter: ',', header: 'match', null: 'a' },
  { format: 'csv' },
  { format: 'csv', header: 'true', escape: '\\' },
  { format: 'csv', null: 'a', force_null: ['c1'], force_not_null: ['c2'] },
];
const PIECES = ['a', '""', '"a"', '"\n"', '"\r"', '\\\\', '\\N', '\\t', '\\x4', '\\101', '\\\n', 'c1', 'b'.repeat(60)];
const HAZARDS = ['"', '\\', '\\.', '.', ',', '\n', '\r', '\\0', '\\xff', '\\x'];
const piece = fc.oneof(
  { weight: 5, arbitrary: fc.constantFrom(...PIECES) },
  { weight: 1, arbitrary: fc.constantFrom(...HAZARDS) },
);
const field = fc.string({ unit: piece, maxLength: 2 });
const line = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(field, field).map(String) },
  { weight: 2, arbitrary: fc.constantFrom('c1,c2', 'c1,c2', '\\.', '\xc3\xa9,', 'a,\xc3', 'a,\0') },
);

test('text and CSV', async () => {
  const lines = [fc.array(line, { maxLength: 5 }), fc.constantFrom('\n', '\n', '\r\n', '\r'), fc.boolean()];
  const data = fc.tuple(...lines).map(([texts, end, closed]) => texts.join(end) + (closed ? end : ''));
  const property = fc.asyncProperty(fc.constantFrom(...OPTIONS), data, fc.nat(20), async (given, text, step) => {
    const bytes = Buffer.from(text, 'latin1');
    expect(inVarve(given, bytes, step + 1)).toEqual(await inPostgres(given, bytes));
  });
  await fc.assert(property, { seed: 6, numRuns: 3000 });
});

test('binary, cut short or with a byte changed', async () => {
  const row = '\0\x02\0\0\0\x01a\xff\xff\xff\xff';
  const whole = Buffer.from(`PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\x01?${row}${row}\xff\xff`, 'latin1');
  const given = { format: 'binary' };
  for (let at = 0; at < whole.length; at++) {
    const changed = [0, 1, 0xfe].map((byte) => Buffer.from(whole).fill(byte, at, at + 1));
    for (const bytes of [whole.subarray(0, at), ...changed]) {
      const expected = await inPostgres(given, bytes);
      if (expected.code === '54000') expected.message = expect.stringContaining('limit of 64 MB');
      expect(inVarve(given, bytes, 3), bytes.toString('hex')).toEqual(expected);
    }
  }
});

test('options that are refused', async () => {
  const choices = {
    format: ['text', 'csv', 'binary', 'xml'],
    delimiter: ['', 'ab', 'é', '\n', 'a', '"', ';'],
    null: [';', '"', '\r'],
    quote: ['', ';'],
    escape: ['ab', '!'],
    header: ['off', 'maybe', 'match'],
    force_quote: [['c1']],
    force_null: [['c1'], 'c1'],
    force_not_null: [['c2']],
    colour: ['red'],
  };
  const options = Object.entries(choices).flatMap(([name, values]) => values.map((value) => ({ [name]: value })));
  for (const format of choices.format.slice(0, 3)) {
    for (const given of options.map((option) => ({ format, ...option }))) {
      expect(inVarve(given, Buffer.alloc(0), 1), optionList(given)).toEqual(await inPostgres(given, Buffer.alloc(0)));
    }
  }
});

test('output', async () => {
  const rows = [...PIECES, ...HAZARDS, '', '\b\f\v\t\x01', null].map((text) => [text, text]);
  await client.query('DELETE FROM t');
  for (const row of rows) await client.query('INSERT INTO t VALUES ($1, $2)', row);
  const all = [{}, { delimiter: '"' }, { format: 'csv' }, { format: 'csv', escape: '\\', force_quote: ['c1'] }];
  for (const given of all) {
    for (const types of [TYPES, [T.text]]) {
      const { columns, options } = copyTarget(types, given, 'to');
      const sql = `COPY (SELECT ${columns.map(({ name }) => name)} FROM t ORDER BY ctid) TO STDOUT ${optionList(given)}`;
      const theirs = await client.query(copyStreams.to(sql)).toArray();
      const ours = bodiesOf(encodeCopyRows(batchOf(rows, types), types, options, DEFAULT_FORMAT));
      expect(String(Buffer.concat(ours))).toBe(String(Buffer.concat(theirs)));
    }
  }
});
