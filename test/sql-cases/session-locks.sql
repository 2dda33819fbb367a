-- Row locks and advisory locks, as one connection sees them.
CREATE TABLE jobs (id int PRIMARY KEY, at timestamp, kind int, state text);
INSERT INTO jobs SELECT n, timestamp '2024-01-01' + n * interval '1 hour', n % 3, 'new' FROM generate_series(1, 9) n;
CREATE TABLE kinds (kind int, name text);
INSERT INTO kinds VALUES (0, 'zero'), (1, 'one');

SELECT * FROM jobs WHERE id = 2 FOR UPDATE;
SELECT id FROM jobs ORDER BY at DESC LIMIT 2 OFFSET 1 FOR NO KEY UPDATE NOWAIT;
SELECT id FROM jobs WHERE kind = 1 ORDER BY 1 DESC FOR SHARE;
SELECT id FROM jobs ORDER BY at DESC FOR UPDATE SKIP LOCKED LIMIT 3;
SELECT id, name FROM jobs JOIN kinds USING (kind) ORDER BY id FOR UPDATE;
SELECT id, name FROM jobs j LEFT JOIN kinds USING (kind) ORDER BY id LIMIT 3 FOR KEY SHARE OF j;
SELECT a.id, b.id FROM jobs a, jobs b, generate_series(1, 2) WHERE a.id = 1 AND b.id < 3 ORDER BY 2 FOR UPDATE;
SELECT count(*) FROM (SELECT FROM jobs FOR UPDATE) locked;
SELECT 1 FOR UPDATE;
UPDATE jobs SET state = 'taken'
WHERE id = (SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id;
WITH next AS (SELECT id FROM jobs WHERE state = 'new' ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED),
  done AS (DELETE FROM jobs USING next WHERE jobs.id = next.id RETURNING jobs.id)
SELECT * FROM done ORDER BY 1;
BEGIN;
INSERT INTO jobs VALUES (10, NULL, 0, 'mine');
SELECT id FROM jobs WHERE id > 8 ORDER BY id FOR UPDATE;
UPDATE jobs SET kind = 7 WHERE id > 8;
COMMIT;
SELECT id, kind, state FROM jobs ORDER BY id;

SELECT count(*) FROM jobs FOR UPDATE;
SELECT DISTINCT kind FROM jobs FOR SHARE;
SELECT kind FROM jobs UNION SELECT 1 FOR UPDATE;
SELECT id FROM jobs LEFT JOIN kinds USING (kind) FOR UPDATE;
SELECT id FROM jobs j FOR UPDATE OF jobs;
BEGIN READ ONLY;
SELECT id FROM jobs FOR UPDATE;
ROLLBACK;

SELECT pg_advisory_lock(-5000000000), pg_advisory_lock_shared(1, -2);
SELECT pg_try_advisory_lock(-5000000000), pg_try_advisory_xact_lock(1, -2);
BEGIN;
SELECT pg_advisory_xact_lock(7);
SELECT pg_advisory_lock(8);
SELECT classid, objid, objsubid, mode, granted FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() ORDER BY 1, 2;
ROLLBACK;
SELECT pg_advisory_unlock(-5000000000), pg_advisory_unlock(-5000000000), pg_advisory_unlock(8);
SELECT pg_advisory_unlock(7), pg_advisory_unlock(1, -2);
DISCARD ALL;
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid();
