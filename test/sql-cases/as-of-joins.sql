-- The nearest row in time, in each of the forms that run as one merge, and in some that look like them.
CREATE TABLE quotes (id int, sym text, venue int, ts timestamptz, seq int8, price float8);
CREATE INDEX ON quotes (sym, ts);
CREATE TABLE trades (id int, sym text, venue int8, ts timestamptz, seq int4);
INSERT INTO quotes
SELECT i, 's' || i % 5, i % 2, timestamptz '1969-12-31 23:00Z' + i * 7919 % 9973 * interval '1 s', i * 7919 % 9973, i / 4.0
FROM generate_series(1, 3000) i;
CHECKPOINT;
INSERT INTO quotes VALUES (-1, NULL, 0, '1970-01-01Z', 1, 1), (-2, 's1', NULL, NULL, NULL, 2),
  (-3, 's2', 0, 'infinity', 9007199254740993, 3), (-4, 's2', 0, '-infinity', -5, NULL);
INSERT INTO trades
SELECT i, 's' || i % 6, i % 2, timestamptz '1969-12-31 22:58Z' + i * 4241 % 10301 * interval '1 s', i * 4241 % 10301 - 120
FROM generate_series(1, 600) i;
INSERT INTO trades VALUES (-1, NULL, 0, '1970-01-01Z', 5), (-2, 's1', NULL, NULL, NULL), (-3, 's2', 0, 'infinity', 7),
  (-4, 's2', 0, '-infinity', 7), (-5, 's2', 0, '-infinity', 7);

SELECT count(*), sum(t.id::int8 * q.id), sum(q.price) FROM trades t,
  LATERAL (SELECT * FROM quotes WHERE sym = t.sym AND ts <= t.ts ORDER BY ts DESC LIMIT 1) q;
SELECT count(*), count(q.id), sum(t.id::int8 * q.id) FROM trades t
  LEFT JOIN LATERAL (SELECT id FROM quotes WHERE t.sym = sym AND t.ts > ts ORDER BY ts DESC LIMIT 1) q ON true;
SELECT count(*), sum(t.id::int8 * q.id) FROM trades t,
  LATERAL (SELECT id FROM quotes WHERE sym = t.sym AND ts >= t.ts ORDER BY ts LIMIT 1) q;
SELECT count(*), sum(t.id::int8 * q.id) FROM trades t,
  LATERAL (SELECT id FROM quotes WHERE sym = t.sym AND venue = t.venue AND ts > t.ts ORDER BY ts NULLS FIRST LIMIT 1) q;
SELECT sum(id::int8 * (SELECT id FROM quotes WHERE ts <= t.ts - interval '1 min' ORDER BY ts DESC LIMIT 1)) FROM trades t;
SELECT sum(id::int8 * (SELECT id FROM quotes WHERE sym = t.sym AND seq < t.seq ORDER BY seq DESC LIMIT 1)) FROM trades t;
SELECT sum(id::int8 * (SELECT id FROM trades WHERE sym = q.sym AND seq >= q.seq ORDER BY seq, id LIMIT 1)) FROM quotes q;
SELECT sum(id::int8 * (SELECT id FROM quotes WHERE price - 300 > t.seq / 9.0::float8 - 500 ORDER BY price - 300 LIMIT 1)) FROM trades t;
SELECT sum(id::int8 * (SELECT id FROM trades WHERE venue = t.venue AND seq < t.seq ORDER BY seq DESC, id LIMIT 1)) FROM trades t;
SELECT sum(id::int8 * (SELECT id FROM quotes WHERE sym = q.sym AND ts < q.ts ORDER BY ts DESC LIMIT 1)) FROM quotes q;
SELECT sum((SELECT max(seq) FROM quotes WHERE sym = t.sym AND seq <= t.seq)) FROM trades t;
SELECT count(*), count(next), sum(next) FROM trades t, LATERAL (SELECT min(seq) AS next FROM quotes WHERE sym = t.sym AND seq > t.seq) q;
SELECT count(*), sum(next) FROM trades t, LATERAL (SELECT coalesce(min(seq), -1) AS next FROM quotes WHERE sym = t.sym AND seq > t.seq) q;

-- A tolerance, a condition on the match, and values that must be NULL without one.
SELECT count(*), count(q.one), sum(q.gap), count(q.outer_id) FROM trades t LEFT JOIN LATERAL (
  SELECT 1 AS one, t.ts - ts AS gap, t.id AS outer_id FROM quotes
  WHERE sym = t.sym AND ts <= t.ts AND ts > t.ts - interval '10 s' AND price > 100 ORDER BY ts DESC LIMIT 1) q ON true
WHERE isfinite(t.ts);
SELECT count(*), count(q.id), sum(q.id) FROM trades t LEFT JOIN LATERAL (
  SELECT id, venue FROM quotes WHERE sym = t.sym AND ts <= t.ts ORDER BY ts DESC LIMIT 1) q ON q.venue = t.venue;
SELECT count(*), sum(q.id) FROM trades t JOIN LATERAL (
  SELECT id, price FROM quotes WHERE sym = t.sym AND ts <= t.ts AND t.id > 300 ORDER BY ts DESC LIMIT 1) q ON q.price > 300;
SELECT sum(CASE WHEN id % 3 <> 0 THEN
  (SELECT id FROM quotes WHERE venue = 2 / (t.id % 3) - 1 AND ts <= t.ts ORDER BY ts DESC LIMIT 1) END) FROM trades t;

-- Later sort keys settle ties.
SELECT sum(t.id::int8 * q.id) FROM trades t, LATERAL (
  SELECT id FROM quotes WHERE sym = t.sym AND seq / 100 <= t.seq / 100 ORDER BY seq / 100 DESC, id DESC LIMIT 1) q;

-- Inside another correlated subquery, over a join, and with nothing on one side.
SELECT s, (SELECT sum(q.id) FROM trades t, LATERAL (
  SELECT id FROM quotes WHERE sym = 's' || s AND ts < t.ts ORDER BY ts DESC LIMIT 1) q WHERE t.venue = s % 2)
FROM generate_series(0, 5) s ORDER BY 1;
SELECT sum((SELECT q.id + v.extra FROM quotes q JOIN (VALUES (0, 1), (1, 2)) v (venue, extra) USING (venue)
  WHERE q.sym = t.sym AND q.ts <= t.ts ORDER BY q.ts DESC LIMIT 1)) FROM trades t;
SELECT count(*), count(q.id) FROM trades t LEFT JOIN LATERAL (
  SELECT id FROM quotes WHERE id > 5000 AND ts <= t.ts ORDER BY ts DESC LIMIT 1) q ON true;
SELECT t.id, q.id FROM trades t LEFT JOIN LATERAL (
  SELECT id FROM quotes WHERE sym = t.sym AND ts <= t.ts ORDER BY ts DESC LIMIT 1) q ON true
WHERE t.id < 4 ORDER BY 1;
SELECT q.id FROM trades t, LATERAL (SELECT id FROM quotes WHERE ts <= t.ts ORDER BY ts DESC LIMIT 1) q WHERE t.id = 0;

-- Not the nearest row.
SELECT sum(q.id) FROM trades t, LATERAL (SELECT id FROM quotes WHERE sym = t.sym AND ts <= t.ts ORDER BY ts LIMIT 1) q;
SELECT sum(q.id) FROM trades t, LATERAL (
  SELECT id FROM quotes WHERE sym = t.sym AND ts <= t.ts AND id > t.id ORDER BY ts DESC LIMIT 1) q;
SELECT sum(q.id) FROM trades t, LATERAL (
  SELECT id FROM quotes WHERE sym = t.sym AND ts <= t.ts ORDER BY ts DESC LIMIT 1 OFFSET 1) q;
DROP TABLE quotes, trades;
