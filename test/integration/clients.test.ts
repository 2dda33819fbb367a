// Real drivers against Varve. test/clients/README.md lists the packages that they need.
import { afterAll, beforeAll, test } from 'vitest';
import { runScript } from '../support/scripts.ts';
import { startVarve } from '../support/varve.ts';

let server;
beforeAll(async () => {
  server = await startVarve();
});
afterAll(() => server.stop());

test.each(['psql', 'jdbc', 'odbc', 'psycopg2', 'psycopg3', 'asyncpg', 'sqlalchemy', 'pg', 'postgresjs'])(
  '%s',
  (client) => runScript('test/clients/run', [client], server.env),
);
