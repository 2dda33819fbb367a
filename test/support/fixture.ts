// One server for a test file, and connections that close when their test ends.
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { connectRaw } from './raw-client.ts';
import { startVarve } from './varve.ts';

export function useVarve(options = {}) {
  const fixture = {
    server: undefined,
    async connect(overrides = {}) {
      const client = await fixture.server.connect(overrides);
      onTestFinished(() => client.end());
      return client;
    },
    async raw(parameters = {}) {
      const client = await connectRaw(fixture.server, parameters);
      onTestFinished(() => void client.socket.destroy());
      return client;
    },
  };
  beforeAll(async () => void (fixture.server = await startVarve(options)));
  afterAll(() => fixture.server?.stop());
  return fixture;
}

/** The SQLSTATE with which the work fails, or undefined. */
export function failure(work) {
  return work.then(
    () => undefined,
    (error) => error.code,
  );
}

/** For what another connection brings about: `await eventually(read).toBe(value)`. */
export function eventually(read, interval = 20) {
  return expect.poll(read, { interval, timeout: 60_000 });
}
