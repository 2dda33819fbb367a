// Each test run bundles the server into a folder of its own, so runs never disturb one another.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';

export default function setup() {
  if (process.env.TEST_VARVE_BIN) return;
  const folder = path.resolve(`.build/test-${process.pid}`);
  execFileSync(process.execPath, ['scripts/build.mjs', folder], { stdio: 'inherit' });
  process.env.TEST_VARVE_BIN = path.join(folder, 'varve.js');
  return () => fs.rmSync(folder, { recursive: true, force: true });
}
