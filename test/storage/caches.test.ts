import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkedRange, fetchChecked } from '../../src/storage/checksum.ts';
import { DiskCache } from '../../src/storage/disk-cache.ts';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { flipBit, temporaryStore } from '../support/folder-store.ts';
import { site, testFolder } from '../support/site.ts';

const PAGE = 32 * 2 ** 10;

/** A cache of an object of 1,000 pages. `read` checks what it gets. */
async function diskCache(pages) {
  const remote = temporaryStore();
  const bytes = randomBytes(1000 * PAGE - 5);
  await remote.put('k', bytes);
  const cachePath = path.join(testFolder(), 'cache');
  const cache = await DiskCache.open(remote, nodeFileSystem, cachePath, pages * PAGE);
  onTestFinished(() => cache.close());
  const read = async (offset, length, demand = undefined) =>
    expect(bytes.subarray(offset, offset + length).equals(await cache.get('k', { offset, length }, demand))).toBe(true);
  return { remote, bytes, cache, cachePath, file: cache.file, read, fetches: vi.spyOn(remote, 'get').mock.calls };
}

test('a damaged or unwritable disk cache only costs a fetch', async () => {
  const { cachePath, file, read, fetches } = await diskCache(8);
  for (const repeat of [0, 1]) await read(999 * PAGE - 9 + repeat, 3 * PAGE);
  expect(fetches).toHaveLength(1);
  flipBit(cachePath, 8 * PAGE + 3);
  for (const repeat of [0, 1]) await read(999 * PAGE + repeat, 100);
  expect(fetches).toHaveLength(2);
  fs.truncateSync(cachePath);
  vi.spyOn(file, 'write').mockRejectedValue(new Error('no space'));
  for (const repeat of [0, 1]) await read(999 * PAGE + repeat, 100);
  expect(fetches).toHaveLength(4);
});

test('the disk cache outlasts a restart, within its new limit, and never serves what has changed', async () => {
  const { remote, bytes, cache, cachePath, read, fetches } = await diskCache(8);
  const restart = async (old, pages) => {
    await old.close();
    return DiskCache.open(remote, nodeFileSystem, cachePath, pages * PAGE);
  };
  const check = (from, page) =>
    fetchChecked(from, 'k', [checkedRange(page * PAGE, bytes.subarray(page * PAGE, page * PAGE + 100))]);
  await read(0, 4 * PAGE);
  const smaller = await restart(cache, 2);
  for (const page of [0, 1]) await check(smaller, page);
  expect([fetches.length, fs.statSync(cachePath).size]).toEqual([1, 2 * PAGE]);

  await remote.put('k', bytes.reverse());
  const stale = await restart(smaller, 8);
  for (const page of [0, 0, 5]) await check(stale, page);
  expect(fetches).toHaveLength(3);

  await stale.close();
  flipBit(`${cachePath}.pages`, 10);
  const emptied = await DiskCache.open(remote, nodeFileSystem, cachePath, 8 * PAGE);
  expect(emptied.report().bytes).toBe(0);
  await emptied.close();
});

test('damage that came from the store is not kept', async () => {
  const { remote, bytes, cache } = await diskCache(8);
  const fetch = () => fetchChecked(cache, 'k', [checkedRange(0, bytes.subarray(0, 100))]);
  flipBit(remote.address('k'), 1);
  await expect(fetch()).rejects.toMatchObject({ code: 'XX001' });
  flipBit(remote.address('k'), 1);
  expect(await fetch()).toEqual([bytes.subarray(0, 100)]);
});

test('readers get the right bytes while slots are reused, and the file keeps to its limit', async () => {
  const { cachePath, read } = await diskCache(6);
  const reader = async (stride) => {
    for (let turn = 0; turn < 150; turn++) await read(((turn * stride) % 11) * PAGE + turn, PAGE);
  };
  await Promise.all([1, 2, 3, 5, 7].map(reader));
  expect(fs.statSync(cachePath).size).toBeLessThanOrEqual(6 * PAGE);
});

test('a large scan, or a read directed past it, leaves the disk cache its hot pages', async () => {
  const { read, fetches } = await diskCache(200);
  const readHot = () => read(0, 150 * PAGE);
  await readHot();
  for (let page = 200; page < 1000; page++) await read(page * PAGE, PAGE, 'past');
  for (let page = 200; page < 1000; page++) await read(page * PAGE, PAGE, { scale: 800, progress: (page - 200) / 800 });
  const before = fetches.length;
  await readHot();
  expect(fetches).toHaveLength(before);
});

/** The table takes 4 MB for each block of 65,536 rows in memory, and little on disk. */
async function serverWithBlocks(memory, blocks) {
  const place = site({ args: ['--memory', memory, '--workers', '2'] });
  const loader = await place.start();
  const columns = [...'abcdefgh'];
  await loader.rows(
    `CREATE TABLE one AS SELECT ${columns.map((name) => `(g % 7)::float8 AS ${name}`)} FROM generate_series(1, 65536) g`,
  );
  for (const [name, count] of Object.entries(blocks)) {
    await loader.rows(`CREATE TABLE ${name} AS SELECT one.* FROM one, generate_series(1, ${count})`);
  }
  await loader.rows('VACUUM');
  await loader.stop();
  const db = await place.start();
  // Neither the synopses nor the result cache can answer these.
  let addend = 1;
  return {
    db,
    scan: (name) => db.rows(`SELECT ${columns.map((column) => `sum(${column} + ${addend++})`)} FROM ${name}`),
  };
}

test('one scan larger than the cache leaves a hot set at a 90% hit rate, and evicted columns are freed', async () => {
  const { db, scan } = await serverWithBlocks('256MB', { hot: 12, large: 64 });
  const counts = async () =>
    (await db.rows(`SELECT hits, misses, bytes, limit_bytes FROM varve.cache WHERE contents = 'data'`))[0].map(Number);
  await scan('hot');
  await scan('large');
  const [hitsBefore, missesBefore, bytes, limit] = await counts();
  expect(bytes).toBeLessThanOrEqual(limit);
  await scan('hot');
  const [hits, misses] = await counts();
  expect(hits - hitsBefore).toBeGreaterThan(9 * (misses - missesBefore));

  // These decode 1 GB more.
  for (let turn = 0; turn < 4; turn++) await scan('large');
  const kilobytes = Number(execFileSync('ps', ['-o', 'rss=', '-p', `${db.pid}`], { encoding: 'utf8' }));
  expect(kilobytes / 1024).toBeLessThan(640);
});
