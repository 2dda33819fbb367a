-- Conditions, projections, limits and aggregates move only where the answer stays the same.
CREATE TABLE op_a (id int4, k int4, s text, f float4, d date, t timestamp, c varchar(5));
CREATE TABLE op_b (k int4, v int8);
INSERT INTO op_a VALUES (1, 1, '1', 0.1, '2024-01-01', '2024-01-01 00:00', 'a'), (2, 1, '2', 0.5, '2024-01-02', '2024-01-01 12:00', 'b'), (3, 2, '30', 'NaN', '1969-12-31', 'infinity', 'ab'), (4, NULL, 'x', NULL, NULL, NULL, NULL), (5, 0, 'y', -1, 'infinity', '1969-12-31 23:00', ''), (-2, 7, 'z', 2, '-infinity', '2024-01-02', 'b');
INSERT INTO op_b VALUES (1, 10), (1, 20), (2, NULL), (3, 30), (NULL, 40);
-- Comparisons across types.
SELECT id, id < 2.5 AS a, id >= -1.5 AS b, id = 2.5 AS c, id = 2.0 AS d, id <> 2.5 AS e, id < 5000000000 AS f, 3::int8 > id AS g, id <= 'NaN'::float8 AS h, id > 1.5::float8 AS i FROM op_a ORDER BY id;
SELECT id, k IN (1::int8, 5000000000) AS a, k NOT IN (1.0, 2.5) AS b, k = ANY ('{}'::int8[]) AS c, k IS DISTINCT FROM 1::int8 AS d, k IN (1::int8, NULL) AS e FROM op_a ORDER BY id;
SELECT id, f = 0.1::float8 AS a, f = 0.5::float8 AS b, f > 0.1::float8 AS c, c = 'a'::text AS d, c::varchar(1) = 'a' AS e, c < 'abcdefgh'::text AS f FROM op_a ORDER BY id;
SELECT id, d < timestamp '2024-01-01 12:00' AS a, d >= timestamp '1969-12-31 01:00' AS b, d = timestamptz '2024-01-02' AS c, d = timestamp 'infinity' AS d, t > timestamptz '2024-01-01 06:00+00' AS e FROM op_a ORDER BY id;
SET TIME ZONE 'Asia/Tokyo';
SELECT id FROM op_a WHERE t > timestamptz '2024-01-01 06:00+00' OR d = timestamptz '2024-01-01 00:00+09' ORDER BY id;
RESET TIME ZONE;
-- Logic.
SELECT id, NOT (k > 1 OR f < 1) AS a, (k = 1 AND id = 1) OR (k = 1 AND id > 4) AS b, k = 1 OR (k = 1 AND id = 9) AS c, k = 1 OR k = 2 OR k = NULL AS d, (k > 0) = false AS e, NOT (k = ANY ('{1,NULL}')) AS f, NULL AND k > 0 AS g FROM op_a ORDER BY id;
SELECT count(*), max(id) FROM op_a WHERE NULL;
SELECT count(*) FROM op_a HAVING false;
SELECT * FROM (SELECT count(*) AS n FROM op_a) t WHERE (SELECT false);
-- Constants that fail.
SELECT 1 / 0 FROM op_a WHERE false; -- fails 22012
SELECT CASE WHEN id > 100 THEN 1 / 0 END FROM op_a; -- fails 22012
SELECT CASE WHEN 1 IN (2, 3) THEN 1 / 0 ELSE 1 END AS a, coalesce(2, 1 / 0) AS b, false AND 1 / 0 = 1 AS c;
SELECT count(*) FROM (SELECT 1 / 0, 1 / k FROM op_a) t;
-- Expressions that fail see no rows that PostgreSQL keeps from them.
SELECT id FROM op_a WHERE k <> 0 AND 10 / k > 5 ORDER BY id;
SELECT id FROM op_a WHERE s::int4 > 1 AND s ~ '^\d+$' ORDER BY id;
SELECT id FROM (SELECT * FROM op_a WHERE id + 0 BETWEEN 1 AND 3) t WHERE s::int4 > 1 ORDER BY id;
SELECT i FROM (SELECT * FROM (SELECT id, s::int4 AS i FROM op_a) t WHERE id IN (1, 3)) u ORDER BY i;
SELECT i, v FROM (SELECT k, s::int4 AS i FROM op_a) a JOIN op_b b USING (k) ORDER BY 1, 2;
SELECT s::int4 FROM op_a LIMIT 3;
SELECT id FROM (SELECT * FROM op_a WHERE id > 0 ORDER BY id LIMIT 3) t WHERE s::int4 > 1;
SELECT * FROM (SELECT s FROM op_a EXCEPT SELECT s FROM op_a WHERE s > 'a') t WHERE s::int4 > 1 ORDER BY s;
-- Outer joins.
SELECT id, v FROM op_a a LEFT JOIN op_b b ON a.k = b.k AND a.id > 1 AND b.v > 10 ORDER BY 1, 2;
SELECT id, v FROM op_a a LEFT JOIN op_b b ON a.k = b.k WHERE b.v IS NULL ORDER BY 1, 2;
SELECT id, v FROM op_a a LEFT JOIN op_b b ON a.k = b.k WHERE coalesce(b.v, 0) < 15 AND (b.k = 1 OR a.id > 3) ORDER BY 1, 2;
SELECT id, v FROM op_a a LEFT JOIN op_b b ON a.k = b.k WHERE b.v IS DISTINCT FROM 10 AND b.k <> ALL ('{}') AND concat(b.k, 'x') LIKE '%x' ORDER BY 1, 2;
SELECT id, v FROM op_a a LEFT JOIN op_b b ON false ORDER BY 1, 2;
SELECT id, v FROM op_a a FULL JOIN op_b b ON a.k = b.k AND a.k = 1 ORDER BY 1, 2;
SELECT * FROM op_b a FULL JOIN op_b b ON a.k = b.k + 1 WHERE b.v > 10 ORDER BY 1, 2, 3, 4;
SELECT * FROM op_b a FULL JOIN op_b b ON a.k = b.k + 1 WHERE a.v > 10 ORDER BY 1, 2, 3, 4;
SELECT id, one, z FROM op_a a LEFT JOIN (SELECT k, 1 AS one, coalesce(v, 0) AS z FROM op_b) b USING (k) ORDER BY 1, 3;
SELECT id, b.v, c.v FROM op_a a LEFT JOIN op_b b ON a.k = b.k LEFT JOIN op_b c ON c.k = b.k + 2 WHERE c.v > 0 ORDER BY 1, 2;
SELECT id, b.v, c.v FROM op_a a LEFT JOIN op_b b ON a.k = b.k LEFT JOIN op_b c ON c.k = b.k + 2 WHERE a.k < 3 ORDER BY 1, 2;
SELECT id, v FROM op_a a LEFT JOIN (SELECT * FROM op_b WHERE k = 1) b ON a.k = b.k ORDER BY 1, 2;
SELECT id FROM op_a a WHERE NOT EXISTS (SELECT FROM op_b b WHERE b.k = a.k AND b.k = 1 AND a.id > 1) ORDER BY 1;
SELECT id, v FROM op_a a LEFT JOIN op_b b ON a.k = b.k WHERE NOT EXISTS (SELECT FROM op_b c WHERE c.v = b.v + 10) ORDER BY 1, 2;
SELECT a.id, b.v, c.v, d.id FROM op_a a, op_b b, op_b c, op_a d WHERE a.k = c.k AND b.v = c.v + 10 AND d.id = b.k AND c.k IN (1, 2) AND a.id + b.k + d.id > 3 ORDER BY 1, 2, 3, 4;
-- Aggregates, windows, limits and unions.
SELECT * FROM (SELECT k, count(*) FROM op_b GROUP BY ROLLUP (k)) t WHERE k IS NULL ORDER BY 2;
SELECT * FROM (SELECT k, v, count(*) FROM op_b GROUP BY k, ROLLUP (v)) t WHERE k = 1 AND v IS DISTINCT FROM 10 ORDER BY 2;
SELECT * FROM (SELECT k, v, sum(v) OVER (PARTITION BY k), count(*) OVER () FROM op_b) t WHERE k = 1 AND v = 20;
SELECT * FROM (SELECT k, v, row_number() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM op_b) t WHERE n = 2 OR n = 9;
SELECT * FROM (SELECT k, v, row_number() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM op_b) t WHERE n < 2 AND v <> 20 ORDER BY k;
SELECT * FROM (SELECT id, rank() OVER (ORDER BY k) AS n FROM op_a) t WHERE n <= 2 ORDER BY id;
SELECT * FROM (SELECT id, row_number() OVER w AS n, lead(id) OVER w FROM op_a WINDOW w AS (ORDER BY id)) t WHERE n = 2;
SELECT * FROM (SELECT DISTINCT ON (k) k, v FROM op_b ORDER BY k, v DESC) t WHERE v = 10 OR k = 3;
SELECT * FROM (SELECT k, 'a' AS side FROM op_a UNION ALL SELECT k, 'b' FROM op_b) t WHERE side = 'b' AND k > 1 ORDER BY k;
SELECT count(*) FROM (SELECT k FROM op_a UNION ALL SELECT k FROM op_b UNION ALL VALUES (1)) t;
SELECT * FROM (SELECT k, generate_series(1, k) AS g FROM op_b) t WHERE g = 2 AND k < 3;
SELECT array_agg(id) FROM (SELECT id FROM op_a ORDER BY s DESC) t;
SELECT id, row_number() OVER () FROM (SELECT id FROM op_a ORDER BY s DESC LIMIT 3) t;
-- Volatile calls run as often as written, and in the order of the result.
CREATE SEQUENCE op_seq;
SELECT id, nextval('op_seq') FROM op_a ORDER BY id DESC LIMIT 3;
SELECT count(*) FROM (SELECT nextval('op_seq') FROM op_b) t;
SELECT n, n FROM (SELECT nextval('op_seq') AS n FROM op_b) t WHERE n % 2 = 0;
SELECT currval('op_seq');
-- Aggregation before a join.
CREATE TABLE op_fact (ts timestamptz, k int4, i int4, f float8, x numeric, s text);
CREATE TABLE op_dim (k int4, name text, weight int4, share float8);
INSERT INTO op_fact SELECT timestamptz '2024-01-01' + g * interval '10 seconds', nullif(g % 6, 5), CASE WHEN g % 6 <> 2 THEN g % 101 END, g % 13 * 0.25, g % 7 * 0.10, CASE WHEN g % 6 = 4 THEN 'bad' ELSE '1' END FROM generate_series(1, 20000) g;
INSERT INTO op_dim VALUES (0, 'a', 1, 0.5), (1, 'a', NULL, 0.25), (1, 'b', 3, NULL), (2, 'c', 4, 2), (3, NULL, 5, 1), (9, 'z', 6, 1);
CHECKPOINT;
SELECT name, count(*), count(i), sum(i), avg(i), min(i), sum(f), avg(f), sum(x), avg(x), max(ts) FROM op_fact JOIN op_dim USING (k) GROUP BY name ORDER BY name;
SELECT name, count(weight), sum(weight), avg(weight), avg(share), max(weight), count(*) FILTER (WHERE i > 50), sum(1) AS ones FROM op_fact JOIN op_dim USING (k) GROUP BY name ORDER BY name;
SELECT date_trunc('day', ts) AS day, name, count(*), bool_or(i > 99) FROM op_fact JOIN op_dim USING (k) WHERE name < 'c' GROUP BY 1, 2 ORDER BY 1, 2;
SELECT count(*), sum(i), avg(f) FROM op_fact JOIN op_dim USING (k) WHERE name = 'none';
SELECT count(DISTINCT i), sum(i * weight), sum(s::int4) FROM op_fact JOIN op_dim USING (k);
SELECT d.name, e.name, count(*), sum(i) FROM op_fact f JOIN op_dim d ON d.k = f.k JOIN op_dim e ON e.weight = f.i GROUP BY 1, 2 ORDER BY 1, 2;
DROP TABLE op_a, op_b, op_fact, op_dim;
DROP SEQUENCE op_seq;
