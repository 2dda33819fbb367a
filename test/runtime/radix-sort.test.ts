import { expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { ByteKeys, radixSort } from '../../src/runtime/radix-sort.ts';
import { T } from '../../src/types/sql-type.ts';
import { vectorOf } from '../../src/types/vector.ts';

test('byte strings sort stably, also where one starts with another or they end in zeros', () => {
  const random = seeded(1);
  for (let round = 0; round < 60; round++) {
    const [prefix, longest] = [random.pick([0, 3, 41]), random.pick([2, 6, 13])];
    const alphabet = random.pick([[0], [0, 1], [0, 7, 128, 255], Array.from({ length: 256 }, (_, byte) => byte)]);
    const draw = () =>
      Array.from({ length: prefix + random.below(longest) }, (_, at) => (at < prefix ? 9 : random.pick(alphabet)));
    const texts = Array.from({ length: random.pick([5, 30, 900]) }, () => Buffer.from(draw()));
    const expected = [...texts.keys()].sort((a, b) => Buffer.compare(texts[a], texts[b]));
    const keys = new ByteKeys(vectorOf(texts, T.bytea));
    expect([...radixSort(keys, Int32Array.from(texts.keys()))]).toEqual(expected);
    expect(keys.ties).toBe(new Set(texts.map((text) => text.toString('hex'))).size < texts.length);
  }
});
