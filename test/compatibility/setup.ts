// What the saved data folders were given. Never change it: those folders cannot be written again.
const VALUES = {
  bool: ['true', 'false'],
  int2: ['-32768', '7'],
  int4: ['2147483647', '0'],
  int8: ['-9223372036854775808', '12'],
  float4: ['NaN', '0.1'],
  float8: ['-0', '1e300'],
  numeric: ['NaN', '-1.500'],
  'numeric(12, 2)': ['1234567890.12', '-0.01'],
  'numeric(38, 9)': ['12345678901234567890.123456789', '0'],
  text: ['', 'snow ☃'],
  'varchar(8)': ['a', 'a'],
  'char(4)': ['ab', ''],
  '"char"': ['x', 'y'],
  name: ['one', 'two'],
  bytea: ['\\x0001ff', '\\x'],
  uuid: ['a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '00000000-0000-0000-0000-000000000000'],
  date: ['0044-03-15 BC', 'infinity'],
  time: ['24:00:00', '12:34:56.789012'],
  timestamp: ['-infinity', '2024-02-29 12:00:00.000001'],
  timestamptz: ['1969-12-31 23:59:59Z', 'infinity'],
  interval: ['1 year -2 days 03:04:05.6', '0'],
  json: ['{ "a" : 1 }', 'null'],
  jsonb: ['{"b": [1, 2.0], "a": null}', '"x"'],
  oid: ['4294967295', '0'],
  xid: ['1', '77'],
  regclass: ['pg_class', 'pg_type'],
  regtype: ['int4', 'text'],
  'int4[]': ['{{1,2},{NULL,4}}', '{}'],
  'text[]': ['[0:1]={"a b",NULL}', '{""}'],
};

const columns = Object.keys(VALUES).map((type, at) => `c${at} ${type}`);
const rowOf = (id, which) =>
  `(${id}, '2024-01-01Z', ${Object.values(VALUES).map((pair) => (pair[which] === undefined ? 'NULL' : `'${pair[which]}'`))})`;
const threeRows = (first) => `INSERT INTO everything VALUES ${[0, 1, 2].map((at) => rowOf(first + at, at))}`;

/** Ends with shared segments and their merged run, a pre-shared one, deletes in both, and records that are only in the log. */
export const STATEMENTS = [
  `CREATE TABLE everything (id int PRIMARY KEY, ts timestamptz, ${columns})`,
  `CREATE TABLE readings (n serial, device text, ts timestamp, code int, value float8 CHECK (value >= 0), gone int)
     WITH (series_key = 'device', partitions = 1);
   CREATE INDEX ON readings (code);
   CREATE VIEW latest AS SELECT device, max(ts) FROM readings GROUP BY device;
   CREATE ROLE reader; GRANT SELECT ON latest TO reader; COMMENT ON TABLE readings IS 'A comment'`,
  threeRows(1),
  `INSERT INTO readings (device, ts, code, value)
     SELECT 'd' || i % 2, timestamp '2024-01-01' + i * interval '2 minutes', i % 40, i % 3 FROM generate_series(1, 1100) i`,
  'VACUUM everything, readings',
  `DELETE FROM readings WHERE n % 7 = 0; ALTER TABLE readings DROP gone, ADD added text DEFAULT 'old'`,
  `INSERT INTO readings (device, ts, code, value) VALUES ('d0', '2024-01-01', 5, 0.25), ('d2', '2024-01-01', NULL, 9)`,
  'CHECKPOINT',
  `${threeRows(4)}; ${threeRows(7)}`,
  `DELETE FROM everything WHERE id = 7; UPDATE readings SET added = 'new' WHERE n IN (5, 1102);
   ALTER TABLE readings RENAME value TO level`,
];
