import { describe, expect, test } from 'vitest';
import { seeded } from '../../bench/random.ts';
import { localCommitLog } from '../../src/txn/commit-log.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { commitLogContract, names, opened, record } from './commit-log-contract.ts';

function localSite(seed = 1) {
  const site = {
    disk: new FakeDisk(seeded(seed).next),
    open: () => localCommitLog(site.disk, '/log'),
    crash: () => (site.disk = site.disk.afterPowerLoss()),
    failNext(failing, code, times = 1) {
      site.disk.fault = (operation) => (operation === failing && times-- > 0 ? code : undefined);
    },
    failNextAppend: () => site.failNext('sync', 'EIO'),
  };
  return site;
}

async function siteWithThreeFrames() {
  const site = localSite();
  const log = await opened(site);
  const ends = [];
  for (const [at, name] of ['a', 'b', 'c'].entries()) {
    await log.append(at + 1, [record(name)]);
    ends.push(site.disk.files()[0][1].bytes.length);
  }
  const [[, file]] = site.disk.files();
  return { site, file, ends, whole: file.bytes };
}

describe('the contract', () => commitLogContract(localSite));

test('a group takes one write and one sync', async () => {
  const site = localSite();
  const log = await opened(site);
  await log.append(1, [record('a')]);
  const operations = [];
  site.disk.fault = (operation) => void operations.push(operation);
  await log.append(2, [record('b', 3), record('c'), record('d')]);
  expect(operations).toEqual(['write', 'sync']);
});

test('a tail torn at any byte is dropped', async () => {
  const { site, file, ends, whole } = await siteWithThreeFrames();
  for (let size = ends[1]; size < ends[2]; size++) {
    file.bytes = whole.subarray(0, size);
    expect(await names(site.open())).toEqual(['a', 'b']);
  }
});

test('a changed bit before the last frame is reported, and the file is left alone', async () => {
  const { site, file, ends, whole } = await siteWithThreeFrames();
  for (let at = 0; at < ends[1]; at++) {
    const damaged = (file.bytes = Buffer.from(whole));
    damaged[at] ^= 1 << (at % 8);
    await expect(names(site.open())).rejects.toMatchObject({
      code: 'XX001',
      message: expect.stringContaining('/log/'),
    });
    expect(file.bytes).toBe(damaged);
  }
});

test('losing power during an append keeps all of its group or none', async () => {
  const outcomes = new Set();
  for (let seed = 1; seed <= 60; seed++) {
    const site = localSite(seed);
    const log = await opened(site);
    await log.append(1, [record('a')]);
    site.failNext(seed % 2 ? 'write' : 'sync', 'POWER');
    await expect(log.append(2, [record('b', 4), record('c', 4)])).rejects.toMatchObject({ code: '08007' });
    site.crash();
    outcomes.add((await names(site.open())).join());
  }
  expect([...outcomes].sort()).toEqual(['a', 'a,b,c']);
});

test('a full disk is named, and appends resume once there is room', async () => {
  const site = localSite();
  const log = await opened(site);
  site.failNext('write', 'ENOSPC');
  await expect(log.append(1, [record('a')])).rejects.toMatchObject({ code: '53100' });
  await log.append(1, [record('b')]);
  expect(await names(site.open())).toEqual(['b']);
});

test('an append of unknown outcome is cut off by the next one', async () => {
  const site = localSite();
  const log = await opened(site);
  site.failNext('sync', 'EIO', 2);
  await expect(log.append(1, [record('unknown', 9)])).rejects.toMatchObject({ code: '08007' });
  await log.append(1, [record('a')]);
  site.crash();
  expect(await names(site.open())).toEqual(['a']);
});

test('trimming everything frees the disk', async () => {
  const site = localSite();
  const log = await opened(site);
  await log.append(1, [record('a')]);
  await log.trim(2);
  expect(site.disk.files().map(([, { bytes }]) => bytes.length)).toEqual([0]);
});
