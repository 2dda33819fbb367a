-- What migrations, ORMs and graph queries send.
CREATE SCHEMA applications;
SET search_path = applications;
CREATE TABLE people (id int PRIMARY KEY, name varchar(5), boss int, tags jsonb);
INSERT INTO people VALUES (1, 'ann', NULL, '{"a": {"b": 1}}'), (2, 'bob', 1, '[1]'), (3, 'cy', 1, NULL), (4, 'di', 2, '7');

-- Hashes, for every length of the last block.
SELECT n, hashtext(t), hashtextextended(t, 0), hashtextextended(t, -n * 1234567890123)
FROM generate_series(0, 26) n, left('The quick brown fox jumps é', n) t ORDER BY n;
SELECT hashtext('é😀'), hashtext(NULL), pg_try_advisory_xact_lock(hashtext('job'));
SELECT pg_column_size(1), pg_column_size(1::int8), pg_column_size(now()), pg_column_size('abc'::text), pg_column_size(NULL::int);
SELECT to_ascii('a');
SELECT pg_terminate_backend(-5, 10), pg_terminate_backend(pid => -5);
SELECT pg_terminate_backend(pg_backend_pid(), -1);

-- A table's name as a type.
SELECT * FROM json_populate_record(NULL::people, '{"id": 9, "name": "eve", "other": 1}');
SELECT * FROM jsonb_populate_recordset(NULL::applications.people, '[{"id": 8}, {"tags": {"x": 1}}]');
SELECT * FROM json_populate_record(NULL::people, '{"name": "too long"}');
SELECT (jsonb_populate_record(p, '{"boss": 5}')).* FROM people p WHERE id = 1;
SELECT (ROW(1.5, 'abcdefg', NULL::int, '{}'::jsonb)::people).name, to_json((1, 'a', 2, '1'::jsonb)::people), (NULL::people).id;
SELECT (1, 2)::people;
SELECT NULL::nobody;

-- Assignment to a jsonb subscript.
UPDATE people SET tags['a']['c'] = '2', tags['new'][2]['k'] = '"v"' WHERE id = 1 RETURNING tags;
UPDATE people SET tags[3] = '4', tags[-1] = '5', tags[0] = NULL WHERE id = 2 RETURNING tags;
UPDATE people SET tags[-9] = '1' WHERE id = 2;
UPDATE people SET tags['k'] = '1' WHERE id = 2;
UPDATE people SET tags['a']['b']['c'] = '1' WHERE id = 1;
UPDATE people SET tags[NULL] = '1' WHERE id = 1;
UPDATE people SET tags['k'] = 1 WHERE id = 1;
UPDATE people SET tags[1] = to_jsonb(name) WHERE id = 3 RETURNING tags;
UPDATE people SET tags['k'] = '1' WHERE id = 4;
INSERT INTO people (id, tags['1']['0']) VALUES (5, 'true') RETURNING tags;

-- A path that is cast to its type.
SELECT '{"a": 1}'::jsonb @? '$.a'::jsonpath, '{"a": 1}'::jsonb @@ jsonpath '$.a > 1';
SELECT jsonb_path_query_array('{"ann": 1}', ('$.' || name)::jsonpath) FROM people WHERE id = 1;

-- SEARCH and CYCLE.
WITH RECURSIVE tree AS (
  SELECT id, name FROM people WHERE id = 1 UNION ALL SELECT p.id, p.name FROM people p JOIN tree t ON p.boss = t.id
) SEARCH DEPTH FIRST BY id SET place SELECT * FROM tree ORDER BY place;
WITH RECURSIVE tree (n, who) AS (
  SELECT id, name FROM people WHERE id = 1 UNION ALL SELECT id, name FROM people, tree WHERE boss = n
) SEARCH BREADTH FIRST BY who, n SET place SELECT * FROM tree ORDER BY place;
WITH RECURSIVE ring (n) AS (SELECT 1::int8 UNION ALL SELECT (n + 1) % 3 FROM ring)
CYCLE n SET looped USING path SELECT * FROM ring ORDER BY path;
WITH RECURSIVE ring (n, tag) AS (SELECT 1, NULL::text UNION SELECT * FROM ring r WHERE n > 0)
SEARCH DEPTH FIRST BY n SET place CYCLE n, tag SET looped TO 'Y' DEFAULT 'N' USING path SELECT * FROM ring ORDER BY place;
WITH RECURSIVE t (n) AS (SELECT 1) CYCLE n SET c USING p SELECT * FROM t;
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n FROM t) CYCLE m SET c USING p SELECT * FROM t;
WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n FROM (TABLE t) s) CYCLE n SET c USING p SELECT * FROM t;

-- Statements that have nothing to do.
DROP FUNCTION IF EXISTS touch(), applications.lower(text) CASCADE;
DROP TYPE IF EXISTS mood;
DROP DOMAIN IF EXISTS positive;
DROP TRIGGER IF EXISTS touched ON people;
ALTER TABLE people ALTER name SET STATISTICS 500, ALTER tags SET STORAGE EXTERNAL, DISABLE TRIGGER ALL;
ALTER TABLE people ALTER nothing SET STATISTICS 500;
BEGIN;
SET CONSTRAINTS ALL IMMEDIATE;
SET LOCAL random_page_cost = 1.1;
SET LOCAL effective_cache_size = '1GB';
SELECT current_setting('random_page_cost'), current_setting('effective_cache_size');
SET LOCAL seq_page_cost = 'high';
ROLLBACK;

DROP SCHEMA applications CASCADE;
