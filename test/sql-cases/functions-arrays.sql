-- Array subscripts, operators and functions, and series of numbers.
SELECT ('[0:2]={a,b,c}'::text[])[0] AS a, ('{1,2}'::int4[])[3] AS b, ('{{1,2},{3,4}}'::int4[])[2][1] AS c, ('{{1,2},{3,4}}'::int4[])[1] AS d, ('5 6'::int2vector)[0] AS e;
SELECT ('[0:3]={1,2,3,4}'::int4[])[1:2] AS a, ('{1,2,3}'::int4[])[:2] AS b, ('{1,2,3}'::int4[])[2:] AS c, ('{1,2,3}'::int4[])[3:1] AS d, ('{{1,2},{3,4}}'::int4[])[1:2][2:2] AS e, ('{{1,2},{3,4}}'::int4[])[2:2] AS f;
SELECT ARRAY[1, 2] || ARRAY[3] AS a, 0 || '[5:6]={1,2}'::int4[] AS b, ARRAY[1] || 2.5 AS c, ARRAY[[1, 2]] || ARRAY[3, 4] AS d, ARRAY[1, 2] || ARRAY[[3, 4]] AS e, NULL::int4[] || ARRAY[1] AS f, array_append(NULL::int4[], NULL) AS g, array_prepend(1, '{}'::int4[]) AS h, array_cat('{}'::int4[], NULL) AS i;
SELECT ARRAY[[1, 2]] || ARRAY[3]; -- fails 2202E
SELECT array_append(ARRAY[[1]], 2); -- fails 22000
SELECT ARRAY[1, 2, 3] @> ARRAY[3, 1, 1] AS a, ARRAY[1, NULL] @> ARRAY[NULL::int4] AS b, '{}'::int4[] <@ ARRAY[1] AS c, ARRAY[1.0] && ARRAY[1.00, 2] AS d, ARRAY['a'] && ARRAY['b'] AS e;
SELECT array_dims('[0:1][1:1]={{1},{2}}'::int4[]) AS a, array_dims('{}'::int4[]) AS b, array_ndims(ARRAY[[1]]) AS c, array_length(ARRAY[1, 2], 1) AS d, array_length(ARRAY[1], 2) AS e, array_lower('[3:4]={1,2}'::int4[], 1) AS f, array_upper('[3:4]={1,2}'::int4[], 1) AS g, cardinality(ARRAY[[1, 2], [3, 4]]) AS h;
SELECT array_position(ARRAY['a', NULL, 'a'], NULL) AS a, array_position(ARRAY[1, 2, 1], 1, 2) AS b, array_position('[0:1]={7,8}'::int4[], 7) AS c, array_positions(ARRAY[1, 2, 1], 1) AS d, array_positions(ARRAY[1], 5) AS e, array_remove('[0:2]={1,NULL,1}'::int4[], NULL) AS f, array_replace(ARRAY[[1, 2], [2, 1]], 2, NULL) AS g;
SELECT array_position(ARRAY[[1]], 1); -- fails 0A000
SELECT array_position(ARRAY[1], 1, NULL); -- fails 22004
SELECT array_remove(ARRAY[[1]], 1); -- fails 0A000
SELECT array_fill(7, ARRAY[2, 2]) AS a, array_fill(NULL::int4, ARRAY[2], ARRAY[0]) AS b, array_fill(1, ARRAY[0]) AS c, trim_array(ARRAY[1, 2, 3], 1) AS d, trim_array('{}'::int4[], 0) AS e;
SELECT array_fill(1, ARRAY[100000, 100000]); -- fails 54000
SELECT array_fill(1, ARRAY[1], ARRAY[1, 1]); -- fails 2202E
SELECT trim_array(ARRAY[1], 2); -- fails 2202E
SELECT array_to_string(ARRAY[1, NULL, 3], '-') AS a, array_to_string(ARRAY[1, NULL, 3], '-', '*') AS b, array_to_string(ARRAY[[true], [false]], '') AS c, array_to_string('{}'::text[], ',') AS d;
SELECT unnest(ARRAY[[1, 2], [NULL, 4]]) AS a;
SELECT * FROM unnest(ARRAY['a', 'b'], ARRAY[1]) WITH ORDINALITY AS t (a, b, n);
SELECT generate_subscripts('[2:4]={a,b,c}'::text[], 1, true) AS a;
SELECT * FROM information_schema._pg_expandarray('7 8'::int2vector);
SELECT generate_series(5, 1, -2) AS a;
SELECT generate_series(9223372036854775806, 9223372036854775807) AS a;
SELECT generate_series(1, 2, 0.50) AS a;
SELECT generate_series(1, 2, 0); -- fails 22023
SELECT generate_series(1, 'inf'::numeric); -- fails 22023
CREATE TABLE arrays_t (id int4, a int4[]);
INSERT INTO arrays_t VALUES (1, '{1,2}'), (2, NULL), (3, '[6:7]={1,2}'), (4, '{1,2,3,4,5}');
UPDATE arrays_t SET a[4] = 9;
SELECT * FROM arrays_t ORDER BY id;
DROP TABLE arrays_t;
