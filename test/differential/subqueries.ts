import { aggregate } from './aggregates.ts';
import { direction, exact, expression, flat, inside, someKind, value } from './expressions.ts';
import { rowSource } from './from.ts';
import { query } from './queries.ts';

function firstRow(scope, kind) {
  const { dice } = scope;
  const { sql } = query(scope, [kind], { exact: true });
  const offset = dice.maybe(0.2, () => ' OFFSET 1');
  return `(SELECT * FROM (${sql}) ${dice.name('s')} ORDER BY 1${direction(dice)} LIMIT 1${offset})`;
}

function topRow(scope, kind) {
  const source = rowSource(scope);
  const key = expression(source.scope, someKind(source.scope), 0) + direction(scope.dice);
  return `(SELECT ${exact(value(source.scope, kind)).sql} ${source.sql} ORDER BY ${key}, 1 LIMIT 1)`;
}

function aggregated(scope, kind) {
  const source = rowSource(scope);
  const call = aggregate(source.scope, kind);
  return call ? `(SELECT ${call.sql} ${source.sql})` : topRow(scope, kind);
}

function quantified(scope) {
  const { dice } = scope;
  const kinds = dice.several(1, dice.chance(0.2) ? 2 : 1, () => someKind(scope));
  const left = kinds.map((kind) => expression(flat(scope), kind, dice.from(0, 1))).join(', ');
  const operator = dice.pick(['IN', 'IN', 'IN', 'NOT IN', 'NOT IN', '< ANY', '>= ALL', '<> ANY', '= ALL']);
  return `(${left}) ${operator} (${query(inside(scope), kinds).sql})`;
}

function collected(scope, element) {
  const { sql } = query(scope, [element]);
  return `ARRAY(SELECT * FROM (${sql}) ${scope.dice.name('s')} ORDER BY 1${direction(scope.dice)})`;
}

/** A subquery that stands for one value. */
export function subqueryOf(scope, kind) {
  const { dice } = scope;
  const inner = inside(scope);
  const element = { ints: 'small', texts: 'text' }[kind];
  return dice.weighted([
    [kind === 'bool' ? 12 : 0, () => `${dice.pick(['', 'NOT '])}EXISTS (${query(inner).sql})`],
    [kind === 'bool' ? 14 : 0, () => quantified(scope)],
    [element ? 6 : 0, () => collected(inner, element)],
    [3, () => aggregated(inner, kind)],
    [2, () => topRow(inner, kind)],
    [1, () => firstRow(inner, kind)],
  ]);
}
