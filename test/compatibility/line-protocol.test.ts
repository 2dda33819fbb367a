// Tables that line protocol created in release 0.1.0 keep working, and the changelog's statement upgrades them.
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { postLines } from '../support/line-protocol.ts';
import { scratchFolder, startVarve } from '../support/varve.ts';
import { FLUSHED, LOGGED } from './line-requests.ts';

const [UPGRADE] = /ALTER TABLE cpu [^;]*\(points\);/.exec(fs.readFileSync('CHANGELOG.md', 'utf8'));

test('the upgrade merges rows that agree, keeps those that do not, and merges repeats from then on', async () => {
  const dataDir = scratchFolder();
  fs.cpSync(new URL('line-protocol-0.1.0', import.meta.url), dataDir, { recursive: true });
  const server = await startVarve({ dataDir });
  onTestFinished(() => server.stop().then(() => fs.rmSync(dataDir, { recursive: true })));
  const client = await server.connect();
  const texts = async (sql) => (await client.rows(sql)).map((row) => row.map((value) => value ?? '-').join(' '));

  expect(await postLines(server, `${FLUSHED[0]}\nport,host=b,late=x octets=9u 1`)).toBe('204');
  expect(await texts('SELECT count(*), (SELECT sum(octets) FROM port) FROM power')).toEqual(['6 17']);

  // The late tag of `io` is left out, as a user might forget it.
  for (const table of ['power', 'net', 'io', 'hit'])
    await client.query(UPGRADE.replace('cpu', table).replace('host, region', 'host'));
  const contents = async () => [
    await texts('SELECT host, kwh FROM power ORDER BY 1'),
    await texts('SELECT rx, tx FROM net'),
    await texts('SELECT disk, busy, idle FROM io ORDER BY 1'),
    await texts('SELECT n FROM hit ORDER BY 1'),
  ];
  const upgraded = [['a 5', 'b 6'], ['5 7'], ['sda - 10', 'sdb 20 -', '- 1 -'], ['1', '2', '3']];
  expect(await contents()).toEqual(upgraded);
  expect(await postLines(server, [...FLUSHED.slice(0, 3), LOGGED[1]].join('\n'))).toBe('204');
  expect(await contents()).toEqual(upgraded);
  for (const busy of [1, 2]) expect(await postLines(server, `io,host=a,disk=sdc busy=${busy} 5`)).toBe('204');
  expect(await texts("SELECT busy FROM io WHERE disk = 'sdc'")).toEqual(['2']);
});
