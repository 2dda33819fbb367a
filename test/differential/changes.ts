// INSERT, UPDATE and DELETE. A statement of several rows can break only its table's key, because which of two
// different violations is reported depends on the order of the rows.
import { expression, flat, inside, link, predicate, value, withColumns } from './expressions.ts';
import { aliased, named } from './from.ts';
import { bareLiteral } from './kinds.ts';
import { query } from './queries.ts';

const SHORTENED = {
  text: (sql) => `left(${sql}, 12)`,
  varchar: (sql) => `left(${sql}, 12)`,
  ints: (sql) => `(${sql})[:5]`,
  texts: (sql) => `(${sql})[:5]`,
};

function admissible(dice, { kind, notNull, banned }, sql) {
  const short = SHORTENED[kind]?.(sql) ?? sql;
  if (notNull) return `COALESCE(${short}, ${bareLiteral(dice, kind)})`;
  return banned ? `NULLIF(${short}, ${banned})` : short;
}

function cell(dice, column, careful) {
  if (dice.chance(0.15) && !(careful && column.notNull)) return dice.pick(['NULL', 'NULL', 'DEFAULT']);
  const text = bareLiteral(dice, column.kind);
  return careful && text === column.banned ? 'NULL' : text;
}

function returning(scope) {
  const { dice } = scope;
  const list = () => dice.several(1, 3, () => value(scope).sql).join(', ');
  return dice.maybe(0.4, () => ` RETURNING ${dice.chance(0.3) ? '*' : list()}`);
}

/** Keys are left alone: whether two rows collide halfway depends on their order. */
function assignments(scope, table) {
  const { dice } = scope;
  const free = table.columns.filter(({ name }) => !table.key.includes(name));
  const assign = (column) => admissible(dice, column, expression(scope, column.kind, dice.from(0, 2)));
  return dice
    .some(free, 1, 3)
    .map((column) => `${column.name} = ${assign(column)}`)
    .join(', ');
}

function onConflict(scope, table, target, mayUpdate) {
  const { dice } = scope;
  if (table.key.length === 0 || dice.chance(0.1)) return '';
  const arbiter = `(${table.key.join(', ')})`;
  if (!mayUpdate || dice.chance(0.4)) return ` ON CONFLICT ${dice.pick(['', `${arbiter} `])}DO NOTHING`;
  const excluded = table.columns.map(({ name, kind }) => ({ kind, sql: `excluded.${name}` }));
  const both = flat(withColumns(scope, [...target.columns, ...excluded]));
  const where = dice.maybe(0.3, () => ` WHERE ${predicate(both)}`);
  return ` ON CONFLICT ${arbiter} DO UPDATE SET ${assignments(both, table)}${where}`;
}

export function insertValues(scope, table, count) {
  const { dice } = scope;
  const target = named(dice, table);
  const row = () => `(${table.columns.map((column) => cell(dice, column, count > 1)).join(', ')})`;
  const rows = dice.several(count, count, row).join(', ');
  const tail = onConflict(scope, table, target, count === 1) + returning(withColumns(scope, target.columns));
  return `INSERT INTO ${target.sql} VALUES ${rows}${tail}`;
}

/** At most one row for each value of the columns at `keys`. */
function distinctOn(dice, source, keys) {
  const { sql, columns } = source;
  const on = keys.map((index) => columns[index].sql).join(', ');
  const order = `${on}, ${columns.map((column) => column.sql).join(', ')}`;
  return `SELECT DISTINCT ON (${on}) * FROM ${sql} ORDER BY ${order}`;
}

function insertSelect(scope, table) {
  const { dice } = scope;
  const target = named(dice, table);
  const needed = (column) => column.notNull || table.key.includes(column.name);
  const columns = table.columns.filter((column) => column.kind !== 'json' && (needed(column) || dice.chance(0.7)));
  if (columns.length === 0) return insertValues(scope, table, 1);
  const kinds = columns.map(({ kind }) => kind);
  const found = aliased(dice, `(${query(inside(scope), kinds, { exact: true, most: 10 }).sql})`, kinds);
  const list = columns.map((column, index) => admissible(dice, column, found.columns[index].sql)).join(', ');
  const rows = `SELECT ${list} FROM ${found.sql}`;
  const keys = table.key.map((name) => columns.findIndex((column) => column.name === name));
  const source = keys.length > 0 ? distinctOn(dice, aliased(dice, `(${rows})`, kinds), keys) : rows;
  const tail = onConflict(scope, table, target, true) + returning(withColumns(scope, target.columns));
  return `INSERT INTO ${target.sql} (${columns.map(({ name }) => name).join(', ')}) ${source}${tail}`;
}

function update(outside, table) {
  const target = named(outside.dice, table);
  const scope = withColumns(outside, target.columns);
  const where = scope.dice.maybe(0.85, () => ` WHERE ${predicate(scope)}`);
  return `UPDATE ${target.sql} SET ${assignments(scope, table)}${where}${returning(scope)}`;
}

/** Each target row meets at most one row of the source. */
function updateFrom(outside, table) {
  const { dice } = outside;
  const target = named(dice, table);
  const kinds = ['small', ...dice.some(table.columns, 1, 2).map(({ kind }) => (kind === 'json' ? 'text' : kind))];
  const found = aliased(dice, `(${query(inside(outside), kinds, { exact: true }).sql})`, kinds);
  const source = aliased(dice, `(${distinctOn(dice, found, [0])})`, kinds);
  const scope = withColumns(outside, [...target.columns, ...source.columns]);
  const where = `${target.alias}.k = ${source.columns[0].sql}${dice.maybe(0.3, () => ` AND ${predicate(scope)}`)}`;
  return `UPDATE ${target.sql} SET ${assignments(scope, table)} FROM ${source.sql} WHERE ${where}${returning(scope)}`;
}

/** Moves one row to another key, and often to another partition or time window. */
function moveRow({ dice }, table) {
  const columns = table.columns.filter(({ name }) => table.key.includes(name));
  const [moved] = dice.some(columns, 1, 1);
  const key = table.key.join(', ');
  const first = `SELECT ${key} FROM ${table.name} ORDER BY ${key} LIMIT 1 OFFSET ${dice.from(0, 5)}`;
  return `UPDATE ${table.name} SET ${moved.name} = ${cell(dice, moved, false)} WHERE (${key}) = (${first})`;
}

export function remove(outside, table) {
  const { dice } = outside;
  const target = named(dice, table);
  const scope = withColumns(outside, target.columns);
  const where = `${predicate(scope)} AND ${predicate(scope)}`;
  if (dice.chance(0.6)) return `DELETE FROM ${target.sql} WHERE ${where}${returning(scope)}`;
  const other = named(dice, dice.pick(scope.relations));
  const condition = `${link(dice, target.columns, other.columns)} AND ${predicate(withColumns(scope, other.columns))}`;
  const list = dice.maybe(0.4, () => ` RETURNING ${target.alias}.*`);
  return `DELETE FROM ${target.sql} USING ${other.sql} WHERE ${condition} AND ${predicate(scope)}${list}`;
}

/** The query sees the table as it was before the DELETE. */
function removeInWith(scope, table) {
  const { dice } = scope;
  const target = named(dice, table);
  const gone = { ...table, name: dice.name('w') };
  const where = predicate(withColumns(scope, target.columns));
  const main = query({ ...scope, relations: [gone, gone, table] }, undefined, { plain: true });
  return `WITH ${gone.name} AS (DELETE FROM ${target.sql} WHERE ${where} RETURNING *) ${main.sql}`;
}

export function change(scope, table) {
  const { dice } = scope;
  return dice.weighted([
    [3, () => insertValues(scope, table, dice.pick([1, 1, 1, 3, 8]))],
    [3, () => insertSelect(scope, table)],
    [3, () => update(scope, table)],
    [2, () => updateFrom(scope, table)],
    [table.key.length > 0 ? 1 : 0, () => moveRow(scope, table)],
    [2, () => remove(scope, table)],
    [0.5, () => removeInWith(scope, table)],
  ]);
}
