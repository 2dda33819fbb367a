-- Casts of values that are fixed for the statement, but known only when it runs.
CREATE TABLE cc_t (at timestamp, zoned timestamptz);
INSERT INTO cc_t VALUES ('2024-03-10 07:00', '2024-03-10 03:00+00');
SET TIME ZONE 'America/New_York';
SELECT (SELECT min(at) FROM cc_t)::date AS a, (SELECT min(zoned) FROM cc_t)::date AS b FROM cc_t;
SELECT (SELECT min(at) FROM cc_t WHERE false)::date AS a, length((SELECT min(at::text) FROM cc_t)) AS b FROM cc_t;
SET TIME ZONE 'UTC';
SELECT (SELECT min(zoned) FROM cc_t)::date AS a, (SELECT min(zoned) FROM cc_t)::timestamp AS b FROM cc_t;
DROP TABLE cc_t;
