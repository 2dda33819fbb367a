// The driver runs a task synchronously until it has to wait, and only as far as its rows are read.
import { expect, test } from 'vitest';
import { RowStream } from '../../src/exec/driver.ts';
import { stopAfter, untilStopped, wait } from '../../src/exec/task.ts';
import { BATCH_ROWS, fixedVector } from '../../src/types/vector.ts';

const rowsOf = (length) => ({ length, columns: [fixedVector(new Int32Array(length))] });

async function lengthsOf(stream) {
  const lengths = [];
  for await (const { length } of stream) lengths.push(length);
  return lengths;
}

test('a small result that needs no waiting is there at once', () => {
  const stream = new RowStream(function* (push) {
    yield* push(rowsOf(2));
    yield* push(rowsOf(3));
  });
  expect(stream.poll().length).toBe(5);
});

test.each([
  ['waits', (push) => [push(rowsOf(2)), wait(Promise.resolve())], [2, 1]],
  ['is large', (push) => [push(rowsOf(BATCH_ROWS + 1))], [BATCH_ROWS + 1, 1]],
])('a poll loses no row of a task that %s', async (_, first, lengths) => {
  const stream = new RowStream(function* (push) {
    for (const task of first(push)) yield* task;
    yield* push(rowsOf(1));
  });
  expect(stream.poll()).toBeUndefined();
  expect(await lengthsOf(stream)).toEqual(lengths);
});

test('a failed wait is thrown where the task waited, and the rows before an error are read first', async () => {
  const seen = [];
  const stream = new RowStream(function* (push) {
    try {
      yield* wait(Promise.reject(new Error('load')));
    } catch (error) {
      yield* push(rowsOf(error.message.length));
    }
    throw new Error('late');
  });
  await expect(async () => {
    for await (const { length } of stream) seen.push(length);
  }).rejects.toThrow('late');
  expect(seen).toEqual([4]);
});

test('a reader that leaves stops an endless task, which may wait while it cleans up', async () => {
  const log = [];
  function* source(push) {
    try {
      for (;;) yield* push(rowsOf(log.push('batch')));
    } finally {
      log.push(yield* wait(Promise.resolve('cleaned')));
    }
  }
  const stream = new RowStream(function* (push) {
    yield* source(push);
    log.push('went on');
  });
  for await (const { length } of stream) if (length === 2) break;
  expect(log).toEqual(['batch', 'batch', 'cleaned']);
});

test('a stop unwinds only as far as the operator that asked for it', () => {
  const [outer, inner, log] = [{ hasStopped: false }, { hasStopped: false }, []];
  function* middle() {
    yield* untilStopped(() => stopAfter([], outer), inner);
    log.push('inner went on');
  }
  expect([...untilStopped(middle, outer), ...log]).toEqual([]);
  expect(outer.hasStopped).toBe(true);
});
