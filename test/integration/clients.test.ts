// Real drivers against Varve. test/clients/README.md lists the packages that they need.
import { spawnSync } from 'node:child_process';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { DEPLOYMENTS } from '../support/cluster.ts';
import { runScript } from '../support/scripts.ts';

describe.each(DEPLOYMENTS)('%s', (_, start) => {
  let server;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server.stop());

  test.each(['psql', 'jdbc', 'odbc', 'psycopg2', 'psycopg3', 'asyncpg', 'sqlalchemy', 'pg', 'postgresjs'])(
    '%s',
    (client) => runScript('test/clients/run', [client], server.env),
  );

  test('psql is told why a statement past the limit was refused', () => {
    const input = `SELECT '${'x'.repeat(17 * 2 ** 20)}'`;
    expect(String(spawnSync('psql', ['-X'], { env: server.env, input }).stderr)).toContain('exceeds the limit');
  });
});
