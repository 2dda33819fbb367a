-- Connecting
SELECT current_schema(), session_user, version() ~ '^PostgreSQL 15'; SHOW search_path;

SELECT name, setting, vartype FROM pg_catalog.pg_settings WHERE name = 'standard_conforming_strings';

SELECT datname, datistemplate, datallowconn, pg_encoding_to_char(encoding) FROM pg_database WHERE datname = current_database();

SELECT string_agg(word, ',' ORDER BY word) FROM pg_catalog.pg_get_keywords() WHERE word <> ALL ('{abort,all}'::text[]) AND word < 'b'
  AND word <> 'absent';

-- Columns are read by name, so each catalog needs all of its own
SELECT x.oid, x.* FROM pg_namespace x WHERE 1 <> 1; SELECT x.* FROM pg_database x WHERE 1 <> 1;
SELECT x.* FROM pg_class x WHERE 1 <> 1; SELECT x.* FROM pg_type x WHERE 1 <> 1;
SELECT x.* FROM pg_attrdef x WHERE 1 <> 1; SELECT x.* FROM pg_constraint x WHERE 1 <> 1; SELECT x.* FROM pg_index x WHERE 1 <> 1;
SELECT x.* FROM pg_proc x WHERE 1 <> 1; SELECT x.* FROM pg_collation x WHERE 1 <> 1; SELECT x.* FROM pg_extension x WHERE 1 <> 1;
SELECT x.* FROM pg_enum x WHERE 1 <> 1; SELECT x.* FROM pg_settings x WHERE 1 <> 1; SELECT x.* FROM pg_roles x WHERE 1 <> 1;
SELECT x.* FROM pg_trigger x WHERE 1 <> 1; SELECT x.* FROM pg_language x WHERE 1 <> 1; SELECT x.* FROM pg_locks x WHERE 1 <> 1;

SELECT attname FROM pg_attribute WHERE attrelid = 'pg_attribute'::regclass AND attnum > 0 ORDER BY attnum;

SELECT to_json(x), x.tableoid::regclass FROM pg_tablespace x NATURAL JOIN (SELECT 0::oid AS tableoid) other ORDER BY oid;

-- fails
SELECT relhasoids FROM pg_class WHERE 1 <> 1 LIMIT 1;

-- The navigator
SELECT nspname, description FROM pg_namespace s
LEFT JOIN pg_description ON objoid = s.oid AND objsubid = 0 AND classoid = 'pg_namespace'::regclass
WHERE nspname IN ('public', 'plant', 'Sales Team') ORDER BY 1;

SELECT typname, typlen, typcategory, typinput = 'array_in'::regproc, format_type(nullif(typbasetype, 0), typtypmod)
FROM pg_type WHERE oid IN ($1::int8, 16, 1009, 1184, 3802) ORDER BY 1;
-- with [23]

SELECT relname, relkind, relpersistence, pg_get_expr(relpartbound, oid), pg_get_partkeydef(oid), pg_total_relation_size(oid) >= 0
FROM pg_class WHERE relnamespace = 'plant'::regnamespace::oid::int8 AND relkind NOT IN ('i', 'I', 'c') ORDER BY 1;

SELECT attname, attnum, format_type(atttypid, atttypmod), attnotnull, attidentity, pg_get_expr(adbin, adrelid, true), objid::regclass
FROM pg_attribute
LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
LEFT JOIN pg_depend ON (refobjid, refobjsubid) = (attrelid, attnum) AND deptype = 'i' AND classid = 'pg_class'::regclass
WHERE attrelid = 'plant.every_type'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum;

SELECT conname, contype, conkey, CASE WHEN contype = 'c' THEN substring(pg_get_constraintdef(oid), 7) END
FROM pg_constraint WHERE connamespace = 'plant'::regnamespace ORDER BY 1;

SELECT pg_get_indexdef(indexrelid), indkey, indoption, pg_get_expr(indexprs, indrelid, true), pg_relation_size(indexrelid) >= 0,
  coalesce(pg_stat_get_numscans(indexrelid), 0) >= 0
FROM pg_index WHERE indrelid = 'plant.every_type'::regclass ORDER BY 1;

SELECT sequencename, start_value, increment_by, last_value FROM pg_sequences WHERE schemaname = 'plant' ORDER BY 1;

SELECT lanname, lanpltrusted FROM pg_language WHERE NOT lanispl ORDER BY oid;

-- A table's dependents
SELECT DISTINCT deptype, relname, relkind::text || objsubid FROM pg_depend JOIN pg_class ON oid = objid AND classid = 'pg_class'::regclass
WHERE refobjid = 'plant.every_type'::regclass AND relkind <> 't' ORDER BY 2;

SELECT n, (current_schemas(false))[n] FROM generate_series(1, array_upper(current_schemas(false), 1)) n;

-- The data grid
SELECT x.* FROM "Sales Team"."Order ""Lines""" AS x WHERE "select" IN (1, 2) ORDER BY x."Id" DESC LIMIT 200 OFFSET 1;
