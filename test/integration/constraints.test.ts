// Random changes to tables with foreign keys, generated columns and partial keys must leave what PostgreSQL's do.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { dice } from '../differential/dice.ts';
import { failure } from '../support/fixture.ts';
import { startPostgres } from '../support/postgres.ts';
import { startVarve } from '../support/varve.ts';

const ACTIONS = ['NO ACTION', 'RESTRICT', 'CASCADE', 'CASCADE', 'SET NULL', 'SET DEFAULT'];
const STATE = `SELECT 'a', a::text FROM a UNION ALL SELECT 'b', b::text FROM b UNION ALL SELECT 'c', c::text FROM c ORDER BY 1, 2`;

let servers;
beforeAll(async () => void (servers = await Promise.all([startPostgres(), startVarve()])));
afterAll(() => Promise.all(servers.map((server) => server.stop())));

function schema({ pick, maybe }) {
  const rules = () => `ON DELETE ${pick(ACTIONS)} ON UPDATE ${pick(ACTIONS)} ${maybe(0.3, () => 'INITIALLY DEFERRED')}`;
  return `DROP TABLE IF EXISTS a, b, c;
    CREATE TABLE a (x int PRIMARY KEY, y int);
    CREATE TABLE b (x ${pick(['int', 'int2', 'int8'])} DEFAULT 1 REFERENCES a ${rules()}, y int, UNIQUE (x, y));
    CREATE TABLE c (x int, y int DEFAULT 1, total int GENERATED ALWAYS AS (x + y) STORED,
      FOREIGN KEY (x, y) REFERENCES b (x, y) ${maybe(0.3, () => 'MATCH FULL')} ${rules()});
    CREATE UNIQUE INDEX ON a ((y % 3)) WHERE x > 2`;
}

/** No statement moves a key onto another that it also moves, since the outcome would then depend on the order of rows. */
function change({ pick, from, several, chance }) {
  const table = pick(['a', 'b', 'b', 'c', 'c']);
  const value = () => (chance(0.1) ? 'NULL' : from(1, 4));
  const where = `WHERE ${pick(['x', 'y'])} ${pick(['=', '=', '>'])} ${from(1, 4)}`;
  const insert = `INSERT INTO ${table} (x, y) VALUES ${several(1, 2, () => `(${value()}, ${value()})`).join(', ')}`;
  return pick([
    insert,
    insert,
    `${insert} ON CONFLICT DO NOTHING`,
    `INSERT INTO b VALUES (${from(1, 4)}, ${from(1, 4)}) ON CONFLICT (x, y) DO UPDATE SET y = ${value()}`,
    `UPDATE ${table} SET ${pick(['x', 'y'])} = ${value()} ${where}`,
    `DELETE FROM ${table} ${where}`,
  ]);
}

test.each([1, 2, 3])('seed %i', async (seed) => {
  const choices = dice(seed);
  const clients = await Promise.all(servers.map((server) => server.connect()));
  const script = [schema(choices)];
  await Promise.all(clients.map((client) => client.query(script[0])));
  const codes = new Set();
  for (let step = 0; step < 120; step++) {
    const sql = choices.several(1, 2, () => change(choices)).join('; ');
    script.push(sql);
    if (choices.chance(0.03)) await clients[1].query('CHECKPOINT');
    // A statement with several faults may report either, so only the class of the error is compared.
    const [expected, actual] = await Promise.all(
      clients.map(async (client) => ({ code: await failure(client.query(sql)), rows: await client.rows(STATE) })),
    );
    expect([actual.code?.slice(0, 2), actual.rows], script.join(';\n')).toEqual([
      expected.code?.slice(0, 2),
      expected.rows,
    ]);
    codes.add(expected.code);
  }
  expect([...codes]).toEqual(expect.arrayContaining([undefined, '23503', '23505']));
  await Promise.all(clients.map((client) => client.end()));
});
