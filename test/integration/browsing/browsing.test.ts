// Real clients browse the sample schema on both servers, and must print the same.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { ANALYST, useSampleServers } from '../../support/sample-servers.ts';

const servers = useSampleServers();
const PYTHON = '/usr/bin/python3';

async function printed(server, [command, ...args], login = {}) {
  const options = { cwd: import.meta.dirname, env: { ...server.env, ...login } };
  return (await promisify(execFile)(command, args, options)).stdout;
}

describe.each([
  ['the owner', {}],
  ['a read-only role', { PGUSER: ANALYST.user, PGPASSWORD: ANALYST.password }],
])('as %s', (_, login) => {
  test.each([
    ["psql's commands", ['psql', '-Xa', '-v', 'ON_ERROR_STOP=1', '-f', 'commands.psql']],
    [
      "pgJDBC's metadata",
      ['java', '-XX:TieredStopAtLevel=1', '-cp', '/usr/share/java/postgresql.jar', 'Metadata.java'],
    ],
    ["psqlODBC's catalog calls", [PYTHON, 'odbc_catalog.py']],
    ["SQLAlchemy's reflection", [PYTHON, 'reflection.py']],
  ])('%s', async (_, command) => {
    const [expected, actual] = await Promise.all([
      printed(servers.postgres, command, login),
      printed(servers.varve, command, login),
    ]);
    expect(expected).toContain('temperature');
    expect(actual).toBe(expected);
  });
});

test('pgcli completes the names of tables and columns', async () => {
  const typed = ['SELECT * FROM read', 'SELECT * FROM plant.ev', 'SELECT * FROM readings WHERE temp'];
  expect(await printed(servers.varve, [PYTHON, 'completion.py', ...typed])).toBe('readings\nevery_type\ntemperature\n');
});
