-- CREATE SCHEMA with its elements, and REINDEX.
CREATE ROLE schema_keeper;
CREATE SCHEMA depot AUTHORIZATION schema_keeper
  CREATE INDEX ON crates (label)
  CREATE VIEW heavy AS SELECT label AS create, id FROM crates WHERE id > 1 -- CREATE nothing here
  GRANT SELECT, INSERT ON crates TO schema_keeper WITH GRANT OPTION
  CREATE TABLE depot.crates (id int PRIMARY KEY DEFAULT nextval('numbers'), label text)
  CREATE SEQUENCE numbers;
SELECT relname, relkind, relowner::regrole FROM pg_class WHERE relnamespace = 'depot'::regnamespace ORDER BY 1;
SHOW search_path;
INSERT INTO depot.crates (label) VALUES ('a'), ('b');
TABLE depot.heavy;
CREATE SCHEMA yard CREATE TABLE depot.pallets (n int);
CREATE SCHEMA yard CREATE TEMP TABLE pallets (n int);
CREATE SCHEMA yard CREATE TABLE pallets (n int) CREATE VIEW broken AS SELECT m FROM pallets;
SELECT to_regnamespace('yard');
SHOW search_path;
REINDEX TABLE depot.crates;
REINDEX (VERBOSE false) INDEX CONCURRENTLY depot.crates_pkey;
REINDEX SCHEMA depot;
INSERT INTO depot.crates VALUES (2, 'again');
SELECT * FROM depot.crates WHERE label = 'b';
REINDEX INDEX depot.crates;
REINDEX TABLE depot.heavy;
REINDEX SCHEMA yard;
REINDEX DATABASE elsewhere;
BEGIN;
REINDEX TABLE depot.crates;
REINDEX SCHEMA depot;
ROLLBACK;
SET ROLE schema_keeper;
REINDEX SCHEMA public;
RESET ROLE;
DROP SCHEMA depot CASCADE;
DROP ROLE schema_keeper;
