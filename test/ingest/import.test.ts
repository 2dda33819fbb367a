import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { DuckDBInstance } from '@duckdb/node-api';
import { strToU8, unzipSync, zipSync } from 'fflate';
import { afterAll, describe, expect, test } from 'vitest';
import { encodeThrift, i64 } from '../../src/storage/parquet/thrift.ts';
import { useVarve } from '../support/fixture.ts';
import { scratchFolder, varveBin } from '../support/varve.ts';

const varve = useVarve();
const folder = scratchFolder();
afterAll(() => fs.rmSync(folder, { recursive: true }));

function write(name, content) {
  fs.writeFileSync(path.join(folder, name), content);
  return name;
}

function run(args, env = {}) {
  const options = { cwd: folder, env: { ...varve.server.env, ...env } };
  return new Promise((resolve) =>
    execFile(process.execPath, [varveBin(), 'import', ...args], options, (error, stdout, stderr) =>
      resolve({ ok: !error, stdout, stderr }),
    ),
  );
}

async function query(sql) {
  return (await varve.connect()).rows(sql);
}

async function loaded(table, args) {
  const { ok, stderr } = await run([...args, '--table', table]);
  expect(ok, stderr).toBe(true);
  const types = await query(`SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
    WHERE attrelid = '${table}'::regclass AND attnum > 0 ORDER BY attnum`);
  return { types: types.flat(), rows: await query(`SELECT * FROM ${table} ORDER BY 1`), notes: stderr };
}

const sample = (name) => path.join(import.meta.dirname, 'samples', name);
const zip = (files) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, strToU8(text)])), { level: 0 });

/** A Parquet file whose footer gives its one row group this size. */
function parquetOfSize(bytes) {
  const chunk = { 2: i64(4), 3: { 1: 2, 2: [0], 3: ['n'], 4: 0, 5: i64(1), 6: i64(bytes), 7: i64(0), 9: i64(4) } };
  const footer = encodeThrift({
    1: 1,
    2: [
      { 4: 'schema', 5: 1 },
      { 1: 2, 3: 1, 4: 'n' },
    ],
    3: i64(1),
    4: [{ 1: [chunk], 2: i64(bytes), 3: i64(1) }],
  });
  return Buffer.concat([Buffer.from('PAR1'), footer, Buffer.of(footer.length, 0, 0, 0), Buffer.from('PAR1')]);
}

const CSV = 'time,zip,level,ok\n2024-03-15 10:00:00,01234,1.5,true\n2024-03-16 11:00:00,90210,,false\n';
const JSON_LINES =
  '{"time":"2024-03-15T10:00:00Z","zip":"01234","level":1.5,"ok":true}\n{"zip":"90210","time":"2024-03-16T11:00:00Z","ok":false}\n';

describe('each format', () => {
  test.each([
    ['a.csv', CSV],
    ['b.TSV', CSV.replaceAll(',', '\t')],
    ['c.jsonl', JSON_LINES],
    ['d.csv.gz', gzipSync(CSV)],
    ['e.ndjson.gz', gzipSync(JSON_LINES)],
    ['f', JSON_LINES],
    ['g.zip', zip({ 'export/g.csv': CSV, '__MACOSX/export/._g.csv': '\0' })],
    ['h.csv', Buffer.from(`\ufeff${CSV}`, 'utf16le').swap16()],
  ])('%s', async (name, content) => {
    expect(await loaded(name[0], [write(name, content)])).toEqual({
      types: ['time timestamp with time zone', 'zip text', 'level double precision', 'ok boolean'],
      rows: [
        ['2024-03-15 10:00:00+00', '01234', '1.5', 't'],
        ['2024-03-16 11:00:00+00', '90210', null, 'f'],
      ],
      notes: '',
    });
  });

  test('Parquet keeps its types and every digit', async () => {
    const file = path.join(folder, 'typed.parquet');
    const duckdb = await (await DuckDBInstance.create()).connect();
    await duckdb.run(`COPY (SELECT 9007199254740993 + i AS big, i::int AS small, 0.1::float AS single,
      -12345678901234567890.05::decimal(30, 2) AS exact, timestamptz '1969-12-31 23:59:59.000001+00' AS instant,
      timestamp '2024-03-15 10:00:00.123456' AS clock, date '2024-02-29' AS day, time '10:11:12.5' AS hour,
      if(i = 0, 'a\tb\\', NULL) AS words, 'ab'::blob AS bytes, [i, NULL] AS list, {x: 'y', z: i = 0} AS fields,
      map {'k': 1.5} AS pairs, uuid '00000000-0000-0000-0000-0000000000ff' AS id
      FROM range(10000) t(i)) TO '${file}' (ROW_GROUP_SIZE 6000)`);
    const { types, rows } = await loaded('typed', [
      file,
      '--type',
      'id=uuid',
      write('typed.parquet.gz', gzipSync(fs.readFileSync(file))),
    ]);
    expect(types.map((type) => type.replace(/^\S+ /, '')).join()).toBe(
      'bigint,integer,real,numeric,timestamp with time zone,timestamp without time zone,date,time without time zone,text,bytea,jsonb,jsonb,jsonb,uuid',
    );
    expect(rows).toHaveLength(20_000);
    expect(rows[0].join('|')).toBe(
      '9007199254740993|0|0.1|-12345678901234567890.05|1969-12-31 23:59:59.000001+00|2024-03-15 10:00:00.123456|2024-02-29|' +
        '10:11:12.5|a\tb\\|\\x6162|[0, null]|{"x": "y", "z": true}|{"k": 1.5}|00000000-0000-0000-0000-0000000000ff',
    );
    expect(rows.at(-1).slice(8, 12)).toEqual([null, '\\x6162', '[9999, null]', '{"x": "y", "z": false}']);
    const cut = await run([write('cut.parquet', fs.readFileSync(file).subarray(0, 5000))]);
    expect(cut.stderr).toMatch(/cut.parquet: it cannot be read as Parquet/);
  });
});

test.each([
  ['int96-far-dates.parquet', 'fixed|2025-06-30 00:00:00;historic|1600-01-01 00:00:00;open ended|9999-12-31 00:00:00'],
  ['footer-row-count-zero.parquet', '11;22;33'],
  ['large-list.parquet', '[3];[1, 2]'],
  ['string-view.parquet', `a;${'b'.repeat(30)}`],
  ['readings.csv.zst', '2024-03-14 08:00:00+00|Küche|20.5;2024-03-14 09:00:00+00|Büro|21.5'],
])('%s gives its rows', async (name, expected) => {
  const { rows } = await loaded(name.replace(/\W/g, '_'), [sample(name)]);
  expect(rows.map((row) => row.join('|')).join(';')).toBe(expected);
});

test('a decimal of 256 bits keeps every digit', async () => {
  const { rows } = await loaded('wide', [sample('decimal-256.parquet')]);
  expect(rows).toHaveLength(6);
  for (const [value, wanted] of rows) expect(value).toBe(wanted);
});

test('a sheet is read like a CSV file, with its own dates and numbers', async () => {
  const parts = unzipSync(fs.readFileSync(sample('readings.xlsx')));
  const [words, number, date] = [
    (text) => `t="inlineStr"><is><t>${text}</t></is>`,
    (value) => `><v>${value}</v>`,
    (days) => `s="1"><v>${days}</v>`,
  ];
  const rows = [
    [words('Readings')],
    [],
    ['time', 'zip', 'level', 'clock'].map(words),
    [date('45365.333333333328'), words('01234'), number('0.10000000000000001'), date('0.5')],
    [date('45366'), words('90210'), 't="e"><v>#DIV/0!</v>', date('0')],
    [words('Total'), words(''), number('0.1')],
  ].map(
    (cells, at) =>
      `<row r="${at + 1}">${cells.map((cell, column) => `<c r="${'ABCD'[column]}${at + 1}" ${cell}</c>`).join('')}</row>`,
  );
  parts['xl/worksheets/sheet1.xml'] = strToU8(`<worksheet><sheetData>${rows.join('')}</sheetData></worksheet>`);
  const file = write('book.xlsx', zipSync(parts));
  expect(await loaded('book', [file])).toEqual({
    types: ['time timestamp with time zone', 'zip text', 'level double precision', 'clock time without time zone'],
    rows: [
      ['2024-03-14 08:00:00+00', '01234', '0.1', '12:00:00'],
      ['2024-03-15 00:00:00+00', '90210', null, '00:00:00'],
    ],
    notes: expect.stringMatching(/header is on line 3.*line 6: "Total"/s),
  });
  expect((await run([file, '--sheet', 'absent'])).stderr).toMatch(/it has the sheets .*--sheet/);
});

test('each table in an archive is loaded, and the rest is named', async () => {
  const { stdout, stderr } = await run([
    write('both.zip', zip({ 'one.csv': CSV, 'two.jsonl': JSON_LINES, 'README.txt': 'Hi' })),
  ]);
  expect(stdout).toMatch(/Created one with 2 rows.*Created two with 2 rows/s);
  expect(stderr).toMatch(/"README.txt" .* left out/);
});

test('line protocol goes to the tables of its measurements, all of it or none', async () => {
  const point = (n) => `air,room=r${n % 3} temp=${n},remark="${'x'.repeat(200)}\n# more" ${1_700_000_000 + n}\n`;
  const points = `# DDL\nCREATE DATABASE home\n${Array.from({ length: 12_000 }, (_, n) => point(n)).join('')}door open=t 1700000000\n`;
  const file = write('export.txt', `${points}air temp=oops 1700000000\n`);
  expect((await run([file])).stderr).toMatch(/small for nanoseconds.*--epoch/);
  expect((await run([file, '--epoch', 's'])).stderr).toMatch(/line 24004: .*--skip-lines 24004/);
  expect(await query(`SELECT to_regclass('air'), to_regclass('line_protocol_dead_letters')`)).toEqual([[null, null]]);
  const { stdout } = await run([file, write('again.lp', point(1)), '--epoch', 's', '--skip-lines', '24004']);
  expect(stdout).toMatch(/Wrote 12,001 points/);
  expect(await query(`SELECT count(*), min(time), min(length(remark)), (SELECT open FROM door) FROM air`)).toEqual([
    ['12000', '2023-11-14 22:13:20+00', '207', 't'],
  ]);
});

test('a local time that comes twice, or never, is not given an instant silently', async () => {
  const clocks = ['01:30', '02:00', '02:30', '02:00', '02:30', '03:00'];
  const vienna = ['--timezone', 'Europe/Vienna'];
  const autumn = [write('autumn.csv', `at\n${clocks.map((clock) => `2024-10-27 ${clock}:00\n`).join('')}`), ...vienna];
  expect((await run(autumn)).stderr).toMatch(/line 3: "2024-10-27 02:00:00" is ambiguous.*--clock-change/);
  const { rows } = await loaded('autumn', [...autumn, '--clock-change', 'in-order']);
  expect(rows.map(([at]) => at.slice(11, 16))).toEqual(['23:30', '00:00', '00:30', '01:00', '01:30', '02:00']);
  expect((await run([write('spring.csv', 'at\n31.03.2024 02:30\n'), ...vienna])).stderr).toMatch(
    /line 2: .* does not exist/,
  );
});

test('a late value widens its column, and several files make one table', async () => {
  const many = Array.from({ length: 30_000 }, (_, n) => `${n},${n},${n}\n`).join('');
  const files = [write('early.csv', `n,a,b\n${many}30000,0.5,broken\n`), write('late.csv', 'n,c\n30001.5,x\n')];
  const { types, rows, notes } = await loaded('widened', files);
  expect(types).toEqual(['n double precision', 'a double precision', 'b text', 'c text']);
  expect(rows.slice(-2)).toEqual([
    ['30000', '0.5', 'broken', null],
    ['30001.5', null, null, 'x'],
  ]);
  expect(notes).toMatch(/early.csv: line 30002, column "b": "broken" .* --null/);
});

test("it appends by name, in the table's own types", async () => {
  await query(`CREATE TABLE existing (id serial, "Sensor ID" text, n int, at timestamptz)`);
  const file = write('more.csv', 'AT;sensor id;N;extra\n1700000000;007;12,0;x\n');
  expect((await run([file, '--table', 'existing'])).stderr).toMatch(/no column "extra".* --ignore extra/);
  expect((await run([file, '--table', 'existing', '--ignore', 'extra'])).stderr).toMatch(
    /line 2.*"1700000000".*--epoch/,
  );
  const { rows } = await loaded('existing', [file, '--ignore', 'extra', '--epoch', 's']);
  expect(rows).toEqual([['1', '007', '12', '2023-11-14 22:13:20+00']]);
});

test('a fault in any file loads nothing, and is reported by its line in the file', async () => {
  await query('CREATE TABLE strict (words text, n smallint)');
  const files = [
    write('fine.csv', 'n\n1\n'),
    write('strict.csv', 'Title\n\nwords,n\n"two\nlines",1\n\nx,2\ny,70000\n'),
  ];
  const { ok, stderr } = await run(files);
  expect(ok).toBe(false);
  expect(stderr).toMatch(/nothing was loaded: strict.csv: line 8, column "n": .*70000/);
  expect((await run([write('strict.tsv', 'n\twords\n1\tx\n70000\ty\n')])).stderr).toMatch(/line 3, column "n"/);
  expect(await query("SELECT to_regclass('fine'), (SELECT count(*) FROM strict)")).toEqual([[null, '0']]);
});

test.each([
  ['tidy', 'n,w\n1,a\n2,\n'],
  ['windows', '\ufeffn,w\r\n1,a\r\n2,'],
  ['mixed', 'n,w\r\n1,a\n2,\r'],
  ['padded', 'n,w\n1,a \n2, \n'],
  ['spaced', 'n,w\n1,a\n\n2,\n,\n'],
  ['marked', 'n,w\n1,a\n2,\\N\n'],
  ['quoted', 'n,w\n1,a\n2,""\n'],
  ['enclosed', '"n","w"\n"1","a"\n2,\n'],
  ['gapped', 'n,w\n1,"a" \n2,\n'],
  ['totalled', 'n,w\n1,a\n2,\nTotal,\n'],
  ['ragged', 'n,w\n1,a,\n2,\n'],
])('a %s file gives the same rows, whether or not it can be sent as it stands', async (name, content) => {
  expect((await loaded(name, [write(`${name}.csv`, content)])).rows).toEqual([
    ['1', 'a'],
    ['2', null],
  ]);
});

test('names, types and values from the user stay text', async () => {
  const file = write(
    `x"; DROP TABLE a; --.csv`,
    `"a""); DROP TABLE a; --",select,,Größe (m),select\n'); --,"\\.",1,2,3\n`,
  );
  expect((await run([file])).stdout).toMatch(/^Created x_drop_table_a with 1 row/);
  expect(await query('SELECT a_drop_table_a, "select", column_3, größe_m, select_2 FROM x_drop_table_a')).toEqual([
    ["'); --", '\\.', '1', '2', '3'],
  ]);
  expect((await run([file, '--table', 'my "own" table'])).stdout).toMatch(/^Created "my ""own"" table"/);
  expect((await run([file, '--table', 'other', '--type', 'select=text); DROP TABLE a; --'])).stderr).toMatch(/--type/);
});

test('options state types, the time zone and a missing header', async () => {
  const file = write('bare.csv', '2024-03-15 10:00,1.234,45366.5\n');
  const types = ['--type', 'column_2=numeric(5,2)', '--type', 'column_3=timestamp', '--epoch', 'excel'];
  const { rows } = await loaded('stated', [file, '--header', '0', '--timezone', 'Europe/Madrid', ...types]);
  expect(rows).toEqual([['2024-03-15 09:00:00+00', '1.23', '2024-03-15 12:00:00']]);
});

test.each([
  ['a missing file', () => run(['absent.csv']), /absent.csv: there is no such file/],
  ['cut gzip', () => run([write('cut.csv.gz', gzipSync(CSV).subarray(0, 40))]), /gzip data ends too soon/],
  ['another encoding', () => run([write('latin.csv', Buffer.from('BMW,Zürich\n', 'latin1'))]), /--encoding/],
  ['a cut workbook', () => run([write('cut.xlsx', 'PK\x03\x04')]), /zip data cannot be read/],
  [
    'a changed archive',
    () =>
      run([
        write(
          'changed.zip',
          Buffer.from(
            Buffer.from(zip({ 'x.csv': CSV }))
              .toString('latin1')
              .replace('1.5', '2.5'),
            'latin1',
          ),
        ),
      ]),
    /checksum/,
  ],
  [
    'cut zstd',
    () => run([write('cut.zst', fs.readFileSync(sample('readings.csv.zst')).subarray(0, 40))]),
    /zstd data ends too soon/,
  ],
  ['bzip2', () => run([sample('readings.csv.bz2'), '--encoding', 'latin1']), /compressed with bzip2/],
  ['a PDF', () => run([write('scan.csv', '%PDF-1.7\n')]), /application\/pdf/],
  ['a web page', () => run([write('page.xls', '<html><table>')]), /HTML/],
  ['a huge row group', () => run([write('huge.parquet', parquetOfSize(3e9))]), /limit of 2 GB/],
  ['a wrong password', () => run(['absent.csv'], { PGPASSWORD: 'wrong' }), /password authentication failed/],
])('%s gets a message and no stack', async (_, attempt, message) => {
  const { ok, stderr } = await attempt();
  expect([ok, stderr]).toEqual([false, expect.stringMatching(message)]);
  expect(stderr).not.toContain('    at ');
});
