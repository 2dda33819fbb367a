-- The string and binary string chapters.
SELECT 'a' || 1 || true AS a, 1.5 || 'x' AS b, 'a' || NULL AS c, concat('a', NULL, 2, true, ARRAY[1, 2]) AS d, concat_ws(',', 'a', NULL, 2) AS e, concat_ws(NULL, 'a') AS f, 'a '::char(4) || '|' AS g, concat('a'::char(3), '|') AS h;
SELECT length('a🌧é') AS a, octet_length('a🌧é') AS b, bit_length('é') AS c, char_length('ab'::char(5)) AS d, octet_length('ab'::char(5)) AS e, upper('straße é') AS f, lower('ÀB') AS g, initcap('o''neil 1st éa') AS h;
SELECT substring('a🌧cde' FROM 2 FOR 2) AS a, substring('abc' FROM -1 FOR 3) AS b, substring('abc' FOR 2) AS c, substr('abc', 9) AS d, overlay('a🌧cde' PLACING 'XY' FROM 2) AS e, overlay('abc' PLACING 'X' FROM 2 FOR 0) AS f, position('c' IN 'a🌧c') AS g, strpos('abc', '') AS h;
SELECT left('🌧bc', 1) AS a, left('abc', -5) AS b, right('ab🌧', -2) AS c, lpad('🌧', 4, 'xy') AS d, rpad('abc', 2) AS e, lpad('a', 3, '') AS f, reverse('a🌧b') AS g, repeat('ab', 3) AS h, 'abc' ^@ 'ab' AS i;
SELECT trim(BOTH 'x🌧' FROM '🌧xaxx') AS a, ltrim('  a ') || '|' AS b, rtrim('testxxzx', 'xyz') AS c, trim(TRAILING FROM ' a  ') AS d, replace('aaa', 'aa', 'b') AS e, translate('12🌧45', '1🌧41', 'ax') AS f;
SELECT split_part('a~@~b', '~@~', 2) AS a, split_part('abc', '', -1) AS b, split_part('a,b', ',', -3) AS c, string_to_array('a🌧', NULL) AS d, string_to_array('a,x,b', ',', 'x') AS e, string_to_array('', ',') AS f, string_to_array('abc', '') AS g;
SELECT * FROM string_to_table('a,,b', ',', '');
SELECT format('%s|%5s|%-5s|%*s|%%', 'a', '🌧', 'c', -3, 'd') AS a, format('%2$s %1$s %s', 'x', 'y') AS b, format('%I %I %L %L %s', 'select', 'plain', NULL, 'a\b', NULL) AS c, format(NULL, 1) AS d;
SELECT quote_ident('a"b') AS a, quote_ident('name') AS b, quote_ident('between') AS c, quote_literal(42.5) AS d, quote_literal('o''k') AS e, quote_nullable(NULL) AS f, quote_nullable(true) AS g, parse_ident('"Some".Table') AS h, parse_ident('f(x)', false) AS i;
SELECT ascii('') AS a, chr(127783) AS b, to_hex(-1) AS c, to_hex(4294967296) AS d, unistr('d\0061t\+000061 \u00e9') AS e, length(normalize('é', NFD)) AS f, 'é' IS NFD NORMALIZED AS g;
SELECT substr('abc', 1, -1); -- fails 22011
SELECT overlay('abc' PLACING 'x' FROM 0); -- fails 22011
SELECT split_part('a', ',', 0); -- fails 22023
SELECT chr(0); -- fails 54000
SELECT repeat('abc', 2000000000); -- fails 54000
SELECT lpad('a', 2000000000); -- fails 54000
SELECT format('%s %s', 1); -- fails 22023
SELECT format('%d', 1); -- fails 22023
SELECT format('%I', NULL); -- fails 22004
SELECT parse_ident('a..b'); -- fails 22023
SELECT '\x1234'::bytea || '\x56'::bytea AS a, length('\x1234'::bytea) AS b, substring('\x123456'::bytea FROM 2) AS c, overlay('\x123456'::bytea PLACING '\x00'::bytea FROM 2 FOR 2) AS d, position('\x56'::bytea IN '\x123456'::bytea) AS e, btrim('\x001200'::bytea, '\x00'::bytea) AS f, bit_count('\x1234'::bytea) AS g;
SELECT get_byte('\x1234'::bytea, 1) AS a, set_byte('\x1234'::bytea, 0, 511) AS b, get_bit('\x1234'::bytea, 4) AS c, set_bit('\x1234'::bytea, 8, 1) AS d, md5('\x00'::bytea) AS e, sha224('abc') AS f, sha256('abc') AS g, length(sha384('')) AS h, length(sha512('')) AS i;
SELECT encode('\x00ff5c41', 'escape') AS a, encode('\x00ff', 'hex') AS b, encode(repeat('x', 60)::bytea, 'base64') AS c, decode('MTIz AAE=', 'base64') AS d, decode('a\000', 'escape') AS e, convert_to('é', 'LATIN1') AS f, convert_from('\xc3a9', 'UTF8') AS g, convert('\xe9', 'LATIN1', 'UTF8') AS h;
SELECT get_byte('\x12'::bytea, 1); -- fails 2202E
SELECT decode('abc', 'hex'); -- fails 22023
SELECT decode('a$==', 'base64'); -- fails 22023
SELECT encode('a', 'rot13'); -- fails 22023
SELECT convert_from('\xff', 'UTF8'); -- fails 22021
SELECT convert_to('🌧', 'LATIN1'); -- fails 22P05
