/** Sizes of stored objects. A table's keys are counted with its rows, so indexes and other relations have none. */
import { schemaMember } from '../../catalog/names.ts';
import type { Database } from '../../catalog/objects.ts';
import { requirePrivilege } from '../../catalog/privileges.ts';
import {
  decimalFromInteger,
  formatDecimal,
  magnitude,
  multiplyDecimals,
  parseDecimal,
  roundDecimal,
} from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import { binaryFormatter } from '../../types/forms.ts';
import { checkedInt8 } from '../../types/scalars/integers.ts';
import { BASE_TYPES } from '../../types/sql-type.ts';
import type { Decimal, Value } from '../../types/value.ts';
import type { SessionServices } from '../context.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

const LENGTH_BYTES = 4;
const UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB', 'PB'];

/** Uses the largest unit that leaves a number of at least 10, rounding half away from zero. */
function prettySize(bytes: bigint): string {
  if (magnitude(bytes) < 10_240n) return `${bytes} bytes`;
  let halves = bytes / 512n;
  let unit = 1;
  for (; unit < UNITS.length - 1 && magnitude(halves) >= 20_479n; unit++) halves /= 1024n;
  return `${(halves + (halves < 0n ? -1n : 1n)) / 2n} ${UNITS[unit]}`;
}

function parseSize(text: string): bigint {
  const parts = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)\s*([a-z]*)$/i.exec(text.trim());
  const unit = parts ? UNITS.findIndex((name) => name.toLowerCase() === (parts[2] || 'bytes').toLowerCase()) : -1;
  if (unit < 0) throw new SqlError('22023', `invalid size: "${text}"`);
  const bytes = multiplyDecimals(parseDecimal(parts![1]), decimalFromInteger(1024 ** unit));
  return checkedInt8(roundDecimal(bytes).digits);
}

function relationSize(session: SessionServices, oid: number): bigint | null {
  const table = session.catalog.getAs('table', oid);
  if (table) return BigInt(session.server.tableUsage(table).bytes);
  const rollup = session.catalog.getAs('view', oid)?.rollup;
  if (rollup) return relationSize(session, rollup.partials)! + relationSize(session, rollup.history)!;
  return schemaMember(session.catalog, oid) ? 0n : null;
}

function databaseSize(session: SessionServices, database: Database | undefined, reference: string): bigint {
  if (!database) throw new SqlError('3D000', `database ${reference} does not exist`);
  requirePrivilege(session, database, 'CONNECT');
  const { catalog, server } = session;
  const tables = catalog.all('table').filter(({ parent }) => catalog.get(parent)?.parent === database.oid);
  return BigInt(tables.reduce((sum, table) => sum + server.tableUsage(table).bytes, 0));
}

const SIZE = { returns: 'int8', volatility: 'volatile' } as const;
const DATABASE_SIZE = { ...SIZE, name: 'pg_database_size', doc: "The bytes in a database's segments." };
const PRETTY = { name: 'pg_size_pretty', returns: 'text', doc: 'A number of bytes with a unit.' } as const;

export const sizeFunctions: readonly FunctionDefinition[] = [
  ...[
    'pg_table_size',
    'pg_relation_size',
    'pg_total_relation_size',
    'hypertable_size',
    'hypertable_approximate_size',
  ].map((name) =>
    defineSessionFunction(
      { ...SIZE, name, args: ['regclass'], doc: "The bytes in a table's segments." },
      (session) => (oid: number) => relationSize(session, oid),
    ),
  ),
  defineSessionFunction(
    {
      ...SIZE,
      name: 'pg_relation_size',
      args: ['regclass', 'text'],
      doc: "The same for the fork 'main'; the others are empty.",
    },
    (session) => (oid: number, fork: string) => {
      if (!['main', 'fsm', 'vm', 'init'].includes(fork)) throw new SqlError('22023', 'invalid fork name');
      const size = relationSize(session, oid);
      return fork === 'main' || size === null ? size : 0n;
    },
  ),
  defineSessionFunction(
    { ...SIZE, name: 'pg_indexes_size', args: ['regclass'], doc: 'Zero: indexes are not counted apart from tables.' },
    (session) => (oid: number) => (schemaMember(session.catalog, oid) ? 0n : null),
  ),
  defineSessionFunction(
    { ...DATABASE_SIZE, args: ['name'] },
    (session) => (name: string) => databaseSize(session, session.catalog.database(name), `"${name}"`),
  ),
  defineSessionFunction(
    { ...DATABASE_SIZE, args: ['oid'] },
    (session) => (oid: number) => databaseSize(session, session.catalog.getAs('database', oid), `with OID ${oid}`),
  ),
  defineSessionFunction(
    { ...SIZE, name: 'approximate_row_count', args: ['regclass'], doc: "A table's rows, without reading any." },
    (session) => (oid: number) => {
      const table = session.catalog.getAs('table', oid);
      return table ? BigInt(session.server.tableUsage(table).liveRows) : null;
    },
  ),
  defineScalar({
    name: 'pg_column_size',
    args: ['any'],
    returns: 'int4',
    volatility: 'stable',
    doc: "The size of a value before compression: its type's, or 4 bytes more than its binary form.",
    bind({ argTypes: [type], context }) {
      const fixed = type.name === 'array' ? -1 : BASE_TYPES[type.name].length;
      const write = binaryFormatter(type, context);
      return (value: Value) => (fixed > 0 ? fixed : LENGTH_BYTES + write(value).length);
    },
  }),
  defineScalar({ ...PRETTY, args: ['int8'], body: prettySize }),
  defineScalar({
    ...PRETTY,
    args: ['numeric'],
    body: (size: Decimal) => {
      const whole = size.digits / 10n ** BigInt(size.scale);
      return size.special || magnitude(whole) < 10_240n ? `${formatDecimal(size)} bytes` : prettySize(whole);
    },
  }),
  defineScalar({
    name: 'pg_size_bytes',
    args: ['text'],
    returns: 'int8',
    doc: "The number of bytes that a text such as '10 MB' stands for.",
    body: parseSize,
  }),
];
