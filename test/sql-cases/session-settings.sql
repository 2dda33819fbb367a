-- SET, RESET and SHOW, and what transactions do to them.
SET statement_timeout = '1.5min';
SHOW statement_timeout;
SET lock_timeout = 120000;
SELECT current_setting('lock_timeout'), setting, unit, vartype FROM pg_settings WHERE name = 'lock_timeout';
SET lock_timeout = -1; -- fails 22023
SET lock_timeout = '5 parsecs'; -- fails 22023
SELECT given, set_config('lock_timeout', given, false)
FROM unnest(ARRAY['0x10', '0X1f', ' 0x10 s', '0x1d', '0x1 d', '0x1e1', '010', '+010s', '010.5', '010e1', '00', '-0', '2.5', '3.5']) given;
SELECT set_config('extra_float_digits', '-0x2', true);
SET lock_timeout = '019'; -- fails 22023
SET lock_timeout = '0x'; -- fails 22023
SET extra_float_digits = 4; -- fails 22023
SET row_security = maybe; -- fails 22023
SET application_name = a, b; -- fails 22023
SET server_version = '1'; -- fails 55P02
SET absent = 1; -- fails 42704
SHOW absent; -- fails 42704
SET DateStyle = German;
SHOW datestyle;
SET DateStyle = sql, us;
SELECT current_setting('DateStyle'), date '2024-03-01';
SET DateStyle = iso, sql; -- fails 22023
RESET DateStyle;
SET TIME ZONE -7;
SHOW TIME ZONE;
SET TIME ZONE INTERVAL '+05:30' HOUR TO MINUTE;
SHOW timezone;
SET TIME ZONE 'Nowhere/City'; -- fails 22023
SET TIME ZONE DEFAULT;
SET search_path = a, "B", 'c d', '$user';
SHOW search_path;
SELECT set_config('search_path', '', false), current_schema();
RESET ALL;
SHOW search_path;
SELECT current_setting('app.tenant', true) IS NULL AS unknown;
SET app.tenant = 'outer';
BEGIN;
SET app.tenant = 'session';
SET LOCAL app.tenant = 'local';
SAVEPOINT s;
SET app.tenant = 'undone';
ROLLBACK TO s;
SHOW app.tenant;
COMMIT;
SHOW app.tenant;
BEGIN;
SELECT set_config('app.tenant', 'failed', false);
SELECT 1 / 0; -- fails 22012
COMMIT;
SELECT set_config('app.tenant', 'one statement', true);
SHOW app.tenant;
RESET app.tenant;
SHOW app.tenant;
BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
SELECT 1;
COMMIT AND CHAIN;
SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only');
SET TRANSACTION READ WRITE; -- fails 25001
ROLLBACK;
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
SHOW TRANSACTION ISOLATION LEVEL;
DISCARD ALL;
SHOW transaction_isolation;
-- Settings that change no result.
SET enable_partitionwise_aggregate = on;
SET jit_above_cost = 5000;
SET min_parallel_table_scan_size = '1MB';
SET hash_mem_multiplier = 3;
SET constraint_exclusion = off;
SET geqo = off;
SET default_toast_compression = pglz;
SET jit_above_cost = -1;
SET hash_mem_multiplier = 0.5;
SHOW min_parallel_table_scan_size;
SET vacuum_cost_delay = '80100us';
SHOW vacuum_cost_delay;
