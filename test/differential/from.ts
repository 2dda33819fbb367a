// FROM and WHERE. Each item is `{ sql, columns, rows }`, where `rows` is a rough bound that keeps queries cheap.
import { fill, flat, inside, link, predicate, withColumns } from './expressions.ts';
import { KINDS, literal, COMPARABLE } from './kinds.ts';
import { query } from './queries.ts';
import { SET_RETURNING } from './templates.ts';

const MOST_ROWS = 60;

export function aliased(dice, sql, kinds, rows) {
  const alias = dice.name('r');
  const names = kinds.map((_, index) => `c${index + 1}`);
  const columns = kinds.map((kind, index) => ({ kind, sql: `${alias}.${names[index]}` }));
  return { sql: `${sql} ${alias} (${names.join(', ')})`, alias, columns, rows };
}

export function named(dice, relation) {
  const alias = dice.name('r');
  const columns = relation.columns.map(({ name, kind }) => ({ kind, name, sql: `${alias}.${name}` }));
  return { sql: `${relation.name} AS ${alias}`, alias, columns, rows: relation.rows };
}

export function derived(scope, options = {}) {
  const { sql, kinds, rows } = query(scope, undefined, { ...options, most: MOST_ROWS });
  return aliased(scope.dice, `(${sql})`, kinds, rows);
}

function valuesList({ dice }) {
  const kinds = dice.several(1, 3, () => dice.pick(COMPARABLE));
  const rows = dice.several(1, 5, () => `(${kinds.map((kind) => literal(dice, kind)).join(', ')})`);
  return aliased(dice, `(VALUES ${rows.join(', ')})`, kinds, rows.length);
}

function tableFunction(scope) {
  const { dice } = scope;
  const [kinds, template] = dice.pick(SET_RETURNING);
  const sql = fill(flat(scope), template, 1);
  return dice.chance(0.3)
    ? aliased(dice, `${sql} WITH ORDINALITY`, [...kinds, 'int8'], 4)
    : aliased(dice, sql, kinds, 4);
}

function withWholeRow(dice, made) {
  const sql = dice.pick([`(${made.alias}::text)`, `(to_jsonb(${made.alias})::text)`]);
  return dice.chance(0.06) ? { ...made, columns: [...made.columns, { kind: 'text', sql, computed: true }] } : made;
}

/** Reads `scope.columns` laterally. */
function item(scope) {
  const { dice } = scope;
  const lateral = scope.columns.length > 0;
  const prefixed = (made) => ({ ...made, sql: `${lateral ? 'LATERAL ' : ''}${made.sql}` });
  return dice.weighted([
    [lateral ? 0 : 12, () => withWholeRow(dice, named(dice, dice.pick(scope.relations)))],
    [scope.nesting > 0 ? 4 : 0, () => prefixed(withWholeRow(dice, derived(inside(scope))))],
    [lateral ? 0 : 1, () => valuesList(scope)],
    [lateral ? 2 : 0.5, () => tableFunction(scope)],
  ]);
}

function joinCondition(scope, type, left, right) {
  const { dice } = scope;
  const both = withColumns(scope, [...left.columns, ...right.columns]);
  const equality = link(dice, left.columns, right.columns);
  // PostgreSQL runs a FULL JOIN only on an equality.
  if (type === 'FULL') return equality ? equality + dice.maybe(0.3, () => ` AND ${predicate(both)}`) : 'true';
  const other = () =>
    link(dice, left.columns, right.columns, dice.pick(['=', '<', '>=', '<>', 'IS NOT DISTINCT FROM']));
  const second = () => (dice.chance(0.4) && other()) || predicate(both);
  if (!equality || dice.chance(0.15)) return second();
  return equality + dice.maybe(0.35, () => ` ${dice.pick(['AND', 'AND', 'OR'])} ${second()}`);
}

/** The shared column is merged, so it must be one whose equal values look alike. */
function usingJoin({ dice, relations }) {
  const [left, right] = [0, 1].map(() => named(dice, dice.pick(relations)));
  const shared = left.columns.filter(
    ({ name, kind }) =>
      kind !== 'json' && !KINDS[kind].canonical && right.columns.some((it) => it.name === name && it.kind === kind),
  );
  if (shared.length === 0) return left;
  const { name, kind } = dice.pick(shared);
  const alias = dice.name('u');
  return {
    sql: `${left.sql} ${dice.pick(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN ${right.sql} USING (${name}) AS ${alias}`,
    columns: [{ kind, sql: `${alias}.${name}` }, ...left.columns, ...right.columns],
    isJoin: true,
    rows: (left.rows * right.rows) / 4 + 1,
  };
}

function joined(scope, count) {
  const { dice } = scope;
  if (count === 1) return item(scope);
  if (count === 2 && dice.chance(0.1)) return usingJoin(scope);
  const rightCount = count > 2 && dice.chance(0.3) ? 2 : 1;
  const left = joined(scope, count - rightCount);
  if (left.rows > 400) return left;
  const type = dice.pick(['INNER', 'INNER', 'INNER', 'LEFT', 'LEFT', 'LEFT', 'RIGHT', 'FULL', 'CROSS']);
  const lateral = rightCount === 1 && !['RIGHT', 'FULL'].includes(type) && dice.chance(0.3);
  const right = lateral ? item(withColumns(scope, left.columns)) : joined(scope, rightCount);
  const rightSql = right.isJoin ? `(${right.sql})` : right.sql;
  const condition = () => (lateral && dice.chance(0.6) ? 'true' : joinCondition(scope, type, left, right));
  return {
    sql: `${left.sql} ${type} JOIN ${rightSql}${type === 'CROSS' ? '' : ` ON ${condition()}`}`,
    columns: [...left.columns, ...right.columns],
    isJoin: true,
    rows: (left.rows * right.rows) / (type === 'CROSS' ? 1 : 3) + 1,
  };
}

/** Joined by WHERE alone, which leaves their order to the planner. */
function listed(scope) {
  const { dice } = scope;
  const items = dice.several(2, 4, () => item(scope));
  const before = (index) => items.slice(0, index).flatMap(({ columns }) => columns);
  const links = items.map(({ columns }, index) => link(dice, columns, before(index)));
  return {
    sql: items.map(({ sql }) => sql).join(', '),
    columns: before(items.length),
    rows: items.reduce((product, { rows }, index) => product * (links[index] ? rows / 3 + 1 : rows), 1),
    links,
  };
}

/** `FROM ... WHERE ...`, and the scope that it opens. A subquery is usually correlated. */
export function rowSource(outside) {
  const { dice, outer } = outside;
  const count = dice.pick(outer.length > 0 ? [1, 1, 1, 1, 2] : [1, 1, 1, 2, 2, 2, 3, 4]);
  const from = count > 2 && dice.chance(0.3) ? listed(outside) : joined(outside, count);
  const scope = { ...outside, columns: from.columns, nesting: Math.min(outside.nesting, from.rows > 300 ? 1 : 9) };
  const conditions = [
    ...(from.links ?? []),
    dice.chance(0.7) && link(dice, from.columns, outer, dice.pick(['=', '=', '=', '=', '<', '>=', '<>'])),
    dice.chance(outer.length > 0 ? 0.3 : 0.5) && predicate(scope),
  ].filter(Boolean);
  const where = conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : '';
  return { sql: `FROM ${from.sql}${where}`, scope, rows: from.rows };
}
