-- Joins on inequalities, the first rows of each group, moving frames and shared expressions, on enough rows for their shortcuts.
CREATE TABLE points AS
SELECT g AS id, g % 7 AS site, nullif(g * 37 % 1009, 5) AS whole, (g * 37 % 1009)::bigint + 9007199254740000 AS long,
       CASE WHEN g % 401 = 0 THEN 'NaN' WHEN g % 97 > 0 THEN g * 53 % 997 / 4.0 END::float8 AS reading,
       nullif(g * 11 % 503, 7) / 100.0::numeric(4, 1) AS quotient, (g * 11 % 503 * 0.25)::numeric(8, 2) AS price,
       timestamptz '2024-03-30' + g * interval '61 seconds' AS ts, (ARRAY['a', 'b ', 'b', 'c'])[1 + g % 4]::char(3) AS code
FROM generate_series(1, 5000) g;
CREATE TABLE spans AS
SELECT g AS id, nullif(g % 9, 8) AS site, nullif(g * 41 % 1000, 82) AS low, nullif(g * 41 % 1000 + g % 13 * (g % 17) - 5, 164) AS high,
       timestamptz '2024-03-30' + g * interval '37 minutes' AS began
FROM generate_series(1, 120) g;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.whole >= s.low AND p.whole < s.high;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.site = s.site AND s.high >= p.whole AND s.low < p.whole;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON s.low BETWEEN p.whole - 3 AND p.whole + 3;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.long > s.low + 9007199254740000 AND p.long <= s.high + 9007199254740000;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.reading > s.high;
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.price * 8 BETWEEN s.low AND s.high AND p.quotient < s.id / 30.0;
SELECT count(*), count(p.id), count(s.id) FROM spans s LEFT JOIN points p ON p.ts >= s.began AND p.ts < s.began + interval '10 minutes';
SELECT count(*), count(s.id) FROM points p LEFT JOIN spans s ON p.ts >= s.began AND p.ts < s.began + interval '10 minutes';
SELECT count(*), sum(id) FROM points p WHERE NOT EXISTS (SELECT FROM spans s WHERE p.whole BETWEEN s.low AND s.high);
SELECT count(*), sum(id) FROM spans s WHERE EXISTS (SELECT FROM points p WHERE p.site = s.site AND p.whole > s.high + 700);
SELECT count(*), sum(p.id * s.id) FROM points p JOIN spans s ON p.site = s.site AND s.low < 1000 / (p.site - 8) + p.whole;
SELECT count(*), sum(a.id), count(b.id) FROM points a LEFT JOIN points b ON a.long = b.long + 1 AND b.id < 300;
SELECT count(*), sum(a.id - b.id) FROM points a JOIN points b ON a.whole = b.id;
SELECT count(*), count(*) FILTER (WHERE whole IN (1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987, 0, NULL) IS NULL) FROM points;
SELECT site, array_agg(id ORDER BY id) FROM (SELECT *, rank() OVER (PARTITION BY site ORDER BY reading DESC) FROM points) r WHERE rank <= 2 GROUP BY 1 ORDER BY 1;
SELECT site, array_agg(id ORDER BY id) FROM (SELECT *, rank() OVER (PARTITION BY site ORDER BY reading DESC NULLS LAST) FROM points) r WHERE rank <= 4 GROUP BY 1 ORDER BY 1;
SELECT site, array_agg(id ORDER BY id) FROM (SELECT *, row_number() OVER (PARTITION BY site ORDER BY long DESC, id) FROM points) r WHERE row_number <= 3 GROUP BY 1 ORDER BY 1;
SELECT DISTINCT ON (code) code, id FROM points ORDER BY code, price NULLS FIRST, ts DESC;
SELECT code, count(*), min(code), count(*) FILTER (WHERE code = 'b') FROM points GROUP BY 1 ORDER BY 1 DESC;
SELECT md5(string_agg(concat_ws(' ', total, mean, least, most), ',' ORDER BY id)) FROM (
  SELECT id, sum(nullif(reading, 'NaN') / 3) OVER w AS total, avg(nullif(reading, 'NaN')) OVER (PARTITION BY site ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) AS mean,
         min(nullif(reading, 'NaN')) OVER w AS least, max(reading) OVER w AS most
  FROM points WINDOW w AS (PARTITION BY site ORDER BY id ROWS BETWEEN 5 PRECEDING AND 1 FOLLOWING)) moving;
SELECT site, sum(price * (1 - quotient)), max(price * (1 - quotient) * 2), min(price * (1 - quotient)) FILTER (WHERE id > 4990) FROM points GROUP BY 1 ORDER BY 1;
SELECT sum(CASE WHEN price > 0 THEN 1 / price END), max(CASE WHEN price > 0 THEN 1 / price END), avg(1 / price) FILTER (WHERE price > 0) FROM points;
SELECT site, sum(whole + 1), sum(whole + 2), count(*), sum(whole - 3), sum(whole + 4), sum(id + 1) FROM points GROUP BY 1 ORDER BY 1;
SELECT sum(long + 1), sum(long + 2), sum(long - 3), sum(long + 4) FROM points;
SELECT sum(whole + 1), sum(whole + 2), sum(whole + 3), sum(whole + 4) FROM points WHERE whole IS NULL;
SELECT sum(whole + 1), sum(whole + 2), sum(whole + 3), sum(whole + 2147483000) FROM points;
SELECT floor(extract(epoch FROM ts) / 43200) * 43200, round(avg(price), 3), sum(round(reading::numeric, 1)) FROM points WHERE reading <> 'NaN' GROUP BY 1 ORDER BY 1;
DROP TABLE points, spans;
