-- PL/pgSQL: variables, control flow, queries, errors, cursors and transactions.
CREATE TABLE stock (id int PRIMARY KEY, item varchar(8), amount numeric(6,1));
INSERT INTO stock VALUES (1, 'bolt', 10), (2, 'nut', 20), (3, 'gear', NULL);
CREATE FUNCTION flow(n int) RETURNS text LANGUAGE plpgsql AS $$
<<top>>
DECLARE
  seen text := '';
  limit_of CONSTANT int := n * 2;
  first ALIAS FOR $1;
BEGIN
  FOR i IN REVERSE limit_of..1 BY 2 LOOP seen := seen || i || ' '; END LOOP;
  <<outer>> LOOP
    WHILE true LOOP
      n = n - 1;
      CONTINUE outer WHEN n % 2 = 0;
      EXIT outer WHEN n < 0;
      seen := seen || 'w';
    END LOOP;
  END LOOP outer;
  DECLARE seen int := 7; BEGIN top.seen := top.seen || seen; END;
  CASE first WHEN 0, 1 THEN seen := seen || ' low'; ELSE seen := seen || ' other'; END CASE;
  IF found IS NULL THEN RETURN NULL; ELSIF flow.n < 0 THEN RETURN seen; END IF;
END top$$;
SELECT flow(3), flow(0);
CREATE FUNCTION fib(n int) RETURNS bigint LANGUAGE plpgsql IMMUTABLE AS
$$BEGIN RETURN CASE WHEN n < 2 THEN n ELSE fib(n - 1) + fib(n - 2) END; END$$;
SELECT fib(15);
CREATE FUNCTION typed() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  whole stock%ROWTYPE;
  level stock.amount%TYPE := 1.26;
  same level%TYPE;
  any_row record;
  list int[];
  doc jsonb;
  n int := '12';
BEGIN
  SELECT * INTO whole FROM stock WHERE id = 2;
  whole.amount := whole.amount + level;
  same := whole.id;
  SELECT 1 AS a, 'x' AS b INTO any_row;
  any_row.a := any_row.a + 1;
  list[2] := 5; list[3] := 6.4;
  doc['k'] := '1';
  n := n / 5.0;
  RETURN concat_ws(' ', whole, same, any_row, list, doc, n, to_json(whole));
END$$;
SELECT typed();
CREATE FUNCTION listing(low int) RETURNS TABLE (n int, what text) LANGUAGE plpgsql AS $$
DECLARE r record; piece int[];
BEGIN
  FOR r IN SELECT * FROM stock WHERE id >= low ORDER BY id LOOP n := r.id; what := r.item; RETURN NEXT; END LOOP;
  FOR n, what IN EXECUTE 'SELECT $1, $2' USING 8, 'dynamic' LOOP RETURN NEXT; END LOOP;
  RETURN QUERY SELECT 9, 'query'::text;
  RETURN QUERY EXECUTE format('SELECT id, %L::text FROM stock WHERE id = $1', 'it''s') USING low;
  FOREACH piece SLICE 1 IN ARRAY ARRAY[[1, 2], [3, 4]] LOOP n := piece[1]; what := piece; RETURN NEXT; END LOOP;
  FOREACH n IN ARRAY '{}'::int[] LOOP RETURN NEXT; END LOOP;
  what := found; RETURN NEXT;
END$$;
SELECT * FROM listing(2);
CREATE FUNCTION larger(a anyelement, b anyelement, OUT result anyelement, OUT kind text) LANGUAGE plpgsql AS
$$BEGIN result := greatest(a, b); kind := pg_typeof(result); END$$;
SELECT larger(1, 2), larger('a'::text, 'b'), larger(1.5, 0.5);
CREATE FUNCTION attempt(command text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE changed bigint; detail text; name text;
BEGIN
  UPDATE stock SET amount = amount + 1 WHERE id = 1;
  EXECUTE command;
  GET DIAGNOSTICS changed = ROW_COUNT;
  RETURN 'changed ' || changed;
EXCEPTION
  WHEN unique_violation OR division_by_zero THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, name = CONSTRAINT_NAME;
    RETURN concat_ws('/', SQLSTATE, SQLERRM, detail, name);
  WHEN data_exception THEN RAISE;
  WHEN OTHERS THEN RETURN SQLSTATE || ' ' || SQLERRM;
END$$;
SELECT attempt('INSERT INTO stock VALUES (1)');
SELECT attempt('SELECT 1 / 0');
SELECT attempt($$SELECT 'x'::int$$);
SELECT attempt('UPDATE stock SET item = item');
SELECT attempt($x$DO $$BEGIN RAISE 'a % b %% %', 1, NULL USING ERRCODE = 'AB123'; END$$$x$);
SELECT attempt($x$DO $$BEGIN RAISE no_data_found; END$$$x$);
SELECT attempt($x$DO $$DECLARE n int; BEGIN SELECT id INTO STRICT n FROM stock; END$$$x$);
SELECT attempt($x$DO $$DECLARE n int; BEGIN SELECT id INTO STRICT n FROM stock WHERE false; END$$$x$);
SELECT attempt($x$DO $$DECLARE id int; BEGIN PERFORM id FROM stock; END$$$x$);
SELECT attempt($x$DO $$ #variable_conflict use_column
  DECLARE id int; BEGIN PERFORM id FROM stock; END$$$x$);
SELECT attempt($x$DO $$DECLARE r record; BEGIN PERFORM r.a; END$$$x$);
SELECT attempt($x$DO $$DECLARE r stock; BEGIN r.nope := 1; END$$$x$);
SELECT attempt($x$DO $$DECLARE n int NOT NULL := 1; BEGIN n := NULL; END$$$x$);
SELECT attempt($x$DO $$BEGIN SELECT 1; END$$$x$);
SELECT attempt($x$DO $$BEGIN CASE 1 WHEN 2 THEN NULL; END CASE; END$$$x$);
SELECT attempt($x$DO $$BEGIN COMMIT; END$$$x$);
SELECT attempt($x$DO $$BEGIN ASSERT 1 = 2, 'no'; END$$$x$);
SELECT amount FROM stock WHERE id = 1;
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN x := 1; END';
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1 END';
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN EXIT; END';
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'DECLARE n nonesuch; BEGIN END';
CREATE FUNCTION bad() RETURNS void LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS $$BEGIN RAISE '% %', 1; END$$;
CREATE FUNCTION bad() RETURNS int LANGUAGE plpgsql AS 'BEGIN END';
SELECT bad();
-- A body may create what it then uses, and notices when that changes.
DO $$
BEGIN
  FOR i IN 1..2 LOOP
    CREATE TEMP TABLE made AS SELECT i AS n;
    INSERT INTO stock SELECT 10 + n, 'made' FROM made;
    DROP TABLE made;
  END LOOP;
  IF NOT EXISTS (SELECT FROM pg_class WHERE relname = 'notes') THEN CREATE TABLE notes (n int); END IF;
END$$;
SELECT id FROM stock WHERE item = 'made' ORDER BY id;
-- Cursors.
CREATE FUNCTION walk() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  above SCROLL CURSOR (low int) FOR SELECT id, item FROM stock WHERE id > low AND id < 10 ORDER BY id;
  n int; name text;
BEGIN
  OPEN above(low := 0);
  FETCH above INTO n, name; RETURN NEXT name;
  FETCH LAST FROM above INTO n, name; RETURN NEXT name;
  MOVE BACKWARD 2 IN above;
  FETCH RELATIVE 1 FROM above INTO n, name; RETURN NEXT name;
  FETCH ABSOLUTE 9 FROM above INTO n, name; RETURN NEXT found;
  CLOSE above;
  FOR r IN above(2) LOOP RETURN NEXT r::text; END LOOP;
END$$;
SELECT walk();
CREATE FUNCTION hand_over(c refcursor) RETURNS refcursor LANGUAGE plpgsql AS
$$BEGIN OPEN c FOR SELECT id FROM stock ORDER BY id LIMIT 2; RETURN c; END$$;
BEGIN;
SELECT hand_over('mine');
FETCH ALL FROM mine;
COMMIT;
-- Procedures end transactions.
CREATE PROCEDURE fill(upto int, INOUT kept int DEFAULT 0) LANGUAGE plpgsql AS $$
DECLARE r record;
BEGIN
  FOR r IN SELECT i FROM generate_series(1, upto) i LOOP
    INSERT INTO notes VALUES (r.i);
    IF r.i % 2 = 0 THEN COMMIT; kept := kept + 1; ELSE ROLLBACK; END IF;
  END LOOP;
END$$;
CALL fill(5);
DO $$DECLARE n int := 100; BEGIN CALL fill(2, n); INSERT INTO notes VALUES (n); COMMIT; INSERT INTO notes VALUES (1 / 0); END$$;
BEGIN;
CALL fill(2);
ROLLBACK;
SELECT n FROM notes ORDER BY n;
SET statement_timeout = 50;
DO $$BEGIN LOOP END LOOP; END$$;
DO $$BEGIN LOOP BEGIN PERFORM 1; EXCEPTION WHEN OTHERS THEN NULL; END; END LOOP; END$$;
RESET statement_timeout;
