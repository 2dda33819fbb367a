// The searches that leave joins and rankings few rows to look at. That no row is lost is also for the SQL cases to show.
import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { DirectKeys } from '../../src/exec/hash/direct-keys.ts';
import { groupRows } from '../../src/exec/hash/groups.ts';
import { KeyTable } from '../../src/exec/hash/key-table.ts';
import { Band } from '../../src/exec/join/band.ts';
import { GroupCutoffs } from '../../src/exec/sort/group-cutoffs.ts';
import { DEFAULT_TUNING } from '../../src/planner/tuning.ts';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, vectorOf } from '../../src/types/vector.ts';

const columnAt = (position) => (batch) => batch.columns[position];
const listOf = (length, make) => Array.from({ length }, (_, at) => make(at));

test('a band pairs a point with every range around it, and with few others', () => {
  const random = seeded(1);
  const ranges = listOf(500, () => random.below(10_000)).map((low) => [
    low,
    random.below(20) ? low + random.below(30) : null,
  ]);
  const points = listOf(500, () => [random.below(20) ? random.below(10_000) : null]);
  const ids = Int32Array.from(ranges, (_, row) => (row % 3) - 1);
  const bounds = {
    start: { held: columnAt(0), streamed: columnAt(0) },
    end: { held: columnAt(1), streamed: columnAt(0) },
  };
  const held = batchOf(ranges, [T.int4, T.int4]);
  const band = Band.over(bounds, held, ids, groupRows(ids, 2), { tuning: DEFAULT_TUNING }).next().value;
  const groups = Int32Array.from(points, (_, row) => row % 2);
  const { starts, ends, rows } = band.candidatesFor(batchOf(points, [T.int4]), groups);
  const offered = points.map((_, row) => [...rows.subarray(starts[row], ends[row])]);
  const matches = points.map(([point], row) =>
    [...ranges.keys()].filter(
      (at) => ids[at] === groups[row] && point !== null && ranges[at][0] <= point && point <= (ranges[at][1] ?? -1),
    ),
  );
  matches.forEach((wanted, row) => expect(offered[row]).toEqual(expect.arrayContaining(wanted)));
  expect(matches.flat().length).toBeGreaterThan(50);
  expect(offered.flat().length).toBeLessThan(2 * matches.flat().length);
});

test("cutoffs let through only each group's best rows and their ties", () => {
  const key = { expr: { type: T.int4 }, descending: true, nullsFirst: false };
  const cutoffs = GroupCutoffs.of([{ type: T.int4 }], [key], 2);
  const contenders = (rows) => {
    const [groups, keys] = batchOf(rows, [T.int4, T.int4]).columns;
    return [...cutoffs.contenders([groups], keys)];
  };
  expect(
    contenders([
      [1, 5],
      [1, 9],
      [1, 1],
      [1, 7],
      [1, null],
      [2, null],
    ]),
  ).toEqual([1, 3, 5]);
  expect(
    contenders([
      [1, 6],
      [1, 7],
      [2, 0],
    ]),
  ).toEqual([1, 2]);
});

test.each([
  [T.int4, (value) => value - 2 ** 31],
  [T.int8, (value) => BigInt(value) + 2n ** 52n],
])('close keys of %j are numbered as a hash table numbers them', (type, place) => {
  const random = seeded(2);
  const [keys, probes] = [300, 900].map((range) =>
    vectorOf(
      listOf(400, () => place(random.below(range))),
      type,
    ),
  );
  const [direct, hashed] = [DirectKeys.covering(keys, type), new KeyTable([type])];
  expect(direct.insert([keys])).toEqual(hashed.insert([keys], keys.length));
  expect(direct.find([probes])).toEqual(hashed.find([probes], probes.length));
  expect(
    DirectKeys.covering(
      vectorOf(
        listOf(400, (at) => place(1000 * at)),
        type,
      ),
      type,
    ),
  ).toBeUndefined();
});
