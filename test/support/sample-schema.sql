CREATE SCHEMA plant;
CREATE SCHEMA "Sales Team";
CREATE TABLE readings (
  device text NOT NULL, at timestamptz NOT NULL, temperature float8, humidity real, online boolean DEFAULT true,
  PRIMARY KEY (device, at)
);
CREATE INDEX ON readings (at DESC);
INSERT INTO readings
SELECT 'dev-' || n % 3, timestamptz '2024-03-09 22:00Z' + n * interval '437 minutes 7.25 seconds',
  nullif(n % 17, 5) * 1.5, n % 8 * 0.25, n % 5 > 0
FROM generate_series(0, 299) n;

CREATE TABLE plant.every_type (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, flag bool, small int2, big int8, single float4, twice float8,
  exact numeric, price numeric(10, 2) CHECK (price >= 0), words text, short varchar(12) DEFAULT 'none', padded char(3),
  bytes bytea, day date, clock time(3), local timestamp(0), instant timestamptz DEFAULT now(), span interval,
  token uuid UNIQUE, raw json, doc jsonb, counts int4[], labels text[], gone int
);
ALTER TABLE plant.every_type DROP gone;
CREATE INDEX by_words ON plant.every_type (lower(words), big DESC NULLS LAST) WHERE flag;
INSERT INTO plant.every_type VALUES
  (DEFAULT, true, -2, 9007199254740993, 1.5, 0.1, 1e-20, 12.5, 'naïve', 'abc', 'x', '\x00ff', '2024-02-29', '23:59:59.5',
    '2024-01-02 03:04:05', '2024-01-02 03:04:05.678901Z', '1 month 2 days 00:00:03', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
    '{"b": 1,  "a": 2}', '{"a": {"b": [1, null]}, "n": 3}', '{1,NULL}', '{"a b",c}');
INSERT INTO plant.every_type (short, instant) VALUES (NULL, NULL);

CREATE TABLE "Sales Team"."Order ""Lines""" (
  "Id" bigserial, "select" smallint NOT NULL, "Total €" numeric(12, 3), CONSTRAINT "One Line" UNIQUE ("Id", "select")
);
INSERT INTO "Sales Team"."Order ""Lines""" ("select", "Total €") VALUES (1, 10), (2, 0.125), (2, NULL);

CREATE TABLE plant.alarms (
  id int PRIMARY KEY, cause int REFERENCES plant.alarms ON UPDATE CASCADE INITIALLY DEFERRED,
  device text COLLATE "C", at timestamptz, FOREIGN KEY (device, at) REFERENCES readings MATCH FULL ON DELETE SET NULL
);
ALTER TABLE plant.alarms ADD code text GENERATED ALWAYS AS (upper(device)) STORED;
CREATE UNIQUE INDEX one_open_alarm ON plant.alarms (lower(device)) WHERE cause IS NULL;
INSERT INTO plant.alarms VALUES (1, NULL, 'dev-0', '2024-03-09 22:00Z'), (2, 1, NULL, NULL);

CREATE VIEW plant.daily AS SELECT device, date_trunc('day', at) AS day, avg(temperature) AS mean FROM readings GROUP BY 1, 2;
CREATE SEQUENCE plant.tickets AS int START 100 INCREMENT 5;
COMMENT ON SCHEMA plant IS 'The factory floor';
COMMENT ON TABLE readings IS 'One row for each report';
COMMENT ON COLUMN readings.temperature IS 'In °C';
COMMENT ON VIEW plant.daily IS 'Means by day';

CREATE USER analyst PASSWORD 'secret';
GRANT USAGE ON SCHEMA plant, "Sales Team" TO analyst;
GRANT SELECT ON ALL TABLES IN SCHEMA public, plant, "Sales Team" TO analyst;
GRANT REFERENCES ON readings TO analyst;
CREATE TABLE payroll (person text PRIMARY KEY, salary int);
ANALYZE;
