/** TimescaleDB's create_hypertable, with a column's name or with by_range. */
import { isInOtherDatabase } from '../../catalog/names.ts';
import { isRetainable } from '../../catalog/rollups.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import type { HypertableRequest, SessionServices } from '../context.ts';
import { defineScalar, defineSet, type FunctionDefinition, type TypeSpec } from '../definition.ts';
import { defineSessionFunction } from './define.ts';

type Parameter = readonly [name: string, type: TypeSpec, fallback?: string | null];
type Arguments = Readonly<Record<string, Value>>;

const FLAGS: readonly Parameter[] = [
  ['create_default_indexes', 'bool', 'true'],
  ['if_not_exists', 'bool', 'false'],
];

const BY_COLUMN: readonly Parameter[] = [
  ['relation', 'regclass'],
  ['time_column_name', 'name'],
  ['partitioning_column', 'name', null],
  ['number_partitions', 'int4', null],
  ['associated_schema_name', 'name', null],
  ['associated_table_prefix', 'name', null],
  ['chunk_time_interval', 'any', null],
  ...FLAGS,
  ['partitioning_func', 'regproc', null],
  ['migrate_data', 'bool', 'false'],
  ['chunk_target_size', 'text', null],
  ['chunk_sizing_func', 'regproc', null],
  ['time_partitioning_func', 'regproc', null],
  ['replication_factor', 'int4', null],
];

const BY_DIMENSION: readonly Parameter[] = [
  ['relation', 'regclass'],
  ['dimension', 'name[]'],
  ...FLAGS,
  ['migrate_data', 'bool', 'false'],
];

/** Of the others, the chunk interval and `migrate_data` have nothing to decide: windows are sized as rows arrive. */
const REFUSED = /^(associated_|chunk_target)|_func$/;

function declared(parameters: readonly Parameter[]): {
  args: TypeSpec[];
  argNames: string[];
  defaults: (string | null)[];
} {
  return {
    args: parameters.map(([, type]) => type),
    argNames: parameters.map(([name]) => name),
    defaults: parameters.flatMap(([, , fallback]) => (fallback === undefined ? [] : [fallback])),
  };
}

function requestOf(given: Arguments): HypertableRequest {
  const refused = Object.keys(given).find((name) => REFUSED.test(name) && given[name] !== null);
  if (refused) throw unsupported(`the argument ${refused} of create_hypertable`);
  const timeColumn = given.time_column_name ?? (given.dimension as SqlArray | null)?.items[0];
  if (given.relation === null) throw new SqlError('22023', 'relation cannot be NULL');
  if (typeof timeColumn !== 'string') throw new SqlError('22023', 'partition column cannot be NULL');
  return {
    table: given.relation as number,
    timeColumn,
    seriesColumn: (given.partitioning_column ?? null) as string | null,
    partitions: (given.number_partitions ?? null) as number | null,
    createIndexes: given.create_default_indexes === true,
  };
}

async function createHypertable(session: SessionServices, given: Arguments): Promise<Arguments> {
  const request = requestOf(given);
  const table = session.catalog.getAs('table', request.table);
  if (!table || isInOtherDatabase(session.catalog, session.database, table.oid))
    throw new SqlError('42809', 'only a table can become a hypertable');
  session.server.requireWritable('create_hypertable()');
  if (typeof given.replication_factor === 'number')
    session.notice('replication_factor has no effect: every table is replicated as the server is set up to');
  const already = `table "${table.name}" is already a hypertable`;
  if (!table.hypertable) await session.server.makeHypertable(request);
  else if (given.if_not_exists) session.notice(`${already}, skipping`);
  else throw new SqlError('TS110', already);
  const schema = session.catalog.get(table.parent)!;
  return { hypertable_id: table.oid, schema_name: schema.name, table_name: table.name, created: !table.hypertable };
}

function defineCreate(parameters: readonly Parameter[], outputs: readonly Parameter[]): FunctionDefinition {
  return defineSet({
    name: 'create_hypertable',
    ...declared(parameters),
    returns: 'record',
    columns: outputs.map(([name, type]) => ({ name, type })),
    volatility: 'volatile',
    strict: false,
    needsSession: true,
    effects: true,
    doc: "Names a table's time column and, if wished, its series column.",
    bind:
      ({ context }) =>
      async (...values: Value[]) => {
        const result = await createHypertable(
          context.session!,
          Object.fromEntries(parameters.map(([name], i) => [name, values[i]])),
        );
        return [outputs.map(([name]) => result[name])];
      },
  });
}

const ID: Parameter = ['hypertable_id', 'int4'];
const CREATED: Parameter = ['created', 'bool'];

export const hypertableFunctions: readonly FunctionDefinition[] = [
  defineCreate(BY_COLUMN, [ID, ['schema_name', 'name'], ['table_name', 'name'], CREATED]),
  defineCreate(BY_DIMENSION, [ID, CREATED]),
  defineScalar({
    name: 'by_range',
    ...declared([
      ['column_name', 'name'],
      ['partition_interval', 'any', null],
    ]),
    returns: 'name[]',
    strict: false,
    doc: 'A time column, for create_hypertable.',
    body: (column: string | null) => sqlArray([column]),
  }),
  defineSessionFunction(
    {
      name: 'add_compression_policy',
      ...declared([
        ['hypertable', 'regclass'],
        ['compress_after', 'any'],
        ['if_not_exists', 'bool', 'false'],
      ]),
      returns: 'int4',
      volatility: 'volatile',
      doc: "Confirms that the table is compressed, as every table is without a policy. Returns the table's OID.",
    },
    (session) => (oid: number) => {
      const relation = session.catalog.get(oid);
      if (!isRetainable(relation))
        throw new SqlError('42809', 'add_compression_policy() takes only a table or a continuous aggregate');
      session.notice(`"${relation.name}" is always compressed and needs no policy`);
      return oid;
    },
  ),
];
