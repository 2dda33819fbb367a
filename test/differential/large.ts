// A table of readings big enough for workers, synopses and pruning, and the time-series queries that reach them.
import { aggregate } from './aggregates.ts';
import { direction, exact, flat, link, predicate, withColumns } from './expressions.ts';
import { named } from './from.ts';
import { bareLiteral, KINDS, quote } from './kinds.ts';
import { grouped, select } from './queries.ts';
import { callsOver } from './windows.ts';

const START = Date.parse('2024-03-08T00:00Z');
const SERIES = 40;
const STEP_SECONDS = 90;
const BATCH_ROWS = 40_000;
const BATCHES = 4;
const SPAN_SECONDS = ((BATCH_ROWS * BATCHES) / SERIES) * STEP_SECONDS;

const pooled = (kind, step) =>
  `(ARRAY[${KINDS[kind].values.map(quote).join(', ')}, NULL]::${KINDS[kind].type}[])` +
  `[1 + n / ${step} % ${KINDS[kind].values.length + 1}]`;

const COLUMNS = [
  ['ts', 'instant', `to_timestamp(${START / 1000} + n / ${SERIES} * ${STEP_SECONDS})`],
  ['k', 'small', `n % ${SERIES}`],
  ['tag', 'text', pooled('text', 1)],
  ['id', 'int4', 'n'],
  ['level', 'dyadic', 'NULLIF(n::int8 * 7919 % 401, 17) / 4.0'],
  ['odd', 'dyadic', pooled('dyadic', 7001)],
  ['wide', 'int8', pooled('int8', 13)],
  ['price', 'decimal', 'n % 1000 / 100.0::float8'],
  ['ok', 'bool', 'NULLIF(n % 7, 0) > 2'],
  ['note', 'text', "'n' || n::int8 * 31 % 50021"],
];

const READINGS = { name: 'readings', columns: COLUMNS.map(([name, kind]) => ({ name, kind })) };

/** Leaves some rows in segments and, most times, some in the log. */
export function loadReadings(dice) {
  const columns = COLUMNS.map(([name, kind]) => `${name} ${KINDS[kind].type}`).join(', ');
  const list = COLUMNS.map(([, , sql]) => sql).join(', ');
  const batch = (index) => [
    `INSERT INTO readings SELECT ${list} FROM generate_series(${index * BATCH_ROWS}, ${(index + 1) * BATCH_ROWS - 1}) n`,
    ...(dice.chance(0.6) ? [dice.pick(['CHECKPOINT', 'VACUUM readings'])] : []),
  ];
  return [
    `CREATE TABLE readings (${columns})`,
    `CREATE ${dice.pick(['INDEX ON readings (k, ts DESC)', 'UNIQUE INDEX ON readings (k, ts)', 'INDEX ON readings (tag, ts)'])}`,
    ...Array.from({ length: BATCHES }, (_, index) => batch(index)).flat(),
    `INSERT INTO readings (ts, k, tag, level) VALUES (NULL, 1, 'a', 1), ('1969-12-31', NULL, 'b', 2), (NULL, NULL, NULL, 3)`,
    'ANALYZE readings',
  ];
}

function moment(dice, seconds = dice.from(-3600, SPAN_SECONDS + 3600)) {
  const step = dice.pick([1, STEP_SECONDS, 3600]);
  return quote(new Date(START + Math.floor(seconds / step) * step * 1000).toISOString());
}

function timeRange(dice, alias, longest) {
  const start = dice.from(0, SPAN_SECONDS);
  const [from, to] = [start, start + dice.from(0, longest)].map((seconds) => moment(dice, seconds));
  return `${alias}.ts ${dice.pick(['>', '>='])} ${from} AND ${alias}.ts ${dice.pick(['<', '<='])} ${to}`;
}

function conditions(scope, alias) {
  const { dice } = scope;
  const series = () => dice.from(-1, SERIES);
  const small = named(dice, dice.pick(scope.relations));
  const choices = [
    () => timeRange(dice, alias, SPAN_SECONDS / 2),
    () => `${alias}.ts ${dice.pick(['<', '<=', '>', '>=', '='])} ${moment(dice)}`,
    () => `${alias}.ts::date = '2024-03-${dice.from(10, 12)}'`,
    () => `${alias}.k = ${series()}`,
    () => `${alias}.k IN (${dice.several(1, 8, series).join(', ')})`,
    () => `${alias}.k ${dice.pick(['IN', 'IN', 'NOT IN'])} (SELECT ${small.alias}.k FROM ${small.sql})`,
    () => `${alias}.tag = ${bareLiteral(dice, 'text')}`,
    () => `${alias}.level ${dice.pick(['>', '<', '>=', '='])} ${dice.pick([0, 1.5, 50, 90, 100])}`,
    () => `${alias}.id ${dice.pick(['<', '>', '='])} ${dice.from(0, BATCH_ROWS * BATCHES)}`,
    () => predicate(scope),
  ];
  return dice.some(choices, 0, 3).map((write) => write());
}

function readings(outside, { join = false, brief = false } = {}) {
  const { dice } = outside;
  const from = named(dice, READINGS);
  const own = withColumns(outside, from.columns);
  const where = [...conditions(own, from.alias), ...(brief ? [timeRange(dice, from.alias, 45_000)] : [])];
  const other = join ? named(dice, dice.pick(outside.relations)) : undefined;
  const on = other && link(dice, from.columns.slice(1, 2), other.columns.slice(0, 1));
  const joined = other ? ` ${dice.pick(['JOIN', 'JOIN', 'LEFT JOIN', 'RIGHT JOIN'])} ${other.sql} ON ${on}` : '';
  return {
    sql: `FROM ${from.sql}${joined}${where.length > 0 ? ` WHERE ${where.join(' AND ')}` : ''}`,
    scope: withColumns(outside, [...from.columns, ...(other?.columns ?? [])]),
    alias: from.alias,
    rows: Infinity,
  };
}

function bucket(dice, alias) {
  const sql = dice.pick([
    `date_trunc('${dice.pick(['minute', 'hour', 'day'])}', ${alias}.ts)`,
    `date_bin('${dice.pick(['10 min', '1 hour', '5 hours'])}', ${alias}.ts, '1900-01-01 00:00+00')`,
  ]);
  return { kind: 'instant', sql, computed: true };
}

function rollUp(scope) {
  const { dice } = scope;
  const source = readings(scope, { join: dice.chance(0.25) });
  const [, k, tag] = source.scope.columns;
  const time = bucket(dice, source.alias);
  const keys = dice.pick([[], [k], [tag], [time], [time, k], [tag, time]]);
  return select({ ...grouped(source, keys), rows: 1 });
}

const listOf = (source) =>
  source.scope.dice
    .some(source.scope.columns, 1, 3)
    .map((column) => exact(column).sql)
    .join(', ');

/** Series, time and id make the order total. */
function byTime(dice, alias) {
  return `${alias}.ts${direction(dice)}, ${alias}.k, ${alias}.id`;
}

function latestBuckets(scope) {
  const { dice } = scope;
  const source = readings(scope);
  const list = `${bucket(dice, source.alias).sql}, max(${source.alias}.level), count(*)`;
  return { sql: `SELECT ${list} ${source.sql} GROUP BY 1 ORDER BY 1${direction(dice)} LIMIT 5`, ordered: true };
}

function ends(scope) {
  const { dice } = scope;
  const source = readings(scope);
  const { alias } = source;
  const series = `${alias}.${dice.pick(['k', 'tag'])}`;
  const sql = dice.chance(0.5)
    ? `SELECT ${listOf(source)} ${source.sql} ORDER BY ${byTime(dice, alias)} LIMIT ${dice.pick([1, 10, 500])}`
    : `SELECT DISTINCT ON (${series}) ${listOf(source)} ${source.sql} ORDER BY ${series}, ${byTime(dice, alias)}`;
  return { sql, ordered: true };
}

function lastPoints(scope) {
  const { dice } = scope;
  const { sql, alias, columns } = named(dice, READINGS);
  const where = [`${alias}.k = s.k`, ...conditions(withColumns(scope, columns), alias).slice(0, 1)].join(' AND ');
  const inner = `SELECT * FROM ${sql} WHERE ${where} ORDER BY ${alias}.ts${direction(dice)} LIMIT ${dice.from(1, 3)}`;
  const join = dice.pick(['JOIN', 'LEFT JOIN']);
  return {
    sql: `SELECT * FROM (VALUES (1), (${dice.from(0, 45)}), (NULL)) s (k) ${join} LATERAL (${inner}) p ON true`,
  };
}

/** Up to several batches of rows, all of which are compared. */
const slice = (scope) => ({ ...readings(scope, { brief: true }), rows: 1 });

function windows(scope) {
  const source = slice(scope);
  const { alias } = source;
  const calls = callsOver(source.scope, `PARTITION BY ${alias}.k ORDER BY ${byTime(scope.dice, alias)}`);
  return select({ ...source, featured: [source.scope.columns[3], ...calls] });
}

function combined(scope) {
  const { dice } = scope;
  const names = dice.some(['k', 'tag', 'id', 'level', 'wide', 'ok', 'note', 'ts'], 1, 3).join(', ');
  const operator = `${dice.pick(['UNION', 'INTERSECT', 'EXCEPT'])}${dice.pick(['', ' ALL'])}`;
  const side = () => `SELECT ${names.replace('level', 'level + 0')} ${slice(scope).sql}`;
  return { sql: `${side()} ${operator} ${side()}` };
}

function selfJoin(scope) {
  const { dice } = scope;
  const [left, right] = [slice(scope), slice(scope)];
  const [a, b] = [left.alias, right.alias];
  const on = dice.pick([
    `${a}.note = ${b}.note`,
    `${a}.id % 30000 = ${b}.id % 30000`,
    `${a}.k = ${b}.k AND ${a}.ts = ${b}.ts + '1 hour'`,
  ]);
  const [from, other] = [left, right].map(({ sql, alias }) => `(SELECT * ${sql}) ${alias}`);
  if (dice.chance(0.4)) {
    return select({
      ...left,
      sql: `FROM ${from} WHERE ${dice.pick(['', 'NOT '])}EXISTS (SELECT FROM ${other} WHERE ${on})`,
    });
  }
  const sql = `FROM ${from} ${dice.pick(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${other} ON ${on}`;
  const body = { sql, scope: withColumns(scope, [...left.scope.columns, ...right.scope.columns]), rows: 1 };
  return select(dice.chance(0.5) ? body : grouped(body));
}

/** A subquery over the readings for each row of a small table, or the other way round. */
function correlated(scope) {
  const { dice } = scope;
  const small = named(dice, dice.pick(scope.relations));
  const source = slice(scope);
  const on = `${small.alias}.k = ${source.alias}.k`;
  if (dice.chance(0.5))
    return { sql: `SELECT k, (SELECT ${aggregate(source.scope).sql} ${source.sql} AND ${on}) FROM ${small.sql}` };
  const call = aggregate(withColumns(scope, small.columns)).sql;
  return { sql: `SELECT id, (SELECT ${call} FROM ${small.sql} WHERE ${on}) ${source.sql}` };
}

export function largeQuery(dice, relations) {
  const scope = flat({ dice, relations, columns: [], outer: [], large: true });
  return dice.weighted([
    [6, () => rollUp(scope)],
    [1, () => select(grouped(readings(scope)), undefined, { most: 100 })],
    [1, () => select(readings(scope, { join: dice.chance(0.3) }), undefined, { most: 100 })],
    [1, () => select(slice(scope))],
    [1, () => windows(scope)],
    [1, () => combined(scope)],
    [1.5, () => selfJoin(scope)],
    [1, () => correlated(scope)],
    [1, () => latestBuckets(scope)],
    [3, () => ends(scope)],
    [1.5, () => lastPoints(scope)],
  ]);
}

export function largeChange(dice) {
  const where = `${timeRange(dice, 'readings', 7200)}${dice.maybe(0.5, () => ` AND k < ${dice.from(1, SERIES)}`)}`;
  // Late rows fall between the others, so that segments overlap.
  const late = COLUMNS.map(([name]) => (name === 'ts' ? `ts - interval '${dice.from(1, 80_000_000)} us'` : name));
  return dice.pick([
    `INSERT INTO readings SELECT ${late.join(', ')} FROM readings WHERE ${where}`,
    `DELETE FROM readings WHERE ${where}`,
    `DELETE FROM readings WHERE k = ${dice.from(0, SERIES)} AND ts > ${moment(dice)}`,
    `UPDATE readings SET level = ${bareLiteral(dice, 'dyadic')}, tag = ${bareLiteral(dice, 'text')} WHERE ${where}`,
  ]);
}
