// Tables, as `{ name, columns, key, rows }`, and changes to their definitions. A model is never changed in place,
// so a rollback only has to bring back an earlier one.
import { bareLiteral, COMPARABLE, KINDS } from './kinds.ts';

const TIME_KINDS = ['instant', 'timestamptz', 'timestamptz', 'local', 'timestamp'];
const WIDER = { small: 'int8', int2: 'int4', int4: 'numeric', float4: 'float8', varchar: 'text', day: 'local' };

/** `banned` is the value that the column's CHECK refuses. */
function newColumn(dice, name, kind) {
  const notNull = dice.chance(0.12);
  const fallback = dice.chance(0.25) ? bareLiteral(dice, kind) : undefined;
  const checked = !notNull && !fallback && ['small', 'int8', 'text', 'day'].includes(kind) && dice.chance(0.2);
  const type = dice.pick(KINDS[kind].declared ?? [KINDS[kind].type]);
  return { name, kind, type, notNull, fallback, banned: checked ? bareLiteral(dice, kind) : undefined };
}

/** Has no modifier, which could round two keys to one. */
const keyColumn = (dice, name, kind) => ({ ...newColumn(dice, name, kind), type: KINDS[kind].type });

function columnSql({ name, type, notNull, fallback, banned }) {
  const rules = [notNull && 'NOT NULL', fallback && `DEFAULT ${fallback}`, banned && `CHECK (${name} <> ${banned})`];
  return [name, type, ...rules].filter(Boolean).join(' ');
}

const extraColumn = (dice) => {
  const kind = dice.chance(0.03) ? 'json' : dice.pick(COMPARABLE);
  return newColumn(dice, dice.name(`${kind}_`), kind);
};

export function newTable(dice) {
  const name = dice.name('t');
  const timed = dice.chance(0.75);
  const keys = timed
    ? [
        ['k', 'ts'],
        ['tag', 'ts'],
        ['dim', 'ts'],
        ['dim', 'k', 'ts'],
        ['k', 'tag'],
      ]
    : [
        ['k', 'tag'],
        ['dim', 'k'],
      ];
  const key = dice.chance(0.6) ? dice.pick(keys) : [];
  const primary = key.length > 0 && dice.chance(0.5);
  const columns = [
    newColumn(dice, 'k', 'small'),
    newColumn(dice, 'tag', 'text'),
    keyColumn(dice, 'dim', dice.pick(Object.keys(KINDS).filter((kind) => COMPARABLE.includes(kind)))),
    ...(timed ? [keyColumn(dice, 'ts', dice.pick(TIME_KINDS))] : []),
    ...dice.several(3, 6, () => extraColumn(dice)),
  ].map((column) => (primary && key.includes(column.name) ? { ...column, notNull: true, banned: undefined } : column));
  const constraint = key.length > 0 ? [`${primary ? 'PRIMARY KEY' : 'UNIQUE'} (${key.join(', ')})`] : [];
  const sql = `CREATE TABLE ${name} (${[...columns.map(columnSql), ...constraint].join(', ')})`;
  return { sql, table: { name, columns, key, rows: 0 } };
}

export function newIndex(dice, table) {
  const timed = table.columns.some(({ name }) => name === 'ts');
  const columns = dice.pick(
    timed ? ['k, ts DESC', 'tag, ts', 'dim, ts', 'tag, dim, ts', 'ts DESC', 'tag'] : ['k', 'dim', 'tag, k'],
  );
  return `CREATE INDEX ON ${table.name} (${columns})`;
}

/** The statement, and the table as it will be if that succeeds. */
export function alteration(dice, table) {
  const extras = table.columns.filter(({ name }) => name.includes('_'));
  const column = dice.pick(extras);
  const { name, kind } = column;
  const altered = (action, columns) => ({ sql: `ALTER TABLE ${table.name} ${action}`, table: { ...table, columns } });
  const changed = (action, change) =>
    altered(
      action,
      table.columns.map((other) => (other === column ? { ...column, ...change } : other)),
    );
  const added = extraColumn(dice);
  const renamed = dice.name(`${kind}_`);
  const fallback = bareLiteral(dice, kind);
  const wider = WIDER[kind];
  const remaining = table.columns.filter((other) => other !== column);
  const keyed = {
    sql: `ALTER TABLE ${table.name} ADD UNIQUE (dim, k, tag)`,
    table: { ...table, key: ['dim', 'k', 'tag'] },
  };
  const free = column.banned ? 0 : 1;
  return dice.weighted([
    [table.key.length === 0 ? 1 : 0, () => keyed],
    [3, () => altered(`ADD COLUMN ${columnSql(added)}`, [...table.columns, added])],
    [extras.length > 2 ? 2 : 0, () => altered(`DROP COLUMN ${name}`, remaining)],
    [1, () => changed(`RENAME COLUMN ${name} TO ${renamed}`, { name: renamed })],
    [free, () => changed(`ALTER COLUMN ${name} SET DEFAULT ${fallback}`, { fallback })],
    [
      free,
      () => changed(`ALTER COLUMN ${name} ${column.notNull ? 'DROP' : 'SET'} NOT NULL`, { notNull: !column.notNull }),
    ],
    [wider ? 6 * free : 0, () => changed(`ALTER COLUMN ${name} TYPE ${KINDS[wider].type}`, { kind: wider })],
  ]);
}
