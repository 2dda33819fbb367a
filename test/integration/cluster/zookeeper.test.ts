// The adapter and the commit log, against a real ZooKeeper.
import zookeeper from 'node-zookeeper-client';
import { promisify } from 'node:util';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { Unanswered } from '../../../src/cluster/keeper/keeper.ts';
import { openZooKeeper } from '../../../src/cluster/keeper/zookeeper.ts';
import { ReplicaStore } from '../../../src/cluster/log/replica-store.ts';
import { emptyLog, SharedLog, Superseded } from '../../../src/cluster/log/shared-log.ts';
import { retryUnavailable, Unavailable } from '../../../src/cluster/retry.ts';
import { deriveKeys } from '../../../src/cluster/secret.ts';
import { eventually, startEnsemble } from '../../support/cluster.ts';
import { FakeDisk } from '../../support/fake-disk.ts';
import { startProxy } from '../../support/proxy.ts';
import { commitLogContract, names, opened, record } from '../../txn/commit-log-contract.ts';
import { pathToFileURL } from 'node:url';
import { varveBin } from '../../support/varve.ts';
import { openKeeperThread } from '../../../src/cluster/keeper/keeper-thread.ts';

const sealer = deriveKeys('secret').entries;
const toClose = [];
let ensemble;
let roots = 0;

beforeAll(async () => void (ensemble = await startEnsemble()));
afterAll(() => ensemble.stop());
afterEach(() => Promise.all(toClose.splice(0).map((each) => each.close())));

async function session(options = {}) {
  const defaults = { servers: ensemble.address, root: `/deep/root${++roots}`, password: 'word', lease: 60_000 };
  toClose.push(await openZooKeeper({ ...defaults, ...options }));
  return toClose.at(-1);
}

async function proxied(options = {}) {
  const proxy = await startProxy(ensemble.servers[0].port);
  toClose.push(proxy);
  return { proxy, keeper: await session({ servers: `127.0.0.1:${proxy.port}`, ...options }) };
}

describe('the adapter', () => {
  test('a transaction depends on what exists, never on version 0, and is all or nothing', async () => {
    const keeper = await session();
    expect(await keeper.write([{ create: '/a' }, { create: '/a/b' }])).toBe('done');
    expect(await keeper.write([{ create: '/c' }, { create: '/a' }])).toBe('exists');
    expect(await keeper.write([{ create: '/c' }, { check: '/gone' }])).toBe('missing');
    expect(await keeper.write([{ create: '/c' }, { remove: '/a' }])).toBe('not empty');
    expect(await keeper.children('')).toEqual(['a']);
  });

  test('requests go on past number 2^31', async () => {
    const keeper = await session();
    keeper.connection.xid = 2 ** 31 - 3;
    const paths = ['/a', '/b', '/c', '/d', '/e', '/f'];
    expect(await Promise.all(paths.map((create) => keeper.write([{ create }])))).toEqual(paths.map(() => 'done'));
    expect(keeper.connection.xid).toBe(4);
  });

  test('data that is not a Buffer is kept', async () => {
    const keeper = await session();
    await keeper.write([{ create: '/a', data: Uint8Array.of(9, 1, 2).subarray(1) }]);
    expect([...(await keeper.read('/a'))]).toEqual([1, 2]);
  });

  test('a request of a megabyte is refused, and the connection stays', async () => {
    const keeper = await session();
    await expect(keeper.write([{ create: '/a', data: Buffer.alloc(2 ** 20) }])).rejects.toMatchObject({
      code: '54000',
    });
    expect(await keeper.read('/a')).toBeUndefined();
  });

  test('every node is closed to those without the password', async () => {
    await (await session({ root: '/closed' })).write([{ create: '/a' }, { create: '/a/b', kind: 'ephemeral' }]);
    await expect(session({ root: '/closed', password: 'another' })).rejects.toMatchObject({ code: '28000' });
    const anonymous = zookeeper.createClient(ensemble.address);
    toClose.push(anonymous);
    anonymous.connect();
    for (const path of ['/closed', '/closed/a', '/closed/a/b']) {
      await expect(promisify(anonymous.getData).call(anonymous, path)).rejects.toMatchObject({ name: 'NO_AUTH' });
    }
  });

  test('a call to a silent server ends, and leaves its outcome open', async () => {
    const { proxy, keeper } = await proxied({ root: '/silent', lease: 4000 });
    proxy.hold('answers');
    await expect(keeper.write([{ create: '/a' }])).rejects.toBeInstanceOf(Unanswered);
    expect(await (await session({ root: '/silent' })).children('')).toEqual(['a']);
  });

  test('a call while disconnected fails unsent, and the first one afterwards is authenticated', async () => {
    const { proxy, keeper } = await proxied();
    proxy.reset();
    proxy.hold();
    const isUnsent = (error) => error instanceof Unavailable && !(error instanceof Unanswered);
    await eventually(() => keeper.read('').then(() => false, isUnsent));
    await expect(keeper.write([{ create: '/a' }])).rejects.toSatisfy(isUnsent);
    proxy.release();
    expect(await eventually(() => keeper.children('').catch((error) => (isUnsent(error) ? undefined : error)))).toEqual(
      [],
    );
  });

  test('an expired session ends, and takes its ephemeral nodes along', async () => {
    const { proxy, keeper } = await proxied({ root: '/expiring', lease: 2000 });
    const other = await session({ root: '/expiring' });
    await keeper.write([{ create: '/a', kind: 'numbered' }]);
    const changed = new Promise((resolve) => other.children('', resolve).then(() => proxy.hold()));
    await changed;
    expect(await other.children('')).toEqual([]);
    proxy.reset();
    await keeper.ended;
    await expect(keeper.read('')).rejects.toMatchObject({ code: '72000' });
  });
});

test('a stalled main thread keeps its session, and its lease is renewed meanwhile', async () => {
  const options = { servers: ensemble.address, root: '/stalled', password: 'word', lease: 3000 };
  const keeper = await openKeeperThread(new URL('keeper-worker.js', pathToFileURL(varveBin())), options);
  toClose.push(keeper);
  await keeper.write([{ create: '/lease', kind: 'ephemeral' }]);
  keeper.renewWhileStalled('/lease', { applied: 7 });
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1.5 * options.lease);
  expect(JSON.parse(await keeper.read('/lease'))).toEqual({ applied: 7, standIns: expect.any(Number) });
  await keeper.close();
  await expect(keeper.read('')).rejects.toMatchObject({ code: '72000' });
});

/** Its one replica is on a disk that loses power at a crash. */
function newSite(connect = session) {
  const root = `/log${++roots}`;
  let [disk, failing, ids] = [new FakeDisk(), false, 0];
  async function openLog() {
    const [keeper, store] = [await connect({ root }), await ReplicaStore.open(disk, '/replicas', 0)];
    await retryUnavailable(() => keeper.write(emptyLog(sealer, 0)));
    const replication = {
      async replicate(replica) {
        if (failing && !(failing = false)) throw new Unavailable('too few replicas');
        return store.hold(replica).then(() => ['a']);
      },
      fetch: (id) => store.read(id),
      trim: () => {},
    };
    return new SharedLog({ keeper, replication, sealer, newId: () => `${++ids}`, appended() {} });
  }
  return {
    root,
    crash: () => void (disk = disk.afterPowerLoss()),
    failNextAppend: () => void (failing = true),
    open() {
      const log = openLog();
      const forward =
        (name) =>
        async (...args) =>
          (await log)[name](...args);
      return {
        ...Object.fromEntries(['append', 'trim', 'close'].map((name) => [name, forward(name)])),
        async *replay(from) {
          yield* (await log).replay(from);
        },
      };
    },
  };
}

describe('the commit log', () => {
  commitLogContract(newSite);

  test('of two writers one wins, and the other stays out when the entry that beat it is trimmed', async () => {
    const site = newSite();
    const [old, current] = [await opened(site), await opened(site)];
    for (const number of [1, 2, 3]) await current.append(number, [record(`${number}`, 0)]);
    await expect(old.append(1, [record('late', 0)])).rejects.toBeInstanceOf(Superseded);
    await current.trim(4);
    await expect(old.append(1, [record('later', 0)])).rejects.toBeInstanceOf(Superseded);
    await expect(names(site.open(), 2)).rejects.toMatchObject({ code: 'XX001' });
  });

  test('an append whose answer is lost is made once', async () => {
    let proxy;
    const site = newSite(async (options) => (proxy ? session(options) : ({ proxy } = await proxied(options)).keeper));
    const log = await opened(site);
    proxy.hold('answers');
    const appended = log.append(1, [record('a', 0)]);
    await eventually(async () => (await names(site.open())).length > 0);
    proxy.reset();
    await appended;
    await log.append(2, [record('b', 0)]);
    expect(await names(site.open())).toEqual(['a', 'b']);
  });

  test('numbers go on across buckets, and spent buckets are removed', async () => {
    const site = newSite();
    const log = await opened(site);
    const group = (first) => Array.from({ length: 5000 }, (_, at) => record(`${first + at}`, 0));
    for (const first of [1, 5001, 10_001]) await log.append(first, group(first));
    await log.trim(9000);
    expect((await names(site.open(), 9000)).slice(1000, 1002)).toEqual(['10000', '10001']);
    expect((await (await session({ root: site.root })).children('/log')).map(Number)).toEqual([4096, 8192]);
  });
});
