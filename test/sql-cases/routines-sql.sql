-- Functions and procedures in LANGUAGE sql: how calls find them, what they return, and what depends on them.
CREATE TABLE parts (id int PRIMARY KEY, name text, price numeric(8,2));
INSERT INTO parts VALUES (1, 'bolt', 0.5), (2, 'nut', 0.25), (3, 'gear', 12);
CREATE FUNCTION plus(a int, b int DEFAULT 10) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT a + $2';
CREATE FUNCTION plus(a text, b text) RETURNS text LANGUAGE sql RETURN a || b;
SELECT plus(1), plus(1, 2), plus(b => 5, a => 1), plus('a', 'b'), plus(id, id) FROM parts ORDER BY id;
SELECT plus(id) AS k, count(*) FROM parts GROUP BY plus(id) ORDER BY 1;
SELECT plus(1.5);
SELECT plus(c => 1);
CREATE FUNCTION plus(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE OR REPLACE FUNCTION plus(a int, b int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE OR REPLACE FUNCTION plus(a int, b int DEFAULT 1) RETURNS text LANGUAGE sql AS 'SELECT 1';
CREATE OR REPLACE FUNCTION plus(x int, b int DEFAULT 1) RETURNS int LANGUAGE sql AS 'SELECT 1';
PREPARE kept AS SELECT plus(1, 1);
EXECUTE kept;
CREATE OR REPLACE FUNCTION plus(a int, b int DEFAULT 10) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT a + b + 100';
EXECUTE kept;
-- A user's function competes with the built-in ones.
CREATE FUNCTION lower(int) RETURNS int LANGUAGE sql AS 'SELECT $1 - 1';
CREATE FUNCTION upper(text) RETURNS text LANGUAGE sql AS $$SELECT 'mine'$$;
SELECT lower(5), lower('ABC'), upper('a'), public.upper('a');
-- Strictness, and arguments that must be evaluated once.
CREATE FUNCTION or_zero(v int) RETURNS int LANGUAGE sql STRICT AS 'SELECT coalesce(v, 0)';
CREATE FUNCTION twice(v bigint) RETURNS bigint LANGUAGE sql AS 'SELECT v + v';
CREATE SEQUENCE draws;
SELECT or_zero(NULL), or_zero(4), twice(nextval('draws')), twice((SELECT max(id) FROM parts));
CREATE FUNCTION factorial_of(n int) RETURNS numeric LANGUAGE sql IMMUTABLE
  AS 'SELECT CASE WHEN n <= 1 THEN 1 ELSE n * factorial_of(n - 1) END';
SELECT factorial_of(20);
CREATE FUNCTION endless(n int) RETURNS int LANGUAGE sql AS 'SELECT endless(n + 1)';
SELECT endless(1);
-- Variadic and polymorphic parameters.
CREATE FUNCTION smallest(VARIADIC items numeric[]) RETURNS numeric LANGUAGE sql AS 'SELECT min(i) FROM unnest(items) i';
SELECT smallest(3, 1.5, 2), smallest(VARIADIC (SELECT array_agg(price) FROM parts));
SELECT smallest();
CREATE FUNCTION pair(a anyelement, b anyelement) RETURNS anyarray LANGUAGE sql AS 'SELECT ARRAY[a, b]';
SELECT pair(1, 2), pair('a'::text, 'b');
SELECT pair(1, 'a'::text);
SELECT pair('a', 'b');
CREATE FUNCTION undecided(int) RETURNS anyelement LANGUAGE sql AS 'SELECT 1';
-- Rows and sets.
CREATE FUNCTION cheap(below numeric) RETURNS SETOF parts LANGUAGE sql STABLE AS 'SELECT * FROM parts WHERE price < below ORDER BY id';
CREATE FUNCTION label(p parts) RETURNS text LANGUAGE sql AS $$SELECT p.id || ':' || p.name$$;
CREATE FUNCTION halves(n int, OUT low int, OUT high int) LANGUAGE sql AS 'SELECT n / 2, n - n / 2';
CREATE FUNCTION steps(n int) RETURNS TABLE (step int, square int) LANGUAGE sql AS 'SELECT i, i * i FROM generate_series(1, n) i';
CREATE FUNCTION one_out(OUT answer int) LANGUAGE sql AS 'SELECT 42';
CREATE FUNCTION shapeless() RETURNS SETOF record LANGUAGE sql AS $$VALUES (1, 'a'), (2, 'b')$$;
SELECT * FROM cheap(1);
SELECT cheap(0.3), (cheap(0.3)).name;
SELECT label(p) FROM parts p ORDER BY id;
SELECT halves(5), (halves(7)).*;
SELECT * FROM halves(9), one_out();
SELECT id, s.* FROM parts, steps(id) WITH ORDINALITY s ORDER BY 1, 2;
SELECT * FROM shapeless() AS t(n int, s text);
SELECT * FROM shapeless();
CREATE FUNCTION top_price() RETURNS numeric LANGUAGE sql STABLE AS 'SELECT max(price) FROM parts';
SELECT name FROM parts WHERE price = top_price();
-- Bodies are checked when they are created.
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT 1, 2';
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT now()';
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELECT x FROM nowhere';
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS 'SELEKT';
CREATE FUNCTION bad(int) RETURNS int LANGUAGE sql AS 'SELECT $2';
CREATE FUNCTION bad(a int DEFAULT 1, b int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION bad() RETURNS int LANGUAGE nonesuch AS 'SELECT 1';
-- A volatile function sees the changes of the calls before it, and a stable one does not.
CREATE FUNCTION add_part(n int) RETURNS bigint LANGUAGE sql AS $$INSERT INTO parts VALUES (n, 'new', 100 + n); SELECT count(*) FROM parts$$;
SELECT add_part(i), top_price() FROM generate_series(4, 5) i;
CREATE FUNCTION sneaky() RETURNS void LANGUAGE sql STABLE AS 'DELETE FROM parts';
SELECT sneaky();
SELECT add_part(i) FROM generate_series(6, 4, -1) i;
SELECT count(*) FROM parts;
CREATE FUNCTION zone_inside() RETURNS text LANGUAGE sql SET timezone = 'Asia/Tokyo' AS $$SELECT current_setting('timezone')$$;
SELECT zone_inside(), current_setting('timezone');
-- Procedures.
CREATE PROCEDURE reprice(which int, INOUT factor numeric DEFAULT 2) LANGUAGE sql
BEGIN ATOMIC
  UPDATE parts SET price = price * factor WHERE id = which RETURNING price;
END;
CALL reprice(1);
CALL reprice(factor => 10, which => 2);
SELECT reprice(1);
CALL plus(1);
CALL nothing();
-- What calls a function follows its renaming, and keeps it from being dropped.
CREATE TABLE uses (n int DEFAULT plus(1, 10) CHECK (plus(n, 10) < 500));
CREATE VIEW shown AS SELECT plus(id) FROM parts WHERE id = 1;
CREATE FUNCTION wraps(v int) RETURNS int RETURN plus(v);
CREATE SCHEMA elsewhere;
ALTER FUNCTION plus(int, int) RENAME TO sum_of;
ALTER FUNCTION sum_of SET SCHEMA elsewhere;
INSERT INTO uses DEFAULT VALUES RETURNING n;
INSERT INTO uses VALUES (400);
SELECT *, wraps(2) FROM shown;
SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'uses'::regclass;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'uses'::regclass;
DROP FUNCTION elsewhere.sum_of;
DROP FUNCTION elsewhere.sum_of CASCADE;
INSERT INTO uses VALUES (400), (DEFAULT) RETURNING n;
SELECT to_regclass('shown'), to_regproc('wraps');
DROP TABLE parts;
DROP PROCEDURE halves(int);
DROP FUNCTION IF EXISTS missing(int), one_out();
-- The catalogs.
COMMENT ON FUNCTION steps(int) IS 'Counts up.';
ALTER FUNCTION steps(int) STABLE STRICT ROWS 5 SET search_path = public, pg_temp;
SELECT oid::regprocedure, prokind, provolatile, proretset, proargmodes, proargnames, pg_get_function_arguments(oid),
  pg_get_function_result(oid), obj_description(oid, 'pg_proc')
FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname <> 'upper' ORDER BY proname;
SELECT pg_get_functiondef('steps'::regproc);
SELECT routine_name, routine_type, data_type, external_language FROM information_schema.routines WHERE routine_schema = 'public' ORDER BY 1;
-- A plain SET in the body outlasts the function's own SET clause, and SET LOCAL does not.
CREATE FUNCTION stepped(is_local bool) RETURNS text LANGUAGE sql SET application_name = 'inside'
  AS $$SELECT set_config('application_name', 'set ' || is_local, is_local)$$;
SET application_name = 'outside';
SELECT stepped(true), current_setting('application_name');
SELECT stepped(false), current_setting('application_name');
RESET application_name;
CREATE FUNCTION too_wide(OUT int, OUT text) LANGUAGE sql AS $$SELECT (1, 'a'::text, 2)$$;
SELECT * FROM too_wide();
CREATE PROCEDURE twins(int, int) LANGUAGE sql AS 'SELECT 1';
CREATE PROCEDURE twins(int, OUT int) LANGUAGE sql AS 'SELECT 1';
DROP PROCEDURE twins(int, int);
DROP PROCEDURE twins(IN int, int), twins(int, OUT int);
DROP FUNCTION stepped, too_wide;
-- Privileges.
CREATE ROLE routine_caller;
CREATE FUNCTION part_count() RETURNS text LANGUAGE sql SECURITY DEFINER AS $$SELECT count(*) || ' ' || (current_user = session_user) FROM parts$$;
CREATE FUNCTION change_role(command text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$BEGIN EXECUTE command; END$$;
SELECT change_role('SET ROLE routine_caller');
SELECT change_role('RESET SESSION AUTHORIZATION');
SELECT change_role($$SELECT set_config('ROLE', 'none', false)$$);
DROP FUNCTION change_role;
REVOKE EXECUTE ON FUNCTION twice FROM PUBLIC;
SET ROLE routine_caller;
SELECT part_count();
SELECT top_price();
SELECT twice(1);
DROP FUNCTION twice;
RESET ROLE;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO routine_caller;
SELECT has_function_privilege('routine_caller', 'twice(bigint)', 'execute');
DROP ROLE routine_caller;
DROP OWNED BY routine_caller;
DROP ROLE routine_caller;
-- A view over a function of a table's rows keeps the columns that it knew.
CREATE TABLE grows (a int, b text);
INSERT INTO grows VALUES (1, 'x');
CREATE FUNCTION all_grown() RETURNS SETOF grows LANGUAGE sql AS 'SELECT * FROM grows';
CREATE VIEW numbered AS SELECT * FROM all_grown() WITH ORDINALITY;
ALTER TABLE grows ADD c int DEFAULT 9, ADD d int;
ALTER TABLE grows DROP d;
SELECT * FROM numbered;
ALTER TABLE grows DROP b;
CREATE FUNCTION pg_temp.nothing() RETURNS void LANGUAGE sql AS 'SELECT 1';
SELECT pg_temp.nothing();
CREATE FUNCTION bad() RETURNS int LANGUAGE sql AS $$SELECT '1'$$;
-- EXECUTE is needed wherever a function is called from.
CREATE ROLE outsider;
GRANT CREATE ON SCHEMA public TO outsider;
CREATE FUNCTION guarded() RETURNS text LANGUAGE sql IMMUTABLE SECURITY DEFINER RETURN 'secret';
REVOKE EXECUTE ON FUNCTION guarded FROM PUBLIC;
SET ROLE outsider;
PREPARE echo(text) AS SELECT $1;
EXECUTE echo(guarded());
CREATE TABLE own (a text);
INSERT INTO own VALUES ('a');
ALTER TABLE own ADD b text DEFAULT guarded();
ALTER TABLE own ALTER a TYPE text USING guarded();
ALTER TABLE own ADD CHECK (a <> guarded());
CREATE UNIQUE INDEX ON own ((a || guarded()));
COPY own FROM stdin WHERE a <> guarded();
b
\.
CREATE FUNCTION let_pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER own BEFORE INSERT ON own FOR EACH ROW WHEN (NEW.a = guarded()) EXECUTE FUNCTION let_pass();
INSERT INTO own VALUES ('c');
SELECT * FROM own;
RESET ROLE;
DEALLOCATE echo;
DROP OWNED BY outsider;
DROP ROLE outsider;
DROP FUNCTION guarded;
