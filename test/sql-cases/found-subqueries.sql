-- Differences that the differential test found in subqueries.
CREATE TABLE t (k int, v int);
INSERT INTO t VALUES (1, 10), (1, 11), (2, 20), (NULL, 30);

-- The name behind a star passes through CASE and casts.
SELECT CASE WHEN false THEN 0 ELSE (SELECT * FROM (SELECT 1 AS one) s) END, (SELECT * FROM (SELECT 2 AS two) s)::text;

-- Subqueries that are written alike are the same expression.
SELECT DISTINCT ON (min((SELECT max(v) FROM t))) k FROM t GROUP BY k ORDER BY min((SELECT max(v) FROM t)), k;
SELECT (SELECT max(v) FROM t u WHERE u.k = t.k) + 1, count(*) FROM t
  GROUP BY (SELECT max(v) FROM t u WHERE u.k = t.k) HAVING (SELECT max(v) FROM t u WHERE u.k = t.k) > 0 ORDER BY 1;
SELECT NOT k IN (SELECT v / 10 FROM t WHERE v > 15), count(*) FROM t GROUP BY k IN (SELECT v / 10 FROM t WHERE v > 15) ORDER BY 1;
SELECT DISTINCT k > ALL (SELECT 1) FROM t ORDER BY k > ALL (SELECT 1);
SELECT array_agg(DISTINCT (SELECT k) ORDER BY (SELECT k)) FROM t;
SELECT (SELECT random()) = (SELECT random()), (SELECT random()) IS DISTINCT FROM (SELECT random());

DROP TABLE t;
