// What every CommitLog must do. `newSite()` gives an empty log as `{ open(), crash(), failNextAppend() }`.
import { expect, test } from 'vitest';
import { T } from '../../src/types/sql-type.ts';
import { batchOf, rowsOf } from '../../src/types/vector.ts';

const TYPES = [T.int8, T.text];

export function record(name, batches = 1) {
  return {
    body: Buffer.from(name),
    batches: Array.from({ length: batches }, (_, at) => batchOf([[BigInt(at), name]], TYPES)),
  };
}

async function replayed(log, from = 1) {
  const records = [];
  for await (const found of log.replay(from)) records.push(found);
  return records;
}

export async function names(log, from = 1) {
  return (await replayed(log, from)).map(({ body }) => Buffer.from(body).toString());
}

export async function opened(site) {
  const log = site.open();
  await replayed(log);
  return log;
}

export function commitLogContract(newSite) {
  test('a new log is empty', async () => {
    expect(await names(newSite().open())).toEqual([]);
  });

  test('appended records outlive a crash, in order and with their batches', async () => {
    const site = newSite();
    const log = await opened(site);
    await log.append(1, [record('a', 0), record('b', 2)]);
    await log.append(3, [record('c')]);
    site.crash();
    const batches = (await replayed(site.open())).map((found) =>
      found.batches.flatMap((batch) => rowsOf(batch, TYPES)),
    );
    expect(batches).toEqual([
      [],
      [
        [0n, 'b'],
        [1n, 'b'],
      ],
      [[0n, 'c']],
    ]);
  });

  test('replay starts at any number, and appends go on after it', async () => {
    const site = newSite();
    await (await opened(site)).append(1, [record('a'), record('b'), record('c')]);
    site.crash();
    const log = site.open();
    expect(await names(log, 2)).toEqual(['b', 'c']);
    await log.append(4, [record('d')]);
    await log.close();
    expect(await names(site.open(), 4)).toEqual(['d']);
  });

  test('a number that does not come next is refused', async () => {
    const log = await opened(newSite());
    await log.append(1, [record('a')]);
    await expect(log.append(1, [record('again')])).rejects.toThrow();
    await expect(log.append(3, [record('gap')])).rejects.toThrow();
  });

  test('a failed append leaves nothing, and its number is used again', async () => {
    const site = newSite();
    const log = await opened(site);
    await log.append(1, [record('a')]);
    site.failNextAppend();
    await expect(log.append(2, [record('a long one that fails'), record('too')])).rejects.toThrow();
    await log.append(2, [record('b')]);
    site.crash();
    expect(await names(site.open())).toEqual(['a', 'b']);
  });

  test('trimming keeps the later records and the numbering', async () => {
    const site = newSite();
    const log = await opened(site);
    await log.append(1, [record('a'), record('b')]);
    await log.trim(3);
    await log.append(3, [record('c'), record('d')]);
    await log.trim(4);
    site.crash();
    expect(await names(site.open(), 4)).toEqual(['d']);
  });

  test('replay from past the end fails', async () => {
    const site = newSite();
    await (await opened(site)).append(1, [record('a')]);
    site.crash();
    await expect(names(site.open(), 3)).rejects.toMatchObject({ code: 'XX001' });
  });
}
