// Each script holds the kinds of statement that one BI tool sends, in our own words. A read-only role runs it on both
// servers, a paragraph at a time. `-- with [...]` gives a paragraph's parameters, and `-- fails` expects an error.
import fs from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { ANALYST, useSampleServers } from '../../support/sample-servers.ts';

const servers = useSampleServers();

async function connect(server) {
  const client = await server.connect(ANALYST);
  onTestFinished(() => client.end());
  return client;
}

async function answer(client, text) {
  const values = JSON.parse(/^-- with (.*)$/m.exec(text)?.[1] ?? '[]');
  try {
    const results = [await client.query({ text, values, rowMode: 'array' })].flat();
    return results.map(({ command, fields, rows }) => {
      return { command, rows, columns: fields.map(({ name, dataTypeID }) => `${name} ${dataTypeID}`) };
    });
  } catch ({ code, message }) {
    return { code, message };
  }
}

test.each(['grafana', 'metabase', 'dbeaver', 'superset', 'power-bi', 'tableau'])('%s', async (tool) => {
  const [postgres, varve] = [await connect(servers.postgres), await connect(servers.varve)];
  for (const text of fs.readFileSync(new URL(`${tool}.sql`, import.meta.url), 'utf8').split('\n\n')) {
    const expected = await answer(postgres, text);
    expect.soft('code' in expected, `${text}\n${JSON.stringify(expected)}`).toBe(text.includes('-- fails'));
    expect.soft(await answer(varve, text), text).toEqual(expected);
  }
});

test('Superset finds a cost in the first line of a plan', async () => {
  const [[first]] = await (await connect(servers.varve)).rows('EXPLAIN SELECT * FROM plant.daily');
  expect(first).toMatch(/cost=\d+\.\d+\.\.\d+\.\d+/);
});

test("Grafana's TimescaleDB mode buckets as date_bin does in PostgreSQL", async () => {
  const read = async (server, bucket) =>
    (await connect(server)).rows(`SELECT ${bucket} AS "time", count(*) FROM readings GROUP BY 1 ORDER BY 1`);
  expect(await read(servers.varve, "time_bucket('86400.000s', at)")).toEqual(
    await read(servers.postgres, "date_bin('1 day', at, '2000-01-03Z')"),
  );
});
