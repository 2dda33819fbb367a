import { aggregate } from './aggregates.ts';
import { comparable, direction, fill, flat, someKind, sortKeys } from './expressions.ts';

const ROW_OFFSETS = ['0', '1', '1', '2', '5'];
const TIME_OFFSETS = ["'0'", "'1 hour'", "'1 day'", "'1 mon'"].map((text) => `interval ${text}`);
const RANGE_OFFSETS = {
  ...Object.fromEntries(['small', 'int2', 'int4', 'int8'].map((kind) => [kind, ROW_OFFSETS])),
  ...Object.fromEntries(['decimal', 'numeric', 'dyadic', 'float8'].map((kind) => [kind, ['0', '0.5', '2']])),
  ...Object.fromEntries(['day', 'local', 'timestamp', 'instant', 'timestamptz'].map((kind) => [kind, TIME_OFFSETS])),
};

const RANKS = [
  ['int8', '<<rank|dense_rank>>()'],
  ['float8', '<<percent_rank|cume_dist>>()'],
];

/** These tell peers apart. */
const POSITIONAL = [
  ['int8', 'row_number()'],
  ['int8', 'row_number()'],
  ['small', 'ntile(<<1|3|50>>)'],
  ['T', '<<lag|lead>>({T}<<|, 2|, -1|, {small} % 3|, 1, {T}>>)'],
  ['T', '<<first_value|last_value>>({T})'],
  ['T', 'nth_value({T}, <<1|2|3>>)'],
  ['ints', 'array_agg({small})'],
  ['text', "string_agg({text}, '/')"],
];

function frame(dice, unit, offsets) {
  const offset = (side) => (offsets ? [`${dice.pick(offsets)} ${side}`] : []);
  const bounds = () => ['UNBOUNDED PRECEDING', ...offset('PRECEDING'), 'CURRENT ROW', ...offset('FOLLOWING')];
  const starts = bounds();
  const start = dice.from(0, starts.length - 1);
  const end = dice.pick([...bounds().slice(Math.max(start, 1)), 'UNBOUNDED FOLLOWING']);
  const exclude = dice.maybe(0.25, () => ` EXCLUDE ${dice.pick(['CURRENT ROW', 'GROUP', 'TIES'])}`);
  return ` ${unit} BETWEEN ${starts[start]} AND ${end}${exclude}`;
}

function partition({ dice, columns }) {
  const keys = dice.some(comparable(columns), 0, dice.pick([1, 1, 2]));
  return keys.length > 0 ? `PARTITION BY ${keys.map(({ sql }) => sql).join(', ')} ` : '';
}

function call(scope, templates, over) {
  const [result, template] = scope.dice.pick(templates);
  const chosen = someKind(scope);
  return { kind: result === 'T' ? chosen : result, sql: `(${fill(scope, template, 0, chosen)}${over})` };
}

/** A call that gives peers the same answer, so any order will do. */
export function peerCall(scope) {
  const { dice } = scope;
  const key = dice.pick(comparable(scope.columns));
  if (!key || dice.chance(0.2)) return aggregate(flat(scope), undefined, ` OVER (${partition(scope)})`);
  const window = `${partition(scope)}ORDER BY ${key.sql}${direction(dice)}`;
  if (dice.chance(0.3)) return call(scope, RANKS, ` OVER (${window})`);
  const extent = dice.pick(['', frame(dice, 'GROUPS', ROW_OFFSETS), frame(dice, 'RANGE', RANGE_OFFSETS[key.kind])]);
  return aggregate(flat(scope), undefined, ` OVER (${window}${extent})`);
}

/** The `window` must order its rows so that those that tie are interchangeable. */
export function callsOver(scope, window) {
  const { dice } = scope;
  const templates = POSITIONAL.filter(([, template]) => !(scope.large && template.includes('_agg')));
  return dice.several(1, 3, () => {
    const extent = dice.maybe(0.7, () => frame(dice, dice.pick(['ROWS', 'ROWS', 'GROUPS']), ROW_OFFSETS));
    const over = ` OVER (${window}${extent})`;
    return dice.chance(0.65) ? call(scope, templates, over) : aggregate(flat(scope), undefined, over);
  });
}

/** Calls that share one order over all the columns, which must be canonical. */
export function positionalCalls(scope) {
  const { dice, columns } = scope;
  const shuffled = dice.some(columns, columns.length, columns.length);
  return callsOver(scope, `${partition(scope)}ORDER BY ${sortKeys(dice, shuffled)}`);
}
