import { onTestFinished } from 'vitest';

export const numbered = (from, count, more = {}) =>
  Array.from({ length: count }, (_, at) => ({ ts: 1.7e9 + from + at, n: from + at, ...more }));

/** The table, the topic and the subscription share one name. `status` gives columns of its row in the view. */
export async function subscribeTo(client, url, name, { columns = 'ts timestamptz, n int', options = '' } = {}) {
  await client.query(`CREATE TABLE ${name} (${columns})`);
  await client.query(
    `CREATE SUBSCRIPTION ${name} CONNECTION '${url}' PUBLICATION ${name} WITH (target = '${name}' ${options})`,
  );
  return {
    client,
    status: async (what) =>
      (await client.rows(`SELECT ${what} FROM varve.subscriptions WHERE name = '${name}'`)).join(),
    reasons: async () => (await client.rows(`SELECT reason FROM ${name}_dead_letters ORDER BY kafka_offset`)).flat(),
  };
}

/** The same on a file's shared server, for the length of one test. */
export async function subscribeFor(varve, url, name, details = {}) {
  const client = await varve.connect();
  onTestFinished(() => client.query(`DROP TABLE IF EXISTS ${name}, ${name}_dead_letters CASCADE`));
  return subscribeTo(client, url, name, details);
}
