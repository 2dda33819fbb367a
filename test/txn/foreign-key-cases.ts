// Foreign keys under concurrent transactions. The same cases run on one node and across the gateways of a cluster.
import { expect, test } from 'vitest';
import { dice } from '../differential/dice.ts';
import { eventually, failure } from '../support/fixture.ts';

async function family(client, name, actions = '') {
  await client.query(`CREATE TABLE ${name} (id int PRIMARY KEY, note int);
    CREATE TABLE ${name}_child (id int, parent int REFERENCES ${name} ${actions});
    INSERT INTO ${name} SELECT generate_series(1, 6), 0`);
}

async function waits(client, sql) {
  await client.query('BEGIN; SET LOCAL lock_timeout = 50');
  const code = await failure(client.query(sql));
  await client.query('ROLLBACK');
  return code === '55P03';
}

/** Starts `sql`, and resolves once the server is running it. */
async function started(client, observer, sql) {
  const outcome = failure(client.query(sql));
  const running = `SELECT FROM pg_stat_activity WHERE state = 'active' AND query = $1`;
  await eventually(() => observer.rows(running, [sql])).toHaveLength(1);
  return { outcome };
}

/** `connect` gives three clients. */
export function foreignKeyCases(connect) {
  test("a child holds up only the loss of its parent's key", async () => {
    const [a, b] = await connect();
    await family(a, 'held');
    await a.query('BEGIN; INSERT INTO held_child VALUES (1, 1)');
    expect(await waits(b, 'INSERT INTO held_child VALUES (2, 1)')).toBe(false);
    expect(await waits(b, 'DELETE FROM held WHERE id = 2')).toBe(false);
    await b.query('UPDATE held SET note = 1');
    await b.query('CHECKPOINT');
    expect(await waits(b, 'DELETE FROM held WHERE id = 1')).toBe(true);
    expect(await waits(b, 'UPDATE held SET id = 9 WHERE id = 1')).toBe(true);
    await a.query('ROLLBACK');
  });

  test('whichever of a child and a delete comes second sees the other', async () => {
    const [a, b, c] = await connect();
    await family(a, 'raced');
    await a.query('BEGIN; INSERT INTO raced_child VALUES (1, 1)');
    const deleting = await started(b, c, 'DELETE FROM raced WHERE id = 1');
    await a.query('COMMIT');
    expect(await deleting.outcome).toBe('23503');

    await a.query('BEGIN; DELETE FROM raced WHERE id = 2');
    const inserting = await started(b, c, 'INSERT INTO raced_child VALUES (2, 2)');
    await a.query('COMMIT');
    expect(await inserting.outcome).toBe('23503');

    await a.query('BEGIN; DELETE FROM raced_child');
    const following = await started(b, c, 'DELETE FROM raced WHERE id = 1');
    await a.query('COMMIT');
    expect(await following.outcome).toBeUndefined();
  });

  test.each([
    ['unseen', '', '23503'],
    ['unseen_cascade', 'ON DELETE CASCADE', '40001'],
  ])('an old snapshot does not hide a newer child: %s', async (name, actions, code) => {
    const [a, b] = await connect();
    await family(a, name, actions);
    await a.query(`BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE ${name}`);
    await b.query(
      `INSERT INTO ${name}_child VALUES (1, 1); DELETE FROM ${name} WHERE id = 2; UPDATE ${name} SET note = 1 WHERE id = 3`,
    );
    await a.query(`INSERT INTO ${name}_child VALUES (3, 3); SAVEPOINT s`);
    expect(await failure(a.query(`DELETE FROM ${name} WHERE id = 1`))).toBe(code);
    expect(await failure(a.query(`ROLLBACK TO s; INSERT INTO ${name}_child VALUES (2, 2)`))).toBe('40001');
    await a.query('ROLLBACK');
  });

  test.each([
    ['plain', ''],
    ['cascading', 'ON DELETE CASCADE ON UPDATE CASCADE'],
    ['deferring', 'ON UPDATE SET NULL INITIALLY DEFERRED'],
  ])('random transactions leave no orphan: %s', async (name, actions) => {
    const clients = await connect();
    await family(clients[0], name, actions);
    const orphans = `SELECT * FROM ${name}_child c WHERE parent IS NOT NULL AND NOT EXISTS (SELECT FROM ${name} WHERE id = c.parent)`;
    const outcomes = await Promise.all(
      clients.map(async (client, seed) => {
        const { pick, from, several, chance } = dice(seed + 1);
        const step = () =>
          pick([
            `INSERT INTO ${name}_child VALUES (${from(1, 3)}, ${from(1, 6)})`,
            `INSERT INTO ${name} VALUES (${from(1, 6)}), (${from(1, 6)}) ON CONFLICT DO NOTHING`,
            `UPDATE ${name}_child SET parent = ${from(1, 6)} WHERE id = ${from(1, 3)}`,
            `DELETE FROM ${name}_child WHERE parent = ${from(1, 6)}`,
            `DELETE FROM ${name} WHERE id = ${from(1, 6)}`,
            `UPDATE ${name} SET ${pick(['id', 'note'])} = ${from(1, 6)} WHERE id = ${from(1, 6)}`,
            `SAVEPOINT s; INSERT INTO ${name}_child VALUES (0, ${from(1, 6)}); ROLLBACK TO s`,
          ]);
        const codes = [];
        for (let round = 0; round < 60; round++) {
          const level = pick(['READ COMMITTED', 'REPEATABLE READ']);
          const statements = [`BEGIN ISOLATION LEVEL ${level}`, ...several(1, 3, step), 'COMMIT'];
          let code;
          for (const sql of statements) code ??= await failure(client.query(sql));
          if (code) await client.query('ROLLBACK');
          codes.push(code ?? 'committed');
          if (chance(0.03)) await client.query('CHECKPOINT');
          expect(await client.rows(orphans)).toEqual([]);
        }
        return codes;
      }),
    );
    const others = outcomes.flat().filter((code) => !['23505', '40001', '40P01'].includes(code));
    expect(new Set(others)).toEqual(new Set(['committed', '23503']));
  });
}
