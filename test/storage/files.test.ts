import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import { DuckDBInstance } from '@duckdb/node-api';
import { describe, expect, test } from 'vitest';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { flipBit } from '../support/folder-store.ts';
import { filesIn, site, testFolder } from '../support/site.ts';

test('after VACUUM, DuckDB reads exactly the rows that SQL shows', async () => {
  const db = await site().start();
  const duck = await (await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' })).connect();
  const steps = [
    `CREATE TABLE t (id int4, ts timestamp, host text, few float8, many float8, small float4, price numeric(9, 2),
       PRIMARY KEY (host, ts));
     INSERT INTO t SELECT g, timestamp '2024-01-01' + g * interval '9 s', 'h' || g % 7, nullif(g % 50, 3) - 0.5, g + 0.25,
       g % 3 + 0.5, g / 100.0 FROM generate_series(1, 20000) g`,
    'DELETE FROM t WHERE id % 3 = 0 OR id > 19000',
    'UPDATE t SET few = NULL WHERE id < 9600',
    `ALTER TABLE t ADD note text DEFAULT 'none', ADD later int8; INSERT INTO t (id, ts, host) VALUES (0, '2020-01-01', 'x')`,
    'ALTER TABLE t DROP many',
    'ALTER TABLE t RENAME few TO many',
    'ALTER TABLE t DROP note, ADD note bool',
  ];
  for (const step of steps) {
    await db.rows(step);
    await db.rows('VACUUM t');
    const paths = await db.rows(`SELECT path FROM varve.segments WHERE table_name = 't'`);
    const names = await db.rows(
      `SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
    );
    const files = `read_parquet([${paths.map(([file]) => `'${file}'`)}])`;
    for (const filter of ['true', 'small > 2 AND price <= 10', `host = 'h6' AND ts >= '2024-01-03'`]) {
      const read = await duck.runAndReadAll(`SELECT COLUMNS(*)::varchar FROM ${files} f WHERE ${filter} ORDER BY f.id`);
      expect(read.columnNames()).toEqual(names.flat());
      expect(read.getRows(), step).toEqual(await db.rows(`SELECT * FROM t WHERE ${filter} ORDER BY id`));
    }
  }
});

describe.each([
  ['plain', {}],
  ['encrypted', { VARVE_MASTER_KEY: 'a master key for one test' }],
])('%s storage', (_, env) => {
  test('a damaged or missing file is XX001 with its name, and other tables stay usable', async () => {
    const place = site({ env: { ...env, VARVE_LOG_LEVEL: 'silent' } });
    let db = await place.start();
    const cases = ['parquet', 'synopsis', 'run'].flatMap((kind) =>
      ['damaged', 'missing'].map((harm) => ({ kind, harm })),
    );
    for (const name of [...cases.keys(), 'whole']) {
      await db.rows(`CREATE TABLE t_${name} (n int4 PRIMARY KEY); INSERT INTO t_${name} SELECT generate_series(1, 50)`);
    }
    await db.rows('VACUUM');
    const paths = Object.fromEntries(await db.rows('SELECT table_name, path FROM varve.segments'));
    await db.stop();
    const files = [...filesIn(place.dataDir).keys()];
    const harmed = cases.map(({ kind, harm }, at) => {
      const file = files.find(
        (name) => name.startsWith(paths[`t_${at}`].slice(0, -'parquet'.length)) && name.endsWith(kind),
      );
      if (harm === 'missing') fs.rmSync(file);
      else flipBit(file, 8 * 30);
      return file;
    });
    db = await place.start();
    for (const [at, { kind, harm }] of cases.entries()) {
      const statement = kind === 'run' ? `INSERT INTO t_${at} VALUES (7)` : `SELECT sum(n) FROM t_${at}`;
      await expect(db.rows(statement)).rejects.toMatchObject({
        code: 'XX001',
        message: `file "${harmed[at]}" is ${harm}`,
      });
    }
    expect(await db.value('SELECT sum(n) FROM t_whole')).toBe('1275');
  });
});

test.each([0, 108])(
  'a folder that release 0.1 holds by a socket name of %i bytes or more is refused',
  async (length) => {
    const folder = fs.realpathSync(testFolder());
    const name = `\0varve-${createHash('sha256').update(folder).digest('hex')}`.padEnd(length, '\0');
    const holder = net.createServer();
    await once(holder.listen(name), 'listening');
    await expect(nodeFileSystem.lock(folder)).rejects.toMatchObject({ code: 'F0001' });
    await once(holder.close(), 'close');
    await (
      await nodeFileSystem.lock(folder)
    )();
  },
);
