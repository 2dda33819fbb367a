// Whole queries, as `{ sql, kinds, rows, ordered }`. When `ordered`, SQL determines the order of the rows too.
import { grouping, groupingSets } from './aggregates.ts';
import { comparable, direction, exact, expression, fill, flat, inside, link, predicate } from './expressions.ts';
import { sortKeys, value, withColumns } from './expressions.ts';
import { aliased, derived, named, rowSource } from './from.ts';
import { fits, KINDS } from './kinds.ts';
import { FALLIBLE, SET_RETURNING } from './templates.ts';
import { peerCall, positionalCalls } from './windows.ts';

/** Kinds that a set operation converts to the other side's. */
const NARROWER = { int4: 'int2', int8: 'int4', numeric: 'int8', float8: 'float4', text: 'char', timestamptz: 'date' };

const positions = (dice, count) =>
  dice.some([...Array(count).keys()], count, count).map((index) => `${index + 1}${direction(dice)}`);

function limit({ dice, outer }, most) {
  const count = Math.min(most, dice.pick([1, 1, 2, 3, 5, 10, 25, dice.from(0, 40)]));
  const offset = dice.maybe(0.25, () => ` OFFSET ${dice.from(0, 3)}`);
  const variable = outer.find(({ kind }) => kind === 'small');
  const sql = dice.weighted([
    [10, () => ` LIMIT ${count}${offset}`],
    [2, () => `${offset} FETCH FIRST ${count} ROWS ${dice.pick(['ONLY', 'WITH TIES'])}`],
    [variable ? 1 : 0, () => ` LIMIT LEAST(abs(${variable.sql}), ${count})${offset}`],
  ]);
  return { sql, count };
}

/** The `featured` values are what the query was built to compute, so they are output where their kinds allow. */
function outputs({ scope, featured = [] }, kinds) {
  const { dice } = scope;
  if (kinds) {
    return kinds.map((kind) => ({ ...(featured.findLast((it) => fits(it.kind, kind)) ?? value(scope, kind)), kind }));
  }
  return [...featured, ...dice.several(featured.length > 0 ? 0 : 1, featured.length > 0 ? 1 : 4, () => value(scope))];
}

/** Adds the select list, DISTINCT, ORDER BY and LIMIT to a `body` from FROM to HAVING. */
export function select(body, kinds = undefined, { exact: wantExact = false, most = Infinity, bareNames = false } = {}) {
  const { scope } = body;
  const { dice } = scope;
  const distinct = dice.weighted([
    [12, () => ''],
    [1, () => 'DISTINCT'],
    [1, () => 'DISTINCT ON'],
  ]);
  const limited = body.rows > most || dice.chance(0.15);
  const ordered = limited || distinct === 'DISTINCT ON' || dice.chance(0.15);
  const items = outputs(body, kinds).map((item) => (ordered || distinct || wantExact ? exact(item) : item));
  const leading = distinct === 'DISTINCT' ? [] : dice.some(comparable(scope.columns), distinct ? 1 : 0, 2);
  const on = distinct === 'DISTINCT ON' ? ` (${leading.map(({ sql }) => sql).join(', ')})` : '';
  const list = items.map(({ sql }, index) => (bareNames ? sql : `${sql} AS c${index + 1}`)).join(', ');
  const order = [sortKeys(dice, leading), ...positions(dice, items.length)].filter(Boolean).join(', ');
  const cut = limited ? limit(scope, most) : { sql: '', count: body.rows };
  return {
    sql: `SELECT ${distinct}${on}${distinct && ' '}${list} ${body.sql}${ordered ? ` ORDER BY ${order}` : ''}${cut.sql}`,
    kinds: items.map(({ kind }) => kind),
    rows: cut.count,
    ordered,
  };
}

export function grouped(source, keys = undefined) {
  const { scope, keyed, groupBy, having } = grouping(source.scope, keys);
  return { sql: source.sql + groupBy + having, scope, featured: scope.columns, rows: keyed ? source.rows / 2 : 1 };
}

function withCalls(body, calls) {
  return { ...body, featured: [...body.scope.dice.some(comparable(body.scope.columns), 1, 3), ...calls] };
}

const peerWindows = (body) =>
  withCalls(
    body,
    body.scope.dice.several(1, 2, () => peerCall(body.scope)),
  );

function positionalWindows(outside) {
  const from = derived(inside(outside), { exact: true });
  const scope = withColumns(outside, from.columns);
  return withCalls({ sql: `FROM ${from.sql}`, scope, rows: from.rows }, positionalCalls(scope));
}

function setOperation(scope, wanted, { most = Infinity }) {
  const { dice } = scope;
  const operator = dice.pick(['UNION', 'UNION ALL', 'UNION ALL', 'INTERSECT', 'INTERSECT ALL', 'EXCEPT', 'EXCEPT ALL']);
  const options = { exact: true, most: Math.ceil(most / 2) };
  const left = query(inside(scope), wanted, options);
  const narrower = left.kinds.map((kind) => (dice.chance(0.3) && NARROWER[kind]) || kind);
  const right = query(inside(scope), narrower, options);
  const ordered = dice.chance(0.3);
  const order = ordered ? ` ORDER BY ${positions(dice, left.kinds.length).join(', ')}${limit(scope, 40).sql}` : '';
  const sql = `(${left.sql}) ${operator} (${right.sql})${order}`;
  return { sql, kinds: left.kinds, rows: left.rows + right.rows, ordered };
}

/** Counts its rounds in the first column, so it ends. */
function recursion(scope, name) {
  const { dice } = scope;
  const kind = dice.pick(['small', 'small', 'bool', 'day', 'instant']);
  const cast = (within) => `${expression(flat(within), kind)}::${KINDS[kind].type}`;
  const start = named(dice, dice.pick(scope.relations));
  const previous = aliased(dice, name, ['small', kind], 1);
  const other = kind === 'small' && dice.chance(0.5) ? named(dice, dice.pick(scope.relations)) : undefined;
  const join = other ? ` JOIN ${other.sql} ON ${link(dice, previous.columns, other.columns) ?? 'true'}` : '';
  const within = withColumns(scope, [...previous.columns, ...(other?.columns ?? [])]);
  const round = previous.columns[0].sql;
  const filter = dice.maybe(0.3, () => ` AND ${predicate(flat(within))}`);
  const seed = `SELECT 0, ${cast(withColumns(scope, start.columns))} FROM ${start.sql}`;
  const step = `SELECT ${round} + 1, ${cast(within)} FROM ${previous.sql}${join} WHERE ${round} < 2${filter}`;
  return {
    sql: `${seed} ${other || dice.chance(0.5) ? 'UNION' : 'UNION ALL'} ${step}`,
    kinds: ['small', kind],
    rows: 60,
  };
}

function withQuery(scope, kinds, options) {
  const { dice } = scope;
  const name = dice.name('w');
  const recursive = dice.chance(0.3);
  const definition = recursive ? recursion(scope, name) : query(inside(scope), undefined, { most: 40 });
  const columns = definition.kinds.map((kind, index) => ({ kind, name: `c${index + 1}` }));
  const relation = { name, columns, rows: definition.rows };
  const relations = [...scope.relations, ...scope.relations.map(() => relation), relation];
  const main = query({ ...scope, relations }, kinds, { ...options, plain: true });
  const header = `${recursive ? 'RECURSIVE ' : ''}${name} (${columns.map((column) => column.name).join(', ')})`;
  const hint = recursive ? '' : dice.pick(['', '', 'MATERIALIZED ', 'NOT MATERIALIZED ']);
  return { ...main, sql: `WITH ${header} AS ${hint}(${definition.sql}) ${main.sql}` };
}

/** Options: `exact` asks for canonical values, `most` bounds the rows, `plain` forbids WITH, `bareNames` omits AS. */
export function query(scope, kinds = undefined, options = {}) {
  const { dice } = scope;
  const deep = scope.nesting > 0 ? 1 : 0;
  const finish = (body) => select(body, kinds, options);
  return dice.weighted([
    [10, () => finish(rowSource(scope))],
    [6, () => finish(grouped(rowSource(scope)))],
    [2, () => finish(peerWindows(rowSource(scope)))],
    [0.5, () => finish(peerWindows(grouped(rowSource(scope))))],
    [2 * deep, () => finish(positionalWindows(scope))],
    [2 * deep, () => setOperation(scope, kinds, options)],
    [options.plain ? 0 : 2 * deep, () => withQuery(scope, kinds, options)],
  ]);
}

/** Every row of one table is output, so whether the list fails does not depend on the plan. */
function overTable(outside, write) {
  const from = named(outside.dice, outside.dice.pick(outside.relations));
  return { sql: `SELECT ${write(flat(withColumns(outside, from.columns)))} FROM ${from.sql}` };
}

function setReturningList(scope) {
  const { dice } = scope;
  const single = SET_RETURNING.filter(([kinds]) => kinds.length === 1);
  return [value(scope).sql, ...dice.several(1, 2, () => fill(scope, dice.pick(single)[1], 1))].join(', ');
}

/** DISTINCT ON beside sets. The order takes in every input column, and every output if a set is a key. */
function expandedFirsts(outside) {
  const { dice } = outside;
  const from = derived(inside(outside), { exact: true });
  const columns = comparable(from.columns);
  if (columns.length === 0) return overTable(outside, setReturningList);
  const scope = flat(withColumns(outside, columns));
  const single = SET_RETURNING.filter(([kinds]) => kinds.length === 1);
  const sets = dice
    .several(1, 2, () => dice.pick(single))
    .map(([[kind], call]) => exact({ kind, sql: fill(scope, call, 1) }));
  const keys = dice.some(columns, 1, 2);
  const bySets = dice.chance(0.3) ? positions(dice, sets.length) : [];
  const order = [sortKeys(dice, keys), ...bySets, sortKeys(dice, columns)].join(', ');
  const list = (values) => values.map(({ sql }) => sql).join(', ');
  return {
    sql: `SELECT DISTINCT ON (${list(keys)}) ${list([...sets, ...columns])} FROM ${from.sql} ORDER BY ${order}`,
  };
}

/** Grouping sets over the items of the select list, among which one column or expression may stand twice. */
function itemGroups(outside) {
  const { dice } = outside;
  const from = derived(inside(outside), { exact: true });
  const scope = flat(withColumns(outside, from.columns));
  const candidates = [...dice.some(comparable(from.columns), 1, 2), exact(value(scope, undefined, 1))];
  const items = dice.several(2, 4, () => dice.pick(candidates)).map(({ sql }, at) => `${sql} AS item${at + 1}`);
  const keys = items.map((_, at) => ({ sql: dice.pick([`${at + 1}`, `item${at + 1}`]) }));
  return { sql: `SELECT ${items.join(', ')}, count(*) FROM ${from.sql} GROUP BY ${groupingSets(dice, keys)}` };
}

/** Fails if any row has two matches. */
function lookUp(scope) {
  const other = named(scope.dice, scope.dice.pick(scope.relations));
  const links = scope.dice.several(1, 3, () => link(scope.dice, other.columns, scope.columns) ?? 'true');
  return `(SELECT ${value(withColumns(scope, other.columns)).sql} FROM ${other.sql} WHERE ${links.join(' AND ')})`;
}

export function topQuery(dice, relations) {
  const scope = { dice, relations, columns: [], outer: [], nesting: dice.pick([0, 1, 1, 1, 2, 2, 3]) };
  const deepValues = (within) => dice.several(1, 3, () => value(within, dice.pick(Object.keys(KINDS)), 4).sql);
  return dice.weighted([
    [40, () => query(scope, undefined, { most: 2000, bareNames: dice.chance(0.5) })],
    [5, () => overTable(scope, (within) => deepValues(within).join(', '))],
    [2, () => overTable(scope, (within) => fill(within, dice.pick(FALLIBLE), dice.from(0, 1)))],
    [1, () => overTable(scope, setReturningList)],
    [0.5, () => overTable(scope, lookUp)],
    [1.5, () => expandedFirsts(scope)],
    [1.5, () => itemGroups(scope)],
  ]);
}
