-- Aggregates: result types, scales, special values, overflow and empty input.
CREATE TABLE fa (id int4, g int4, s int2, b int8, r float4, f float8, n numeric, t text, i interval, ok bool);
INSERT INTO fa VALUES (1, 1, 32767, 9223372036854775807, 1.5, 1, 1.0, 'b', '1 month', true), (2, 1, 32767, 9223372036854775807, 0.1, 2, 1.000, 'a', '10 days 01:00', false), (3, 1, -5, -3, NULL, 6, 2.55, 'b', '-3 seconds', NULL), (4, 2, 6, 12, 4, 8, -7, NULL, NULL, true), (5, 3, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
SELECT g, count(*), count(t), sum(s), sum(id), sum(b), sum(r), sum(f), sum(n), sum(i) FROM fa GROUP BY g ORDER BY g;
SELECT g, avg(s), avg(id), avg(b), avg(r), avg(f), avg(n), avg(i) FROM fa GROUP BY g ORDER BY g;
SELECT pg_typeof(sum(s)), pg_typeof(sum(b)), pg_typeof(sum(r)), pg_typeof(avg(r)), pg_typeof(avg(s)), pg_typeof(min(t::varchar)), pg_typeof(stddev(r)), pg_typeof(bit_or(s)) FROM fa;
SELECT min(s), max(b), min(r), min(n), max(n), min(t), max(i), min(t::char(3)), max(ARRAY[g, id]), max(id::oid), min(date '2024-01-01' + id) FROM fa;
SELECT min(n), max(n) FROM fa WHERE id < 3;
SELECT g, bool_and(ok), bool_or(ok), every(id < 4), bit_and(s), bit_or(id), bit_xor(b) FROM fa GROUP BY g ORDER BY g;
SELECT count(*), sum(id), avg(n), min(t), bool_or(ok), string_agg(t, ''), array_agg(id), json_agg(id), jsonb_object_agg(t, id), stddev(f), regr_count(f, f), corr(f, f), mode() WITHIN GROUP (ORDER BY t) FROM fa WHERE false;
SELECT sum(x), avg(x), min(x), max(x), var_pop(x), stddev(x) FROM (VALUES ('Infinity'::float8), (1)) v (x);
SELECT sum(x), avg(x), min(x), max(x), var_pop(x) FROM (VALUES ('Infinity'::float8), ('-Infinity'), ('NaN')) v (x);
SELECT sum(x), avg(x), min(x), max(x), var_pop(x), stddev(x) FROM (VALUES ('Infinity'::numeric), (1)) v (x);
SELECT var_pop(x), var_samp(x), var_pop(x::float8), var_samp(x::float8) FROM (VALUES ('NaN'::numeric)) v (x);
SELECT sum(1e308::float8) FROM fa; -- fails 22003
SELECT sum(3e38::float4) FROM fa; -- fails 22003
SELECT var_pop(id * 1e200::float8) FROM fa; -- fails 22003
SELECT sum(interval '2000000000 days') FROM fa; -- fails 22008
-- Spread and regression.
SELECT g, var_pop(s), variance(id), stddev_pop(b), stddev(n), var_samp(n), round(var_pop(f)::numeric, 10), round(stddev_samp(r)::numeric, 10) FROM fa GROUP BY g ORDER BY g;
SELECT var_pop(x), stddev(x) FROM (VALUES (1e9::float8 + 4), (1e9 + 7), (1e9 + 13), (1e9 + 16)) v (x);
SELECT g, regr_count(f, id), regr_avgx(f, id), regr_avgy(f, id), regr_sxx(f, id), regr_syy(f, id), regr_sxy(f, id), covar_pop(f, id)::float4, covar_samp(f, id), corr(f, id)::float4, regr_r2(f, id)::float4, regr_slope(f, id), regr_intercept(f, id) FROM fa GROUP BY g ORDER BY g;
SELECT corr(1, id), regr_r2(1, id), regr_slope(id, 1), regr_sxx('Infinity', id), regr_syy('Infinity', id), regr_sxy('Infinity', id) FROM fa;
SELECT round(stddev(g::float8)::numeric, 6), stddev(g), round(corr(g % 1000, g)::numeric, 8), round(covar_pop(g, g % 7)::numeric, 4) FROM generate_series(1, 50000) g;
-- Collections.
SELECT string_agg(t, id::text ORDER BY id), string_agg(t, NULL ORDER BY id DESC), string_agg(DISTINCT t, ', '), string_agg(t::bytea, '\x00' ORDER BY id) FROM fa;
SELECT array_agg(t ORDER BY id), array_agg(DISTINCT t), array_agg(ARRAY[g, id] ORDER BY id DESC), array_agg((g, t) ORDER BY id), array_agg(id) FILTER (WHERE ok) FROM fa;
SELECT array_agg('[0:1]={1,2}'::int4[]) FROM fa WHERE id < 3;
SELECT array_agg(x) FROM (VALUES ('{1}'::int4[]), (NULL)) v (x); -- fails 22004
SELECT array_agg(x) FROM (VALUES ('{}'::int4[]), ('{}')) v (x); -- fails 2202E
SELECT array_agg(x) FROM (VALUES ('{1}'::int4[]), ('{1,2}')) v (x); -- fails 2202E
SELECT json_agg(t ORDER BY id), jsonb_agg(n ORDER BY id), json_object_agg(g, t ORDER BY id), jsonb_object_agg(g, ok ORDER BY id) FROM fa;
SELECT json_agg(v), jsonb_agg(v), json_agg(a) FROM (VALUES (1, ARRAY[1]), (2, NULL), (3, ARRAY[2, 3])) v (id, a);
SELECT json_object_agg(t, id) FROM fa; -- fails 22023
SELECT jsonb_object_agg(t, id) FROM fa; -- fails 22023
SELECT json_object_agg(ARRAY[id], id) FROM fa; -- fails 22023
-- Ordered sets.
SELECT g, percentile_cont(0.3) WITHIN GROUP (ORDER BY f), percentile_cont(0.25) WITHIN GROUP (ORDER BY id DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY t), percentile_cont(0.75) WITHIN GROUP (ORDER BY i), mode() WITHIN GROUP (ORDER BY t) FROM fa GROUP BY g ORDER BY g;
SELECT percentile_cont(ARRAY[[0, 1], [NULL, 0.5]]) WITHIN GROUP (ORDER BY f), percentile_disc(ARRAY[1, 0, 0.26]) WITHIN GROUP (ORDER BY n), percentile_disc('{}'::float8[]) WITHIN GROUP (ORDER BY n), percentile_cont(NULL::float8) WITHIN GROUP (ORDER BY f) FROM fa;
SELECT g, percentile_disc(g / 4.0) WITHIN GROUP (ORDER BY id), mode() WITHIN GROUP (ORDER BY id DESC) FROM fa GROUP BY g ORDER BY g;
SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY f) FROM fa WHERE false; -- fails 22003
SELECT percentile_disc(ARRAY['NaN'::float8]) WITHIN GROUP (ORDER BY f) FROM fa; -- fails 22003
SELECT rank(2) WITHIN GROUP (ORDER BY g), dense_rank(3) WITHIN GROUP (ORDER BY g), percent_rank(2) WITHIN GROUP (ORDER BY g DESC), cume_dist(1) WITHIN GROUP (ORDER BY g) FROM fa;
SELECT rank('b', 2) WITHIN GROUP (ORDER BY t NULLS FIRST, id DESC), dense_rank(NULL) WITHIN GROUP (ORDER BY t), cume_dist(NULL) WITHIN GROUP (ORDER BY t DESC), rank(1.5) WITHIN GROUP (ORDER BY id) FROM fa;
SELECT rank(1) WITHIN GROUP (ORDER BY g), dense_rank(1) WITHIN GROUP (ORDER BY g), percent_rank(1) WITHIN GROUP (ORDER BY g), cume_dist(1) WITHIN GROUP (ORDER BY g) FROM fa WHERE false;
SELECT rank('2024-01-03') WITHIN GROUP (ORDER BY date '2024-01-01' + id) FROM fa;
SELECT rank(1, 2) WITHIN GROUP (ORDER BY id) FROM fa; -- fails 42883
DROP TABLE fa;
