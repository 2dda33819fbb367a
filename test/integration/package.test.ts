// Installs the work tree's files as a user would, into folders outside the checkout. Needs git and an npm registry.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, test } from 'vitest';
import { scratchFolder, startVarve } from '../support/varve.ts';

const ROWS = 100_000;
const INSTALL_TIMEOUT_MS = 600_000;

const scratch = scratchFolder();
const repository = path.join(scratch, 'repository');

async function run(cwd, [command, ...args], env = process.env) {
  return (await promisify(execFile)(command, args, { cwd, env })).stdout;
}

beforeAll(async () => {
  const files = await run('.', ['git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard']);
  for (const file of files.split('\0').filter(fs.existsSync)) fs.cpSync(file, path.join(repository, file));
  await run(repository, ['git', 'init']);
  await run(repository, ['git', 'add', '.']);
  await run(repository, ['git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-qm', 'Test']);
});
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

async function tarball() {
  fs.symlinkSync(path.resolve('node_modules'), path.join(repository, 'node_modules'));
  const printed = await run(repository, ['npm', 'pack', '--silent', '--pack-destination', scratch]);
  return path.join(scratch, printed.trim());
}

test.concurrent.for([
  ['a tarball', tarball],
  ['a git URL', () => `git+file://${repository}`],
])(
  'installed from %s, it loads and queries data and serves the console',
  { timeout: INSTALL_TIMEOUT_MS },
  async ([, source], { expect, onTestFinished }) => {
    const home = fs.mkdtempSync(path.join(scratch, 'home-'));
    fs.writeFileSync(path.join(home, 'package.json'), '{}');
    await run(home, ['npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await source()]);
    const bin = path.join(home, 'node_modules/.bin/varve');
    const server = await startVarve({ bin });
    onTestFinished(() => server.stop());

    const lines = Array.from({ length: ROWS }, (_, row) => `${new Date(1000 * row).toISOString()},${row}\n`);
    fs.writeFileSync(path.join(home, 'readings.csv'), `ts,value\n${lines.join('')}`);
    await run(home, [bin, 'import', 'readings.csv'], server.env);
    const client = await server.connect();
    await client.query('CHECKPOINT');
    expect(await client.rows('SELECT count(*), sum(value) FROM readings WHERE value % 2 = 1')).toEqual([
      ['50000', '2500000000'],
    ]);
    for (const file of ['', 'console/main.js', 'console/style.css'])
      expect((await fetch(`http://127.0.0.1:${server.httpPort}/${file}`)).status).toBe(200);
  },
);
