// Typed expressions. A scope holds the `dice`, the `relations` that FROM may name, the `columns` in sight, those of
// enclosing queries (`outer`), and how many more levels of subquery may open (`nesting`).
import { bareLiteral, canonical, COMPARABLE, FAMILIES, fits, KINDS, literal, TIMES } from './kinds.ts';
import { subqueryOf } from './subqueries.ts';
import { CONDITIONALS, TEMPLATES } from './templates.ts';

export const withColumns = (scope, columns) => ({ ...scope, columns });

export const flat = (scope) => ({ ...scope, nesting: 0 });

/** The scope of a subquery. It cannot see what is `computed` by this level's grouping. */
export function inside(scope) {
  const outer = [...scope.outer, ...scope.columns.filter((column) => !column.computed)];
  return { ...scope, columns: [], outer, nesting: scope.nesting - 1 };
}

export const comparable = (columns) => columns.filter(({ kind }) => kind !== 'json');

/** Mostly the kind of a column in sight, so that expressions read data. */
export function someKind({ dice, columns }) {
  const usable = comparable(columns);
  return usable.length > 0 && dice.chance(0.8) ? dice.pick(usable).kind : dice.pick(COMPARABLE);
}

function columnOf({ dice, columns, outer }, kind) {
  const [near, far] = [columns, outer].map((all) => all.filter((column) => fits(column.kind, kind)));
  const choices = far.length > 0 && (near.length === 0 || dice.chance(0.25)) ? far : near;
  return dice.pick(choices)?.sql;
}

/** Innermost choices first. */
function choose(dice, template) {
  const chosen = template.replace(/<<((?:(?!<<).)*?)>>(?!>)/, (_, choices) => dice.pick(choices.split('|')));
  return chosen === template ? template : choose(dice, chosen);
}

export function fill(scope, template, depth, chosen = someKind(scope)) {
  return choose(scope.dice, template).replace(/\{(=?)(\w+)\}/g, (whole, exact, name) => {
    const kind = name === 'T' ? chosen : name;
    if (!(kind in KINDS)) return whole;
    const sql = expression(scope, kind, depth);
    return exact ? canonical(kind, sql) : sql;
  });
}

/** CASE promises not to evaluate the branch that would fail. */
function guardedDivision(scope, depth) {
  const divisor = expression(scope, 'small', depth);
  return `CASE WHEN ${divisor} <> 0 THEN ${expression(scope, 'small', depth)} / ${divisor} END`;
}

/** Safe to follow with a cast or a subscript, and never mistaken for a position in ORDER BY. */
export function expression(scope, kind, depth = scope.dice.pick([0, 0, 1, 1, 2, 3])) {
  const { dice } = scope;
  if (depth <= 0 || dice.chance(0.15)) {
    return (dice.chance(0.85) && columnOf(scope, kind)) || `(${literal(dice, kind)})`;
  }
  const { tame } = KINDS[kind];
  const general = kind === 'json' ? 0 : 1;
  const sql = dice.weighted([
    [10, () => fill(scope, dice.pick(TEMPLATES[kind]), depth - 1)],
    [kind === 'small' ? 1 : 0, () => guardedDivision(scope, depth - 1)],
    [tame ? 3 : 0, () => expression(scope, tame, depth)],
    [3 * general, () => fill(scope, dice.pick(CONDITIONALS), depth - 1, kind)],
    [scope.nesting > 0 ? 2 * general : 0, () => subqueryOf(scope, kind)],
  ]);
  return `(${sql})`;
}

export function value(scope, kind = someKind(scope), depth = undefined) {
  return { kind, sql: expression(scope, kind, depth) };
}

export const exact = ({ kind, sql }) => ({ kind, sql: canonical(kind, sql) });

/** A column against constants: what pruning and the kernels look for. */
function restriction({ dice, columns }) {
  const { kind, sql } = dice.pick(comparable(columns));
  const family = FAMILIES.find((kinds) => kinds.includes(kind)) ?? [kind];
  const constant = () => (dice.chance(0.5) ? bareLiteral(dice, kind) : literal(dice, kind));
  const operator = dice.pick(['=', '<>', '<>', '<', '<=', '>', '>=']);
  const converted =
    family === TIMES ? dice.pick([`${sql}::date`, `${sql}::timestamp`, `date_trunc('day', ${sql})`]) : sql;
  return dice.weighted([
    [5, () => `${sql} ${operator} ${constant()}`],
    [2, () => `${dice.pick([sql, converted])} ${operator} ${literal(dice, dice.pick(family))}`],
    [2, () => `${sql} ${dice.pick(['IN', 'NOT IN'])} (${dice.several(1, 4, constant).join(', ')})`],
    [1, () => `${sql} BETWEEN SYMMETRIC ${constant()} AND ${constant()}`],
    [2, () => `${sql} IS ${dice.pick(['', 'NOT ', 'NOT '])}NULL`],
  ]);
}

export function predicate(scope) {
  const { dice } = scope;
  return dice.weighted([
    [comparable(scope.columns).length > 0 ? 5 : 0, () => restriction(scope)],
    [3, () => expression(scope, 'bool', dice.from(1, 2))],
    [scope.nesting > 0 ? 2 : 0, () => subqueryOf(scope, 'bool')],
    [2, () => `(${predicate(scope)} ${dice.pick(['AND', 'OR', 'OR'])} ${predicate(scope)})`],
  ]);
}

/** Compares a column of each list, if any two can be compared. */
export function link(dice, left, right, operator = '=') {
  const pairs = comparable(left).flatMap((one) => right.map((other) => [one, other]));
  const alike = pairs.filter(([one, other]) => one.kind === other.kind);
  const akin = pairs.filter((pair) => FAMILIES.some((family) => pair.every(({ kind }) => family.includes(kind))));
  const pair = dice.pick(alike.length > 0 && (akin.length === 0 || dice.chance(0.75)) ? alike : akin);
  return pair && `${pair[0].sql} ${operator} ${pair[1].sql}`;
}

export const direction = (dice) => dice.pick(['', '', '', ' DESC', ' DESC', ' NULLS FIRST', ' DESC NULLS LAST']);

export const sortKeys = (dice, values) => values.map(({ sql }) => sql + direction(dice)).join(', ');
