-- Views that outlive renames, what depends on what, sequences and comments.
CREATE TABLE dv_t (a int, b text, c int);
INSERT INTO dv_t VALUES (1, 'x', 5), (2, 'y', 6);
CREATE VIEW dv_all AS /* every column */ SELECT * FROM dv_t;
CREATE VIEW dv_some (p) AS SELECT a, b FROM dv_all WHERE a > 1;
ALTER TABLE dv_t RENAME b TO renamed;
ALTER TABLE dv_t ADD b int;
ALTER TABLE dv_t RENAME TO dv_u;
ALTER VIEW dv_all RENAME COLUMN a TO first;
SELECT * FROM dv_all JOIN dv_some ON p = first;
ALTER TABLE dv_u DROP c; -- fails 2BP01
ALTER TABLE dv_u ALTER c TYPE int8; -- fails 0A000
ALTER TABLE dv_u DROP b;
CREATE OR REPLACE VIEW dv_some AS SELECT 1 AS p; -- fails 42P16
CREATE OR REPLACE VIEW dv_some AS SELECT 1 AS q, 'z' AS b; -- fails 42P16
CREATE OR REPLACE VIEW dv_some AS SELECT 1.0 AS p, 'z' AS b; -- fails 42P16
CREATE OR REPLACE VIEW dv_some AS SELECT first AS p, b, c FROM dv_all;
CREATE OR REPLACE VIEW dv_u AS SELECT 1; -- fails 42809
CREATE VIEW dv_bad AS SELECT 1 AS a, 2 AS a; -- fails 42701
CREATE VIEW dv_bad AS SELECT nothing FROM dv_u; -- fails 42703
CREATE RECURSIVE VIEW dv_count (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM dv_count WHERE n < 3;
SELECT * FROM dv_count, dv_some ORDER BY n, p;
COMMENT ON VIEW dv_some IS 'a view';
COMMENT ON COLUMN dv_u.c IS 'a column';
COMMENT ON TABLE dv_some IS 'wrong kind'; -- fails 42809
COMMENT ON COLUMN dv_u.nothing IS 'none'; -- fails 42703
SELECT obj_description('dv_some'::regclass, 'pg_class'), obj_description('dv_u'::regclass), col_description('dv_u'::regclass, 3);
TRUNCATE dv_all; -- fails 42809
DROP TABLE dv_u; -- fails 2BP01
ALTER TABLE dv_u DROP c CASCADE;
SELECT viewname FROM pg_views WHERE viewname LIKE 'dv%';
CREATE SEQUENCE dv_s AS int2 START 5 INCREMENT -2 MINVALUE 1 MAXVALUE 6;
SELECT nextval('dv_s'), nextval('dv_s'), nextval('dv_s');
SELECT nextval('dv_s'); -- fails 2200H
ALTER SEQUENCE dv_s CYCLE;
SELECT nextval('dv_s'), setval('dv_s', 3, false), nextval('dv_s');
SELECT setval('dv_s', 7); -- fails 22003
ALTER SEQUENCE dv_s RESTART 9; -- fails 22023
ALTER SEQUENCE dv_s AS int4 INCREMENT 1 NO MAXVALUE RESTART OWNED BY dv_u.a;
SELECT last_value, is_called FROM dv_s;
SELECT * FROM pg_sequences WHERE sequencename = 'dv_s';
CREATE SEQUENCE dv_bad INCREMENT 0; -- fails 22023
CREATE SEQUENCE dv_bad AS int2 MAXVALUE 40000; -- fails 22023
CREATE SEQUENCE dv_bad START 0; -- fails 22023
CREATE SEQUENCE dv_bad START 1 START 2; -- fails 42601
SELECT nextval('dv_u'); -- fails 42809
ALTER TABLE dv_u ALTER a SET DEFAULT nextval('dv_s');
ALTER SEQUENCE dv_s RENAME TO dv_next;
INSERT INTO dv_u DEFAULT VALUES RETURNING a;
DROP SEQUENCE dv_next; -- fails 2BP01
DROP TABLE dv_u;
DROP VIEW dv_count;
SELECT count(*) FROM pg_class WHERE relname LIKE 'dv\_%';
