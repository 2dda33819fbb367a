import { expect, test } from 'vitest';
import { Footprint, workerLimits } from '../../src/runtime/footprint.ts';
import { shareArray, sharedArray } from '../../src/types/shared.ts';

const MB = 2 ** 20;
const footprint = new Footprint(256 * MB);
const inBuffers = () => process.memoryUsage().arrayBuffers;

test('a large shared array is not from malloc, and is otherwise like a small one', () => {
  expect(sharedArray(Float64Array, 1000).buffer.growable).toBe(false);
  const values = Float64Array.from({ length: MB / 8 }, (_, at) => at - 0.5);
  const before = inBuffers();
  const shared = shareArray(values);
  expect(inBuffers()).toBeLessThan(before + MB / 2);
  const sent = structuredClone(shared.subarray(1));
  expect(Buffer.from(sent.buffer).equals(Buffer.from(values.buffer))).toBe(true);
  sent[0] = 7;
  expect([sent.length, shared[1]]).toEqual([values.length - 1, 7]);
});

test("a task's dead buffers are freed long before V8 would free them", async () => {
  footprint.trim();
  const before = inBuffers();
  expect(new Uint8Array(16 * MB).length).toBe(16 * MB);
  footprint.trim();
  await expect.poll(inBuffers, { timeout: 30_000 }).toBeLessThan(before + 8 * MB);
});

test("only a small memory limits a worker's heap", () => {
  expect([256, 4096].map((size) => workerLimits(size * MB))).toEqual([{ maxYoungGenerationSizeMb: 8 }, {}]);
});
