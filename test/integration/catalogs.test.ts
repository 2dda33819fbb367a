// Every relation of pg_catalog and information_schema is compared with PostgreSQL's.
import { expect, test } from 'vitest';
import { useSampleServers } from '../support/sample-servers.ts';

const servers = useSampleServers();

async function onBoth(work) {
  const clients = await Promise.all([servers.postgres.connect(), servers.varve.connect()]);
  return Promise.all(clients.map((client) => work(client).finally(() => client.end())));
}

/** Varve shows text in place of the types that it lacks. */
const STAND_INS = { anyarray: '_text', _pg_statistic: '_text' };
const SHOWN_AS_TEXT = ['inet', 'pg_lsn', 'pg_ndistinct', 'pg_dependencies', 'pg_mcv_list'];

test('each relation has the same columns, and can be read', async () => {
  const [expected, actual] = await onBoth(async (client) => {
    const columns = await client.rows(`SELECT table_schema || '.' || table_name, column_name, udt_name
      FROM information_schema.columns
      WHERE table_schema IN ('pg_catalog', 'information_schema') AND table_name !~ '^_|^pg_stat_statements'
      ORDER BY 1, ordinal_position`);
    for (const name of new Set(columns.map(([relation]) => relation))) await client.query(`TABLE ${name} LIMIT 1`);
    return columns.map(([relation, column, type]) => {
      return `${relation}.${column} ${SHOWN_AS_TEXT.includes(type) ? 'text' : (STAND_INS[type] ?? type)}`;
    });
  });
  expect(expected.length).toBeGreaterThan(1900);
  expect(actual).toEqual(expected);
});

const USERS = "('public', 'plant')";

test.each([
  `SELECT typname, typinput::regprocedure, typreceive::regprocedure FROM pg_type
     WHERE typname IN ('int4', '_int4', 'numeric', 'varchar', 'timestamptz', 'uuid')`,
  `SELECT typname FROM pg_type WHERE typinput = 'array_in(cstring,oid,integer)'::regprocedure AND typname = '_text'`,
  `SELECT indexrelid::regclass, n, opcname, opcdefault, opcintype::regtype, amname, pg_opclass_is_visible(c.oid)
     FROM pg_index, unnest(indclass) WITH ORDINALITY k (class, n), pg_opclass c, pg_am a
     WHERE c.oid = class AND a.oid = opcmethod AND indrelid >= 16384 AND indrelid::regclass::text !~ '^pg_toast'`,
  `SELECT indexrelid::regclass, p, pg_index_has_property(indexrelid, p), pg_index_column_has_property(indexrelid, 1, p)
     FROM pg_stat_user_indexes, unnest('{asc,desc,nulls_first,orderable,index_scan,clusterable,nonsense}'::text[]) p`,
  `SELECT amname, p, pg_indexam_has_property(oid, p)
     FROM pg_am, unnest('{can_order,can_unique,can_multi_col,can_exclude,can_include}'::text[]) p`,
  `SELECT schemaname, relname, indexrelname FROM pg_stat_all_indexes WHERE schemaname IN ${USERS}`,
  `SELECT schemaname, relname FROM pg_statio_all_tables WHERE schemaname IN ${USERS}`,
  'SELECT schemaname, relname FROM pg_statio_user_sequences',
  'SELECT count(*) FROM pg_stat_bgwriter',
  "SELECT * FROM pg_timezone_abbrevs WHERE abbrev IN ('CEST', 'PST', 'MSK')",
  `SELECT attrelid::regclass, attname, information_schema._pg_truetypid(a.*, t.*),
     information_schema._pg_char_max_length(atttypid, information_schema._pg_truetypmod(a, t)),
     information_schema._pg_numeric_precision(atttypid, atttypmod), information_schema._pg_numeric_scale(atttypid, atttypmod),
     information_schema._pg_datetime_precision(atttypid, atttypmod)
     FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid WHERE attrelid = 'plant.every_type'::regclass AND attnum > 0`,
  `SELECT * FROM information_schema.element_types WHERE object_schema IN ${USERS}`,
  `SELECT * FROM information_schema.data_type_privileges WHERE object_schema IN ${USERS}`,
  `SELECT * FROM information_schema.column_udt_usage WHERE table_schema IN ${USERS}`,
  `SELECT * FROM information_schema.role_column_grants WHERE table_schema IN ${USERS}`,
  `SELECT * FROM information_schema.udt_privileges WHERE udt_schema IN ${USERS}`,
  "SELECT objid::regclass, refobjid::regrole, deptype FROM pg_shdepend WHERE classid = 'pg_class'::regclass",
])('%s', async (sql) => {
  const [expected, actual] = await onBoth(async (client) => (await client.rows(sql)).map(String).sort());
  expect(expected).not.toEqual([]);
  expect(actual).toEqual(expected);
});
