// For each type, two columns of ordinary values as expressions of the row number `i`, and constants that functions often want.
const spread = (factor, range) => `(i::bigint * ${factor} % ${range})`;
const words = "(ARRAY['alpha', 'bravo', 'charlie', 'delta', 'echo'])";
const sentence = (factor) => `${words}[1 + i % 5] || ' sensor ' || ${spread(factor, 1_000_003)} || ' is ready'`;
const moment = (factor) => `timestamp '2024-01-01' + ${spread(factor, 30_000_000)} * interval '1.000001 s'`;
const object = (factor) => `'{"a": ' || ${spread(factor, 100_003)} || ', "tags": [1, 2, "x"], "name": "n' || i || '"}'`;
const texts = [sentence(7919), sentence(104_729)];
const fractions = [`(1 + ${spread(7919, 9973)}) / 10000.0`, `(1 + ${spread(104_729, 997)}) / 100.0`];

export const COLUMNS = {
  bool: ['i % 3 = 0', 'i % 7 < 4'],
  int2: [`1 + ${spread(7919, 97)}`, '1 + i % 7'],
  int4: [`1 + ${spread(7919, 99_991)}`, '1 + i % 7'],
  int8: [`1 + ${spread(7919, 1_000_000_007)}`, '1 + i % 13'],
  float4: fractions,
  float8: fractions,
  numeric: fractions.map((value) => `round(${value}, 4)`),
  text: texts,
  varchar: texts,
  bpchar: texts,
  bytea: texts.map((text) => `convert_to(${text}, 'UTF8')`),
  uuid: ['md5(i::text)', 'md5((-i)::text)'],
  date: [moment(7919), moment(104_729)],
  time: [moment(7919), moment(104_729)],
  timestamp: [moment(7919), moment(104_729)],
  timestamptz: [moment(7919), moment(104_729)],
  interval: [`${spread(7919, 99_991)} * interval '1 s'`, "(1 + i % 7) * interval '1 hour'"],
  json: [object(7919), object(104_729)],
  jsonb: [object(7919), object(104_729)],
  'int4[]': ['ARRAY[i % 7, i % 100, i]', 'ARRAY[i % 7, 3]'],
  'float8[]': ['ARRAY[i % 7, 50.5, 100 + i]', 'ARRAY[i % 7, 9.5]'],
  'text[]': [`ARRAY[${words}[1 + i % 5], 'n' || i]`, "ARRAY['tags', (i % 3)::text]"],
};

/** A call whose columns are refused is tried with these in their places. */
export const CONSTANTS = {
  text: ['sensor', 'hour', 'day', 'YYYY-MM-DD HH24:MI', 'Europe/Berlin', 'hex', 'UTF8', 'g', '$.a'],
  int4: ['2', '2024'],
  int8: ['5'],
  float8: ['0.5', '2'],
  'float8[]': ['{0.5, 0.9}'],
  interval: ['1 hour'],
  jsonb: ['[1, 2, {"a": 3}]', '7', '{}'],
  json: ['[1, 2, {"a": 3}]'],
};

/** The types that stand for each polymorphic argument in turn. */
export const INSTANCES = [
  { element: 'int4', array: 'int4[]' },
  { element: 'text', array: 'text[]' },
];
