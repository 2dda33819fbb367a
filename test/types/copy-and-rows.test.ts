import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BinaryReader } from '../../src/types/binary-reader.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { binaryFormatter, textFormatter, textParser } from '../../src/types/forms.ts';
import { withModifiers } from '../../src/types/modifiers.ts';
import { encodeCopyHeader, encodeCopyRows, encodeCopyTrailer, encodeDataRows } from '../../src/wire/rows/encode.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchFrom, columnsOf } from '../support/columns.ts';
import { bodiesOf, copyTarget, decodeAll } from '../support/copy-data.ts';

fc.configureGlobal({ seed: 5, numRuns: 60, endOnFailure: true });

const zones = fc.constantFrom('UTC', 'America/St_Johns', '<+05:30>-05:30');
const outcome = (run) => {
  try {
    return run();
  } catch ({ code, message }) {
    return { code, message };
  }
};

test('DataRow cells are the scalar forms', () => {
  const settings = fc.record({
    timeZone: zones,
    dateStyle: fc.constantFrom('ISO', 'ISO', 'German'),
    extraFloatDigits: fc.constantFrom(1, 3, 0, -8),
  });
  const property = fc.property(columnsOf(), settings, fc.boolean(), (columns, chosen, binary) => {
    const format = { ...DEFAULT_FORMAT, ...chosen };
    const types = columns.map(({ type }) => type);
    const formats = types.map(() => binary);
    const formatters = types.map((type) => (binary ? binaryFormatter : textFormatter)(type, format));
    const rows = bodiesOf(encodeDataRows(batchFrom(columns), types, formats, format)).map((body) => {
      const reader = new BinaryReader(body);
      return Array.from({ length: reader.int16() }, () => reader.item()?.toString('latin1'));
    });
    columns.forEach(({ values }, at) => {
      const cell = (value) => (value === null ? undefined : Buffer.from(formatters[at](value)).toString('latin1'));
      expect(rows.map((row) => row[at])).toEqual(values.map(cell));
    });
  });
  fc.assert(property);
});

test('COPY reads back what it writes, however the stream is cut', () => {
  const options = fc.constantFrom(
    {},
    { delimiter: '-', null: 'nil', header: 'true' },
    { format: 'csv', header: 'true' },
    { format: 'csv', quote: "'", escape: '\\', delimiter: '1', null: 'a' },
    { format: 'binary' },
  );
  const property = fc.property(columnsOf(), options, zones, fc.nat(300), (columns, given, timeZone, step) => {
    const format = { ...DEFAULT_FORMAT, timeZone };
    const types = columns.map(({ type }) => type);
    const target = copyTarget(types, given);
    const names = target.columns.map(({ name }) => name);
    const messages = Buffer.concat([
      encodeCopyHeader(names, target.options, format),
      encodeCopyRows(batchFrom(columns), types, target.options, format),
      encodeCopyTrailer(target.options),
    ]);
    const rows = decodeAll(Buffer.concat(bodiesOf(messages)), target, step + 1, format);
    columns.forEach(({ values }, at) => expect(rows.map((row) => row[at])).toEqual(values));
  });
  fc.assert(property);
});

const NUMBERS = /^[-+ ]?\d{0,19}\.?\d{0,9}(e-?\d)?$/;
const TIMES = /^[012]\d{3}-[01]\d-[0-3]\d([ T][0-2]\d:[0-6]\d:[0-6]\d(\.\d{0,7})?( ?(Z|[-+][01]\d(:?[0-6]0)?))?)?$/;

test.each([
  ...[T.int2, T.int4, T.int8].map((type) => [type.name, type, /^[-+]?\d{0,20}$/]),
  ...[T.float4, T.float8].map((type) => [type.name, type, NUMBERS]),
  ...[T.date, T.timestamp, T.timestamptz, withModifiers(T.timestamp, [2])].map((type) => [type.name, type, TIMES]),
  ['bool', T.bool, /^(t|f|tr|true|false|0|1|2|T|no|truer)$/],
  ['varchar', withModifiers(T.varchar, [3]), /^[aé ]{0,5}$/],
])('the quick path for %s agrees with the parser', (_, type, pattern) => {
  const format = { ...DEFAULT_FORMAT, timeZone: 'Europe/Madrid' };
  const [target, parse] = [copyTarget([type]), textParser(type, format)];
  const property = fc.property(fc.stringMatching(pattern), (text) => {
    expect(outcome(() => decodeAll(`${text}\n`, target, 99, format)[0][0])).toEqual(outcome(() => parse(text)));
  });
  fc.assert(property, { numRuns: 600 });
});

test.each([
  [{}, '1\tab\n', 'x\tb\n', '22P02', 'COPY t, line 70001, column c1: "x"'],
  [{}, '1\tab\r\n', '1\tb\n', '22P04', 'COPY t, line 70001'],
  [{}, '1\ta\\\nb\n', '1\n', '22P04', 'COPY t, line 70001: "1"'],
  [{ format: 'csv' }, '1,"a\nb"\n', '1,"a\n', '22P04', 'COPY t, line 140001: "1,"a\n"'],
])('errors name their line in a later chunk: %j %j', (given, good, bad, code, where) => {
  const decode = () => decodeAll(good.repeat(70_000) + bad, copyTarget([T.int4, T.text], given));
  expect(decode).toThrow(expect.objectContaining({ code, fields: expect.objectContaining({ where }) }));
});

test('a row past the limit is refused', () => {
  expect(() => decodeAll(Buffer.alloc(65 * 2 ** 20, 'x'), copyTarget([T.text]))).toThrow(/limit of 64 MB/);
});
