-- Triggers: when they fire, what they see, and what they may change.
CREATE TABLE fired (n serial, what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO fired (what) VALUES (concat_ws(' ', TG_NAME, TG_WHEN, TG_LEVEL, TG_OP, TG_TABLE_NAME, TG_NARGS, TG_ARGV[0], OLD, NEW));
  RETURN CASE WHEN TG_OP = 'DELETE' THEN OLD ELSE NEW END;
END$$;
CREATE FUNCTION seen() RETURNS SETOF text LANGUAGE sql AS 'WITH gone AS (DELETE FROM fired RETURNING *) SELECT what FROM gone ORDER BY n';
CREATE TABLE t (id int PRIMARY KEY, v text);
CREATE TRIGGER a BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION note();
CREATE TRIGGER b BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note('x', 2);
CREATE TRIGGER c AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE PROCEDURE note();
CREATE TRIGGER d AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON t EXECUTE FUNCTION note();
INSERT INTO t VALUES (1, 'a'), (2, 'b');
SELECT seen();
UPDATE t SET v = v || '!' FROM generate_series(1, 2) WHERE id = 1;
UPDATE t SET v = v WHERE false;
SELECT seen();
INSERT INTO t VALUES (2, 'c'), (3, 'd') ON CONFLICT (id) DO UPDATE SET v = excluded.v;
INSERT INTO t VALUES (3, 'e') ON CONFLICT DO NOTHING;
SELECT seen();
COPY t FROM STDIN;
4	copied
\.
DELETE FROM t WHERE id = 4 RETURNING *;
TRUNCATE t;
SELECT seen();
ALTER TABLE t DISABLE TRIGGER USER;
ALTER TABLE t ENABLE REPLICA TRIGGER c, ENABLE ALWAYS TRIGGER d, ENABLE TRIGGER a;
INSERT INTO t VALUES (1);
SET session_replication_role = replica;
INSERT INTO t VALUES (2);
RESET session_replication_role;
SELECT seen();
\d t
SELECT trigger_name, event_manipulation, action_order, action_timing, action_orientation, action_statement FROM information_schema.triggers ORDER BY 1, 2;
-- A BEFORE trigger changes or skips rows, ahead of constraints and generated columns.
CREATE TABLE items (id int PRIMARY KEY, name text NOT NULL, size int CHECK (size < 100), twice int GENERATED ALWAYS AS (size * 2) STORED, edits int);
CREATE UNIQUE INDEX ON items (lower(name));
CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.size < 0 THEN RETURN NULL; END IF;
  NEW.name := coalesce(NEW.name, 'item ' || NEW.id);
  NEW.size := least(NEW.size, 99);
  IF TG_OP = 'UPDATE' THEN NEW.edits = coalesce(OLD.edits, 0) + 1; END IF;
  RETURN NEW;
END$$;
CREATE TRIGGER tidy BEFORE INSERT OR UPDATE ON items FOR EACH ROW EXECUTE FUNCTION tidy();
INSERT INTO items (id, size) VALUES (1, 500), (2, -1), (3, 3) RETURNING *;
INSERT INTO items (id, name) VALUES (4, 'ITEM 3');
UPDATE items SET size = size - 4 RETURNING *;
INSERT INTO items (id, size) VALUES (3, 700) ON CONFLICT (id) DO UPDATE SET size = excluded.size - 1 RETURNING *;
-- WHEN and UPDATE OF.
CREATE TRIGGER grown AFTER UPDATE OF size ON items FOR EACH ROW WHEN (NEW.size > OLD.size AND NEW.name <> 'new.size') EXECUTE FUNCTION note();
CREATE TRIGGER differs AFTER UPDATE ON t FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION note();
ALTER TABLE t DISABLE TRIGGER a, DISABLE TRIGGER d;
UPDATE items SET size = 96;
UPDATE items SET name = name;
UPDATE t SET v = CASE WHEN id = 1 THEN 'set' END;
SELECT seen();
ALTER TABLE items RENAME name TO title;
ALTER TRIGGER grown ON items RENAME TO larger;
COMMENT ON TRIGGER larger ON items IS 'Notes growth.';
SELECT pg_get_triggerdef(oid), pg_get_triggerdef(oid, true), tgtype, tgattr, obj_description(oid, 'pg_trigger') FROM pg_trigger WHERE tgname IN ('larger', 'differs') ORDER BY tgname;
ALTER TABLE items DROP title;
ALTER TABLE items ALTER title TYPE varchar;
ALTER TABLE items DROP title CASCADE;
UPDATE items SET size = 1;
DROP FUNCTION tidy;
DROP FUNCTION tidy CASCADE;
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'items'::regclass;
-- A row's trigger sees the rows before it, and a failure undoes them all.
CREATE TABLE ranked (id int, place bigint);
CREATE FUNCTION place() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.id = 13 THEN RAISE 'unlucky' USING ERRCODE = 'check_violation'; END IF;
  SELECT count(*) + pg_trigger_depth() INTO NEW.place FROM ranked;
  RETURN NEW;
END$$;
CREATE TRIGGER place BEFORE INSERT ON ranked FOR EACH ROW EXECUTE FUNCTION place();
INSERT INTO ranked SELECT generate_series(1, 3) RETURNING *;
INSERT INTO ranked SELECT generate_series(11, 14);
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN DELETE FROM ranked WHERE id = OLD.id; RETURN NEW; END$$;
CREATE TRIGGER meddle BEFORE UPDATE ON ranked FOR EACH ROW EXECUTE FUNCTION meddle();
UPDATE ranked SET place = 0;
CREATE FUNCTION again() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO t SELECT max(id) + 1 FROM t; RETURN NULL; END$$;
CREATE TRIGGER again AFTER INSERT ON t EXECUTE FUNCTION again();
INSERT INTO t VALUES (10);
DROP TRIGGER again ON t;
DROP TRIGGER again ON t;
DROP TRIGGER IF EXISTS again ON nowhere;
-- Transition tables.
CREATE FUNCTION sum_up() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE total bigint;
BEGIN
  EXECUTE 'SELECT sum(place) FROM was' INTO total;
  INSERT INTO fired (what) SELECT concat(total, ' ', count(*), ' ', sum(now_is.place - was.place)) FROM was JOIN now_is USING (id);
  RETURN NULL;
END$$;
CREATE OR REPLACE TRIGGER meddle AFTER UPDATE ON ranked REFERENCING OLD TABLE was NEW TABLE now_is EXECUTE FUNCTION sum_up();
UPDATE ranked SET place = place * 10 WHERE id > 1;
UPDATE ranked SET place = 0 WHERE false;
SELECT seen();
-- The actions of foreign keys fire triggers.
CREATE TABLE parents (id int PRIMARY KEY);
CREATE TABLE children (id int, parent int REFERENCES parents ON DELETE CASCADE ON UPDATE SET NULL);
INSERT INTO parents VALUES (1), (2);
INSERT INTO children VALUES (10, 1), (20, 2);
CREATE TRIGGER early BEFORE UPDATE OR DELETE ON children FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER late AFTER UPDATE OR DELETE ON children FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER late AFTER UPDATE OR DELETE ON parents FOR EACH ROW EXECUTE FUNCTION note();
DELETE FROM parents WHERE id = 1;
UPDATE parents SET id = 3;
SELECT seen();
-- A constraint trigger may wait for the commit.
CREATE CONSTRAINT TRIGGER at_end AFTER INSERT ON parents DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
BEGIN;
INSERT INTO parents VALUES (4);
SELECT seen();
SET CONSTRAINTS at_end IMMEDIATE;
SELECT seen();
SET CONSTRAINTS ALL DEFERRED;
SAVEPOINT s;
INSERT INTO parents VALUES (5);
ROLLBACK TO s;
INSERT INTO parents VALUES (6);
COMMIT;
SELECT seen();
SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname = 'at_end';
-- INSTEAD OF triggers carry out changes to a view.
CREATE VIEW doubled AS SELECT id, place * 2 AS place FROM ranked;
CREATE TRIGGER instead INSTEAD OF INSERT OR UPDATE OR DELETE ON doubled FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER whole AFTER UPDATE ON doubled EXECUTE FUNCTION note();
INSERT INTO doubled (id) VALUES (7) RETURNING *;
UPDATE doubled SET place = place + 1 WHERE id = 2 RETURNING *;
DELETE FROM doubled d USING parents p WHERE d.id = p.id RETURNING d.*;
SELECT seen();
-- Definitions that are refused.
CREATE TRIGGER no INSTEAD OF INSERT ON t FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER no BEFORE INSERT ON doubled FOR EACH ROW EXECUTE FUNCTION note();
CREATE TRIGGER no BEFORE INSERT ON t FOR EACH ROW WHEN (OLD.id > 0) EXECUTE FUNCTION note();
CREATE TRIGGER no BEFORE INSERT ON t REFERENCING NEW TABLE n EXECUTE FUNCTION note();
CREATE TRIGGER no BEFORE INSERT ON t EXECUTE FUNCTION seen();
CREATE TRIGGER no BEFORE INSERT ON t EXECUTE FUNCTION nothing();
CREATE TRIGGER a BEFORE INSERT ON t EXECUTE FUNCTION note();
SELECT note();
-- A trigger may not empty the table under its own statement.
CREATE TABLE emptied (n int);
CREATE FUNCTION empty_it() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN TRUNCATE emptied; RETURN NEW; END$$;
CREATE TRIGGER empty_it BEFORE INSERT ON emptied FOR EACH ROW EXECUTE FUNCTION empty_it();
INSERT INTO emptied VALUES (1);
-- The action of a foreign key runs as the owner of the table that it changes, and so do its BEFORE triggers.
CREATE TABLE owners (id int PRIMARY KEY);
CREATE TABLE pets (owner int REFERENCES owners ON DELETE CASCADE);
INSERT INTO owners VALUES (1);
INSERT INTO pets VALUES (1);
CREATE TRIGGER leaving BEFORE DELETE ON pets FOR EACH ROW EXECUTE FUNCTION note();
CREATE ROLE owner_remover;
GRANT DELETE ON owners TO owner_remover;
SET ROLE owner_remover;
DELETE FROM owners;
RESET ROLE;
SELECT seen();
DROP TABLE pets, owners;
DROP ROLE owner_remover;
