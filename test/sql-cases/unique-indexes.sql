-- Unique indexes that are partial or on expressions.
CREATE TABLE people (id int, email text, gone timestamptz);
INSERT INTO people VALUES (1, 'Ann@x', NULL), (2, 'ann@x', '2024-01-01'), (3, 'bo@x', NULL), (4, NULL, NULL), (5, NULL, NULL);
CREATE VIEW everyone AS SELECT * FROM people;
CREATE UNIQUE INDEX ON people (lower(email));
CREATE UNIQUE INDEX live_email ON people (lower(email)) WHERE gone IS NULL;
CREATE UNIQUE INDEX live_id ON people (id) WHERE gone IS NULL AND id > 0;
ALTER TABLE people ADD visits int DEFAULT 0;
CREATE VIEW later AS SELECT * FROM people p (a, b, c, d);
INSERT INTO people VALUES (6, 'BO@x');
INSERT INTO people VALUES (3, 'BO@x', '2024-01-02', 7), (3, 'BO@x', '2024-01-03', 8);
CHECKPOINT;
UPDATE people SET gone = NULL WHERE id = 2;
UPDATE people SET gone = '2024-02-01' WHERE id = 1;
UPDATE people SET gone = NULL WHERE id = 2 RETURNING *;
SELECT to_json(p) FROM people p WHERE id = 3 ORDER BY visits;
COPY people FROM STDIN;
7	cy@x	\N	0
8	CY@x	\N	0
\.
INSERT INTO people VALUES (9, 'bO@x') ON CONFLICT DO NOTHING;
INSERT INTO people VALUES (9, 'bO@x') ON CONFLICT (lower(email)) DO NOTHING;
INSERT INTO people VALUES (9, 'bO@x') ON CONFLICT (email) WHERE gone IS NULL DO NOTHING;
INSERT INTO people VALUES (9, 'bO@x'), (10, 'di@x') ON CONFLICT (lower(email)) WHERE gone IS NULL DO UPDATE SET visits = people.visits + 1, email = 'new' || excluded.email RETURNING *;
INSERT INTO people VALUES (11, 'NEWBO@x');
INSERT INTO people VALUES (3, 'z') ON CONFLICT (id) WHERE id > 0 DO NOTHING;
INSERT INTO people AS p VALUES (3, 'z') ON CONFLICT (id) WHERE 0 < id AND visits = 0 AND gone IS NULL DO UPDATE SET gone = '2025-01-01' RETURNING p;
SELECT * FROM people NATURAL JOIN everyone ORDER BY id, gone;
\d people
SELECT indexrelid::regclass, indnatts, indkey, indisunique, pg_get_expr(indexprs, indrelid), pg_get_expr(indpred, indrelid) FROM pg_index WHERE indrelid = 'people'::regclass ORDER BY 1;
ALTER TABLE people ADD UNIQUE USING INDEX live_id;
CREATE TABLE pets (owner int REFERENCES people (id));
CREATE TABLE twins (LIKE people INCLUDING ALL);
ALTER TABLE twins RENAME email TO address;
ALTER TABLE twins ALTER id TYPE bigint;
INSERT INTO twins VALUES (1, 'a'), (2, 'A');
INSERT INTO twins VALUES (1, 'a'), (1, 'b');
ALTER TABLE twins DROP gone;
INSERT INTO twins VALUES (1, 'a'), (1, 'A') RETURNING *;
DROP INDEX live_email;
INSERT INTO people VALUES (12, 'DI@x');
SELECT * FROM later WHERE a > 9 ORDER BY a;
-- The predicate protects the expression, NULLs may conflict, and a key may read a generated column.
CREATE TABLE shares (n int, tag text, twice int GENERATED ALWAYS AS (2 * n) STORED);
CREATE UNIQUE INDEX ON shares ((100 / twice)) WHERE n <> 0;
CREATE UNIQUE INDEX ON shares (tag) NULLS NOT DISTINCT WHERE n > 10;
CREATE UNIQUE INDEX one_marked ON shares ((true)) WHERE tag = 'marked';
INSERT INTO shares VALUES (0), (0), (1), (20), (2, 'marked');
INSERT INTO shares VALUES (21, 'a');
INSERT INTO shares VALUES (50);
INSERT INTO shares VALUES (22) ON CONFLICT (tag) WHERE n >= 11 DO NOTHING;
INSERT INTO shares VALUES (22) ON CONFLICT (tag) WHERE n >= 10 DO NOTHING;
INSERT INTO shares VALUES (1) ON CONFLICT ((100 / twice)) WHERE n > 0 DO NOTHING;
INSERT INTO shares VALUES (1) ON CONFLICT ((100 / twice)) WHERE n > -1 DO NOTHING;
INSERT INTO shares VALUES (3, 'marked');
CREATE TABLE ticks (n int, at timestamptz);
CREATE UNIQUE INDEX ON ticks ((n % 2), date_trunc('day', at AT TIME ZONE 'UTC'));
INSERT INTO ticks VALUES (1, '2024-01-01 01:00'), (2, '2024-01-01 02:00');
ALTER TABLE ticks ALTER n TYPE numeric USING n * 2;
ALTER TABLE ticks ALTER n TYPE numeric;
INSERT INTO ticks VALUES (3.0, '2024-01-01 03:00');
CREATE UNIQUE INDEX ON ticks ((at::date));
CREATE TABLE documents (doc jsonb);
CREATE UNIQUE INDEX ON documents (((doc ->> 'id')::int));
INSERT INTO documents VALUES ('{"id": 1}'), ('{"id": "1"}');
\d documents

-- An index is built under the role of its table's owner.
CREATE ROLE index_owner;
CREATE FUNCTION as_owner(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN ASSERT current_user = 'index_owner'; RETURN n; END$$;
CREATE TABLE owned (n int);
INSERT INTO owned VALUES (1), (2);
ALTER TABLE owned OWNER TO index_owner;
CREATE UNIQUE INDEX ON owned (as_owner(n));
REINDEX TABLE owned;
CREATE INDEX ON owned (n);
DROP TABLE owned;
DROP FUNCTION as_owner;
DROP ROLE index_owner;

-- The table's row type has only its declared columns.
CREATE TABLE typed (n int, name text);
CREATE UNIQUE INDEX ON typed (lower(name)) WHERE n > 0;
INSERT INTO typed SELECT * FROM jsonb_populate_record(NULL::typed, '{"n": 1, "name": "a"}') RETURNING *;
SELECT (ROW(2, 'b')::typed).*;
DROP TABLE typed;
