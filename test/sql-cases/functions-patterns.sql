-- The pattern matching chapter: LIKE, SIMILAR TO and regular expressions.
SELECT 'abc' LIKE '_b_' AS a, 'a🌧c' LIKE '%_c' AS b, 'ab' LIKE 'ab%b' AS c, 'a%' LIKE 'a#%' ESCAPE '#' AS d, 'a\b' LIKE 'a\b' ESCAPE '' AS e, 'É' ILIKE 'é' AS f, 'ABC' NOT ILIKE 'a%' AS g, 'a'::char(3) LIKE 'a' AS h, 'pg_class'::name LIKE 'pg\_%' AS i, '\xc3a9'::bytea LIKE '__'::bytea AS j;
SELECT 'ab' LIKE 'a\'; -- fails 22025
SELECT 'ab' LIKE 'a' ESCAPE 'xy'; -- fails 22025
SELECT 'abc' SIMILAR TO '%(b|d)%' AS a, 'abc' SIMILAR TO 'a.c' AS b, 'a_' SIMILAR TO 'a[_%]' AS c, '-abc-' SIMILAR TO '%\mabc\M%' AS d, substring('foobar' SIMILAR '%#"o_b#"%' ESCAPE '#') AS e, substring('foobar' SIMILAR '%#"o+#"%' ESCAPE '#') AS f, similar_to_escape('a%(b)') AS g;
SELECT substring('a' SIMILAR '#"#"#"' ESCAPE '#'); -- fails 2200C
SELECT t, p, regexp_match(t, p) FROM (VALUES ('abcd', 'a|ab|abc'), ('abcd', '(a|ab)(c|bcd)(d*)'), ('XY1234Z', 'Y*([0-9]{1,3})'), ('XY1234Z', 'Y*?([0-9]{1,3})'), ('abc01234xyz', '(.*?)(\d+)(.*)'), ('abc01234xyz', '(?:(.*?)(\d+)(.*)){1,1}'), ('abc01234xyz', '^(.*?)(\d+)(.*)$'), ('one two', '\mt\w+\M'), ('a]-b', '[]-]+'), ('é1_', '[[:alnum:]_]+'), ('a.b', '***=.'), ('aB', '(?ix) a b # both'), ('a{b', 'a{b'), ('hello', '(.)\1'), ('price: 42', '(?<=: )\d+'), ('ab ac', 'a(?!b).'), ('A', '\x41|\u0042'), ('x', 'y')) AS v (t, p);
SELECT E'a\nb' ~ 'a.b' AS a, E'a\nb' ~ '^b' AS b, E'a\nb' ~ '(?n)^b' AS c, regexp_like(E'a\nb', 'a.b', 'p') AS d, 'É' ~* 'é' AS e, 'B' !~* '[a-c]' AS f, regexp_like('a.c', 'a.c', 'q') AS g;
SELECT regexp_replace('abc', 'x*', '-', 'g') AS a, regexp_replace('foobarbaz', 'b(..)', '[\1\&\\]', 'g') AS b, regexp_replace('A PostgreSQL function', 'a|e|i|o|u', 'X', 1, 3, 'i') AS c, regexp_replace('🌧aaa', 'a', 'X', 3, 0) AS d, regexp_replace('1234567', '(\d)(?=(\d{3})+$)', '\1,', 'g') AS e;
SELECT regexp_count('ABCABCAXYaxy', 'A.', 2, 'i') AS a, regexp_instr('🌧 of your life', '\w+', 1, 2) AS b, regexp_instr('ABCDEFGHI', '(c..)(...)', 1, 1, 1, 'i', 2) AS c, regexp_substr('a, b, c', '[^, ]+', 1, 3) AS d, regexp_substr('ab', '(x)?b', 1, 1, '', 1) AS e, substring('foobar' FROM 'o.b') AS f;
SELECT * FROM regexp_matches('foobarbequebazilbarfbonk', '(b[^b]+)(b[^b]+)', 'g');
SELECT regexp_split_to_array('the quick  fox', '\s+') AS a, regexp_split_to_array('a 🌧', '\s*') AS b, regexp_split_to_array(',a,', ',') AS c, regexp_split_to_array('', ',') AS d;
SELECT * FROM regexp_split_to_table('1X2x3', 'x', 'i');
SELECT 'a' ~ '[a'; -- fails 2201B
SELECT 'a' ~ 'a**'; -- fails 2201B
SELECT 'a' ~ 'a{256}'; -- fails 2201B
SELECT 'a' ~ '\q'; -- fails 2201B
SELECT 'a' ~ '\1'; -- fails 2201B
SELECT 'a' ~ '[z-a]'; -- fails 2201B
SELECT regexp_match('a', 'a', 'g'); -- fails 22023
SELECT regexp_like('a', 'a', 'z'); -- fails 22023
SELECT regexp_count('a', 'a', 0); -- fails 22023
