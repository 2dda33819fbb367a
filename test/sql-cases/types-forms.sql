-- Text forms, modifiers and casts of the types other than dates and times.
SELECT 'tr'::bool AS a, ' YES '::bool AS b, 'of'::bool AS c, 'n'::bool AS d, 'on'::bool AS e;
SELECT 'o'::bool; -- fails 22P02
SELECT ' +12 '::int2 AS a, '-0'::int4 AS b, '-9223372036854775808'::int8 AS c, '+0007'::int8 AS d, '-1'::oid AS e;
SELECT '32768'::int2; -- fails 22003
SELECT '9223372036854775808'::int8; -- fails 22003
SELECT '1 2'::int4; -- fails 22P02
SELECT '4294967296'::oid; -- fails 22003
SELECT '1e15'::float8 AS a, '123456789012345'::float8 AS b, '0.0001'::float8 AS c, '0.00001'::float8 AS d, '-0'::float8 AS e, '1e23'::float8 AS f, '5e-324'::float8 AS g, '0x1.8p1'::float8 AS h;
SELECT '1e6'::float4 AS a, '123456'::float4 AS b, '0.1'::float4 AS c, '16777217'::float4 AS d, '3.4028235e38'::float4 AS e, '1e-45'::float4 AS f, '7.038531e-26'::float4 AS g, '2097152.25'::float4 AS h;
SELECT '1e-400'::float8; -- fails 22003
SELECT '1e39'::float4; -- fails 22003
SELECT 'infinit'::float8; -- fails 22P02
SET extra_float_digits = 0;
SELECT 0.1::float8 + 0.2::float8 AS a, 1234.125::float4 AS b, 1e15::float8 AS c, 1234567::float4 AS d;
SET extra_float_digits = -14;
SELECT 2.5::float8 AS a, 3.5::float8 AS b, 25::float8 AS c, 0.26::float4 AS d;
RESET extra_float_digits;
SELECT ' 1.50 '::numeric AS a, '1e3'::numeric AS b, '1.5e-3'::numeric AS c, '-.0'::numeric AS d, '5.'::numeric AS e, 'nan'::numeric AS f, '-inf'::numeric AS g;
SELECT '.'::numeric; -- fails 22P02
SELECT '1e131072'::numeric; -- fails 22003
SELECT '1e-16384'::numeric; -- fails 22003
SELECT 12345::numeric(3,-2) AS a, 0.00123::numeric(2,4) AS b, 99.994::numeric(4,2) AS c, 'NaN'::numeric(2,1) AS d, 2.5::numeric(3) AS e;
SELECT 99.995::numeric(4,2); -- fails 22003
SELECT 'inf'::numeric(4,2); -- fails 22003
SELECT 1::numeric(1001); -- fails 22023
SELECT 'inf'::numeric::int4; -- fails 0A000
SELECT 1e400::float8; -- fails 22003
SELECT 1e-50::float8::float4; -- fails 22003
SELECT 1234.125::float4::numeric AS a, 1e-7::float8::numeric AS b, 16777217::float4 AS c, (-1)::oid AS d, 4294967295::oid::int4 AS e, 4294967295::oid::int8 AS f;
SELECT 'añ😀z'::varchar(3) AS a, '😀'::char(3) AS b, 'ab  '::char(4)::text AS c, 'abc'::char AS d, 'abc'::"char" AS e, 'é'::"char" AS f, 65::"char" AS g, 'é'::"char"::int4 AS h;
SELECT 'ééééééééééééééééééééééééééééééééééé'::name AS a, true::char(3) AS b, 12345::varchar(2) AS c, 'a  '::char(3)::name AS d;
SELECT 'a'::varchar(0); -- fails 22023
SELECT 'a'::text(3); -- fails 42601
SELECT '\x00 fF'::bytea AS a, 'é\\\001'::bytea AS b, ''::bytea AS c;
SELECT '\x123'::bytea; -- fails 22023
SELECT '\xzz'::bytea; -- fails 22023
SELECT 'a\9'::bytea; -- fails 22P02
SET bytea_output = 'escape';
SELECT '\x00615cff'::bytea AS a;
RESET bytea_output;
SELECT '{A0EEBC999C0B4EF8BB6D6BB9BD380A11}'::uuid AS a, 'a0ee-bc99-9c0b-4ef8-bb6d-6bb9-bd38-0a11'::uuid AS b;
SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1'::uuid; -- fails 22P02
SELECT '{ a b , "c,d", NULL, "null", \N\ , "", "q\"\\" }'::text[] AS a, '{}'::int4[] AS b, '{{1,2},{3,4}}'::int2[] AS c, '[0:1][-1:-1]={{1},{2}}'::int4[] AS d, '[2]={1,2}'::int4[] AS e;
SELECT '{{},{}}'::int4[]; -- fails 22P02
SELECT '{{1,2},{3}}'::int4[]; -- fails 22P02
SELECT '{1,,2}'::int4[]; -- fails 22P02
SELECT '{1,{2}}'::int4[]; -- fails 22P02
SELECT '{"a"b}'::text[]; -- fails 22P02
SELECT '{1} x'::int4[]; -- fails 22P02
SELECT '[1:3]={1,2}'::int4[]; -- fails 22P02
SELECT '[2:1]={1}'::int4[]; -- fails 2202E
SELECT '{{{{{{{1}}}}}}}'::int4[]; -- fails 54000
SELECT '{1.5,NULL,2.5}'::numeric[]::int4[] AS a, '{abc,d}'::varchar(2)[] AS b, '{1,2}'::int4[]::text[] AS c, '{1.25}'::text::numeric(3,1)[] AS d, '{t}'::bool[]::text AS e;
SELECT ' 1  2 '::int2vector AS a, '3 4'::oidvector AS b, '1 2'::int2vector::int4[] AS c, ''::int2vector AS d;
SELECT ROW(1, NULL, '', 'a b', 'q"\', ROW(1.50, 'x,y'), ARRAY[1, 2]) AS a, ARRAY[ROW(1, 'a b')] AS b, ROW(true)::text AS c;
SELECT '(1,2)'::record; -- fails 0A000
SELECT ' {"b" : 1e2, "a":1, "a":[ ]} '::json AS a, ' {"b" : 1e2, "a":1, "a":[ ], "é":-0.0, "aa":"\u00e9\/\ud83d\ude00\u0001"} '::jsonb AS b, '"\u0000"'::json AS c;
SELECT '01'::json; -- fails 22P02
SELECT '[1,]'::json; -- fails 22P02
SELECT ''::json; -- fails 22P02
SELECT '"\x"'::json; -- fails 22P02
SELECT '"\ud83d"'::jsonb; -- fails 22P02
SELECT '"\u0000"'::jsonb; -- fails 22P05
SELECT repeat('[', 1000000)::jsonb; -- fails 54001
SELECT '2.5'::jsonb::int2 AS a, '0.1'::jsonb::float4 AS b, 'false'::jsonb::bool AS c, '{"b":1,"a":2}'::json::jsonb AS d, '"x"'::jsonb::text AS e;
SELECT 'null'::jsonb::int4; -- fails 22023
SELECT 1::int8::bool; -- fails 42846
CREATE TABLE forms_t (v varchar(2), c char(2), n numeric(3,1), a varchar(1)[]);
INSERT INTO forms_t VALUES ('ab   ', 'a', 1.25, '{"a "}');
INSERT INTO forms_t (v) VALUES ('abc'); -- fails 22001
INSERT INTO forms_t (a) VALUES ('{ab}'); -- fails 22001
SELECT * FROM forms_t;
DROP TABLE forms_t;
