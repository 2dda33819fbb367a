-- Differences that random calls found in functions and casts.

-- A whole number of turns keeps its sign.
SELECT x, sind(x), cosd(x), tand(x), cotd(x) FROM unnest('{-0, 0, -360, 360, -180, 180}'::float8[]) x;

-- An interval's modifier gives a bare number its unit only in a literal.
SELECT '10'::interval minute, interval '10' minute, '10'::text::interval minute, '100'::varchar::interval minute;
SELECT '{10, 100}'::interval minute[], '{10, 100}'::text::interval minute[];

-- pg_typeof has an argument like any other function's.
SELECT pg_typeof(1 / 0); -- fails 22012
SELECT pg_typeof(y) FROM (VALUES (1, 2)) t (x, y) GROUP BY x; -- fails 42803
SELECT pg_typeof('a'), pg_typeof(NULL), pg_typeof(NULL::date), pg_typeof(sum(x)) FROM (VALUES (1)) t (x);

-- With DISTINCT, a sort key must be an argument as it was written.
SELECT array_agg(DISTINCT x::text ORDER BY x) FROM (VALUES (1)) t (x); -- fails 42P10
SELECT string_agg(DISTINCT x, ',' ORDER BY x DESC) FROM (VALUES ('a'::varchar), ('b'), ('a')) t (x);

SELECT pg_size_bytes('9007199254740993'), pg_size_bytes('8191.99999999999999 PB'), pg_size_bytes('-2.5');
SELECT pg_size_bytes('8192 PB'); -- fails 22003

-- The search path is a list of identifiers.
SELECT set_config('search_path', 'PG_CATALOG', false);
SELECT current_schema;
SET search_path = "pg_catalog too", public;
SELECT current_schema;
RESET search_path;
