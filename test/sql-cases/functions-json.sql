-- The operators and functions of json and jsonb.
SELECT ' {"a" : [1, 2 ], "a": { "b" : "x\n" } } '::json -> 'a' AS a, '{"\u0061":"\u00e9"}'::json ->> 'a' AS b, '[1, [ 2 ], null]'::json -> -2 AS c, '[null]'::json ->> 0 AS d, '1'::json -> 0 AS e, ' [ ] '::json #> '{}' AS f;
SELECT '{"a":"}\",","bb":{"a":[]},"c\"":3}'::jsonb -> 'c"' AS a, '{"b":{"a":1}}'::jsonb -> 'a' AS b, '["a"]'::jsonb -> 'a' AS c, '7'::jsonb -> 0 AS d, '{"0":[5,6]}'::jsonb #>> '{0,-1}' AS e, '"s"'::jsonb #>> '{}' AS f, '[1]'::jsonb #> '{NULL}' AS g, '7'::jsonb #> '{0}' AS h;
SELECT json_extract_path('{"a":[1,{"b":2}]}', 'a', '1') AS a, jsonb_extract_path_text('{"a":{"b":"x"}}', 'a', 'b') AS b, json_array_length('[1,[2,3]]') AS c, json_typeof(' -1 ') AS d, jsonb_typeof('null') AS e;
SELECT json_array_length('{}'); -- fails 22023
SELECT * FROM json_each('{"b": "x", "a": [1, 2], "b": null}');
SELECT * FROM jsonb_each_text('{"b": "x", "a": [1,2], "c": null}');
SELECT * FROM json_array_elements_text('["a\tb", null, {"c" : 1}]');
SELECT jsonb_object_keys('{"bb":1,"é":2,"c":3}') AS a;
SELECT * FROM jsonb_each('[]'); -- fails 22023
SELECT jsonb_array_elements('1'); -- fails 22023
SELECT to_json('a"'::text) AS a, to_json(1e20::float8) AS b, to_jsonb(1e20::float8) AS c, to_json('nan'::numeric) AS d, to_json('{{1},{NULL}}'::int4[]) AS e, to_json('\x01'::bytea) AS f, to_json(5::oid) AS g, to_jsonb('{}'::text[]) AS h, to_json(true) AS i;
SELECT to_json('2024-01-02 03:04:05.6+00'::timestamptz) AS a, to_json('0044-03-15 12:00 BC'::timestamptz) AS b, to_json('infinity'::timestamp) AS c, to_jsonb('2024-01-02'::date) AS d, to_json('1 day'::interval) AS e;
SELECT row_to_json(ROW(1, 'a'::text, ROW(NULL::int4))) AS a, to_jsonb(ROW(1, '{"b":1,"a":2}'::json)) AS b, array_to_json(ARRAY[[1, 2], [3, 4]], true) AS c, row_to_json(ROW(1, 2), true) AS d;
SELECT json_build_object('b', 1, 2, NULL, true, ARRAY[1]) AS a, jsonb_build_object('b', 1, 'b', 2, 1.50, 'x') AS b, json_build_array(1, 'a', NULL) AS c, json_build_object() AS d, jsonb_build_array() AS e;
SELECT json_build_object('a'); -- fails 22023
SELECT json_build_object(NULL, 1); -- fails 22023
SELECT jsonb_build_object(NULL, 1); -- fails 22023
SELECT jsonb_build_object(ARRAY[1], 1); -- fails 22023
SELECT json_object('{a,1,b,NULL}') AS a, jsonb_object('{{b,1},{a,2}}') AS b, json_object('{a,b}', '{1,2}') AS c, json_object('{}') AS d;
SELECT json_object('{a}'); -- fails 2202E
SELECT jsonb_object('{NULL}', '{1}'); -- fails 22004
SELECT '[1,[2,3]]'::jsonb @> '[[3],1.0]' AS a, '[1,[2]]'::jsonb @> '[2]' AS b, '["a"]'::jsonb @> '"a"' AS c, '"a"'::jsonb @> '["a"]' AS d, '{"a":[1]}'::jsonb @> '{"a":1}' AS e, '{}'::jsonb <@ '{"a":1}' AS f, '[]'::jsonb @> '{}' AS g, '{"a":1,"b":2,"c":3,"d":4,"e":5,"f":6}'::jsonb @> '{"a":1,"b":2,"c":3,"d":4,"f":6.0}' AS h;
SELECT '"a"'::jsonb ? 'a' AS a, '[1]'::jsonb ? '1' AS b, '{"a":null}'::jsonb ?& '{a,NULL}' AS c, '{"a":1}'::jsonb ?| '{}' AS d;
SELECT '[]'::jsonb < 'null' AS a, '[[]]'::jsonb > '[null]' AS b, '"z"'::jsonb < '0' AS c, '10'::jsonb > '9.5' AS d, '[9]'::jsonb < '[1,1]' AS e, '{"aa":1}'::jsonb < '{"b":1}' AS f, '{}'::jsonb > '[1]' AS g, 'true'::jsonb < '[1]' AS h;
SELECT '{"a":1}'::jsonb || '[2]' AS a, '1'::jsonb || '2' AS b, '[]'::jsonb || '{}' AS c, '["a",1,"a"]'::jsonb - 'a' AS d, '[1,2,3]'::jsonb - -1 AS e, '[1]'::jsonb - -5 AS f, '{"a":1,"b":2}'::jsonb - '{a,c}'::text[] AS g, '{"a":[1,{"b":2}]}'::jsonb #- '{a,-1,b}' AS h;
SELECT '1'::jsonb - 'a'; -- fails 22023
SELECT '{}'::jsonb - 0; -- fails 22023
SELECT jsonb_set('[1]', '{5}', '2') AS a, jsonb_set('[1]', '{-5}', '2') AS b, jsonb_set('{}', '{a,b}', '2') AS c, jsonb_set('{"b":1}', '{a}', '2', false) AS d, jsonb_insert('[1,2]', '{1}', '9') AS e, jsonb_insert('{"a":[1,2]}', '{a,-1}', '9', true) AS f, jsonb_set_lax('{"a":1}', '{a}', NULL) AS g, jsonb_set_lax('{"a":1}', '{a}', NULL, true, 'delete_key') AS h;
SELECT jsonb_set('[1]', '{a}', '2'); -- fails 22P02
SELECT jsonb_set('{"a":1}', '{a,NULL}', '2'); -- fails 22004
SELECT jsonb_insert('{"a":1}', '{a}', '2'); -- fails 22023
SELECT json_strip_nulls(' {"a": null, "b": [null, {"c": null, "d": 1e2}], "e": "\u00e9"} ') AS a, jsonb_strip_nulls('{"a":null,"b":{"c":null,"d":1}}') AS b;
SELECT jsonb_pretty('{"a":[1,{},[]],"b":"[, ]","c":{"d":null}}') AS a, jsonb_pretty('1') AS b, jsonb_pretty('[]') AS c;
SELECT * FROM json_to_record('{"a":"1","b":[[1,2],[3,null]],"c":{"x" : 1},"d":"s","e":"{5}"}') AS t (a int4, b int4[], c text, d jsonb, e int2[], f bool);
SELECT * FROM jsonb_to_recordset('[{"a":1.25},{"b":true}]') AS t (a numeric(3,1), b text);
SELECT * FROM jsonb_to_record('{"a":1}') AS t (a int4[]); -- fails 22P02
SELECT * FROM jsonb_to_recordset('[1]') AS t (a int4); -- fails 22023
SELECT json_populate_record(ROW(1, 2), '{"f2":5}') AS a;
SELECT jsonb_path_query('{"a":[{"b":1},{"b":2.50},{"c":3}]}', '$.a.b') AS a;
SELECT jsonb_path_query_array('[1,2,3,4,5]', '$[0, 2 to last - 1]') AS a, jsonb_path_query_array('{"a":[1,5,9]}', '$.a[*] ? (@ >= $min && !(@ == 9))', '{"min":2}') AS b, jsonb_path_query_array('{"a":{"b":[1]}}', 'strict $.**') AS c, jsonb_path_query_array('{"a":{"b":[1]}}', '$.**{2 to last}') AS d, jsonb_path_query_array('{"a":1,"b c":[2]}', '$.*') AS e, jsonb_path_query_first('{"b c":[2]}', '$."b c"[0] / 3 + 1') AS f;
SELECT jsonb_path_query_array('[-1.5,"2.50"]', '$[0].abs().ceiling()') AS a, jsonb_path_query_array('[-1.5,"2.50"]', '$.double()') AS b, jsonb_path_query_array('[[1,2],3]', '$[*].size()') AS c, jsonb_path_query_array('[null,{}]', '$[*].type()') AS d, jsonb_path_query_array('{"a":1,"b":2}', '$.keyvalue()') AS e, jsonb_path_query_array('[1,2]', '-$') AS f;
SELECT jsonb_path_query_array('["Abc","abd",1]', '$[*] ? (@ like_regex "^ab" flag "i")') AS a, jsonb_path_query_array('["Abc","abd",1]', '$[*] ? ((@ starts with "ab") is unknown)') AS b, jsonb_path_query_array('[{"a":1},{}]', '$ ? (exists (@.a))') AS c, jsonb_path_query_array('[1,null,"x"]', '$[*] ? (@ != null)') AS d;
SELECT '{"a":[1,2]}'::jsonb @? '$.a[*] ? (@ > 1)' AS a, '{"a":[1,2]}'::jsonb @@ '$.a[*] > 2' AS b, '{}'::jsonb @? 'strict $.a' AS c, '{"a":"x"}'::jsonb @@ '$.a > 1' AS d, jsonb_path_exists('{}', '$.a') AS e, jsonb_path_match('1', '$', silent => true) AS f, jsonb_path_query_array('[{"a":1},2]', 'strict $[*].a', '{}', true) AS g;
SELECT jsonb_path_query('{}', 'strict $.a'); -- fails 2203A
SELECT jsonb_path_query('[1]', 'strict $[1]'); -- fails 22033
SELECT jsonb_path_query('[1,2]', '$ + 1'); -- fails 22038
SELECT jsonb_path_query('1', '$ / 0'); -- fails 22012
SELECT jsonb_path_query('1', '$x'); -- fails 42704
SELECT jsonb_path_query('1', '$.'); -- fails 42601
SELECT jsonb_path_query('1', '@'); -- fails 42601
