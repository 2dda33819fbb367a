// Which row locks wait for which, for one node and for a cluster. The expected values are PostgreSQL's.
import { afterEach, beforeEach, describe, expect, test } from 'vitest';

const lock = (strength) => `SELECT FROM parents WHERE id = 1 FOR ${strength}`;

/** Each statement, with the strength that it takes as a number from 0 to 3. */
const STATEMENTS = [
  [lock('KEY SHARE'), 0],
  [lock('SHARE'), 1],
  [lock('NO KEY UPDATE'), 2],
  ['UPDATE parents SET v = v + 1 WHERE id = 1', 2],
  ['UPDATE parents SET id = 1, code = code WHERE id = 1', 2],
  ["INSERT INTO parents VALUES (1, 'z', 0) ON CONFLICT (id) DO UPDATE SET v = 5", 2],
  [lock('UPDATE'), 3],
  ["UPDATE parents SET code = 'other' WHERE id = 1", 3],
  ['DELETE FROM parents WHERE id = 1', 3],
];

/** `connect` is called with 0, 1 and 2, and may give each client another gateway. */
export function rowLockCases(connect) {
  describe('row locks', () => {
    let a, b, c;

    beforeEach(async () => {
      [a, b, c] = await Promise.all([0, 1, 2].map(connect));
      await a.query(`
        DROP TABLE IF EXISTS parents;
        CREATE TABLE parents (id int PRIMARY KEY, code text UNIQUE, v int);
        INSERT INTO parents VALUES (1, 'a', 0), (2, NULL, 0)`);
    });
    afterEach(() => Promise.all([a, b, c].map((client) => client.end())));

    async function waits(client, sql) {
      await client.query('BEGIN; SET LOCAL lock_timeout = 5');
      const code = await client.query(sql).then(
        () => undefined,
        (error) => error.code,
      );
      await client.query('ROLLBACK');
      expect([undefined, '55P03']).toContain(code);
      return code !== undefined;
    }

    test('two statements conflict when their strengths add up to 3 or more', async () => {
      for (const [first, held] of STATEMENTS) {
        await a.query(`BEGIN; ${first}`);
        for (const [second, wanted] of STATEMENTS)
          expect(await waits(b, second), `${first}; ${second}`).toBe(held + wanted >= 3);
        await a.query('ROLLBACK');
      }
    });

    test('KEY SHARE follows its row through updates and merges', async () => {
      await a.query('BEGIN; SELECT FROM parents FOR KEY SHARE');
      for (const sql of ['UPDATE parents SET v = 1', 'VACUUM parents', 'UPDATE parents SET v = 2']) await b.query(sql);
      expect(await waits(b, 'DELETE FROM parents WHERE id = 2')).toBe(true);
      expect(await waits(b, 'UPDATE parents SET id = 9 WHERE id = 1')).toBe(true);
      expect(await waits(b, 'UPDATE parents SET v = 3; DELETE FROM parents')).toBe(true);
      expect(await waits(b, "INSERT INTO parents VALUES (3, 'c', 0); DELETE FROM parents WHERE id = 3")).toBe(false);
      await a.query('COMMIT');
      expect(await waits(b, 'DELETE FROM parents')).toBe(false);
    });

    test('KEY SHARE waits for a transaction that has updated the row and then deleted it', async () => {
      await a.query('BEGIN; UPDATE parents SET v = 1 WHERE id = 1; SAVEPOINT s; DELETE FROM parents WHERE id = 1');
      expect(await waits(b, lock('KEY SHARE'))).toBe(true);
      await a.query('ROLLBACK TO s; SELECT FROM parents WHERE id = 2 FOR SHARE');
      expect(await waits(b, lock('KEY SHARE'))).toBe(false);
    });

    test('under REPEATABLE READ, KEY SHARE takes a row that was updated since, but not one that was deleted', async () => {
      await a.query('BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE parents');
      await b.query('UPDATE parents SET v = 1 WHERE id = 1; DELETE FROM parents WHERE id = 2');
      expect((await a.query(lock('KEY SHARE'))).rowCount).toBe(1);
      expect(await waits(b, 'DELETE FROM parents')).toBe(true);
      await expect(a.query('SELECT FROM parents FOR KEY SHARE')).rejects.toMatchObject({ code: '40001' });
    });

    test('SKIP LOCKED passes over only the rows that conflict', async () => {
      await a.query(`BEGIN; ${lock('SHARE')}`);
      expect(await b.rows('SELECT id FROM parents ORDER BY id FOR SHARE SKIP LOCKED')).toEqual([['1'], ['2']]);
      expect(await b.rows('SELECT id FROM parents FOR NO KEY UPDATE SKIP LOCKED')).toEqual([['2']]);
    });

    test('two sharers that both go on to update are a deadlock, and one gets through', async () => {
      for (const client of [a, b]) await client.query(`BEGIN; ${lock('SHARE')}`);
      const update = (client) =>
        client.query('UPDATE parents SET v = 1 WHERE id = 1').then(
          () => 'updated',
          ({ code }) => client.query('ROLLBACK').then(() => code),
        );
      expect((await Promise.all([a, b].map(update))).sort()).toEqual(['40P01', 'updated']);
    });

    test('a key of a large transaction is held, and a skipped one is not', async () => {
      await a.query('BEGIN; INSERT INTO parents SELECT g, g FROM generate_series(1, 5000) g ON CONFLICT DO NOTHING');
      expect(await waits(b, 'INSERT INTO parents VALUES (4000)')).toBe(true);
      expect(await waits(b, 'INSERT INTO parents VALUES (1), (6000) ON CONFLICT DO NOTHING')).toBe(false);
    });

    test('the holder of a row can update it while an upsert waits for it', async () => {
      await a.query(`BEGIN; ${lock('UPDATE')}`);
      const upsert = b.query(
        "INSERT INTO parents VALUES (1, 'a', 0) ON CONFLICT (id) DO UPDATE SET v = parents.v + 10",
      );
      await c.query('SELECT pg_sleep(0.05)');
      await a.query('UPDATE parents SET v = 1 WHERE id = 1; COMMIT');
      await upsert;
      expect(await c.rows('SELECT v FROM parents WHERE id = 1')).toEqual([['11']]);
    });
  });
}
