-- Window functions, and aggregates over every unit, bound and exclusion of a frame.
CREATE TABLE fw (id int4, p int4, k int4, v int4);
INSERT INTO fw VALUES (1, 1, 1, 10), (2, 1, 1, NULL), (3, 1, 2, 30), (4, 1, 4, 40), (5, 1, 4, 50), (6, 1, NULL, 60), (7, 1, NULL, 70), (8, 2, 5, 80), (9, NULL, 3, 90), (10, NULL, 7, 100);
SELECT id, row_number() OVER (w ORDER BY k, id), rank() OVER o, dense_rank() OVER o, percent_rank() OVER o, cume_dist() OVER o, ntile(3) OVER (w ORDER BY id), ntile(20) OVER (ORDER BY id) FROM fw WINDOW w AS (PARTITION BY p), o AS (w ORDER BY k DESC) ORDER BY id;
SELECT id, lag(v) OVER w, lead(v, 2) OVER w, lag(v, -1, -id) OVER w, lead(v, k, 0.5) OVER w, nth_value(v, k) OVER w, ntile(NULL) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY id) ORDER BY id;
SELECT id, sum(100 / (k - 1)) FILTER (WHERE k <> 1) OVER (ORDER BY id), count(*) FILTER (WHERE v > 40) OVER (PARTITION BY p), string_agg(v::text, '-') OVER (ORDER BY id ROWS 2 PRECEDING) FROM fw ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY id ROWS BETWEEN 1 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY id ROWS BETWEEN 2 FOLLOWING AND 4000000000 FOLLOWING) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k DESC RANGE BETWEEN 2 PRECEDING AND 0 FOLLOWING EXCLUDE TIES) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k NULLS FIRST RANGE BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k DESC NULLS LAST RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING EXCLUDE GROUP) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k GROUPS BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING EXCLUDE TIES) ORDER BY id;
SELECT id, count(*) OVER w, sum(v) OVER w, array_agg(k) OVER w, first_value(k) OVER w, last_value(k) OVER w, nth_value(k, 2) OVER w FROM fw WINDOW w AS (PARTITION BY p ORDER BY k DESC GROUPS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) ORDER BY id;
-- RANGE over each type of key.
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 1.5 PRECEDING AND 1 FOLLOWING) AS near, count(*) OVER (ORDER BY x RANGE BETWEEN 'Infinity' PRECEDING AND 'Infinity' PRECEDING) AS before, count(*) OVER (ORDER BY x DESC RANGE BETWEEN 'Infinity' FOLLOWING AND 'Infinity' FOLLOWING) AS after FROM unnest('{-Infinity,0,1,2.5,Infinity,NaN,NULL}'::float8[]) x ORDER BY x;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 1.5 PRECEDING AND 1 FOLLOWING) AS near, count(*) OVER (ORDER BY x RANGE BETWEEN 'Infinity' PRECEDING AND 'Infinity' FOLLOWING) AS far FROM unnest('{-Infinity,0,1,2.5,Infinity,NaN}'::numeric[]) x ORDER BY x;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN 2 PRECEDING AND 9223372036854775807 FOLLOWING) FROM unnest('{-9223372036854775808,0,9223372036854775806,9223372036854775807}'::int8[]) x ORDER BY x;
SELECT x, count(*) OVER (ORDER BY x RANGE '1 month' PRECEDING) FROM unnest('{-infinity,2024-01-29,2024-02-28,2024-02-29,2024-03-31,infinity}'::date[]) x ORDER BY x;
SELECT x, count(*) OVER (ORDER BY x RANGE BETWEEN '2 hours' PRECEDING AND '2 hours' FOLLOWING) FROM unnest('{00:30,02:00,23:00}'::time[]) x ORDER BY x;
SELECT x, count(*) OVER (ORDER BY x DESC RANGE '1 day' PRECEDING) FROM unnest('{1 month,29 days,28 days 23:00}'::interval[]) x ORDER BY x;
SET TIME ZONE 'Europe/Madrid';
SELECT x, count(*) OVER (ORDER BY x RANGE '1 day' PRECEDING) AS day, count(*) OVER (ORDER BY x RANGE '24 hours' PRECEDING) AS hours FROM unnest('{2024-03-30 11:30,2024-03-30 12:00,2024-03-31 12:00}'::timestamptz[]) x ORDER BY x;
RESET TIME ZONE;
-- Long frames, over several batches.
SELECT sum(a), sum(b), sum(c), sum(d), round(sum(e)), sum(f), sum(n) FROM (SELECT sum(g % 97) OVER (w ROWS BETWEEN 300 PRECEDING AND 41 FOLLOWING) AS a, min(g * 7919 % 10007) OVER (w ROWS BETWEEN 3 FOLLOWING AND 200 FOLLOWING) AS b, count(nullif(g % 5, 0)) OVER (w RANGE BETWEEN 500 PRECEDING AND 500 FOLLOWING EXCLUDE CURRENT ROW) AS c, sum(g) OVER (w ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) AS d, var_pop((g % 31)::float8) OVER (w ROWS 150 PRECEDING) AS e, max(g) OVER (PARTITION BY g % 2) AS f, lag(g, 9000) OVER w AS n FROM generate_series(1, 40000) g WINDOW w AS (PARTITION BY g < 1000 ORDER BY g)) t;
SELECT x, sum(x) OVER (ORDER BY o ROWS 1 PRECEDING) FROM unnest('{1e20,1,2,NaN,3,4,0.1,0.2}'::float8[]) WITH ORDINALITY t (x, o);
SELECT count(*) OVER (), rank() OVER (ORDER BY k) FROM fw WHERE false;
SELECT sum(v) OVER (ORDER BY id ROWS -1 PRECEDING) FROM fw; -- fails 22013
SELECT sum(v) OVER (ORDER BY id GROUPS BETWEEN CURRENT ROW AND NULL FOLLOWING) FROM fw WHERE id < 0; -- fails 22004
SELECT sum(v) OVER (ORDER BY id RANGE -1 PRECEDING) FROM fw; -- fails 22013
SELECT sum(v) OVER (ORDER BY id::float8 RANGE 'NaN' PRECEDING) FROM fw; -- fails 22013
SELECT ntile(0) OVER () FROM fw; -- fails 22014
SELECT nth_value(v, 0) OVER () FROM fw; -- fails 22016
DROP TABLE fw;
