-- Roles, ownership and grants.
CREATE ROLE dp_owner;
CREATE ROLE dp_readers;
CREATE USER dp_ann IN ROLE dp_readers CONNECTION LIMIT 3 VALID UNTIL '2040-01-01';
CREATE ROLE dp_bob NOINHERIT IN ROLE dp_readers;
CREATE ROLE dp_ann; -- fails 42710
CREATE ROLE pg_mine; -- fails 42939
GRANT dp_ann TO dp_readers; -- fails 0LP01
ALTER ROLE dp_ann SET statement_timeout = '5s';
SELECT rolname, rolcanlogin, rolinherit, rolconnlimit, rolvaliduntil, rolconfig FROM pg_roles WHERE rolname LIKE 'dp%' ORDER BY 1;
CREATE SCHEMA dp AUTHORIZATION dp_owner;
SET ROLE dp_owner;
CREATE TABLE public.dp_t (a int); -- fails 42501
CREATE SCHEMA dp_other; -- fails 42501
CREATE ROLE dp_other; -- fails 42501
CREATE DATABASE dp_other; -- fails 42501
ALTER ROLE dp_owner SUPERUSER; -- fails 42501
GRANT dp_readers TO dp_owner; -- fails 42501
CREATE TABLE dp.t (id serial, secret text, n int GENERATED ALWAYS AS IDENTITY);
INSERT INTO dp.t (secret) VALUES ('s');
CREATE VIEW dp.v AS SELECT id FROM dp.t;
GRANT SELECT ON dp.v TO dp_readers;
GRANT USAGE ON dp.t TO dp_readers; -- fails 0LP01
GRANT SELECT ON dp.t TO PUBLIC WITH GRANT OPTION; -- fails 0LP01
SET ROLE dp_ann;
SELECT * FROM dp.v; -- fails 42501
SET ROLE dp_owner;
GRANT USAGE ON SCHEMA dp TO PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA dp GRANT SELECT ON TABLES TO dp_readers;
CREATE TABLE dp.later (a int);
GRANT INSERT, UPDATE ON dp.t TO dp_ann WITH GRANT OPTION;
SET ROLE dp_ann;
SELECT * FROM dp.v, LATERAL (SELECT count(*) FROM dp.later) c;
SELECT * FROM dp.t; -- fails 42501
UPDATE dp.t SET secret = 'x' WHERE secret = 's'; -- fails 42501
UPDATE dp.t SET secret = 'x';
INSERT INTO dp.t (secret) VALUES ('needs the sequence'); -- fails 42501
INSERT INTO dp.t (id) VALUES (9);
SELECT setval('dp.t_id_seq', 1); -- fails 42501
TRUNCATE dp.t; -- fails 42501
ALTER TABLE dp.t ADD x int; -- fails 42501
CREATE INDEX ON dp.t (id); -- fails 42501
COMMENT ON TABLE dp.t IS 'mine'; -- fails 42501
DROP TABLE dp.t; -- fails 42501
CREATE TEMP TABLE dp_copy (LIKE dp.t); -- fails 42501
CREATE TEMP TABLE dp_copy AS SELECT * FROM dp.t; -- fails 42501
SELECT rolpassword FROM pg_authid; -- fails 42501
GRANT INSERT, DELETE ON dp.t TO dp_bob;
SELECT table_name FROM information_schema.tables WHERE table_schema = 'dp' ORDER BY 1;
SET ROLE dp_bob;
SELECT * FROM dp.v; -- fails 42501
RESET ROLE;
SELECT relname, relacl FROM pg_class WHERE relnamespace = 'dp'::regnamespace ORDER BY 1;
SELECT has_table_privilege('dp_bob', 'dp.t', 'insert'), has_table_privilege('dp_bob', 'dp.t', 'delete, insert with grant option'), has_schema_privilege('dp_ann', 'dp', 'create'), pg_has_role('dp_bob', 'dp_readers', 'member'), pg_has_role('dp_bob', 'dp_readers', 'usage');
SELECT has_table_privilege('dp.t', 'fly'); -- fails 22023
REVOKE INSERT ON dp.t FROM dp_ann; -- fails 2BP01
REVOKE GRANT OPTION FOR INSERT ON dp.t FROM dp_ann CASCADE;
GRANT pg_read_all_data TO dp_ann;
SELECT has_table_privilege('dp_ann', 'dp.t', 'select'), has_table_privilege('dp_bob', 'dp.t', 'insert');
ALTER TABLE dp.t OWNER TO dp_bob;
GRANT ALL ON ALL SEQUENCES IN SCHEMA dp TO dp_readers;
SELECT relname, relowner::regrole, relacl FROM pg_class WHERE relnamespace = 'dp'::regnamespace ORDER BY 1;
SELECT * FROM dp.v; -- fails 42501
DROP ROLE dp_bob; -- fails 2BP01
REASSIGN OWNED BY dp_bob TO dp_owner;
DROP ROLE dp_bob;
DROP OWNED BY dp_readers;
SELECT count(*) FROM pg_default_acl;
DROP ROLE dp_readers;
DROP OWNED BY dp_owner CASCADE;
DROP ROLE IF EXISTS dp_owner, dp_ann, dp_bob;
DROP ROLE postgres; -- fails 55006

-- A grant on a table is of no use without USAGE on its schema.
CREATE ROLE dp_loader;
CREATE SCHEMA dp_closed;
CREATE TABLE dp_closed.t (a int);
GRANT ALL ON dp_closed.t TO dp_loader;
SET ROLE dp_loader;
COPY dp_closed.t FROM STDIN; -- fails 42501
\.
VACUUM dp_closed.t; -- fails 42501
RESET ROLE;
DROP SCHEMA dp_closed CASCADE;
DROP ROLE dp_loader;
