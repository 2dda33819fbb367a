-- Constraints, conflicts and the order of errors in INSERT, UPDATE and DELETE.
CREATE TABLE ch_t (id int4 PRIMARY KEY, code text UNIQUE, n numeric NOT NULL CHECK (n >= 0), UNIQUE (n, code));
INSERT INTO ch_t VALUES (1, 'a', 1), (2, NULL, 2), (3, NULL, 2) RETURNING *;
INSERT INTO ch_t VALUES (4, 'b', 1), (4, 'c', NULL); -- fails 23502
INSERT INTO ch_t VALUES (1, 'b', 1), (5, 'c', NULL); -- fails 23505
INSERT INTO ch_t VALUES (4, 'b', -1), (5, 'c', NULL); -- fails 23514
INSERT INTO ch_t VALUES (1, 'b', NULL) ON CONFLICT DO NOTHING; -- fails 23502
INSERT INTO ch_t VALUES (9, 'a', 1) ON CONFLICT (id) DO NOTHING; -- fails 23505
-- A row that is left out takes none of its keys.
INSERT INTO ch_t VALUES (1, 'x', 1), (4, 'x', 1), (5, 'x', 1), (5, 'y', 1), (6, 'a', 1) ON CONFLICT DO NOTHING RETURNING id, code;
CHECKPOINT;
INSERT INTO ch_t VALUES (7, 'g', 7), (1, 'h', 10), (8, 'i', 8), (2, 'j', 20) ON CONFLICT (id) DO UPDATE SET n = ch_t.n + excluded.n RETURNING *;
INSERT INTO ch_t VALUES (1, 'p', 0), (1, 'q', 99) ON CONFLICT (id) DO UPDATE SET n = excluded.n WHERE excluded.n > ch_t.n RETURNING *;
INSERT INTO ch_t VALUES (1, 'p', 100), (1, 'q', 0) ON CONFLICT (id) DO UPDATE SET n = excluded.n WHERE excluded.n > ch_t.n; -- fails 21000
INSERT INTO ch_t VALUES (20, 'p', 1), (20, 'q', 1) ON CONFLICT (id) DO UPDATE SET n = 0; -- fails 21000
INSERT INTO ch_t SELECT 100 + g % 20000, NULL, 1 FROM generate_series(0, 20000) g ON CONFLICT (id) DO UPDATE SET n = 0; -- fails 21000
INSERT INTO ch_t VALUES (1, 'p', 1) ON CONFLICT (id) DO UPDATE SET code = 'x'; -- fails 23505
INSERT INTO ch_t VALUES (1, 'p', 1) ON CONFLICT (id) DO UPDATE SET n = -1; -- fails 23514
INSERT INTO ch_t VALUES (1, 'p', 1) ON CONFLICT (id) DO UPDATE SET id = 30 RETURNING *;
-- Earlier statements of a transaction may be upserted again.
BEGIN;
INSERT INTO ch_t VALUES (40, NULL, 1);
INSERT INTO ch_t VALUES (40, NULL, 1) ON CONFLICT (id) DO UPDATE SET n = ch_t.n + 1;
SAVEPOINT s;
INSERT INTO ch_t VALUES (40, NULL, 1) ON CONFLICT (id) DO UPDATE SET n = ch_t.n + 1 RETURNING n;
ROLLBACK TO s;
INSERT INTO ch_t VALUES (40, NULL, 1) ON CONFLICT DO NOTHING;
COMMIT;
-- A row that a join repeats changes once, and a statement does not see its own changes.
UPDATE ch_t SET n = n + 1 FROM generate_series(1, 3) g WHERE id = 40 RETURNING id, n;
WITH gone AS (DELETE FROM ch_t WHERE id = 8 RETURNING *) INSERT INTO ch_t SELECT id, code, (SELECT count(*) FROM ch_t) FROM gone RETURNING *;
INSERT INTO ch_t SELECT id + 1000, NULL, n FROM ch_t;
DELETE FROM ch_t USING generate_series(1, 2) g WHERE id > 1005;
SELECT * FROM ch_t ORDER BY id;
DROP TABLE ch_t;
-- Keys are equal as their values are.
CREATE TABLE ch_k (n numeric UNIQUE, f float8 UNIQUE, c char(3) UNIQUE, i interval UNIQUE);
INSERT INTO ch_k VALUES (1.0, 0, 'a', '1 day'), ('NaN', 'NaN', NULL, NULL);
CHECKPOINT;
INSERT INTO ch_k (n) VALUES (1.00), ('NaN'), (2) ON CONFLICT DO NOTHING RETURNING n;
INSERT INTO ch_k (f) VALUES ('-0'), ('NaN'), (2) ON CONFLICT DO NOTHING RETURNING f;
INSERT INTO ch_k (c) VALUES ('a '), ('b') ON CONFLICT DO NOTHING RETURNING c;
INSERT INTO ch_k (i) VALUES ('24 hours'), ('25 hours') ON CONFLICT DO NOTHING RETURNING i;
DROP TABLE ch_k;
