// Which consumers a node keeps running. They are stand-ins that stop only when the test lets them.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Subscriptions } from '../../src/ingest/kafka/subscriptions.ts';

const started = vi.hoisted(() => []);
vi.mock('../../src/ingest/kafka/consumer.ts', () => ({
  Consumer: class {
    constructor(_engine, _subscription, signal) {
      this.run = () => new Promise((end) => started.push({ signal, end }));
    }
  },
}));

test('a node that is the coordinator again before its consumer has stopped starts a new one', async () => {
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => void vi.useRealTimers());
  const cluster = { isCoordinator: true };
  new Subscriptions({
    cluster,
    store: { progress: () => ({}), catalog: { all: () => [{ oid: 1, revision: 1, enabled: true }] } },
  });
  const stopping = () => {
    vi.advanceTimersToNextTimer();
    return started.map(({ signal }) => signal.aborted);
  };
  await expect.poll(stopping, { timeout: 30_000 }).toEqual([false]);
  for (cluster.isCoordinator of [false, true]) expect(stopping()).toEqual([true]);
  started[0].end();
  await expect.poll(stopping, { timeout: 30_000 }).toEqual([true, false]);
});
