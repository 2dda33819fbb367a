import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'vitest';

/** Runs a checking script, which must end by saying that something passed and nothing failed. */
export async function runScript(file, args, env) {
  const { stdout, stderr } = await promisify(execFile)(file, args, { env, maxBuffer: 2 ** 26 }).catch(
    (failure) => failure,
  );
  expect(stdout, stderr).toMatch(/^[1-9]\d* passed, 0 failed$/m);
}
