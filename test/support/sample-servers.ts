// Varve and PostgreSQL side by side for a test file, each holding sample-schema.sql.
import fs from 'node:fs';
import { afterAll, beforeAll } from 'vitest';
import { startPostgres } from './postgres.ts';
import { startVarve } from './varve.ts';

/** The schema's read-only role. */
export const ANALYST = { user: 'analyst', password: 'secret' };

export function useSampleServers() {
  const servers = { postgres: undefined, varve: undefined };
  beforeAll(async () => {
    [servers.postgres, servers.varve] = await Promise.all([startPostgres(), startVarve()]);
    for (const server of Object.values(servers)) {
      const client = await server.connect();
      await client.query(fs.readFileSync(new URL('sample-schema.sql', import.meta.url), 'utf8'));
      await client.end();
    }
  });
  afterAll(() => Promise.all(Object.values(servers).map((server) => server?.stop())));
  return servers;
}
