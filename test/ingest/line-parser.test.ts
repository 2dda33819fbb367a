import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseLines } from '../../src/ingest/lines/parse.ts';
import { T } from '../../src/types/sql-type.ts';
import { readerOf } from '../../src/types/vector.ts';

const NOW = 42n;

/** By measurement, each point as an object of its values that are not NULL. */
function points(text, precision = 'ns') {
  const parsed = parseLines(Buffer.from(text), precision, NOW).points.map(({ measurement, length, ...columns }) => {
    const all = [{ name: 'time', type: 'int8', vector: columns.times }, ...columns.tags, ...columns.fields];
    const readers = all.map(({ name, type, vector }) => [name, readerOf(vector, T[type])]);
    const valuesAt = (row) => readers.map(([name, read]) => [name, read(row)]).filter(([, value]) => value !== null);
    return [measurement, Array.from({ length }, (_, row) => Object.fromEntries(valuesAt(row)))];
  });
  return Object.fromEntries(parsed);
}

function rejected(text) {
  const bytes = Buffer.from(text);
  return parseLines(bytes, 'ns', NOW).rejected.map(({ start, end, reason }) => [
    `${bytes.subarray(start, end)}`,
    reason,
  ]);
}

test('reads each type, and steps over comments, empty lines and CRLF', () => {
  const text =
    '\ufeff# note\r\n\r\nm,a=x f=-1.5e3,i=-9223372036854775808i,u=7u,b=F,s="q\\"\\\\\n" 1000\r\n  m,b2=y b=true,f=2i\nn v=1';
  expect(points(text)).toEqual({
    m: [
      { time: 1n, a: 'x', f: -1500, i: -(2n ** 63n), u: { digits: 7n, scale: 0 }, b: false, s: 'q"\\\n' },
      { time: NOW, b2: 'y', b: true, f: 2n },
    ],
    n: [{ time: NOW, v: 1 }],
  });
});

test('of a repeated field, the last value counts', () => {
  expect(points('m s="a",s="bc",v=1,v="x",w="y",w=2\nm s="d",w="z"').m).toEqual([
    { time: NOW, s: 'bc', v: 'x', w: 2 },
    { time: NOW, s: 'd', w: 'z' },
  ]);
});

test.each([
  ['ns', '1700000000123456789', 1_700_000_000_123_456n],
  ['ns', '-1', -1n],
  ['us', '1700000000123456', 1_700_000_000_123_456n],
  ['ms', '1700000000123', 1_700_000_000_123_000n],
  ['ms', '-1500', -1_500_000n],
  ['s', '1700000000', 1_700_000_000_000_000n],
  ['h', '2', 7_200_000_000n],
])('at the precision %s, %s', (precision, time, micros) =>
  expect(points(`m v=1 ${time}`, precision).m[0].time).toBe(micros),
);

test.each([
  ['m', 'no fields'],
  ['m,a v=1', 'tag "a" has no value'],
  ['m,a=1,a=2 v=1', 'given twice'],
  [',a=1 v=1', 'no name'],
  ['m v', 'no value'],
  ['m v=', 'no value'],
  ['m v=1,', 'missing'],
  ['m v=NaN', 'not a number'],
  ['m v=-1u', 'not a number'],
  ['m v=9223372036854775808i', 'out of range'],
  ['m w="open', 'closing quote'],
  ['m v=18446744073709551616u', 'out of range'],
  ['m,t=x s="kept\nm v=9\n",new=1,v=x', 'not a number'],
  ['m v=1 12.5', 'not an integer'],
  ['m v=1 99999999999999999999', 'outside the years'],
  ['m v=1 1 2', 'more text'],
  ['m w="\0"', 'NUL'],
])('sets aside %j, and nothing else', (line, problem) => {
  const text = `m v=1,s="two\nlines"\n${line}\nm s="x"`;
  expect(rejected(text)).toEqual([[line, expect.stringContaining(problem)]]);
  expect(points(text)).toEqual({
    m: [
      { time: NOW, v: 1, s: 'two\nlines' },
      { time: NOW, s: 'x' },
    ],
  });
});

test('sparse points cannot fill the memory', () => {
  const wide = `m ${Array.from({ length: 1500 }, (_, at) => `f${at}=1`)}\n`;
  expect(() => points(wide + 'm f0=1\n'.repeat(12_000))).toThrow(/cells/);
});

test('whatever is written with escapes is read back', () => {
  const word = (start) =>
    fc
      .string({ unit: fc.constantFrom('a', 'é', ' ', ',', '=', '"', '\\'), maxLength: 3 })
      .map((text) => `${start}${text}.`);
  const name = (start) => word(start).filter((text) => !text.includes('\\"'));
  const escaped = (text) => text.replace(/[ ,=]/g, '\\$&');
  const point = fc.record({
    tags: fc.dictionary(word('t'), word('v'), { maxKeys: 3 }),
    fields: fc
      .tuple(
        fc.dictionary(
          name('f'),
          fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0),
          { minKeys: 1, maxKeys: 2 },
        ),
        fc.dictionary(name('i'), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), { maxKeys: 2 }),
        fc.dictionary(name('s'), word(''), { maxKeys: 2 }),
      )
      .map((kinds) => Object.assign({}, ...kinds)),
    time: fc.bigInt(-(10n ** 15n), 9n * 10n ** 15n),
  });
  const spelled = (value) =>
    typeof value === 'string'
      ? `"${value.replace(/["\\]/g, '\\$&')}"`
      : typeof value === 'bigint'
        ? `${value}i`
        : value;
  const line = ({ tags, fields, time }) => {
    const key = ['m', ...Object.entries(tags).map((pair) => pair.map(escaped).join('='))];
    return `${key} ${Object.entries(fields).map(([name, value]) => `${escaped(name)}=${spelled(value)}`)} ${time * 1000n}`;
  };
  const property = fc.property(fc.array(point, { minLength: 1, maxLength: 40, size: 'max' }), (given) => {
    expect(points(given.map(line).join('\n')).m).toEqual(
      given.map(({ tags, fields, time }) => ({ time, ...tags, ...fields })),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('any text gives points with values, and lines that are set aside', () => {
  const text = fc.string({
    unit: fc.constantFrom('m', ' ', 'v=', '1', ',', '"', '\\', '\n', 'i', '-', '#', 'm v=1'),
    maxLength: 12,
  });
  const outcome = (given) =>
    Object.values(points(given))
      .flat()
      .every((point) => Object.keys(point).length > 1) && rejected(given).every(([line]) => line !== '');
  fc.assert(fc.property(text, outcome), { seed: 1, numRuns: 5000 });
});
