// What becomes of open transactions and of replicas when a node goes, in the simulation's virtual time.
import { describe, expect, test } from 'vitest';
import { Interrupt } from '../../src/runtime/interrupt.ts';
import { FakeDisk } from '../support/fake-disk.ts';
import { batchFor, inStatement } from '../txn/harness.ts';
import { DAY, increment, LONG_NOTE, look, tablesOf } from './simulation/workload.ts';
import { play } from './simulation/world.ts';

const SEED = 1;

/** A transaction whose steps each run on its node, and give 'ok' or an SQLSTATE. */
function clientOf(world, machine) {
  const transaction = machine.node.begin();
  const step = (work) =>
    world.on(machine, work).then(
      () => 'ok',
      (error) => error.code ?? Promise.reject(error),
    );
  const statement = (work) =>
    step((node) => node.catchUp().then(() => inStatement(transaction, (running) => work(running, tablesOf(node)))));
  return {
    insert: (table, ...ids) =>
      statement((running, tables) => {
        const rows = ids.map((id) => [id, BigInt(id % 2) * DAY, ids.length > 1 ? LONG_NOTE : machine.name]);
        return running.insert(tables[table], batchFor(tables[table], rows));
      }),
    increment: () => statement((running, { counters }) => increment(running, counters, 0)),
    lock: () => step(() => transaction.lock('wanted', 'exclusive', new Interrupt(), 0)),
    commit: () => step(() => transaction.commit()),
  };
}

function cast(world) {
  const { leader, machines } = world;
  return [leader, ...machines.filter((machine) => machine !== leader)];
}

async function committed(client, table, id) {
  expect([await client.insert(table, id), await client.commit()]).toEqual(['ok', 'ok']);
}

const ENDS = {
  'is killed': (world, machine) => world.kill(machine),
  'falls silent': (_, machine) => void (machine.process.state = 'frozen'),
  'is drained': (world, machine) => world.on(machine, (node) => node.close()),
};

describe.each(Object.keys(ENDS))('when the coordinator %s', (end) => {
  test('open transactions keep their keys and rows, and writes resume within 3 s', () =>
    play(SEED, async (world) => {
      const [leader, first, second] = cast(world);
      const [holder, updater, rival] = [first, second, second].map((machine) => clientOf(world, machine));
      await holder.insert('keys', 1);
      await updater.increment();
      const rivalry = rival.insert('keys', 1);
      await world.clock.sleep(100);
      const endedAt = world.clock.now;
      await ENDS[end](world, leader);
      await committed(clientOf(world, first), 'events', 1);
      expect(world.clock.now - endedAt).toBeLessThan(3000);
      await world.on(first, (node) => node.vacuum(tablesOf(node).counters));
      expect([await holder.commit(), await updater.commit(), await rivalry]).toEqual(['ok', 'ok', '23505']);
      expect((await world.on(second, look)).counters).toEqual([1, 0]);
    }));

  test('a transaction that has long been waiting for its first lock waits on', () =>
    play(SEED, async (world) => {
      const [leader, first, second] = cast(world);
      const [holder, waiter] = [first, second].map((machine) => clientOf(world, machine));
      await holder.lock();
      const waiting = waiter.lock();
      await world.clock.sleep(20_000);
      await ENDS[end](world, leader);
      expect([await holder.commit(), await waiting]).toEqual(['ok', 'ok']);
    }));

  test('a commit that is under way is made once, however far it has got', async () => {
    for (let delay = 0; delay < 10; delay++) {
      await play(SEED, async (world) => {
        const [leader, gateway] = cast(world);
        const client = clientOf(world, gateway);
        await client.insert('events', 1);
        const outcome = client.commit();
        await world.clock.sleep(delay);
        await ENDS[end](world, leader);
        expect([await outcome, (await world.on(gateway, look)).sizes]).toEqual(['ok', [[1, 1]]]);
      });
    }
  });
});

test('a merged run guards its keys on every node, and under the next coordinator', () =>
  play(SEED, async (world) => {
    const [leader, first, second] = cast(world);
    for (let id = 0; id < 12; id++) await committed(clientOf(world, first), 'keys', id);
    await world.on(first, (node) => node.vacuum(tablesOf(node).keys));
    expect(await world.on(first, async (node) => node.current.state.history.mergedRuns().length)).toBeGreaterThan(0);
    await world.kill(leader);
    await committed(clientOf(world, first), 'keys', 12);
    await world.clock.sleep(30_000);
    for (let id = 0; id <= 12; id++) expect(await clientOf(world, second).insert('keys', id)).toBe('23505');
  }));

test('claims that one coordinator has taken away are not given back by the next', () =>
  play(SEED, async (world) => {
    const [leader, first, second] = cast(world);
    const holder = clientOf(world, first);
    await holder.insert('keys', 1);
    world.network.reset(first.name);
    await committed(clientOf(world, second), 'keys', 1);
    world.kill(leader);
    expect(await holder.commit()).toBe('40001');
  }));

test('a node that comes too late to a new coordinator has lost its claims', () =>
  play(SEED, async (world) => {
    const [leader, heir, late] = cast(world).sort((a, b) => rank(world, a) - rank(world, b));
    const holder = clientOf(world, late);
    await holder.insert('keys', 1);
    late.process.state = 'frozen';
    world.kill(leader);
    const rival = clientOf(world, heir);
    expect(await rival.insert('keys', 1)).toBe('ok');
    world.boot(leader);
    await world.until('two nodes can log rows', () => leader.node);
    expect(await rival.commit()).toBe('ok');
    world.clock.thaw(late.process);
    expect(await holder.commit()).toMatch(/40001|72000/);
  }));

/** The next in line takes office as soon as the coordinator is killed. Resolves when that one has started again. */
async function replaceLeader(world) {
  const { leader } = world;
  world.kill(leader);
  await world.until('another takes office', () => world.leader);
  world.boot(leader);
  await world.until('it is back', () => leader.node);
}

function youngest(world) {
  return world.machines.reduce((a, b) => (rank(world, a) > rank(world, b) ? a : b));
}

test('a transaction keeps its keys and rows through two takeovers', () =>
  play(SEED, async (world) => {
    const gateway = youngest(world);
    const [holder, rival] = [clientOf(world, gateway), clientOf(world, gateway)];
    await holder.insert('keys', 1);
    await holder.increment();
    const rivalry = rival.insert('keys', 1);
    await replaceLeader(world);
    await replaceLeader(world);
    expect([await holder.commit(), await rivalry]).toEqual(['ok', '23505']);
    expect((await world.on(gateway, look)).counters.sort()).toEqual([0, 1]);
  }));

test('claims that a node did not bring to one coordinator are not given back by the next', () =>
  play(SEED, async (world) => {
    const gateway = youngest(world);
    const holder = clientOf(world, gateway);
    await holder.insert('keys', 1);
    const { handover } = gateway.node.current;
    const { report } = handover;
    // It follows the log all the while, and so is in time for the second takeover.
    handover.report = async () => {};
    await replaceLeader(world);
    await committed(clientOf(world, world.leader), 'keys', 1);
    world.kill(world.leader);
    await world.until('another takes office', () => world.leader);
    handover.report = report;
    expect(await holder.commit()).toBe('40001');
  }));

test('a coordinator that thaws commits nothing on the claims that it had granted', async () => {
  for (let delay = 0; delay < 5; delay++) {
    await play(SEED, async (world) => {
      const [leader, other] = cast(world);
      const [stale, rival] = [clientOf(world, leader), clientOf(world, other)];
      await stale.insert('keys', 1);
      const outcome = stale.commit();
      await world.clock.sleep(delay);
      leader.process.state = 'frozen';
      const inserted = await rival.insert('keys', 1);
      expect(await rival.commit()).toBe('ok');
      world.clock.thaw(leader.process);
      expect([await outcome, inserted]).toEqual(inserted === 'ok' ? ['40001', 'ok'] : ['ok', '23505']);
      expect((await world.on(other, look)).keys).toHaveLength(1);
    });
  }
});

function rank({ leader }, { name }) {
  return leader.node.current.membership.members.findIndex(({ id }) => id === name);
}

test('a transaction that has written segments ends with their term', () =>
  play(SEED, async (world) => {
    const [leader, gateway] = cast(world);
    const client = clientOf(world, gateway);
    await client.insert('events', ...Array(20).keys());
    await world.clock.sleep(500);
    world.kill(leader);
    expect([await client.commit(), (await world.on(gateway, look)).sizes]).toEqual(['40001', []]);
  }));

test("a silent gateway's keys are free within 3 s", () =>
  play(SEED, async (world) => {
    const [, silent, other] = cast(world);
    await clientOf(world, silent).insert('keys', 1);
    const silentAt = world.clock.now;
    silent.process.state = 'frozen';
    await committed(clientOf(world, other), 'keys', 1);
    expect(world.clock.now - silentAt).toBeLessThan(3000);
  }));

test('once a holder is lost, rows are soon safe from the loss of every disk', () =>
  play(SEED, async (world) => {
    const [leader, holder] = cast(world);
    const wipe = (machine) => {
      world.kill(machine, () => new FakeDisk(() => 0));
      world.boot(machine);
    };
    await committed(clientOf(world, leader), 'events', 1);
    wipe(holder);
    await world.clock.sleep(2500);
    world.machines.forEach(wipe);
    await world.until('the nodes return', () => world.machines.every(({ node }) => node));
    expect((await world.on(holder, look)).sizes).toEqual([[1, 1]]);
  }));

test('a node of another cluster with the same secret is not heard', () =>
  play(SEED, async (world) => {
    const [, caller, stranger] = cast(world);
    const call = () =>
      world.on(caller, ({ services: { rpc } }) => {
        rpc.hangUp(stranger.name);
        return rpc.call(stranger.name, { name: 'identify' }, '');
      });
    await call();
    stranger.node.services.rpc.cluster = 'another';
    await expect(call()).rejects.toMatchObject({ code: '57P03' });
  }));
