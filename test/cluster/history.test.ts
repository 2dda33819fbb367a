import { expect, test } from 'vitest';
import { History } from './history.ts';

const WHOLE = { sizes: [[0, 3]], keys: [[7, 0]], counters: [1, 0] };
const EMPTY = { sizes: [], keys: [], counters: [0, 0] };

test.each([
  ['acknowledged', [WHOLE], []],
  ['unknown', [EMPTY, WHOLE], []],
  ['acknowledged', [EMPTY], ['lost write 0']],
  ['acknowledged', [EMPTY, WHOLE], ['stale read on a, without acknowledged write 0']],
  ['unknown', [WHOLE, EMPTY], ['stale read on a, without write 0 that was read before']],
  ['refused', [WHOLE], ['refused write 0 is there']],
  ['acknowledged', [{ ...WHOLE, sizes: [[0, 2]] }], ['partial write 0']],
  ['acknowledged', [{ ...WHOLE, keys: [] }], ['partial write 0']],
  ['acknowledged', [{ ...WHOLE, sizes: [[0, 6]] }], ['doubled write 0']],
  ['acknowledged', [{ ...WHOLE, keys: [...WHOLE.keys, ...WHOLE.keys] }], ['duplicate key 7']],
  ['acknowledged', [{ ...WHOLE, counters: [0, 0] }], ['lost update of a counter']],
])('the checker, given a write that is %s and the reads %j, finds %j', async (outcome, reads, faults) => {
  const history = new History();
  history.beginWrite({ size: 3 }).end(outcome);
  for (const [at, seen] of reads.entries()) await history.read('a', async () => seen, at === reads.length - 1);
  expect(history.faults()).toEqual(faults);
});
