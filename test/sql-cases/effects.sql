-- Functions with effects run a row at a time, from left to right, and each row's effects come before the next row's.
CREATE SEQUENCE probe;
SELECT nextval('probe'), currval('probe'), lastval() FROM generate_series(1, 3);
SELECT nextval('probe'), nextval('probe') FROM generate_series(1, 3);
SELECT setval('probe', g * 100), nextval('probe') FROM generate_series(1, 2) AS g;
SELECT set_config('app.step', g::text, false), current_setting('app.step') FROM generate_series(1, 2) AS g;
SELECT current_setting('app.step'), set_config('app.step', 'row ' || g, false) FROM generate_series(1, 3) AS g;
SELECT ARRAY[nextval('probe'), currval('probe') + 1], 'n' || currval('probe') FROM generate_series(1, 2);

-- Across the clauses of a query, and across its levels.
SELECT setval('probe', 1);
SELECT g, currval('probe') FROM generate_series(1, 6) AS g WHERE nextval('probe') % 2 = 0;
SELECT n, currval('probe') FROM (SELECT nextval('probe') AS n FROM generate_series(1, 3)) AS drawn;
SELECT current_setting('app.step') FROM generate_series(1, 3) AS g WHERE set_config('app.step', g::text, false) <> '2';
SELECT sum(currval('probe')) FROM generate_series(1, 4) WHERE nextval('probe') > 0;
SELECT g, nextval('probe'), currval('probe') FROM generate_series(1, 3) AS g ORDER BY g DESC;
SELECT g FROM generate_series(1, 3) AS g ORDER BY -nextval('probe');
SELECT array_agg(nextval('probe')), array_agg(currval('probe')) FROM generate_series(1, 3);
SELECT generate_series(currval('probe'), nextval('probe')) FROM generate_series(1, 2);
SELECT g, sum(nextval('probe')) OVER (ORDER BY g) FROM generate_series(1, 3) AS g;

-- Only the branches and the rows that are reached have effects.
SELECT setval('probe', 1);
SELECT CASE WHEN g % 2 = 0 THEN nextval('probe') ELSE -currval('probe') END FROM generate_series(1, 5) AS g;
SELECT coalesce(nullif(g % 3, 0), nextval('probe')), currval('probe') FROM generate_series(1, 6) AS g;
SELECT g > 2 AND nextval('probe') > 0, nullif(g, 1) > 2 OR nextval('probe') < 0 FROM generate_series(1, 3) AS g;
SELECT sum(nextval('probe')) FILTER (WHERE g > 3) FROM generate_series(1, 5) AS g;
SELECT g FROM generate_series(1, 100) AS g WHERE nextval('probe') > 0 LIMIT 2;
SELECT currval('probe');
SELECT g FROM generate_series(1, 100) AS g WHERE pg_try_advisory_lock(g) LIMIT 1;
SELECT pg_advisory_unlock(1), pg_advisory_unlock(2);
SELECT setval('probe', 1);
SELECT g FROM generate_series(1, 100) AS g LIMIT nextval('probe');
SELECT count(*) FROM generate_series(1, 2) AS a JOIN generate_series(1, 3) AS b ON a + b + nextval('probe') > 0;
SELECT count(*) FROM generate_series(1, 2) AS a LEFT JOIN generate_series(1, 3) AS b ON a + b + nextval('probe') > 0;
SELECT currval('probe');

-- Defaults, VALUES, UPDATE, ON CONFLICT, CHECK and RETURNING.
CREATE SEQUENCE ticket_no;
CREATE TABLE tickets (
  id bigint PRIMARY KEY DEFAULT nextval('ticket_no'),
  label text DEFAULT 'T-' || currval('ticket_no'),
  who text
);
INSERT INTO tickets (who) SELECT unnest(ARRAY['ann', 'bo', 'cy']);
INSERT INTO tickets (who) VALUES ('di'), ('ed') RETURNING *, currval('ticket_no');
INSERT INTO tickets VALUES (DEFAULT, DEFAULT, 'fay'), (100, DEFAULT, 'gus'), (DEFAULT, 'own', 'hal') RETURNING *;
COPY tickets (who) FROM STDIN;
ida
jo
\.
SELECT * FROM tickets ORDER BY id;
UPDATE tickets SET id = nextval('ticket_no') + 1000, label = 'U-' || currval('ticket_no') WHERE id < 4;
SELECT id, label FROM tickets WHERE id > 1000 ORDER BY id;
INSERT INTO tickets VALUES (4, '', ''), (5, '', '')
  ON CONFLICT (id) DO UPDATE SET label = nextval('ticket_no'), who = currval('ticket_no') RETURNING *;
VALUES (nextval('ticket_no'), currval('ticket_no')), (currval('ticket_no'), nextval('ticket_no'));
CREATE TABLE checked (n int CHECK (nextval('ticket_no') > 0));
INSERT INTO checked VALUES (1), (2);
SELECT currval('ticket_no');

-- Serial columns draw their values for many rows at once.
CREATE TABLE bulk (a serial, b bigserial, n int);
INSERT INTO bulk (n) SELECT generate_series(1, 20000);
SELECT count(*), count(*) FILTER (WHERE a = n AND b = n), currval('bulk_a_seq'), lastval() FROM bulk;

DROP TABLE tickets, checked, bulk;
DROP SEQUENCE probe, ticket_no;

-- One row of VALUES is computed in the order of the table's columns, with the defaults.
CREATE TABLE threads (id serial PRIMARY KEY, root int);
INSERT INTO threads (root) VALUES (currval('threads_id_seq')) RETURNING *;
INSERT INTO threads VALUES (DEFAULT, currval('threads_id_seq')) RETURNING *;
INSERT INTO threads (root, id) VALUES (currval('threads_id_seq') + (SELECT count(*) FROM threads), nextval('threads_id_seq')) RETURNING *;

-- A volatile function sees the rows that its statement has written so far.
CREATE TABLE tickets (id int, number int);
CREATE FUNCTION next_number() RETURNS int LANGUAGE sql AS 'SELECT coalesce(max(number), 0) + 1 FROM tickets';
INSERT INTO tickets SELECT id, next_number() FROM generate_series(1, 3) id RETURNING number;
INSERT INTO tickets VALUES (4, next_number()), (5, next_number()) RETURNING number;
UPDATE tickets SET number = next_number() WHERE id < 3 RETURNING number;
ALTER TABLE tickets ALTER number SET DEFAULT next_number();
INSERT INTO tickets VALUES (6), (7) RETURNING number;
COPY tickets (id) FROM stdin;
8
9
\.
SELECT count(DISTINCT number), max(number) FROM tickets;

-- A row that such a function has changed is not changed again in silence. One that a join repeats is changed once.
CREATE FUNCTION clear_number(int) RETURNS int LANGUAGE sql AS 'UPDATE tickets SET number = 0 WHERE id = $1 RETURNING id';
UPDATE tickets SET number = clear_number(id) WHERE id = 1;
DELETE FROM tickets WHERE id = 2 AND clear_number(id) = 2;
UPDATE tickets SET number = clear_number(9) FROM generate_series(1, 2) WHERE id = 1 RETURNING id, number;
DROP TABLE threads, tickets;
DROP FUNCTION next_number, clear_number;

-- A DEFAULT in a row of VALUES has its effect before the items to its right.
CREATE TABLE stubs (id serial, copy bigint, twice int GENERATED ALWAYS AS (2 * id) STORED, n int GENERATED ALWAYS AS IDENTITY);
INSERT INTO stubs VALUES (DEFAULT, currval('stubs_id_seq'), DEFAULT, DEFAULT), (DEFAULT, currval('stubs_id_seq'), DEFAULT, DEFAULT);
INSERT INTO stubs (id, copy) VALUES (DEFAULT, lastval()), (DEFAULT, -currval('stubs_id_seq'));
TABLE stubs;
