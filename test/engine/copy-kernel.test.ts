// The kernel that reads lines of COPY, against the scalar decoder.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { decodePlainLines } from '../../src/statements/copy-decode.ts';
import { decodeCopy } from '../../src/formats/copy/decode.ts';
import { resolveCopyOptions } from '../../src/formats/copy/options.ts';
import { splitLines } from '../../src/runtime/line-kernels.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { T } from '../../src/types/sql-type.ts';
import { rowsOf } from '../../src/types/vector.ts';
import { copyTarget, splitAll } from '../support/copy-data.ts';

const TIMES = [
  '2024-02-29 23:59:59',
  '1900-03-01T00:00:00.5Z',
  '0001-01-01 12:00:00.000001-09:30',
  '2023-12-31 01:02:03.1234567+15',
  'infinity',
  '2024-08-31 24:00:00',
];
const SPELLINGS = {
  int2: ['0', '-0', '32767', '-32768', ' 7', '007'],
  int4: ['2147483647', '-2147483648', '-12', '+5'],
  int8: ['999999999999999999', '-9223372036854775808', '1'],
  float8: [
    '0',
    '-0',
    '12345678',
    '123456789.12345',
    '.5',
    '5.',
    '-12.25',
    '0.1',
    '9007199254740993',
    '0.30000000000000004',
    '1e10',
    'NaN',
  ],
  timestamp: TIMES,
  timestamptz: TIMES,
  text: ['', 'x', 'N', 'żółw, a turtle of more than sixteen bytes'],
  numeric: ['1.50', '-3'],
  bool: ['t', 'no'],
  jsonb: ['1', '[]'],
  uuid: ['A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11', 'a0eebc999c0b4ef8bb6d6bb9bd380a11'],
};
const NOISE = ['1', '9', '.', '-', ':', '"', '\\', '\t', ';', '\n', '\r', '\\.', 'x', ''];

test('gives the same rows as the scalar decoder, or declines', () => {
  const random = seeded(1);
  let accepted = 0;
  for (let round = 0; round < 4000; round++) {
    const columns = Array.from({ length: 1 + random.below(4) }, (_, at) => ({
      name: `c${at}`,
      type: T[random.pick(Object.keys(SPELLINGS))],
    }));
    const given = random.pick([
      [],
      [
        { name: 'format', value: 'csv' },
        { name: 'delimiter', value: ';' },
      ],
      [{ name: 'null', value: random.pick(['N', '0', '\\']) }],
    ]);
    const target = {
      table: 't',
      columns,
      options: resolveCopyOptions(
        given,
        'from',
        columns.map(({ name }) => name),
      ),
    };
    const cell = ({ type }) => (random.below(6) ? random.pick(SPELLINGS[type.name]) : target.options.null);
    const lines = Array.from({ length: 2 + random.below(4) }, () => columns.map(cell).join(target.options.delimiter));
    const clean = lines.join(random.pick(['\n', '\r\n'])) + random.pick(['', '', '\n']);
    const at = random.below(clean.length);
    const text = random.below(2) ? clean : clean.slice(0, at) + random.pick(NOISE) + clean.slice(at + 1);

    const format = { ...DEFAULT_FORMAT, timeZone: random.pick(['UTC', '<+05>-05', 'Europe/Madrid']) };
    const types = columns.map(({ type }) => type);
    const step = 1 + random.below(60);
    const chunks = splitAll(text, target, step);
    expect(chunks, text).toEqual(splitAll(text, target, step, () => undefined));
    for (const chunk of chunks) {
      const batch = decodePlainLines(chunk, target, format);
      if (!batch) continue;
      expect(rowsOf(batch, types), text).toEqual(rowsOf(decodeCopy(chunk, target, format), types));
      accepted++;
    }
  }
  expect(accepted).toBeGreaterThan(1500);
});

test('reads numbers of every length, and times that repeat, in a chunk of many strips', () => {
  const random = seeded(2);
  const digits = (most) => Array.from({ length: 1 + random.below(most) }, () => random.below(10)).join('');
  const signed = (text) => random.pick(['', '', '-']) + text;
  const types = [T.timestamptz, T.int8, T.float8, T.float8, T.text];
  const lines = Array.from({ length: 3000 }, (_, row) =>
    [
      `2024-01-01 00:00:0${(row >> 2) % 10}.${random.below(2)}+0${random.below(2)}`,
      signed(digits(18)),
      signed(digits(18)),
      signed(`${digits(10)}.${digits(10)}`),
      digits(90),
    ]
      .map((cell) => (random.below(10) ? cell : '\\N'))
      .join('\t'),
  );
  const target = copyTarget(types);
  const [chunk] = splitAll(lines.join('\n'), target);
  const rows = rowsOf(decodePlainLines(chunk, target, DEFAULT_FORMAT), types);
  expect(rows).toHaveLength(lines.length);
  expect(rows).toEqual(rowsOf(decodeCopy(chunk, target, DEFAULT_FORMAT), types));
});

test('reads floats of full precision itself, to the last bit', () => {
  const random = seeded(3);
  const floats = Array.from({ length: 20_000 }, () => (0.1 + random.next()) * 10 ** (random.below(17) - 4));
  // Midpoints between doubles are the hardest to round.
  const texts = [...floats.map(String), '4503599627370496.5', '4503599627370497.5', '9007199254740993.0'];
  const bytes = Buffer.from(`${texts.join('\n')}\n`);
  const syntax = { delimiter: '\t', lineEnd: '\n', opener: '\\', nullMarker: '\\N' };
  expect(splitLines(bytes, texts.length, [{ kind: 'float' }], syntax)[0].raws).toBeLessThan(10);
  const target = copyTarget([T.float8]);
  const rows = splitAll(bytes.toString(), target).flatMap((chunk) =>
    rowsOf(decodePlainLines(chunk, target, DEFAULT_FORMAT), [T.float8]),
  );
  expect(rows.flat()).toEqual(texts.map(Number));
});
