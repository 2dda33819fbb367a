import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bodyOf } from '../../src/functions/definition.ts';
import { functionByKey } from '../../src/functions/registry.ts';
import { floorToGrid } from '../../src/types/datetime/calendar.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { textFormatter, textParser } from '../../src/types/forms.ts';
import { T } from '../../src/types/sql-type.ts';

function prepare(key, texts, context = DEFAULT_FORMAT) {
  const definition = functionByKey(key);
  const site = { argTypes: definition.args.map((name) => T[name]), returnType: T[definition.returns], context };
  const args = texts.map((text, index) => (text === null ? null : textParser(site.argTypes[index], context)(text)));
  return { definition, args, body: bodyOf(definition, site), format: textFormatter(site.returnType, context) };
}

function timeBucket(types, texts) {
  const { args, body, format } = prepare(`time_bucket(${types})`, texts);
  return format(body(...args));
}

const ZONED = 'interval,timestamptz,text,timestamptz,interval';

test.each([
  ['interval,timestamp', ['5 minutes', '1969-12-31 23:58'], '1969-12-31 23:55:00'],
  ['interval,timestamp', ['1 week', '2024-03-10 12:00'], '2024-03-04 00:00:00'],
  ['interval,timestamp', ['3 months', '1999-11-30'], '1999-10-01 00:00:00'],
  ['interval,timestamp', ['1 hour', '-infinity'], '-infinity'],
  ['interval,timestamptz', ['1 day', '2024-03-10 01:00+05'], '2024-03-09 00:00:00+00'],
  ['interval,timestamp,timestamp', ['1 week', '2024-03-10 12:00', '2017-12-31'], '2024-03-10 00:00:00'],
  ['interval,timestamp,timestamp', ['1 year', '2024-03-10', '2000-04-01'], '2023-04-01 00:00:00'],
  ['interval,timestamp,interval', ['1 day', '2024-03-10 05:00', '6 hours'], '2024-03-09 06:00:00'],
  ['interval,date', ['1 month', '2024-02-29'], '2024-02-01'],
  ['interval,date,interval', ['1 week', '2024-03-10', '-1 day'], '2024-03-10'],
  [ZONED, ['1 day', '2023-10-29 22:30+00', 'Europe/Madrid', null, null], '2023-10-28 22:00:00+00'],
  [ZONED, ['1 month', '2023-03-31 22:30+00', 'Europe/Madrid', null, null], '2023-03-31 22:00:00+00'],
  [ZONED, ['1 day', '2023-07-01 03:00+00', 'Europe/Madrid', null, '6 hours'], '2023-06-30 04:00:00+00'],
  [ZONED, ['1 hour', '2023-10-29 00:20Z', 'Europe/Oslo', null, null], '2023-10-29 00:00:00+00'],
  [ZONED, ['1 hour', '2023-10-29 01:20Z', 'Europe/Oslo', null, null], '2023-10-29 01:00:00+00'],
  [ZONED, ['1 hour', '2023-03-26 01:05Z', 'Europe/Oslo', null, '20 min'], '2023-03-26 00:20:00+00'],
  [ZONED, ['1 hour', '2023-10-29 01:05Z', 'Europe/Oslo', null, '20 min'], '2023-10-29 00:20:00+00'],
  [ZONED, ['1 hour', '2023-10-29 00:35Z', 'Europe/Oslo', null, '20 min'], '2023-10-29 00:20:00+00'],
  [ZONED, ['1 day', '2023-03-26 04:10Z', 'Europe/Oslo', null, '6 hours'], '2023-03-26 04:00:00+00'],
  [ZONED, ['1 day', '2023-11-05 12:00Z', 'America/Havana', null, null], '2023-11-05 04:00:00+00'],
  ['int4,int4', ['10', '-1'], '-10'],
  ['int8,int8,int8', ['10', '9007199254740993', '4'], '9007199254740984'],
])('time_bucket(%s) of %j is %s', (types, texts, expected) => {
  expect(timeBucket(types, texts)).toBe(expected);
});

test.each([
  ['interval,timestamp', ['0 seconds', '2024-01-01'], '22023'],
  ['interval,timestamp', ['1 month 1 day', '2024-01-01'], '0A000'],
  ['interval,date', ['36 hours', '2024-01-01'], '22023'],
  ['interval,date,interval', ['1 day', '2024-05-10', '2 hours'], '22023'],
  ['int2,int2', ['10', '-32768'], '22008'],
])('time_bucket(%s) of %j fails with %s', (types, texts, code) => {
  expect(() => timeBucket(types, texts)).toThrow(expect.objectContaining({ code }));
});

test.each([
  ['time_bucket(interval,timestamptz)', ['7 hours', null], 'Europe/Madrid'],
  ['time_bucket(interval,timestamp,timestamp)', ['3 days', null, '2030-01-01 00:20'], 'UTC'],
  ['time_bucket(interval,timestamp,interval)', ['1 week', null, '-1 day 2 hours'], 'UTC'],
  ['date_bin(interval,timestamp,timestamp)', ['15 minutes', null, '1931-01-01 00:00:07'], 'UTC'],
  ['date_trunc(text,timestamp)', ['week', null], 'UTC'],
  ['date_trunc(text,timestamptz)', ['day', null], '<+05:30>-05:30'],
  ['date_trunc(text,timestamptz,text)', ['hour', null, 'NST'], 'Europe/Madrid'],
])('the grid of %s gives what its body does', (key, texts, timeZone) => {
  const context = { ...DEFAULT_FORMAT, timeZone };
  const { definition, args, body } = prepare(key, texts, context);
  const { width, origin } = definition.grid(args.with(1, undefined), context);
  const agrees = fc.property(fc.bigInt(-(10n ** 17n), 10n ** 18n), (micros) => {
    expect(floorToGrid(micros, width, origin)).toBe(body(...args.with(1, micros)));
  });
  fc.assert(agrees, { seed: 1 });
});

test.each([
  ['date_trunc(text,timestamptz)', ['day', null]],
  ['date_trunc(text,timestamp)', ['month', null]],
  ['date_trunc(text,timestamptz,text)', ['day', null, 'Nowhere/Land']],
  ['time_bucket(interval,timestamp)', ['1 month', null]],
  ['time_bucket(interval,timestamp)', ['-1 hour', null]],
  ['time_bucket(interval,timestamp,interval)', ['1 hour', null, null]],
])('%s of %j has no grid in Madrid', (key, texts) => {
  const context = { ...DEFAULT_FORMAT, timeZone: 'Europe/Madrid' };
  const { definition, args } = prepare(key, texts, context);
  expect(definition.grid(args, context)).toBeUndefined();
});
