-- Correlated subqueries through every kind of plan node, with NULLs, duplicates and outer rows that match nothing.
CREATE TABLE od_a (id int4, k int4, n int4, x numeric);
CREATE TABLE od_b (k int4, v int4, s text);
INSERT INTO od_a VALUES (1, 1, 2, 1.0), (2, 1, 1, 1.00), (3, 2, 0, 2), (4, NULL, NULL, NULL), (5, 9, 3, 0), (6, 3, 1, 7);
INSERT INTO od_b VALUES (1, 10, '1'), (1, 20, '2'), (1, 20, '3'), (2, NULL, '4'), (2, 5, '5'), (NULL, 7, 'x'), (3, 1, '6'), (4, 0, 'y');
-- Aggregates over no rows.
SELECT id, (SELECT count(*) + 1 FROM od_b b WHERE b.k = a.k) AS c, (SELECT coalesce(max(v), -1) FROM od_b b WHERE b.k = a.k) AS m FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM od_b b WHERE b.k = a.k GROUP BY b.k) AS grouped, (SELECT count(*) FROM od_b b WHERE b.k = a.k HAVING count(*) < 2) AS few FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) * a.n FROM od_b b WHERE b.k IS NOT DISTINCT FROM a.k) AS c FROM od_a a ORDER BY id;
SELECT id, (SELECT sum(v * a.n) FILTER (WHERE v > a.id) FROM od_b) AS c, (SELECT regr_count(v, v) FROM od_b b WHERE b.k = a.k) AS r FROM od_a a ORDER BY id;
SELECT id, (SELECT rank(a.id * 4) WITHIN GROUP (ORDER BY v) FROM od_b b WHERE b.k = a.k) AS r, (SELECT percentile_disc(a.id / 10.0) WITHIN GROUP (ORDER BY v) FROM od_b) AS p FROM od_a a ORDER BY id;
SELECT id, g.* FROM od_a a, LATERAL (SELECT v, count(*), grouping(v) FROM od_b b WHERE b.k = a.k GROUP BY ROLLUP (v)) g ORDER BY 1, 2, 4;
SELECT id, g.* FROM od_a a, LATERAL (SELECT count(*) FROM od_b b WHERE b.k = a.k GROUP BY GROUPING SETS ((), ())) g ORDER BY 1, 2;
SELECT k, (SELECT count(*) FROM od_b b WHERE b.v > sum(a.id)) FROM od_a a GROUP BY k ORDER BY k;
SELECT sum((SELECT max(v) FROM od_b b WHERE b.k = a.k)) FROM od_a a;
SELECT (SELECT max(v) FROM od_b b WHERE b.k = a.k) AS m, count(*) FROM od_a a GROUP BY 1 ORDER BY 1;
-- Equal values that look different stay different.
SELECT id, (SELECT a.x::text || count(*) FROM od_b) FROM od_a a ORDER BY id;
-- Limits.
SELECT id, l.v FROM od_a a LEFT JOIN LATERAL (SELECT v FROM od_b b WHERE b.k = a.k ORDER BY v DESC LIMIT 2 OFFSET 1) l ON true ORDER BY 1, 2;
SELECT id, l.v FROM od_a a, LATERAL (SELECT v FROM od_b ORDER BY v LIMIT a.n OFFSET a.k) l ORDER BY 1, 2;
SELECT id, l.v FROM od_a a, LATERAL (SELECT v FROM od_b b WHERE b.k = a.k ORDER BY v DESC FETCH FIRST 1 ROW WITH TIES) l ORDER BY 1, 2;
SELECT id, l.v FROM od_a a, LATERAL (SELECT v FROM od_b ORDER BY v LIMIT a.n - 1) l ORDER BY 1, 2; -- fails 2201W
SELECT id, l.v FROM od_a a, LATERAL (SELECT v FROM od_b ORDER BY v OFFSET a.n - 1) l ORDER BY 1, 2; -- fails 2201X
SELECT id, l.* FROM od_a a, LATERAL (SELECT DISTINCT ON (v) v, s FROM od_b b WHERE b.k = a.k ORDER BY v, s DESC) l ORDER BY 1, 2;
SELECT id, (SELECT count(*) FROM (SELECT * FROM od_b ORDER BY v LIMIT 4) t WHERE t.k = a.k) FROM od_a a ORDER BY id;
SELECT id, l.v FROM od_a a LEFT JOIN LATERAL (SELECT v FROM od_b b WHERE b.k = a.k ORDER BY v LIMIT 1) l ON l.v > a.id ORDER BY 1;
SELECT id, EXISTS (SELECT FROM od_b b WHERE b.k = a.k OFFSET 2) AS third, EXISTS (SELECT FROM od_b b WHERE b.k = a.k LIMIT 0) AS none FROM od_a a ORDER BY id;
-- Order.
SELECT id, ARRAY(SELECT s FROM od_b b WHERE b.k <= a.k ORDER BY v DESC, s) AS list, ARRAY(SELECT ARRAY[v, a.id] FROM od_b b WHERE b.k = a.k ORDER BY s) AS grid FROM od_a a ORDER BY id;
SELECT id, ARRAY(SELECT count(*) + a.id FROM od_b b WHERE b.k <= a.k GROUP BY b.k ORDER BY b.k DESC LIMIT 2) FROM od_a a ORDER BY id;
SELECT id, (SELECT string_agg(s, '') FROM (SELECT s FROM od_b b WHERE b.k <= a.k ORDER BY s DESC) t) FROM od_a a ORDER BY id;
SELECT id, k IN (SELECT k FROM od_b) AS known, (SELECT min(v) FROM od_b b WHERE b.k = t.k) FROM (SELECT * FROM od_a ORDER BY id DESC) t;
SELECT id FROM od_a a ORDER BY (SELECT sum(v) FROM od_b b WHERE b.k = a.k), id LIMIT 4;
-- Windows, set operations, values, functions and recursion.
SELECT id, w.* FROM od_a a, LATERAL (SELECT s, row_number() OVER (ORDER BY s DESC), sum(v + a.n) OVER () FROM od_b b WHERE b.k = a.k) w ORDER BY 1, 2;
SELECT id, sum((SELECT count(*) FROM od_b b WHERE b.k = a.k)) OVER (ORDER BY id) FROM od_a a ORDER BY id;
SELECT id, ARRAY(SELECT v FROM od_b b WHERE b.k = a.k UNION SELECT a.n UNION SELECT 5 ORDER BY 1) FROM od_a a ORDER BY id;
SELECT id, ARRAY(SELECT v FROM od_b EXCEPT ALL SELECT v FROM od_b b WHERE b.k = a.k ORDER BY 1) AS e, ARRAY(SELECT k FROM od_b INTERSECT SELECT a.n) AS i FROM od_a a ORDER BY id;
SELECT id, u.* FROM od_a a, LATERAL (VALUES ('k', a.k), ('n', a.n), ('c', (SELECT max(v) FROM od_b b WHERE b.k = a.k))) u (name, value) WHERE id < 5 ORDER BY 1, 2;
SELECT id, g FROM od_a a LEFT JOIN LATERAL generate_series(1, a.n) g ON g <> 2 ORDER BY 1, 2;
SELECT id, g, o FROM od_a a, generate_series(a.n, 2) WITH ORDINALITY t (g, o) ORDER BY 1, 2;
SELECT id, (WITH RECURSIVE r (i) AS (SELECT a.n UNION ALL SELECT i + 1 FROM r WHERE i < a.id) SELECT array_agg(i ORDER BY i) FROM r) FROM od_a a ORDER BY id;
SELECT id, (WITH RECURSIVE r (k) AS (SELECT 1 UNION SELECT b.k FROM r JOIN od_b b ON b.k = r.k + 1 AND b.k <= a.id) SELECT count(*) FROM r) FROM od_a a ORDER BY id;
SELECT id, (WITH c AS (SELECT v FROM od_b b WHERE b.k = a.k) SELECT count(*) FROM c c1 JOIN c c2 USING (v)) FROM od_a a ORDER BY id;
WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT (SELECT min(v) FROM od_b WHERE v > i) FROM r WHERE i IS NOT NULL) SELECT * FROM r;
-- Joins inside, and subqueries in the conditions of joins.
SELECT id, (SELECT count(*) || '/' || count(c.v) FROM od_b b LEFT JOIN od_b c ON c.k = b.k AND c.v > a.id * 4) FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM (SELECT * FROM od_b WHERE k = a.k) b FULL JOIN (SELECT * FROM od_b WHERE k = a.n) c ON b.v = c.v) FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM od_b b JOIN od_b c ON b.k = c.k AND b.v + c.v > a.id * 6) FROM od_a a ORDER BY id;
SELECT id, l.* FROM od_a a LEFT JOIN LATERAL (SELECT a.n, 1 AS one, coalesce(v, 0) AS v FROM od_b b WHERE b.k = a.k AND v < 15) l ON true ORDER BY 1;
SELECT id, l.* FROM od_a a LEFT JOIN LATERAL (SELECT a.n WHERE a.k > 1) l ON true ORDER BY 1;
SELECT id, s FROM od_a a LEFT JOIN od_b b ON b.k = a.k AND b.v = (SELECT max(v) FROM od_b c WHERE c.k = a.k) ORDER BY 1, 2;
SELECT id, s FROM od_a a LEFT JOIN od_b b ON b.k = a.k AND b.v IN (SELECT id * 5 FROM od_a) ORDER BY 1, 2;
SELECT id, s FROM od_a a RIGHT JOIN od_b b ON b.k = a.k AND EXISTS (SELECT FROM od_b c WHERE c.v = b.v * a.n) ORDER BY 2, 1;
SELECT id, s FROM od_a a FULL JOIN od_b b ON b.k = a.k AND EXISTS (SELECT FROM od_b c WHERE c.v = b.v * a.n) ORDER BY 2, 1;
-- Two levels.
SELECT id, (SELECT sum((SELECT count(*) FROM od_b c WHERE c.v > b.v AND c.k <= a.k)) FROM od_b b WHERE b.k = a.n) FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM od_b b WHERE b.v > (SELECT avg(v) FROM od_b c WHERE c.k = a.k)) FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM od_b b WHERE b.k NOT IN (SELECT c.n FROM od_a c WHERE c.id <= a.id)) FROM od_a a ORDER BY id;
SELECT id, (SELECT count(*) FROM od_b b WHERE b.k + a.n NOT IN (SELECT id FROM od_a)) FROM od_a a ORDER BY id;
SELECT id FROM od_a a WHERE NOT EXISTS (SELECT FROM od_b b WHERE b.k = 1 AND NOT EXISTS (SELECT FROM od_b c WHERE c.k = a.k AND c.v = b.v)) ORDER BY id;
-- ANY and ALL in three-valued logic.
SELECT id, k > ANY (SELECT v FROM od_b) AS a, k < ALL (SELECT v FROM od_b WHERE v > 1) AS b, k <> ANY (SELECT v FROM od_b WHERE k = 3) AS c, k = ALL (SELECT v FROM od_b WHERE false) AS d, k >= ALL (SELECT v FROM od_b WHERE k = 2) AS e FROM od_a ORDER BY id;
SELECT id, (k, id * 10) IN (SELECT k, v FROM od_b) AS a, (k, id) NOT IN (SELECT k, v FROM od_b WHERE k = 1) AS b, (k, id) < ANY (SELECT k, v FROM od_b WHERE k = 2) AS c FROM od_a ORDER BY id;
SELECT id, id + 2 IN (SELECT v FROM od_b b WHERE b.k = a.k) AS a, id::text LIKE ANY (SELECT s FROM od_b b WHERE b.k = a.k) AS b FROM od_a a ORDER BY id;
SELECT id FROM od_a a WHERE (SELECT min(v) FROM od_b b WHERE b.k = a.k) IN (SELECT id FROM od_a) ORDER BY id;
SELECT id FROM od_a a WHERE id * 10 IN (SELECT max(v) FROM od_b b WHERE b.k = a.k) OR n = 3 ORDER BY id;
SELECT id FROM od_a ORDER BY id LIMIT (1 IN (SELECT k FROM od_b))::int4 + (SELECT min(id) FROM od_a);
SELECT * FROM (VALUES (1 IN (SELECT k FROM od_b)), (8 IN (SELECT k FROM od_b)), (EXISTS (SELECT FROM od_b WHERE false))) t;
-- A subquery fails only where it is reached.
SELECT id, (SELECT v FROM od_b b WHERE b.k = a.k) FROM od_a a; -- fails 21000
SELECT id, CASE WHEN k > 2 THEN (SELECT v FROM od_b b WHERE b.k = a.k) END AS a, coalesce(nullif(k, 3), (SELECT v FROM od_b b WHERE b.k = a.k)) AS b FROM od_a a ORDER BY id;
SELECT id, k < 3 OR (SELECT v FROM od_b b WHERE b.k = a.k) = 1 AS a, k > 2 AND (SELECT v FROM od_b b WHERE b.k = a.k) = 1 AS b FROM od_a a ORDER BY id;
SELECT id, CASE WHEN n = 0 THEN 0 WHEN (SELECT max(v) / a.n FROM od_b) > 10 THEN 1 ELSE 2 END FROM od_a a ORDER BY id;
SELECT sum((SELECT v FROM od_b b WHERE b.k = a.k)) FILTER (WHERE k > 2) FROM od_a a;
SELECT id, CASE WHEN id > 100 THEN (SELECT v FROM od_b) END FROM od_a WHERE id < 3 ORDER BY id;
SELECT id FROM od_a a WHERE k = 3 AND (SELECT v FROM od_b b WHERE b.k = a.k) = 1;
SELECT id, (SELECT v FROM od_b b WHERE b.k = a.k) FROM od_a a ORDER BY id DESC LIMIT 2;
SELECT count(*) FROM (SELECT (SELECT v FROM od_b b WHERE b.k = a.k) FROM od_a a) t;
SELECT id, (SELECT count(*) FROM od_b b WHERE b.k = a.k AND s::int4 > 1 AND 100 / v > 0) FROM od_a a ORDER BY id;
SELECT id, (SELECT sum(i) FROM (SELECT k, s::int4 AS i FROM od_b) b WHERE b.k = a.k) FROM od_a a ORDER BY id;
-- A volatile subquery runs for each outer row, even for equal ones.
SELECT count(DISTINCT r) FROM (SELECT (SELECT random() + a.k FROM od_b LIMIT 1) AS r FROM od_a a WHERE k = 1) t;
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) AS r FROM od_a) t;
SELECT count(DISTINCT r) FROM od_a a, LATERAL (SELECT random() + a.k * 0 AS r) l;
-- In changes.
UPDATE od_a a SET n = (SELECT count(*) FROM od_b b WHERE b.k = a.k) WHERE id NOT IN (SELECT v FROM od_b WHERE v < 6);
DELETE FROM od_a a WHERE EXISTS (SELECT FROM od_b b WHERE b.k = a.k AND b.v = 5) RETURNING id, (SELECT max(s) FROM od_b b WHERE b.k = a.k);
SELECT id, n FROM od_a ORDER BY id;
DROP TABLE od_a, od_b;
