// What the storage alone gives when ZooKeeper's data and every node's disk are lost, in the simulation's virtual time.
import { expect, test } from 'vitest';
import { Interrupt } from '../../src/runtime/interrupt.ts';
import { batchFor, inTransaction } from '../txn/harness.ts';
import { increment, look, tablesOf } from './simulation/workload.ts';
import { play } from './simulation/world.ts';

const SEEDS = Number(process.env.TEST_LOST_LOG_SEEDS ?? 4);

/** Each transaction adds an event and updates a counter, so a whole state has as many of one as of the other. */
function count(node, id) {
  const { events, counters } = tablesOf(node);
  return inTransaction(node, async (statement) => {
    await statement.insert(events, batchFor(events, [[id, 0n, 'event']]));
    await increment(statement, counters, 0);
  });
}

test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
  'seed %i recovers a whole committed state that is at most ten seconds old',
  (seed) =>
    play(seed, async (world) => {
      const { clock } = world;
      const former = world.leader;
      const gateway = world.machines.find((machine) => machine !== former);
      await world.on(gateway, (node) => node.checkpoint());
      const acknowledgedAt = [];
      for (const end = clock.now + 12_000 + ((seed * 3700) % 15_000); clock.now < end; await clock.sleep(400)) {
        await world.on(gateway, (node) => node.catchUp().then(() => count(node, acknowledgedAt.length)));
        if (acknowledgedAt.push(clock.now) === 15 && seed % 2 === 0) world.kill(former);
      }
      const old = acknowledgedAt.filter((time) => time < clock.now - 10_000).length;
      await world.loseZooKeeper();
      const { sizes, counters } = await world.on(gateway, look);
      expect(counters).toEqual([sizes.length, 0]);
      expect(sizes).toEqual(sizes.map((_, id) => [id, 1]));
      expect(sizes.length).toBeGreaterThanOrEqual(old);
      await world.on(gateway, (node) => count(node, sizes.length));
      expect((await world.on(gateway, look)).counters).toEqual([sizes.length + 1, 0]);
    }),
);

test('a table that is dropped while the storage is full gives its room back', () =>
  play(1, async (world) => {
    const { leader, objects } = world;
    await world.on(leader, (node) => count(node, 0).then(() => node.checkpoint()));
    const { events } = tablesOf(leader.node);
    const hasFiles = () =>
      [...objects.keys()].some((key) => key.includes(`/${events.filenode}-`) && key.endsWith('.parquet'));
    expect(hasFiles()).toBe(true);
    world.isStorageFull = true;
    const drop = async (_, transaction) => {
      await transaction.lock(events.oid, 'exclusive', new Interrupt(), 0);
      transaction.changeCatalog([{ drop: events.oid }]);
    };
    await world.on(leader, (node) => inTransaction(node, drop));
    await world.until('its files go', () => !hasFiles());
  }));
