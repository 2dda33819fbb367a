import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bucketsInZone } from '../../src/functions/dates/buckets.ts';
import { localOf, zoneNamed } from '../../src/types/datetime/zone.ts';

const MINUTE = 60_000_000n;
const DAY = 1440n * MINUTE;

/** Changes by an hour, half an hour, two hours and a day; at night, at midnight and across it. */
const CHANGES = [
  ['Europe/Oslo', '2023-03-26T01:00Z'],
  ['Europe/Oslo', '2023-10-29T01:00Z'],
  ['America/Havana', '2023-03-12T05:00Z'],
  ['America/Havana', '2020-11-01T05:00Z'],
  ['America/Sao_Paulo', '2018-02-18T02:00Z'],
  ['America/St_Johns', '2009-11-01T02:31Z'],
  ['America/St_Johns', '2009-03-08T03:31Z'],
  ['Australia/Lord_Howe', '2023-04-01T15:00Z'],
  ['Australia/Lord_Howe', '2023-09-30T15:30Z'],
  ['Antarctica/Troll', '2023-10-29T01:00Z'],
  ['Asia/Kathmandu', '1985-12-31T18:30Z'],
  ['Pacific/Apia', '2011-12-30T10:00Z'],
].map(([name, time]) => ({ name, zone: zoneNamed(name), change: BigInt(Date.parse(time)) * 1000n }));

const minutes = (count) => ({ months: 0, days: 0, micros: BigInt(count) * MINUTE });
const WIDTHS = [
  ...[1, 7, 15, 25, 30, 45, 60, 90, 120, 150, 360, 1439, 1440, 1500, 10_080].map(minutes),
  { months: 1, days: 0, micros: 0n },
];
const cases = fc.record({
  at: fc.constantFrom(...CHANGES),
  width: fc.constantFrom(...WIDTHS),
  origin: fc.option(fc.bigInt(0n, 30_000_000n), { nil: undefined, freq: 2 }),
  offset: fc.option(fc.integer({ min: -200, max: 200 }), { nil: undefined, freq: 2 }),
});

function bucketsOf({ at, width, origin, offset }) {
  return bucketsInZone(at.zone, width, origin && origin * MINUTE, offset === undefined ? undefined : minutes(offset));
}

test('each change in the list is one', () => {
  for (const { name, zone, change } of CHANGES)
    expect(localOf(change, zone) - localOf(change - 1n, zone), name).not.toBe(1n);
});

test('the buckets around a change of clocks hold their rows, and leave no gap', () => {
  const tiles = fc.property(cases, (given) => {
    const buckets = bucketsOf(given);
    const reach = given.width.micros > 0n && given.width.micros < 60n * MINUTE ? 150n * MINUTE : 2n * DAY;
    for (let start = buckets.floor(given.at.change - reach); start < given.at.change + reach;) {
      const end = buckets.next(start);
      const inside = [start, (start + end) / 2n, end - 1n, given.at.change - 1n, given.at.change];
      for (const time of inside.filter((each) => each >= start && each < end))
        if (buckets.floor(time) !== start) return false;
      if (end <= start) return false;
      start = end;
    }
    return true;
  });
  fc.assert(tiles, { seed: 1, numRuns: 1500 });
});

test('a bucket starts whenever the clocks show a boundary: each time if it is short, else the first time', () => {
  const startsThere = fc.property(cases, (given) => {
    const { at, width, origin, offset = 0 } = given;
    fc.pre(width.months === 0);
    const buckets = bucketsOf(given);
    const first = origin === undefined ? 946_857_600_000_000n : localOf(origin * MINUTE, at.zone);
    const shown = new Set();
    for (let time = at.change - 200n * MINUTE; time < at.change + 200n * MINUTE; time += MINUTE) {
      const local = localOf(time, at.zone);
      const isBoundary = (local - first - BigInt(offset) * MINUTE) % width.micros === 0n;
      const starts = isBoundary && (width.micros < DAY || !shown.has(local));
      shown.add(local);
      // A skipped boundary starts its bucket at a time that shows another reading.
      const mayStandIn = time >= at.change && localOf(at.change, at.zone) > localOf(at.change - 1n, at.zone);
      if (starts !== (buckets.floor(time) === time) && (starts || !mayStandIn)) return false;
    }
    return true;
  });
  fc.assert(startsThere, { seed: 2, numRuns: 600 });
});
