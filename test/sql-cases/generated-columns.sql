-- Generated columns.
CREATE TABLE boxes (id int PRIMARY KEY, area numeric(6, 1) GENERATED ALWAYS AS (w * h) STORED NOT NULL CHECK (area < 500), w numeric, h numeric DEFAULT 2,
  label text GENERATED ALWAYS AS ('box ' || id) STORED UNIQUE);
INSERT INTO boxes VALUES (1, DEFAULT, 1.25, 3), (2, DEFAULT, 2, DEFAULT) RETURNING *;
INSERT INTO boxes (id, w) SELECT 3, 4;
INSERT INTO boxes VALUES (4, 1, 1, 1);
INSERT INTO boxes (id, area) SELECT 4, NULL;
INSERT INTO boxes (id) VALUES (4);
INSERT INTO boxes (id, w) VALUES (4, 400);
UPDATE boxes SET area = 1;
UPDATE boxes SET w = w + 1, area = DEFAULT WHERE area < 5 RETURNING *;
INSERT INTO boxes (id, w) VALUES (3, 10) ON CONFLICT (label) DO UPDATE SET h = excluded.area RETURNING *;
INSERT INTO boxes (id, w) VALUES (3, 1) ON CONFLICT (id) DO UPDATE SET w = (random() * 9)::int RETURNING area = w * h;
UPDATE boxes SET w = (random() * 9)::int WHERE id = 3 RETURNING area = w * h;
DELETE FROM boxes WHERE id = 3;
COPY boxes FROM STDIN;
5	5	5
\.
COPY boxes (id, area) FROM STDIN;
\.
CHECKPOINT;
COPY (TABLE boxes ORDER BY id) TO STDOUT;
ALTER TABLE boxes ADD edge numeric GENERATED ALWAYS AS (2 * (w + h)) STORED;
ALTER TABLE boxes ADD small int GENERATED ALWAYS AS (w) STORED CHECK (small < 3);
ALTER TABLE boxes RENAME w TO width;
ALTER TABLE boxes ALTER area TYPE int;
ALTER TABLE boxes ALTER h TYPE int;
ALTER TABLE boxes ALTER area SET DEFAULT 1;
UPDATE boxes SET h = 1 WHERE id = 5;
TABLE boxes ORDER BY id;
SELECT column_name, is_generated, generation_expression, column_default FROM information_schema.columns WHERE table_name = 'boxes' ORDER BY ordinal_position;
SELECT column_name, dependent_column FROM information_schema.column_column_usage ORDER BY 1, 2;
CREATE TABLE copies (LIKE boxes INCLUDING GENERATED);
INSERT INTO copies (id, width, h) VALUES (9, 3, 3) RETURNING *;
COPY copies TO STDOUT;
ALTER TABLE copies ALTER edge DROP EXPRESSION;
ALTER TABLE copies ALTER edge DROP EXPRESSION;
UPDATE copies SET h = 4 RETURNING *;
ALTER TABLE boxes DROP h;
ALTER TABLE boxes DROP h CASCADE;
TABLE boxes ORDER BY id;
CREATE TABLE bad (a int GENERATED ALWAYS AS (b) STORED, b int GENERATED ALWAYS AS (1) STORED);
CREATE TABLE bad (a int GENERATED ALWAYS AS (a) STORED);
CREATE TABLE bad (t timestamptz, d date GENERATED ALWAYS AS (t::date) STORED);
CREATE TABLE bad (t timestamptz, d text GENERATED ALWAYS AS ('at ' || t) STORED);
CREATE TABLE bad (a int GENERATED ALWAYS AS ((SELECT 1)) STORED);
CREATE TABLE bad (a int, b int GENERATED ALWAYS AS (sum(a)) STORED);
CREATE TABLE bad (a int DEFAULT 1 GENERATED ALWAYS AS (1) STORED);
CREATE TABLE bad (a int GENERATED ALWAYS AS (1));
CREATE TABLE bad (a int, b int GENERATED ALWAYS AS (a) STORED REFERENCES boxes ON DELETE SET NULL);

-- A column that is left NULL does not take the value of a computed one of its type.
CREATE TABLE left_null (b int, c int GENERATED ALWAYS AS (a * 2) STORED, a int, d int GENERATED ALWAYS AS (a + 1) STORED, e int, name text, note text, flag bool);
CREATE UNIQUE INDEX ON left_null (lower(name)) WHERE a > 0;
INSERT INTO left_null (a, name) VALUES (11, 'One') RETURNING *;
INSERT INTO left_null (a) SELECT 12;
INSERT INTO left_null DEFAULT VALUES;
SELECT * FROM left_null ORDER BY a;

-- Generated columns are computed after the BEFORE triggers.
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER bad BEFORE UPDATE ON left_null FOR EACH ROW WHEN (NEW.c < 0) EXECUTE FUNCTION pass();
CREATE TRIGGER bad BEFORE UPDATE ON left_null FOR EACH ROW WHEN (NEW.* IS NOT NULL) EXECUTE FUNCTION pass();
CREATE TRIGGER early BEFORE UPDATE ON left_null FOR EACH ROW WHEN (NEW.a > OLD.c) EXECUTE FUNCTION pass();
CREATE TRIGGER late AFTER UPDATE ON left_null FOR EACH ROW WHEN (NEW.c < 0) EXECUTE FUNCTION pass();
DROP FUNCTION pass CASCADE;

-- A BEFORE trigger sees them as NULL, and may mend or skip a row for which they would fail.
CREATE TABLE ratios (id int PRIMARY KEY, n int, note text, ratio int GENERATED ALWAYS AS (100 / n) STORED);
CREATE UNIQUE INDEX ON ratios ((1000 / n));
CREATE FUNCTION mend() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.id < 0 THEN RETURN NULL; END IF;
  IF NEW.n = 0 THEN NEW.n := NEW.id; END IF;
  NEW.note := coalesce(NEW.ratio::text, 'not yet');
  RETURN NEW;
END$$;
CREATE TRIGGER mend BEFORE INSERT OR UPDATE ON ratios FOR EACH ROW EXECUTE FUNCTION mend();
INSERT INTO ratios VALUES (1, 0), (-1, 0), (2, 50) RETURNING *;
COPY ratios (id, n) FROM stdin;
4	0
\.
UPDATE ratios SET n = 0 WHERE id = 2 RETURNING *;
INSERT INTO ratios VALUES (4, 0) ON CONFLICT (id) DO UPDATE SET n = excluded.ratio RETURNING *;
ALTER TABLE ratios DISABLE TRIGGER mend;
INSERT INTO ratios VALUES (5, 5) RETURNING *;
UPDATE ratios SET note = 'kept' WHERE id = 5 RETURNING *;
DROP FUNCTION mend CASCADE;

-- UPDATE OF a generated column fires when a column that it reads is set.
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''fired''; END';
CREATE TRIGGER watch AFTER UPDATE OF ratio ON ratios FOR EACH ROW EXECUTE FUNCTION refuse();
UPDATE ratios SET note = 'other' WHERE id = 5;
UPDATE ratios SET n = 10 WHERE id = 5;
INSERT INTO ratios VALUES (5, 10) ON CONFLICT (id) DO UPDATE SET n = excluded.n;
DROP FUNCTION refuse CASCADE;

-- Generated columns and unique indexes may call users' functions.
CREATE FUNCTION halved(int) RETURNS int LANGUAGE sql IMMUTABLE RETURN $1 / 2;
CREATE FUNCTION folded(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower($1); END';
CREATE TABLE calling (n int, name text, half int GENERATED ALWAYS AS (halved(n)) STORED);
INSERT INTO calling VALUES (4, 'One'), (1, 'ONE') RETURNING *;
ALTER TABLE calling ADD small text GENERATED ALWAYS AS (folded(name)) STORED;
CREATE UNIQUE INDEX ON calling (folded(name)) WHERE halved(n) > 0;
ALTER FUNCTION folded RENAME TO lowered;
INSERT INTO calling VALUES (6, 'one');
INSERT INTO calling VALUES (6, 'one') ON CONFLICT (lowered(name)) WHERE halved(n) > 0 DO UPDATE SET n = excluded.n RETURNING *;
UPDATE calling SET n = 8 WHERE n = 1;
UPDATE calling SET n = 8, name = 'Two' WHERE n = 1 RETURNING *;
DROP TABLE calling;
DROP FUNCTION halved, lowered;

-- Checks and generated columns read the new row without the privilege SELECT.
CREATE TABLE inbox (n int PRIMARY KEY CHECK (n > 0), twice int GENERATED ALWAYS AS (n * 2) STORED);
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER pass BEFORE INSERT OR UPDATE ON inbox FOR EACH ROW EXECUTE FUNCTION pass();
CREATE ROLE sender;
GRANT INSERT, UPDATE ON inbox TO sender;
SET ROLE sender;
INSERT INTO inbox VALUES (1);
INSERT INTO inbox VALUES (1) ON CONFLICT DO NOTHING;
INSERT INTO inbox VALUES (0);
INSERT INTO inbox VALUES (2) RETURNING n;
UPDATE inbox SET n = 3;
RESET ROLE;
SELECT * FROM inbox;
DROP TABLE inbox;
DROP FUNCTION pass;
DROP ROLE sender;
