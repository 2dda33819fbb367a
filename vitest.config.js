import { defineConfig } from 'vitest/config';

// `unit` needs only Node. `integration` also needs PostgreSQL 15, psql and the other clients (see .ci/run).
export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    // The servers that tests start inherit this.
    env: { VARVE_VERIFY_PLANS: 'on' },
    // Most tests wait for a server of their own, so one file for each core keeps the cores busy.
    maxWorkers: '100%',
    testTimeout: 240_000,
    hookTimeout: 240_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/integration/**'] } },
      { extends: true, test: { name: 'integration', include: ['test/integration/**/*.test.ts'] } },
    ],
  },
});
