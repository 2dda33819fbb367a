import { comparable, exact, fill, flat, predicate, someKind, sortKeys, value } from './expressions.ts';
import { canonical, fits } from './kinds.ts';
import { AGGREGATES, SORTING_AGGREGATES } from './templates.ts';

const WITHOUT_EXTREMES = ['bool', 'bytea', 'uuid', 'jsonb', 'varchar', 'char'];

const COLLECTORS = [
  ['ints', 'small', 'array_agg(@)'],
  ['texts', 'text', 'array_agg(@)'],
  ['text', 'text', "string_agg(@, ',')"],
  ['jsonb', 'small', 'jsonb_agg(@)'],
  ['jsonb', 'text', "jsonb_object_agg('a', @)"],
];

/**
 * A call that reads only this level's columns would otherwise belong to an outer query, so outer columns appear only
 * beside a FILTER on a column of this level.
 */
function argumentScope(scope) {
  const { dice, columns } = scope;
  const plain = columns.filter((column) => !column.computed);
  if (scope.outer.length > 0 && plain.length > 0 && dice.chance(0.15)) {
    return { own: flat(scope), filter: ` FILTER (WHERE ${dice.pick(plain).sql} IS NOT NULL)` };
  }
  const own = { ...scope, outer: [], nesting: dice.chance(0.1) ? scope.nesting : 0 };
  return { own, filter: dice.maybe(0.2, () => ` FILTER (WHERE ${predicate({ ...own, columns: plain })})`) };
}

function collector(scope, element, template) {
  const { dice } = scope;
  const item = value(flat(scope), element, 1);
  const order = sortKeys(dice, [...dice.some(comparable(scope.columns), 0, 1), item]);
  return template.replace('@', () => item.sql).replace(/\)$/, () => ` ORDER BY ${order})`);
}

/**
 * An aggregate call, of the `wanted` kind if one is given and some aggregate yields it. With `over` it is a window
 * function. A scope that is `large` gets no call that gathers its input into one value.
 */
export function aggregate(scope, wanted = undefined, over = '') {
  const { dice } = scope;
  const { own, filter } = argumentScope(scope);
  const depth = dice.pick([0, 0, 0, 1, 2]);
  const fromTemplate = ([kind, template]) => [kind, () => fill(own, template, depth) + filter + over];
  const extreme = wanted ?? someKind(scope);
  const extremes = ['min', 'max', 'min', 'max'].map((name) => [
    extreme,
    () => canonical(extreme, `${name}(${value(own, extreme, depth).sql})${filter}${over}`),
  ]);
  const collectors = COLLECTORS.map(([kind, ...rest]) => [kind, () => collector(own, ...rest) + filter]);
  const choices = [
    ...[...AGGREGATES, ...AGGREGATES, ...(over ? [] : SORTING_AGGREGATES)].map(fromTemplate),
    ...(WITHOUT_EXTREMES.includes(extreme) ? [] : extremes),
    ...(over || scope.large ? [] : collectors),
  ].filter(([kind]) => !wanted || fits(kind, wanted));
  if (choices.length === 0) return undefined;
  const [kind, write] = dice.pick(choices);
  return { kind, sql: `(${write()})` };
}

export function groupingSets(dice, keys) {
  const names = keys.map(({ sql }) => sql);
  const set = () => `(${dice.some(names, 0, 2).join(', ')})`;
  return dice.pick([
    `ROLLUP (${names.join(', ')})`,
    `CUBE (${names.join(', ')})`,
    `${names[0]}, ROLLUP (${names.slice(names.length > 2 ? 1 : -2).join(', ')})`,
    `${dice.pick(['', 'DISTINCT '])}GROUPING SETS ((${names.join(', ')}), ${dice.several(1, 3, set).join(', ')})`,
  ]);
}

/** GROUP BY and HAVING, with the scope that is left above them. */
export function grouping(scope, given = undefined) {
  const { dice } = scope;
  const candidates = comparable(scope.columns).filter((column) => !column.computed);
  const plain = dice.some(candidates, dice.chance(0.2) ? 0 : 1, dice.pick([1, 1, 2, 3]));
  const withSets = !given && plain.length > 0 && dice.chance(0.25);
  const computed = withSets || dice.chance(0.7) ? [] : [{ ...value(scope, undefined, 1), computed: true }];
  const keys = given ?? [...plain, ...computed];
  const names = keys.map(({ sql }) => sql).join(', ');
  const calls = dice.several(1, 3, () => aggregate(scope));
  if (withSets) calls.push({ kind: 'small', sql: `GROUPING(${names})` });
  const columns = [
    ...keys.map((key) => ({ ...key, ...exact(key) })),
    ...calls.map((call) => ({ ...call, computed: true })),
  ];
  const above = { ...scope, columns };
  const groupBy = ` GROUP BY ${withSets ? groupingSets(dice, keys) : names || '()'}`;
  return {
    scope: above,
    keyed: keys.length > 0,
    groupBy,
    having: dice.maybe(0.25, () => ` HAVING ${predicate(above)}`),
  };
}
