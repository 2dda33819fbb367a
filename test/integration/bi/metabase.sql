-- Setting up a pooled connection
SET extra_float_digits = 2; SET application_name = 'Metabase'; SET SESSION TIMEZONE TO 'America/New_York';

SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;

SHOW TRANSACTION ISOLATION LEVEL; SHOW timezone;

SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED;

-- Sync: what the role may use
WITH named AS (
  SELECT schemaname, tablename AS name FROM pg_tables
  UNION SELECT schemaname, viewname FROM pg_views
  UNION SELECT schemaname, matviewname FROM pg_matviews
), quoted AS (
  SELECT *, '"' || schemaname || '"."' || replace(name, '"', '""') || '"' AS whole FROM named
  WHERE schemaname !~ '^(pg_|information_schema|varve)' AND has_schema_privilege(current_user, schemaname, 'usage')
)
SELECT NULL AS role, schemaname AS schema, name AS table, has_any_column_privilege(current_user, whole, 'select') AS select,
  has_any_column_privilege(current_user, whole, 'update') AS update, has_table_privilege(current_user, whole, 'delete') AS delete
FROM quoted ORDER BY 2, 3;

-- Sync: tables, with their comments and an estimate of their rows
SELECT "s"."nspname", "r"."relname", "r"."relkind", "note"."description", nullif("stat"."n_live_tup", 0) > 0 AS "counted"
FROM "pg_catalog"."pg_class" AS "r"
JOIN "pg_catalog"."pg_namespace" AS "s" ON "s"."oid" = "r"."relnamespace"
LEFT JOIN "pg_description" AS "note" ON ("note"."objoid", "note"."objsubid", "note"."classoid") = ("r"."oid", 0, 'pg_class'::regclass)
LEFT JOIN "pg_stat_user_tables" AS "stat" ON "stat"."relid" = "r"."oid"
WHERE "r"."relkind" IN ('r', 'v', 'm') AND "s"."nspname" IN ('public', 'plant', 'Sales Team') ORDER BY 1, 2;

-- Sync: fields and keys
SELECT table_name, column_name, format('%s.%s', udt_schema, udt_name), is_identity, is_generated, lower(column_default),
  col_description(CAST(CAST(format('%I.%I', table_schema::text, table_name::text) AS regclass) AS oid), ordinal_position)
FROM information_schema.columns WHERE table_schema !~ '^(pg_|information_schema|varve)' ORDER BY 1, ordinal_position;

SELECT table_name, column_name, constraint_type
FROM information_schema.table_constraints JOIN information_schema.key_column_usage USING (table_schema, table_name, constraint_name)
WHERE table_schema <> 'pg_catalog' ORDER BY 1, 2;

SELECT typname FROM pg_type WHERE oid IN (SELECT enumtypid FROM pg_enum);

SELECT conname, attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE contype IN (CAST('f' AS char), CAST('p' AS char)) AND conrelid = 'readings'::regclass ORDER BY 2;

SELECT (key).n, trim(BOTH '"' FROM pg_get_indexdef(indexrelid, (key).n, false)), pg_get_expr(indpred, indrelid)
FROM (SELECT *, information_schema._pg_expandarray(indkey) AS key FROM pg_index) keys
WHERE indrelid = 'plant.every_type'::regclass ORDER BY 2;

-- Sync: fingerprints from a sample, and the fields inside JSON
SELECT substring(device, 1, 1234), count(*) FROM readings TABLESAMPLE SYSTEM (100) GROUP BY 1 ORDER BY 1;

SELECT (doc #>> ARRAY['n']::text[])::decimal, (raw #>> ARRAY[$1]::text[])::bigint FROM plant.every_type ORDER BY id;
-- with ["a"]

-- Questions
BEGIN READ ONLY;

SELECT unit, date_trunc(unit, at), count(*)
FROM readings, unnest('{minute,hour,day,week,month,quarter,year}'::text[]) unit
WHERE at < timestamptz '2024-03-11Z' GROUP BY 1, 2 ORDER BY 1, 2;

SELECT CAST(extract(dow FROM at) AS integer) + 1, extract(doy FROM at)::int, extract(week FROM at), extract(quarter FROM at),
  make_time(extract(hour FROM at)::int, 0, 0.0), to_timestamp(temperature),
  CAST(date_trunc('week', at + INTERVAL '1 day') AS date) + INTERVAL '-1 day'
FROM readings WHERE at >= $1 AND at < CAST($1 AS timestamptz) + INTERVAL '3 day' ORDER BY at;
-- with ["2024-03-30 00:00:00-04"]

SELECT floor((temperature - 0.0) / 7.5) * 7.5 AS bin, sum(count(*)) OVER (ORDER BY floor((temperature - 0.0) / 7.5) * 7.5),
  percentile_cont(0.5) WITHIN GROUP (ORDER BY humidity), CAST(sum(CASE WHEN online THEN 1 ELSE 0.0 END) AS float) / count(*)
FROM readings GROUP BY floor((temperature - 0.0) / 7.5) * 7.5 ORDER BY 1;

-- fails
DELETE FROM readings;

ROLLBACK;
