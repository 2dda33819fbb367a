// A kind is a SQL type with a promise about its values, from which the generator knows that an expression cannot fail.
// `tame` names the narrower kind of the same type. `canonical` maps values that are equal but print differently
// (0 and -0, 1.0 and 1.00, 1 day and 24 hours) to one of them.

const list = (text) => text.split('|');

const DAYS = list('2024-03-09|2024-03-10|2024-03-31|2024-11-03|2024-02-29|2023-12-31|2021-01-03|1969-12-31|1970-01-01');
const MOMENTS = list(
  '2024-03-10 02:30|2024-03-10 07:00|2024-03-10 06:59:59.999999|2024-03-09 02:30|2024-03-10 00:00|2024-03-31 01:30|' +
    '2024-11-03 01:30|2024-11-03 05:30|2024-11-03 06:30|2024-10-06 02:15|2024-01-31 12:00:00.5|2000-01-01 00:00|' +
    '1969-12-31 23:59:59.25|1970-01-01 00:00|1931-05-17 08:15:42.123456',
);
const ENDLESS = list('infinity|-infinity');
const WORDS = list("|a|A|b|ab|abc|a b| a |a,b,,c|10|it's|50%_|é|Ünï|日本語|😀|\uffeez");
const DOCUMENTS = list(
  'null|1|"a"|true|[]|{}|[1, 2, 3]|["a", null, [1]]|{"a": 1}|{"b": "é", "a": 2.5}|{"a": {"b": [1, 2]}, "ab": null}',
);

const positiveZero = (type) => (sql) => `(${sql} + 0::${type})`;
const trimScale = (sql) => `trim_scale(${sql})`;

export const KINDS = {
  bool: { type: 'bool', values: list('true|false') },
  /** Below 1,000 in size. */
  small: { type: 'int4', values: list('0|0|1|1|2|2|3|4|5|7|10|-1|-2|42') },
  int2: { type: 'int2', values: list('0|1|2|3|-1|100|32767|-32768') },
  int4: { type: 'int4', tame: 'small', values: list('0|1|2|5|-1|65536|16777217|2147483647|-2147483648') },
  int8: {
    type: 'int8',
    values: list(
      '0|1|2|3|-1|4294967296|-4294967297|9007199254740992|9007199254740993|9223372036854775807|-9223372036854775808',
    ),
  },
  /** Finite and modest. */
  decimal: {
    type: 'numeric',
    declared: ['numeric', 'numeric(20, 2)'],
    canonical: trimScale,
    values: list('0|0.00|1|1.0|1.00|2|2.5|-2.5|0.1|3.14159|-0.005|99.995'),
  },
  numeric: {
    type: 'numeric',
    tame: 'decimal',
    canonical: trimScale,
    values: list('0|1|1.0|2.50|-1|NaN|Infinity|-Infinity|1e-20|9223372036854775808|123456789012345678901234567890.5'),
  },
  /** Modest multiples of a quarter, or not finite: their sums are exact in any order. */
  dyadic: {
    type: 'float8',
    canonical: positiveZero('float8'),
    values: list('0|-0|1|1|2|2|3|0.25|0.5|1.5|2.5|-2.5|-1|100.75|42|NaN|Infinity|-Infinity'),
  },
  float8: {
    type: 'float8',
    tame: 'dyadic',
    canonical: positiveZero('float8'),
    values: list('0|-0|1|2|0.1|-1e-7|1e15|9007199254740992|1.7e308|5e-324|NaN|Infinity|-Infinity'),
  },
  float4: {
    type: 'float4',
    canonical: positiveZero('float4'),
    values: list('0|-0|1|2|0.1|2.5|16777216|3e38|NaN|Infinity|-Infinity'),
  },
  text: { type: 'text', values: WORDS },
  varchar: { type: 'varchar', declared: ['varchar', 'varchar(12)'], values: WORDS },
  char: { type: 'char(4)', values: list('|a|a |A|ab| a|abc|é|日本語') },
  bytea: { type: 'bytea', values: list('|a|ab|\\x00|\\x0001|\\xff|\\xc3a9') },
  /** `day`, `local` and `instant` are finite. */
  day: { type: 'date', values: DAYS },
  date: { type: 'date', tame: 'day', values: [...DAYS, ...ENDLESS, '0044-03-15 BC'] },
  local: { type: 'timestamp', declared: ['timestamp', 'timestamp(0)'], values: MOMENTS },
  timestamp: { type: 'timestamp', tame: 'local', values: [...MOMENTS, ...ENDLESS] },
  instant: { type: 'timestamptz', values: [...MOMENTS.map((moment) => `${moment}+00`), ...MOMENTS.slice(0, 7)] },
  timestamptz: { type: 'timestamptz', tame: 'instant', values: [...MOMENTS, ...ENDLESS] },
  time: { type: 'time', values: list('00:00|02:30|12:00:00.5|23:59:59.999999|24:00') },
  interval: {
    type: 'interval',
    canonical: (sql) => `justify_interval(justify_hours(${sql}))`,
    values: list('0|1 day|24 hours|1 mon|30 days|-1 day|90 min|1 hour|1 year 2 mons -3 days 04:05:06.5|-0.25 sec'),
  },
  uuid: {
    type: 'uuid',
    values: ['0', '7', '8', 'f'].flatMap((digit) => [digit.repeat(32), `${digit.repeat(31)}1`]),
  },
  json: { type: 'json', values: [...DOCUMENTS, '{"a":1,  "a":2}'] },
  jsonb: { type: 'jsonb', values: DOCUMENTS },
  /** Of one dimension, and `small` elements. */
  ints: { type: 'int4[]', values: list('{}|{1}|{1,2}|{2,1}|{1,2,3}|{1,NULL}|{NULL}|{0,0,5}|[0:1]={1,2}') },
  texts: { type: 'text[]', values: list('{}|{a}|{a,b}|{"",NULL}|{"a b",é,"NULL"}') },
};

/** All but json, which has no equality. The kinds that joins and groups live on come up more often. */
export const COMPARABLE = [
  ...Object.keys(KINDS).filter((kind) => kind !== 'json'),
  ...list('small|small|small|small|small|small|text|text|text|int8|dyadic|dyadic|instant|timestamptz|decimal'),
];

export const TIMES = list('day|date|local|timestamp|instant|timestamptz');

/** Kinds that can be compared with one another. */
export const FAMILIES = [
  list('small|int2|int4|int8|decimal|numeric|dyadic|float8|float4'),
  list('text|varchar|char'),
  TIMES,
];

export const ZONES = list('UTC|America/New_York|Europe/London|Asia/Kolkata|Australia/Lord_Howe|America/Sao_Paulo');

export const quote = (text) => `'${text.replaceAll("'", "''")}'`;

export const fits = (kind, wanted) => kind === wanted || KINDS[wanted].tame === kind;

export const canonical = (kind, sql) => KINDS[kind].canonical?.(sql) ?? sql;

/** Its type is left to the context. */
export const bareLiteral = (dice, kind) => quote(dice.pick(KINDS[kind].values));

export function literal(dice, kind) {
  return `${dice.chance(0.04) ? 'NULL' : bareLiteral(dice, kind)}::${KINDS[kind].type}`;
}
