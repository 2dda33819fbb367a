// Files as people and spreadsheets save them, read up to the values that would be sent to the server.
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { xxhash64 } from 'hash-wasm';
import { afterAll, describe, expect, test } from 'vitest';
import { RowCutter } from '../../src/ingest/files/delimited-rows.ts';
import { readDelimited } from '../../src/ingest/files/delimited.ts';
import { InputFile } from '../../src/ingest/files/input.ts';
import { readJsonLines } from '../../src/ingest/files/json-lines.ts';
import { distinctNames, plainName } from '../../src/ingest/files/names.ts';
import { scratchFolder } from '../support/varve.ts';

const folder = scratchFolder();
afterAll(() => fs.rmSync(folder, { recursive: true }));

async function read(content, options = {}) {
  fs.writeFileSync(path.join(folder, 'file'), content);
  const [file] = await InputFile.open(path.join(folder, 'file'));
  const source = await (options.format === 'jsonl'
    ? readJsonLines(file, options, () => {})
    : readDelimited(file, ',', options, () => {}));
  const readers = source.columns.map(({ position, type = 'text', readerFor }) => [position, readerFor(type)]);
  const rows = [];
  for await (const some of source.rows())
    for (const { cells, line } of some) rows.push(readers.map(([at, reader]) => cells[at] && reader(cells[at], line)));
  return { columns: source.columns.map(({ name, type }) => `${plainName(name)} ${type}`), rows };
}

/** The type and the values of a column with these cells. */
async function column(cells, options = {}, delimiter = ',') {
  const { columns, rows } = await read(
    `n${delimiter}v\n${cells.map((cell) => `1${delimiter}"${cell}"\n`).join('')}`,
    options,
  );
  return [columns[1].slice(2), ...rows.map(([, value]) => value)];
}

const HEADER = 'day,place,zip,level\n';
const ROWS = '2024-03-15,Zürich,01234,1234.5\n2024-04-02,Oslo,90210,-3.25\n';
const CLEAN = HEADER + ROWS;
const EXPECTED = {
  columns: ['day date', 'place text', 'zip text', 'level double precision'],
  rows: [
    ['2024-03-15', 'Zürich', '01234', '1234.5'],
    ['2024-04-02', 'Oslo', '90210', '-3.25'],
  ],
};
const SEMICOLONS = CLEAN.replaceAll(',', ';').replaceAll('.', ',');
const dated = (first, second) => CLEAN.replace('2024-03-15', first).replace('2024-04-02', second);

describe('reads like the clean file', () => {
  test.each(
    Object.entries({
      'as it is': CLEAN,
      'with a byte order mark': `\ufeff${CLEAN}`,
      'with CRLF': CLEAN.replaceAll('\n', '\r\n'),
      'with CR': CLEAN.replaceAll('\n', '\r'),
      'without the last line end': CLEAN.trim(),
      'with semicolons and decimal commas': SEMICOLONS,
      'with thousands points': SEMICOLONS.replace('1234,5', '1.234,5'),
      'with thousands commas': CLEAN.replace('1234.5', '"1,234.5"'),
      'with thousands spaces': SEMICOLONS.replace('1234,5', '1\u00a0234,5'),
      "with an accountant's negative": CLEAN.replace('-3.25', '(3.25)'),
      'with a typographic minus': CLEAN.replace('-3.25', '−3.25'),
      "with Excel's sep line": `sep=|\n${CLEAN.replaceAll(',', '|')}`,
      'with a title': `Levels in spring\n${CLEAN}`,
      'with a padded title and an empty row': `Levels,,,\n,,,\n${CLEAN}`,
      'with details of the export': `Exported,2024-05-01\nBy,Ana\n\n${CLEAN}`,
      'with names of groups': `When,Where,Where,\n${CLEAN}`,
      'with a row of units': `${HEADER},,,mm\n${ROWS}`,
      'with a row of totals': `${CLEAN}Total,,,1231.25\n`,
      'with empty rows': `\n${CLEAN.replaceAll('\n', '\n,,,\n  \n\n')}`,
      'with empty columns at both sides': CLEAN.replace(/^.+$/gm, ',$&,'),
      'with names in capitals': HEADER.toUpperCase() + ROWS,
      'with spaces around the cells': CLEAN.replaceAll(',', ' , '),
      'with every cell in quotes': CLEAN.replace(/[^,\n]+/g, '"$&"'),
      'with comments': `# Levels; by day, by place\n# in mm\n${HEADER}# checked\n${ROWS}`,
      'with its header in a comment': `# Levels, in spring\n# ${CLEAN}`,
      'with its header repeated': HEADER + ROWS.replace('\n', `\n${HEADER}`),
      'with a footer': `${CLEAN}Source: the waterworks\nPage 1,,,\n`,
      'with a footer set apart': `${CLEAN},,,\nEnd,,,\n`,
      'with commas in a preamble above semicolons': `Levels;April\n\nSite;North\nMean;1.204,10 mm\n\nSome are late, some lost.\n\n${SEMICOLONS}`,
      'with aligned columns': CLEAN.replaceAll(',', '    ').replace('   -', '-'),
      'with aligned columns and decimal commas': SEMICOLONS.replaceAll(';', '   '),
      'with a rule under the header': `${HEADER}---,-----,---,-----\n${ROWS}`,
      'with single spaces': CLEAN.replaceAll(',', ' '),
      'in UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
      'in big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
      'in a code fence': `\`\`\`csv\n${CLEAN}\`\`\`\n`,
      'with the day first': dated('15/03/2024', '02/04/2024'),
      'with the month first': dated('3/15/2024', '4/2/2024'),
      'with dotted dates': dated('15.03.2024', '2.4.2024'),
      'with the year and slashes': dated('2024/03/15', '2024/4/2'),
      "with months' names": dated('15-MAR-24', '"Tuesday, April 2nd, 2024"'),
    }),
  )('%s', async (_, content) => expect(await read(content)).toEqual(EXPECTED));

  test.each([
    [Buffer.from(`\ufeff${CLEAN}`, 'utf16le'), { encoding: 'utf-16' }],
    [Buffer.from(CLEAN, 'latin1'), { encoding: 'windows-1252' }],
    [`${CLEAN}Source: the waterworks\n`, { skipLines: [[4, 4]] }],
    [`a,b,c,d\n${CLEAN}`, { header: 2 }],
  ])('with options %#', async (content, options) => expect(await read(content, options)).toEqual(EXPECTED));

  const objects = EXPECTED.rows.map(([day, place, zip, level]) => ({ day, place, zip, level: Number(level) }));
  const lines = objects.map((object) => JSON.stringify(object));
  test.each(
    Object.entries({
      lines: `\ufeff${lines.join('\r\n\r\n')}`,
      'an array': JSON.stringify(objects),
      'an envelope': JSON.stringify({ page: 1, tags: ['a'], result: { items: objects } }, null, 2),
      'an indented array': JSON.stringify(objects, null, 2),
      'lines with a comment and stray commas': `// export\n${lines.join(',\n').replace('}', ',}')}`,
    }),
  )('as JSON: %s', async (_, content) => expect(await read(content, { format: 'jsonl' })).toEqual(EXPECTED));
});

test.each([
  [
    ['1', '-9223372036854775808'],
    ['bigint', '1', '-9223372036854775808'],
  ],
  [['9223372036854775808'], ['numeric', '9223372036854775808']],
  [
    ['9007199254740993', '0.5'],
    ['numeric', '9007199254740993', '0.5'],
  ],
  [
    ['0.30000000000000004', '1e-3', 'NaN'],
    ['double precision', '0.30000000000000004', '1e-3', 'NaN'],
  ],
  [
    ['1.234', '5.678'],
    ['double precision', '1.234', '5.678'],
  ],
  [
    ['1.234', '5,6'],
    ['double precision', '1234', '5.6'],
  ],
  [
    ['1.5', '2,5'],
    ['text', '1.5', '2,5'],
  ],
  [
    ['1', 'n/a', '#DIV/0!'],
    ['bigint', '1', undefined, undefined],
  ],
  [
    ['DE', 'NA'],
    ['text', 'DE', 'NA'],
  ],
  [
    ['12', '007'],
    ['text', '12', '007'],
  ],
  [['+4712345678'], ['text', '+4712345678']],
  [['192.168.100.200'], ['text', '192.168.100.200']],
  [['1.2.10'], ['text', '1.2.10']],
  [
    ['F', 'F'],
    ['text', 'F', 'F'],
  ],
  [
    ['TRUE', 'False'],
    ['boolean', 'TRUE', 'False'],
  ],
  [
    ['2024-02-29', '2023-02-29'],
    ['text', '2024-02-29', '2023-02-29'],
  ],
  [
    ['1/31/2024 12:05 AM', '2/1/2024'],
    ['timestamp with time zone', '2024-01-31 00:05:00', '2024-02-01'],
  ],
  [['Fri, 15 Mar 2024 10:00:00 GMT'], ['timestamp with time zone', '2024-03-15 10:00:00Z']],
  [['2024-05-01T00:00:00+05:30:00'], ['timestamp with time zone', '2024-05-01T00:00:00+05:30:00']],
  [
    ['8:00', '24:00'],
    ['time without time zone', '08:00:00', '24:00:00'],
  ],
  [['2:10'], ['text', '2:10']],
  [['1:02:03 pm'], ['time without time zone', '13:02:03']],
])('the cells %j', async (cells, expected) => expect(await column(cells)).toEqual(expected));

describe('what is ambiguous is asked, with the line, the value and the option', () => {
  test('the order of day and month', async () => {
    const cells = ['01/01/2024', '01/02/2024'];
    await expect(column(cells)).rejects.toThrow(
      /line 3.*"01\/02\/2024".*--date-order dmy for 2024-02-01.*mdy for 2024-01-02/,
    );
    expect(await column(cells, { dateOrder: 'dmy' })).toEqual(['date', '2024-01-01', '2024-02-01']);
    await expect(column(['13/01/2024', '01/13/2024'])).rejects.toThrow(/line 3.*"01\/13\/2024".*--date-order/);
    expect((await read('a,b\n01/02/2024,13/02/2024\n')).rows).toEqual([['2024-02-01', '2024-02-13']]);
  });

  test('the decimal mark', async () => {
    await expect(column(['1,234'])).rejects.toThrow(/line 2.*"1,234".*--decimal \. for 1234.*--decimal , for 1.234/);
    await expect(column(['1.234'], {}, ';')).rejects.toThrow(/line 2.*"1.234".*--decimal/);
    expect(await column(['1.234'], { decimal: ',' }, ';')).toEqual(['bigint', '1234']);
    expect((await read('a;b\n1.234;0,5\n')).rows).toEqual([['1234', '0.5']]);
  });

  test.each([
    [ROWS, /line 1: .*looks like data.*--header 0/],
    ['name,n\na,1\nTotal,1\n', /line 3: "Total".*--totals skip/],
    [`${CLEAN}2024-05-01,Li`, /line 4: .*2 cells.*--skip-lines 4.*--short-rows/],
    [`${CLEAN}2024-05-0`, /line 4: .*1 cells/],
    ['name     city      n\nAnn Lee  New York  1\nBo       Oslo      2\nCy                 3\n', /line 4: .*2 cells/],
    [`${CLEAN}2024-05-01,Lima, Peru,1,2\n`, /line 4: .*5 cells/],
    [`${CLEAN}2024-05-01,"Lima,1,2\n`, /line 4: a quote/],
    [`${CLEAN}Average,,,615.6\n`, /line 4: "Average" may start a footer.*--totals skip/],
    ['name,n\na,1\nb,2\n\nSigned by Ana,\n', /line 5: .*may start a footer/],
    ['  101   2024-03-14   4.5\n  102   2024-03-14  -1.0\n', /line 1: .*looks like data/],
    [
      'id   day          t\n101  2024-03-14   4.5\n102               1.0\n103  2024-03-15   2\n104  2024-03-15   2\n',
      /line 3: .*2 cells/,
    ],
    ['name,n\na,1\nb,2\nSigned by Ana,\n', /line 4: .*may start a footer/],
    ['\n\n', /empty/],
  ])('the shape of the table %#', async (content, message) => expect(read(content)).rejects.toThrow(message));

  test.each(['{"a": 1', '{"a": "x}', '{"a": nope}', '17'])('the line of JSON %s', async (bad) => {
    const content = `{"a": 1}\n${bad}\n{"a": NaN}\n`;
    await expect(read(content, { format: 'jsonl' })).rejects.toThrow(/^line 2: .*--skip-lines 2/);
    expect((await read(content, { format: 'jsonl', skipLines: [[2, 2]] })).rows).toEqual([['1'], ['NaN']]);
  });
});

test.each([
  ['timestamps', 'at\n2024-03-14 08:00:00\n2024-03-14 09:00:00\n', [['2024-03-14 08:00:00'], ['2024-03-14 09:00:00']]],
  ['sentences', 'event\npump 1 started\npump 2 stopped\n', [['pump 1 started'], ['pump 2 stopped']]],
  [
    'values that start with #',
    'colour,n\n#ff0000,1\n#00ff00,2\n',
    [
      ['#ff0000', '1'],
      ['#00ff00', '2'],
    ],
  ],
  [
    'a column named #',
    '#,w\n1,a\n2,b\n',
    [
      ['1', 'a'],
      ['2', 'b'],
    ],
  ],
  [
    'a last row with an odd key',
    'id,n\n1,5\nX9,\n',
    [
      ['1', '5'],
      ['X9', undefined],
    ],
  ],
  [
    'inches',
    'w,n\n"5" pipe,1\n6" pipe,2\n',
    [
      ['"5" pipe', '1'],
      ['6" pipe', '2'],
    ],
  ],
])('a table of %s is taken as it stands', async (_, content, rows) => expect((await read(content)).rows).toEqual(rows));

test('Windows-1252 has its own letters where Latin-1 has control characters', async () => {
  expect((await read(Buffer.from('w\n\x80\n', 'latin1'), { encoding: 'windows-1252' })).rows).toEqual([['€']]);
});

test("the tables of InfluxDB's annotated CSV make one, with their defaults and types", async () => {
  const table = (type, tag, row) =>
    `#datatype,string,dateTime:RFC3339,${type},string\r\n#default,_result,,,\r\n,result,_time,_value,${tag}\r\n,,${row}\r\n\r\n`;
  expect(
    await read(
      table('double', 'room', '2024-05-01T08:00:00Z,21,101') + table('long', 'site', '2024-05-01T09:00:00Z,410,x'),
    ),
  ).toEqual({
    columns: ['result text', '_time timestamp with time zone', '_value double precision', 'room text', 'site text'],
    rows: [
      ['_result', '2024-05-01T08:00:00Z', '21', '101', undefined],
      ['_result', '2024-05-01T09:00:00Z', '410', undefined, 'x'],
    ],
  });
});

test('a JSON object whose rows are in doubt is asked about', async () => {
  const json = (content, options) => read(content, { format: 'jsonl', ...options });
  const two = '{"a": [{"n": 1}], "b": [{"n": 2}]}';
  await expect(json(two)).rejects.toThrow(/"a", "b".*--rows-at/);
  expect((await json(`${two}\n${two}`, { rowsAt: 'b' })).rows).toEqual([['2'], ['2']]);
  expect((await json(two, { rowsAt: '.' })).columns).toEqual(['a jsonb', 'b jsonb']);
  await expect(json('{"hourly": {"t": [1, 2], "v": [3, 4]}}')).rejects.toThrow(/"hourly.t" holds plain arrays/);
});

test('the quick way of cutting rows agrees with the careful one', () => {
  const cell = fc.constantFrom(
    '',
    'a',
    'b c',
    ' d',
    '"e,f"',
    '"g""h"',
    '" i"',
    '"j" ',
    'k"l',
    '"m"n',
    '"o\np"',
    '""',
    '\t',
  );
  const text = fc
    .array(fc.array(cell, { minLength: 1, maxLength: 3 }), { maxLength: 3 })
    .map((rows) => rows.map((cells) => `${cells.join()}\n`).join(''));
  const cut = (all) => new RowCutter(',').push(all).map(({ cells }) => cells);
  // A padded line sends the whole piece the careful way.
  fc.assert(
    fc.property(text, (all) => expect(cut(all)).toEqual(cut(`${all} \n`)) && undefined),
    { seed: 1, numRuns: 1000 },
  );
});

test('quoted cells come back whole wherever the text is cut', () => {
  const cell = fc.string({ unit: fc.constantFrom('a', ',', '"', '\n', '\r', ' '), minLength: 1 });
  const table = fc.array(fc.array(cell, { minLength: 1 }));
  const property = fc.property(
    table,
    fc.integer({ min: 1, max: 9 }),
    fc.constantFrom('\n', '\r\n', '\r'),
    (rows, step, end) => {
      const text = rows.map((cells) => cells.map((text) => `"${text.replaceAll('"', '""')}"`).join()).join(end);
      const cutter = new RowCutter(',');
      const pieces = text.match(new RegExp(`.{1,${step}}`, 'gs')) ?? [];
      expect([...pieces.flatMap((piece) => cutter.push(piece)), ...cutter.finish()].map(({ cells }) => cells)).toEqual(
        rows,
      );
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('the frames of a zstd file are joined, and their checksums are verified', async () => {
  // Each frame has one uncompressed block. The checksum is the low half of the text's XXH64.
  const frame = async (text, stored = text) => {
    const header = Buffer.of(0x28, 0xb5, 0x2f, 0xfd, 0x24, text.length, (text.length << 3) | 1, 0, 0);
    return Buffer.concat([header, Buffer.from(stored), Buffer.from((await xxhash64(text)).slice(-8), 'hex').reverse()]);
  };
  const first = await frame('n,level\n1,10\n');
  expect((await read(Buffer.concat([first, await frame('2,20\n')]))).rows).toEqual([
    ['1', '10'],
    ['2', '20'],
  ]);
  await expect(read(Buffer.concat([first, await frame('2,20\n', '2,21\n')]))).rejects.toThrow(
    /zstd .* checksum is wrong/,
  );
});

test('names that repeat are numbered, within the length of a name', () => {
  const long = plainName('é'.repeat(40));
  expect(distinctNames(['a', 'a', 'a_2', long, long])).toEqual([
    'a',
    'a_3',
    'a_2',
    'é'.repeat(31),
    `${'é'.repeat(30)}_2`,
  ]);
});
