// A plain dump of either server restores into the other, and dumps from there as it did at first.
import { execFileSync } from 'node:child_process';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startPostgres } from '../support/postgres.ts';
import { startVarve } from '../support/varve.ts';

const TABLES = `
  CREATE SCHEMA s;
  CREATE TABLE s.m (
    id bigserial PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY (START 5), gone int,
    name varchar(20) NOT NULL DEFAULT 'x', ts timestamptz DEFAULT now(), price numeric(8,2) CHECK (price >= 0),
    tags text[] DEFAULT '{}', doc jsonb, UNIQUE (name, ts) INCLUDE (price)
  ) WITH (fillfactor = 70);
  ALTER TABLE s.m DROP gone, ADD CONSTRAINT positive CHECK (n > 0) NOT VALID;
  CREATE INDEX ON s.m (lower(name)) WHERE price > 1;
  CREATE INDEX ON s.m USING gin (doc);
  CREATE UNLOGGED TABLE "Odd Name" ("select" int, b bytea);
  CREATE SEQUENCE counter START 10 CYCLE MAXVALUE 100;
  SELECT nextval('counter');
  INSERT INTO s.m (name, ts, doc) VALUES ('x', '2024-01-01', '{"a": 1}');
  INSERT INTO "Odd Name" VALUES (1, '\\x00ff');
  COMMENT ON TABLE s.m IS 'it''s here';
  COMMENT ON CONSTRAINT positive ON s.m IS 'checked later';
  GRANT SELECT, INSERT ON s.m TO reader WITH GRANT OPTION;
  ALTER DEFAULT PRIVILEGES IN SCHEMA s GRANT SELECT ON TABLES TO reader;
  ALTER TABLE "Odd Name" OWNER TO reader;`;

const VIEWS = `
  CREATE TABLE t (k int, ts timestamptz) WITH (series_key = 'k');
  INSERT INTO t VALUES (1, '2024-01-01');
  CREATE VIEW inner_view (a) AS SELECT * FROM t;
  CREATE VIEW outer_view AS SELECT inner_view.*, t.k FROM inner_view JOIN t ON a = k;
  ALTER TABLE t RENAME k TO key;
  ALTER TABLE t ADD a text;
  ALTER TABLE t RENAME TO renamed;`;

let postgres;
let varve;

function psql(server, database, input) {
  const flags = ['-XqA', '-v', 'ON_ERROR_STOP=1', database];
  return execFileSync('psql', flags, { env: server.env, input, encoding: 'utf8' });
}

function restore(server, database, script) {
  psql(server, 'postgres', `CREATE DATABASE ${database}`);
  psql(server, database, script);
}

function dump(server, database) {
  const text = execFileSync('pg_dump', [database], { env: server.env, encoding: 'utf8' });
  return text.replace(/^(\\(un)?restrict|-- Dumped from).*$/gm, '');
}

beforeAll(async () => {
  [postgres, varve] = await Promise.all([startPostgres(), startVarve()]);
  for (const server of [postgres, varve]) psql(server, 'postgres', 'CREATE ROLE reader');
});
afterAll(() => Promise.all([postgres.stop(), varve.stop()]));

test('both servers dump the same definitions alike, and Varve restores that dump', () => {
  for (const server of [postgres, varve]) restore(server, 'source', TABLES);
  const expected = dump(postgres, 'source');
  expect(dump(varve, 'source')).toBe(expected);
  restore(varve, 'copy', expected);
  expect(dump(varve, 'copy')).toBe(expected);
});

test('views over renamed tables mean the same in PostgreSQL', () => {
  restore(varve, 'views', VIEWS);
  restore(postgres, 'views', dump(varve, 'views'));
  const read = (server) => psql(server, 'views', 'SELECT * FROM outer_view');
  expect(read(varve)).toBe('a|ts|k\n1|2024-01-01 00:00:00+00|1\n(1 row)\n');
  expect(read(postgres)).toBe(read(varve));
});
