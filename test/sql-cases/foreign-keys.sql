-- Foreign keys: checks, actions, deferral, and what they mean for DDL.
CREATE TABLE sites (id int PRIMARY KEY, code text UNIQUE, note text);
CREATE TABLE meters (id bigint PRIMARY KEY, site smallint REFERENCES sites, code varchar(4) REFERENCES sites (code) ON UPDATE CASCADE ON DELETE SET NULL);
CREATE TABLE readings (at timestamptz, meter int DEFAULT 0 REFERENCES meters ON DELETE CASCADE ON UPDATE SET DEFAULT, v float8);
INSERT INTO sites VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO meters VALUES (0, NULL, NULL), (10, 1, 'b'), (11, 1, 'c'), (12, NULL, 'c');
INSERT INTO meters VALUES (13, 1, 'a'), (14, 9, 'a');
COPY readings FROM STDIN;
2024-01-01	10	1
2024-01-02	11	2
2024-01-03	\N	3
2024-01-04	12	4
\.
COPY readings FROM STDIN;
2024-01-05	10	5
2024-01-05	99	5
\.
CHECKPOINT;
DELETE FROM sites WHERE id = 1;
UPDATE sites SET id = 7 WHERE id = 1;
UPDATE sites SET id = id, note = 'kept';
UPDATE sites SET code = code || code;
UPDATE sites SET code = 'too long' WHERE id = 2;
DELETE FROM sites WHERE id = 3;
UPDATE meters SET site = 3 WHERE id = 10;
UPDATE meters SET id = 21 WHERE id = 11;
DELETE FROM meters WHERE id = 12;
DELETE FROM meters WHERE id = 0 RETURNING id;
UPDATE meters SET id = 20 WHERE id = 10;
TABLE meters ORDER BY id;
SELECT meter, v FROM readings ORDER BY v;
-- Upserts, CTEs and EXPLAIN ANALYZE are checked too, when the whole statement has run.
INSERT INTO meters VALUES (10, 8) ON CONFLICT DO NOTHING;
INSERT INTO meters VALUES (10, 2) ON CONFLICT (id) DO UPDATE SET site = 8;
INSERT INTO sites VALUES (2) ON CONFLICT (id) DO UPDATE SET code = 'up';
WITH new_meter AS (INSERT INTO meters VALUES (30, 4)) INSERT INTO sites VALUES (4);
WITH gone AS (DELETE FROM sites WHERE id = 4) SELECT 1;
CREATE TABLE kept AS WITH gone AS (DELETE FROM sites WHERE id = 4 RETURNING *) TABLE gone;
EXPLAIN ANALYZE DELETE FROM sites WHERE id = 4;
TABLE meters ORDER BY id;
-- Several columns, MATCH FULL, and a list of columns to reset.
CREATE TABLE racks (room text, slot numeric, UNIQUE (room, slot));
CREATE TABLE loose (slot int, room text, FOREIGN KEY (slot, room) REFERENCES racks (slot, room) ON DELETE SET NULL (slot) ON UPDATE CASCADE);
CREATE TABLE tight (room text, slot numeric, CONSTRAINT whole FOREIGN KEY (room, slot) REFERENCES racks (room, slot) MATCH FULL ON DELETE RESTRICT);
INSERT INTO racks VALUES ('r', 1.0), ('r', 2), ('s', 1), ('s', NULL);
INSERT INTO loose VALUES (1, 'r'), (2, 'r'), (NULL, 'nowhere');
INSERT INTO loose VALUES (2, 's');
INSERT INTO tight VALUES ('s', 1.00), (NULL, NULL);
INSERT INTO tight VALUES ('s', NULL);
UPDATE racks SET slot = slot + 10 WHERE room = 'r';
DELETE FROM racks WHERE slot = 11 OR slot IS NULL;
DELETE FROM racks WHERE room = 's';
TABLE loose ORDER BY 1, 2;
CREATE TABLE prices (price numeric PRIMARY KEY);
CREATE TABLE offers (price numeric REFERENCES prices ON UPDATE CASCADE);
INSERT INTO prices VALUES (1.0);
INSERT INTO offers VALUES (1);
UPDATE prices SET price = 1.000;
TABLE offers;
DROP TABLE offers, prices;
-- A table that refers to itself, and a long chain.
CREATE TABLE parts (id int PRIMARY KEY, whole int REFERENCES parts ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO parts SELECT n, nullif(n - 1, 0) FROM generate_series(60, 1, -1) n;
UPDATE parts SET id = id + 100;
SELECT min(whole), max(whole) FROM parts;
DELETE FROM parts WHERE id = 104;
TABLE parts ORDER BY id;
-- Deferred checks.
CREATE TABLE hens (id int PRIMARY KEY, egg int NOT NULL);
CREATE TABLE eggs (id int PRIMARY KEY, hen int REFERENCES hens DEFERRABLE);
ALTER TABLE hens ADD CONSTRAINT hatched FOREIGN KEY (egg) REFERENCES eggs INITIALLY DEFERRED;
INSERT INTO hens VALUES (1, 1);
BEGIN;
INSERT INTO hens VALUES (1, 1), (2, 2);
INSERT INTO eggs VALUES (1, 1);
DELETE FROM hens WHERE id = 2;
COMMIT;
BEGIN;
DELETE FROM eggs;
SAVEPOINT gone;
INSERT INTO eggs VALUES (1, 1);
SET CONSTRAINTS hatched IMMEDIATE;
ROLLBACK TO gone;
COMMIT;
BEGIN;
SET CONSTRAINTS ALL DEFERRED;
INSERT INTO eggs VALUES (5, 5);
SAVEPOINT tried;
ALTER TABLE eggs ADD shell text;
ROLLBACK TO tried;
SET CONSTRAINTS eggs_hen_fkey IMMEDIATE;
ROLLBACK;
BEGIN;
SET CONSTRAINTS whole DEFERRED;
ROLLBACK;
ALTER TABLE hens ALTER CONSTRAINT hatched NOT DEFERRABLE;
BEGIN ISOLATION LEVEL REPEATABLE READ;
DELETE FROM parts WHERE id = 102;
INSERT INTO hens VALUES (3, 3);
ROLLBACK;
-- Definitions that are refused.
CREATE TABLE bad (n int REFERENCES readings);
CREATE TABLE bad (n text REFERENCES sites (note));
CREATE TABLE bad (n numeric REFERENCES sites);
CREATE TABLE bad (n int REFERENCES racks (room, slot));
CREATE TABLE bad (n int NOT NULL DEFERRABLE);
CREATE TEMP TABLE bad (n int REFERENCES sites);
ALTER TABLE sites SET UNLOGGED;
ALTER TABLE meters ALTER site TYPE text;
ALTER TABLE meters ALTER site TYPE int USING site + 50;
ALTER TABLE sites ALTER id TYPE bigint USING id + 50;
ALTER TABLE sites ALTER id TYPE bigint;
-- NOT VALID, and switching the checks off.
CREATE TABLE legacy (site int, v int);
INSERT INTO legacy VALUES (77, 0);
ALTER TABLE legacy ADD FOREIGN KEY (site) REFERENCES sites;
ALTER TABLE legacy ADD FOREIGN KEY (site) REFERENCES sites NOT VALID;
UPDATE legacy SET v = 1;
INSERT INTO legacy VALUES (77, 2);
ALTER TABLE legacy VALIDATE CONSTRAINT legacy_site_fkey;
ALTER TABLE legacy DISABLE TRIGGER ALL;
INSERT INTO legacy VALUES (78, 3);
ALTER TABLE legacy ENABLE TRIGGER ALL;
SET session_replication_role = replica;
INSERT INTO legacy VALUES (79, 4);
RESET session_replication_role;
ALTER TABLE legacy ADD other int DEFAULT 80 REFERENCES sites;
-- The catalog.
COMMENT ON CONSTRAINT whole ON tight IS 'both or neither';
ALTER TABLE tight RENAME CONSTRAINT whole TO entire;
ALTER TABLE racks RENAME room TO hall;
\d racks
\d legacy
SELECT conname, pg_get_constraintdef(oid), conkey, confkey, confupdtype, confdeltype, confmatchtype, conindid::regclass, obj_description(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
SELECT constraint_name, unique_constraint_name, match_option, update_rule, delete_rule FROM information_schema.referential_constraints ORDER BY 1;
SELECT column_name, ordinal_position, position_in_unique_constraint FROM information_schema.key_column_usage WHERE table_name = 'loose' ORDER BY 2;
SELECT table_name, column_name FROM information_schema.constraint_column_usage WHERE constraint_name = 'entire' ORDER BY 2;
SELECT constraint_name, constraint_type, is_deferrable FROM information_schema.table_constraints WHERE table_name = 'eggs' AND constraint_type <> 'CHECK' ORDER BY 1;
-- Privileges.
CREATE ROLE key_user;
GRANT CREATE ON SCHEMA public TO key_user;
GRANT INSERT ON legacy TO key_user;
SET ROLE key_user;
CREATE TABLE mine (site int REFERENCES sites);
INSERT INTO legacy VALUES (1, 5);
RESET ROLE;
DROP OWNED BY key_user;
DROP ROLE key_user;
-- Dependencies.
TRUNCATE sites;
TRUNCATE hens, eggs;
DROP TABLE sites;
ALTER TABLE sites DROP CONSTRAINT sites_code_key;
ALTER TABLE sites DROP COLUMN code;
ALTER TABLE sites DROP COLUMN code CASCADE;
ALTER TABLE parts DROP CONSTRAINT parts_pkey CASCADE;
ALTER TABLE loose DROP COLUMN slot;
TRUNCATE sites CASCADE;
SELECT count(*) FROM readings;
DROP TABLE sites, hens CASCADE;
SELECT conname FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
