-- DISTINCT ON picks its rows before the sets in the select list expand, unless a key expands or there is no ORDER BY.
CREATE TEMP TABLE reports (device text, seen int, tags text[]);
INSERT INTO reports VALUES ('pump', 1, '{old}'), ('pump', 2, '{hot,loud}'), ('fan', 5, '{slow,dusty}');
SELECT DISTINCT ON (device) device, seen, unnest(tags) AS tag FROM reports ORDER BY device, seen DESC;
SELECT DISTINCT ON (device) device, unnest(tags), generate_series(1, seen) FROM reports ORDER BY device, seen DESC LIMIT 6 OFFSET 1;
SELECT DISTINCT ON (device) upper(unnest(tags)) || seen FROM reports ORDER BY device DESC, seen;
SELECT DISTINCT ON (device) device, unnest(tags) AS tag, generate_series(1, 2) FROM reports ORDER BY device, tag;
SELECT DISTINCT ON (device) device, generate_series(2, seen) FROM reports ORDER BY device, seen;
SELECT DISTINCT ON (device) device, unnest(tags) FROM reports ORDER BY device, seen DESC FETCH FIRST 1 ROW WITH TIES;
SELECT count(*) FROM (SELECT DISTINCT ON (device) unnest(tags) FROM reports) s;
SELECT DISTINCT ON (device) device, generate_series(1, count(*)) FROM reports GROUP BY device ORDER BY device;
SELECT DISTINCT ON (device) device, generate_series(1, rank() OVER (ORDER BY seen)) FROM reports ORDER BY device, seen DESC;
SELECT DISTINCT ON (device) device, generate_series(1, 2) > 0 FROM reports GROUP BY 1, 2 ORDER BY device;
SELECT * FROM (SELECT DISTINCT ON (device) device, unnest(tags) AS tag FROM reports ORDER BY device, seen DESC) s WHERE tag > 'i' ORDER BY tag;
SELECT n, ARRAY(SELECT DISTINCT ON (device) unnest(tags) FROM reports WHERE seen <= n ORDER BY device, seen DESC) FROM generate_series(1, 2) n ORDER BY n;
CREATE TEMP SEQUENCE picks;
SELECT DISTINCT ON (device) device, nextval('picks') FROM reports ORDER BY device, seen DESC;
SELECT currval('picks');
-- Two items that are alike are two keys of the grouping sets.
SELECT region AS kept, region AS rolled FROM (VALUES ('east'), ('west')) AS shops (region) GROUP BY kept, ROLLUP (rolled) ORDER BY 1, 2;
SELECT s::text FROM (SELECT seen + 1 AS a, seen + 1 AS b, count(*) FROM reports GROUP BY CUBE (a, b)) s ORDER BY 1;
SELECT s::text FROM (SELECT device, device, count(*) FROM reports GROUP BY GROUPING SETS ((1), (2), (1, 2))) s ORDER BY 1;
SELECT device AS a, device AS b, upper(device), GROUPING(device) FROM reports GROUP BY a, ROLLUP (b) ORDER BY 1, 2;
SELECT device AS a, device AS b FROM reports GROUP BY device, ROLLUP (b) ORDER BY 1, 2;
SELECT s::text FROM (SELECT device AS a, device AS b FROM reports GROUP BY DISTINCT ROLLUP (a), ROLLUP (b)) s ORDER BY 1;
SELECT 1 AS a, 1 AS b, count(*) FROM reports GROUP BY ROLLUP (a, b) ORDER BY 1, 2;
SELECT * FROM (SELECT device AS a, device AS b FROM reports GROUP BY a, ROLLUP (b)) s WHERE b IS NULL AND a = 'fan';
SELECT a, b FROM (SELECT device AS a, device AS b FROM reports) s GROUP BY a, ROLLUP (b) ORDER BY 1, 2;
-- A query with neither keys nor aggregates does not read its input.
SELECT 'yes' FROM reports WHERE 10 / (seen - 1) > 1 HAVING 3 > 2;
SELECT 'twice' FROM reports WHERE 10 / (seen - 1) > 1 GROUP BY GROUPING SETS ((), ());
