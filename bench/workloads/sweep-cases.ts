// One case for each entry of the function registry, each cast, and each type as a key and through COPY.
import { CASTS } from '../../src/functions/casts/table.ts';
import { CHAPTERS } from '../../src/functions/registry.ts';
import { COLUMNS, CONSTANTS, INSTANCES } from './sweep-values.ts';

const MOST_SPELLINGS = 40;
const columnName = (type, which) => `${type.replace('[]', 's')}_${which}`;
export const definitionOf = (type, which) => `(${COLUMNS[type][which]})::${type} AS ${columnName(type, which)}`;

function typesOf({ args, variadic }) {
  const declared = variadic ? [...args, args.at(-1)] : args;
  const instance = ({ element, array }) =>
    declared.map((type) => (!type.startsWith('any') ? type : /^any(compatible)?array$/.test(type) ? array : element));
  return (declared.some((type) => type.startsWith('any')) ? INSTANCES : INSTANCES.slice(0, 1)).map(instance);
}

/** Ways to supply the arguments, those with the most columns first. A text after the first is usually a constant. */
function argumentLists(types, constantCount = 0) {
  const choices = types.map((type, at) => {
    const column = { sql: columnName(type, Math.min(at, 1)), isColumn: true };
    const constants = (CONSTANTS[type] ?? []).map((text) => ({ sql: `'${text}'::${type}` }));
    return at < constantCount ? constants : type === 'text' && at > 0 ? [...constants, column] : [column, ...constants];
  });
  const lists = choices.reduce((all, own) => all.flatMap((list) => own.map((arg) => [...list, arg])), [[]]);
  return lists
    .filter((list) => list.length === 0 || list.some((arg) => arg.isColumn))
    .slice(0, MOST_SPELLINGS)
    .map((list) => list.map((arg) => arg.sql));
}

function callOf({ name, kind, directArgs }, args) {
  if (!/^\w/.test(name)) return args.length === 1 ? `${name} ${args[0]}` : `${args[0]} ${name} ${args[1]}`;
  if (directArgs !== undefined)
    return `${name}(${args.slice(0, directArgs)}) WITHIN GROUP (ORDER BY ${args.slice(directArgs)})`;
  return `"${name}"(${args.length === 0 && kind === 'aggregate' ? '*' : args})`;
}

const STATEMENTS = {
  scalar: (call, table) => `SELECT ${call} AS value FROM ${table}`,
  set: (call, table) => `SELECT ${call} AS value FROM ${table}`,
  aggregate: (call, table) => `SELECT ${call} AS value FROM ${table} GROUP BY i / 100`,
  window: (call, table) => `SELECT ${call} OVER (PARTITION BY i / 1000 ORDER BY i) AS value FROM ${table}`,
};

/** A series between two of the columns would have billions of rows. */
const SHORT_SERIES = { generate_series: ([type]) => (type.startsWith('timestamp') ? "'1 hour'::interval" : '1') };

/** The size of a stored value differs by design, and the benchmark's own time_bucket for PostgreSQL takes no date. */
const INCOMPARABLE = ['pg_column_size', 'time_bucket'];

function functionCases(definition) {
  const { name, kind, directArgs, needsSession, effects, volatility } = definition;
  if (INCOMPARABLE.includes(name) || needsSession || effects || (definition.args.length === 0 && kind === 'scalar'))
    return [];
  return typesOf(definition)
    .filter((types) => types.every((type) => COLUMNS[type]) && (directArgs === undefined || !definition.variadic))
    .map((types) => {
      const [start, step] = [columnName(types[0] ?? '', 0), SHORT_SERIES[name]?.(types)];
      const lists = step
        ? [[start, `${start} + 3 * ${step}`, step].slice(0, types.length)]
        : argumentLists(types, directArgs);
      return {
        name: `${name}(${types.join(', ')})`,
        types,
        isRepeatable: volatility !== 'volatile' && !definition.orderSensitive,
        spellings: lists.map((args) => (table) => STATEMENTS[kind](callOf(definition, args), table)),
      };
    });
}

function caseOf(name, type, statement) {
  return { name, types: [type], isRepeatable: true, spellings: [(table) => statement(columnName(type, 0), table)] };
}

const castCase = (from, to) =>
  caseOf(`${from}::${to}`, from, (column, table) => STATEMENTS.scalar(`${column}::${to}`, table));

function typeCases(type) {
  const [first, second] = [0, 1].map((which) => columnName(type, which));
  const of = (use, statement) => caseOf(`${use} ${type}`, type, (_, table) => statement(table));
  return [
    castCase(type, 'text'),
    caseOf(`${type}::text::${type}`, type, (column, table) =>
      STATEMENTS.scalar(`(${column}::text || '')::${type}`, table),
    ),
    of('compare', (table) => `SELECT ${first} < ${second} AS value FROM ${table}`),
    of('greatest', (table) => `SELECT greatest(${first}, ${second}) AS value FROM ${table}`),
    of('group by', (table) => `SELECT count(*) AS value FROM ${table} GROUP BY ${first}`),
    of('order by', (table) => `SELECT row_number() OVER (ORDER BY ${first}) AS value FROM ${table}`),
    of(
      'join on',
      (table) => `SELECT i AS value FROM ${table} JOIN (SELECT DISTINCT ${first} FROM ${table}) keys USING (${first})`,
    ),
    { ...of('COPY TO', (table) => `SELECT ${first} AS value FROM ${table}`), copy: 'to' },
    { ...of('COPY FROM', (table) => `SELECT ${first} AS value FROM ${table}`), copy: 'from' },
  ];
}

export function sweepCases() {
  const casts = CASTS.filter(({ from, to }) => COLUMNS[from] && COLUMNS[to] && to !== 'text');
  return [
    ...Object.values(CHAPTERS).flat().flatMap(functionCases),
    ...casts.map(({ from, to }) => castCase(from, to)),
    ...Object.keys(COLUMNS).flatMap(typeCases),
  ];
}
