import { defineConfig } from 'vitest/config';

// `unit` needs only Node. `integration` also needs PostgreSQL 15, psql and the other clients (see .ci/run).
export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/integration/**'] } },
      { extends: true, test: { name: 'integration', include: ['test/integration/**/*.test.ts'] } },
    ],
  },
});
