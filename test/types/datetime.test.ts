import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { daysOf, fieldsOfDate } from '../../src/types/datetime/calendar.ts';
import {
  formatDate,
  formatInterval,
  formatTimestamp,
  formatTimestamptz,
  parseDate,
  parseInterval,
  parseTime,
  parseTimestamp,
  parseTimestamptz,
} from '../../src/types/datetime/forms.ts';
import { canonicalZoneName, instantOf, localOf, zoneNamed } from '../../src/types/datetime/zone.ts';
import { SqlError } from '../../src/types/errors.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';

const runs = { seed: 1, numRuns: 300 };
const zones = fc.constantFrom('UTC', 'Europe/Madrid', 'America/St_Johns', 'Australia/Lord_Howe', 'Pacific/Apia');
const recent = fc.bigInt(1_200_000_000_000_000n, 1_800_000_000_000_000n);
const instants = fc.oneof(recent, fc.bigInt(-200_000_000_000_000_000n, 9_000_000_000_000_000_000n));
const styles = fc.record({
  dateStyle: fc.constantFrom('ISO', 'SQL', 'Postgres', 'German'),
  dateOrder: fc.constantFrom('MDY', 'DMY'),
});

describe('the calendar', () => {
  test('agrees with Date', () => {
    const agrees = fc.property(fc.integer({ min: -2_440_588, max: 99_000_000 }), (days) => {
      const date = new Date(days * 86_400_000);
      const { year, month, day } = fieldsOfDate(days);
      expect([year, month, day]).toEqual([date.getUTCFullYear(), date.getUTCMonth() + 1, date.getUTCDate()]);
      expect(daysOf(year, month, day)).toBe(days);
    });
    fc.assert(agrees, runs);
  });
});

describe('text forms', () => {
  test('dates and timestamps read back in every style', () => {
    const readsBack = fc.property(instants, styles, (micros, style) => {
      const context = { ...DEFAULT_FORMAT, ...style, ...(style.dateStyle === 'German' && { dateOrder: 'DMY' }) };
      const days = Number(micros / 86_400_000_000n);
      expect(parseTimestamp(formatTimestamp(micros, context), context)).toBe(micros);
      expect(parseDate(formatDate(days, context), context)).toBe(days);
    });
    fc.assert(readsBack, runs);
  });

  test('instants read back in every zone, by the quick path and the general one', () => {
    const readsBack = fc.property(instants, zones, (micros, timeZone) => {
      const text = formatTimestamptz(micros, { ...DEFAULT_FORMAT, timeZone });
      expect(parseTimestamptz(text, DEFAULT_FORMAT)).toBe(micros);
      expect(parseTimestamptz(` ${text}`, DEFAULT_FORMAT)).toBe(micros);
    });
    fc.assert(readsBack, runs);
  });

  test('intervals read back in every style', () => {
    const part = fc.oneof(fc.constant(0), fc.integer({ min: -100_000, max: 100_000 }));
    const micros = fc.oneof(fc.constant(0n), fc.bigInt(-(10n ** 18n), 10n ** 18n));
    const style = fc.constantFrom('postgres', 'postgres_verbose', 'sql_standard', 'iso_8601');
    const readsBack = fc.property(fc.record({ months: part, days: part, micros }), style, (interval, intervalStyle) => {
      const context = { ...DEFAULT_FORMAT, intervalStyle };
      expect(parseInterval(formatInterval(interval, context), context)).toEqual(interval);
    });
    fc.assert(readsBack, runs);
  });

  test('bad text fails only with an SqlError', () => {
    const pieces = '2024 01 7 - / . : T P Z + J jan pm bc day ago 1e400 99999999999999999999'.split(' ');
    const texts = fc.array(fc.constantFrom(' ', ...pieces), { maxLength: 9 }).map((parts) => parts.join(''));
    const failsCleanly = fc.property(texts, (text) => {
      for (const parse of [parseDate, parseTime, parseTimestamp, parseTimestamptz, parseInterval]) {
        try {
          parse(text, DEFAULT_FORMAT);
        } catch (error) {
          expect(error).toBeInstanceOf(SqlError);
        }
      }
    });
    fc.assert(failsCleanly, { ...runs, numRuns: 2000 });
  });
});

describe('time zones', () => {
  test('cached transitions give the clock reading that Intl does', () => {
    const agrees = fc.property(recent, zones, (micros, timeZone) => {
      const instant = micros - (micros % 1_000_000n);
      const expected = new Date(Number(instant / 1000n)).toLocaleString('sv-SE', { timeZone });
      expect(formatTimestamp(localOf(instant, zoneNamed(timeZone)), DEFAULT_FORMAT)).toBe(expected);
    });
    fc.assert(agrees, runs);
  });

  test.each([
    ['2023-03-26 02:30', '2023-03-26 01:30:00'],
    ['2023-10-29 02:30', '2023-10-29 01:30:00'],
    ['1800-01-01 00:00', '1800-01-01 00:14:44'],
  ])('%s in Madrid is %s in UTC', (local, utc) => {
    const instant = instantOf(parseTimestamp(local, DEFAULT_FORMAT), zoneNamed('Europe/Madrid'));
    expect(formatTimestamp(instant, DEFAULT_FORMAT)).toBe(utc);
  });

  test.each([
    ['europe/madrid', 'Europe/Madrid'],
    ['asia/kolkata', 'Asia/Kolkata'],
    ['us/pacific', 'US/Pacific'],
    ['utc', 'UTC'],
    ['gmt+01:00', 'GMT+01:00'],
    ['-7', '<-07>+07'],
    ['5.5', '<+05:30>-05:30'],
    ['PST', undefined],
    ['Nowhere/Land', undefined],
  ])('the setting %s is shown as %s', (name, shown) => {
    expect(canonicalZoneName(name)).toBe(shown);
  });
});
