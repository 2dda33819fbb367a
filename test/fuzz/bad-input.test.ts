import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';

// In a process of its own, which the cap can end and the signal can stop.
test('damaged input causes no crash and no hang, in little memory', async ({ signal }) => {
  const args = ['--max-old-space-size=192', '--import', 'tsx', 'test/fuzz/bad-input.ts', '1', '10000'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { signal });
  expect(stdout).toMatch(/^10000 passed, 0 failed$/m);
  expect(Number(/peak memory (\d+) MB/.exec(stdout)[1])).toBeLessThan(512);
});
