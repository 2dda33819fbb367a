/** create_hypertable and the calls that change a table's dimensions. */
import { qualifiedName } from '../../catalog/names.ts';
import { isIntegerType } from '../../catalog/time-axis.ts';
import { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textFormatter } from '../../types/forms.ts';
import { typeName, type SqlType } from '../../types/sql-type.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import type { Dimension } from '../context.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import {
  defineRows,
  defineValue,
  failUnless,
  ownRelation,
  ownTable,
  refuseGiven,
  signatureOf,
  type Call,
  type Fields,
  type Parameter,
} from './define.ts';
import { routineIn } from './user-jobs.ts';

const IF_NOT_EXISTS: Parameter = ['if_not_exists', 'bool', 'false'];
const FLAGS: readonly Parameter[] = [['create_default_indexes', 'bool', 'true'], IF_NOT_EXISTS];
const MIGRATE: Parameter = ['migrate_data', 'bool', 'false'];
const CREATED: Parameter = ['created', 'bool'];
const TABLE_NAMES: readonly Parameter[] = [
  ['schema_name', 'name'],
  ['table_name', 'name'],
];

function intervalText(value: Value, type: SqlType): string | undefined {
  if (value === null) return undefined;
  if (!isIntegerType(type) && !['interval', 'text', 'unknown'].includes(type.name))
    throw new SqlError('22023', `invalid interval type ${typeName(type)}`, { hint: 'Use an interval or an integer.' });
  return typeof value === 'string' ? value : textFormatter(type, DEFAULT_FORMAT)(value);
}

function columnName(value: Value): string {
  if (value === null) throw new SqlError('22023', 'partition column cannot be NULL');
  return value as string;
}

/** by_range and by_hash give an array of the kind, the column, and the interval or the number of partitions. */
function dimensionIn(value: Value): Dimension {
  const [kind, column = null, size] = (value as SqlArray | null)?.items ?? [];
  if (kind === 'range')
    return { kind, column: columnName(column), interval: (size ?? undefined) as string | undefined };
  if (kind === 'hash') return { kind, column: columnName(column), partitions: Number(size) };
  throw new SqlError('22023', 'a dimension must come from by_range or by_hash');
}

function namesOf({ session }: Call, { name, parent }: { name: string; parent: number }): Fields {
  return { schema_name: session.catalog.get(parent)!.name, table_name: name };
}

/** `migrate_data` has nothing to decide, because a table's rows are always kept. */
async function createHypertable(call: Call, dimensions: readonly Dimension[]): Promise<Fields[]> {
  const { given, session, hypertables } = call;
  const table = ownTable(call, given.relation);
  if (typeof given.replication_factor === 'number')
    session.notice('replication_factor has no effect: every table is replicated as the server is set up to');
  if (table.hypertable) failUnless(call, given.if_not_exists, 'TS110', `table "${table.name}" is already a hypertable`);
  else await hypertables.create(table.oid, dimensions, given.create_default_indexes === true);
  return [{ hypertable_id: table.oid, ...namesOf(call, table), created: !table.hypertable }];
}

async function addDimension(call: Call, dimension: Dimension): Promise<Fields[]> {
  const table = ownTable(call, call.given.hypertable);
  const created = await call.hypertables.addDimension(table.oid, dimension);
  if (!created)
    failUnless(call, call.given.if_not_exists, 'TS130', `column "${dimension.column}" is already a dimension`);
  const { id } = table.columns.find(({ name }) => name === dimension.column)!;
  return [{ dimension_id: id, ...namesOf(call, table), column_name: dimension.column, created }];
}

const CREATE = { name: 'create_hypertable', doc: "Names a table's time column and, if wished, its series column." };
const ADD = { name: 'add_dimension', doc: "Adds a column to a table's series key." };

const creators = [
  defineRows(
    {
      ...CREATE,
      parameters: [
        ['relation', 'regclass'],
        ['time_column_name', 'name'],
        ['partitioning_column', 'name', null],
        ['number_partitions', 'int4', null],
        ['associated_schema_name', 'name', null],
        ['associated_table_prefix', 'name', null],
        ['chunk_time_interval', 'any', null],
        ...FLAGS,
        ['partitioning_func', 'regproc', null],
        MIGRATE,
        ['chunk_target_size', 'text', null],
        ['chunk_sizing_func', 'regproc', null],
        ['time_partitioning_func', 'regproc', null],
        ['replication_factor', 'int4', null],
      ],
      returns: [['hypertable_id', 'int4'], ...TABLE_NAMES, CREATED],
    },
    (call) => {
      const { given, types } = call;
      refuseGiven(call, ...Object.keys(given).filter((name) => /^(associated_|chunk_target)|_func$/.test(name)));
      const interval = intervalText(given.chunk_time_interval, types.chunk_time_interval);
      const dimensions: Dimension[] = [{ kind: 'range', column: columnName(given.time_column_name), interval }];
      const partitions = (given.number_partitions ?? undefined) as number | undefined;
      if (given.partitioning_column !== null)
        dimensions.push({ kind: 'hash', column: given.partitioning_column as string, partitions });
      return createHypertable(call, dimensions);
    },
  ),
  defineRows(
    {
      ...CREATE,
      parameters: [['relation', 'regclass'], ['dimension', 'name[]'], ...FLAGS, MIGRATE],
      returns: [['hypertable_id', 'int4'], CREATED],
    },
    (call) => createHypertable(call, [dimensionIn(call.given.dimension)]),
  ),
  defineRows(
    {
      ...ADD,
      parameters: [
        ['hypertable', 'regclass'],
        ['column_name', 'name'],
        ['number_partitions', 'int4', null],
        ['chunk_time_interval', 'any', null],
        ['partitioning_func', 'regproc', null],
        IF_NOT_EXISTS,
      ],
      returns: [['dimension_id', 'int4'], ...TABLE_NAMES, ['column_name', 'name'], CREATED],
    },
    (call) => {
      refuseGiven(call, 'partitioning_func');
      const { column_name: name, number_partitions: partitions, chunk_time_interval: interval } = call.given;
      if ((partitions === null) === (interval === null))
        throw new SqlError('22023', 'must specify either the number of partitions or an interval');
      const column = columnName(name);
      return addDimension(
        call,
        interval === null ? { kind: 'hash', column, partitions: partitions as number } : { kind: 'range', column },
      );
    },
  ),
  defineRows(
    {
      ...ADD,
      parameters: [['hypertable', 'regclass'], ['dimension', 'name[]'], IF_NOT_EXISTS],
      returns: [['dimension_id', 'int4'], CREATED],
    },
    (call) => addDimension(call, dimensionIn(call.given.dimension)),
  ),
];

const dimensions = [
  defineScalar({
    name: 'by_range',
    ...signatureOf([
      ['column_name', 'name'],
      ['partition_interval', 'any', null],
    ]),
    returns: 'name[]',
    strict: false,
    doc: 'A time column, for create_hypertable.',
    bind:
      ({ argTypes }) =>
      (column: string | null, interval: Value) =>
        sqlArray(['range', columnName(column), intervalText(interval, argTypes[1]) ?? null]),
  }),
  defineScalar({
    name: 'by_hash',
    ...signatureOf([
      ['column_name', 'name'],
      ['number_partitions', 'int4'],
    ]),
    returns: 'name[]',
    strict: false,
    doc: 'A series column and the number of partitions, for add_dimension.',
    body: (column: string | null, partitions: number | null) =>
      sqlArray(['hash', columnName(column), `${partitions ?? 0}`]),
  }),
];

const DIMENSION_NAME: Parameter = ['dimension_name', 'name', null];

const setters = [
  ...[
    ['set_chunk_time_interval', 'chunk_time_interval'],
    ['set_partitioning_interval', 'partition_interval'],
  ].map(([name, parameter]) =>
    defineValue(
      {
        name,
        parameters: [['hypertable', 'regclass'], [parameter, 'any'], DIMENSION_NAME],
        returns: 'void',
        doc: 'Sets the width of the chunks of an integer time. Those of any other time are UTC days.',
      },
      async (call) => {
        const relation = ownRelation(call, call.given.hypertable);
        const interval = intervalText(call.given[parameter], call.types[parameter]);
        if (interval === undefined)
          throw new SqlError('22023', 'invalid interval: an explicit interval must be specified');
        if (relation.kind === 'table') await call.hypertables.setChunkInterval(relation.oid, interval);
      },
    ),
  ),
  defineValue(
    {
      name: 'set_integer_now_func',
      parameters: [
        ['hypertable', 'regclass'],
        ['integer_now_func', 'regproc'],
        ['replace_if_exists', 'bool', 'false'],
      ],
      returns: 'void',
      doc: "Names the function that tells a retention the present value of a table's integer time.",
    },
    (call) => {
      const table = ownTable(call, call.given.hypertable);
      if ('integer_now_func' in table.options && !call.given.replace_if_exists)
        throw new SqlError('42710', `custom time function already set for hypertable "${table.name}"`);
      const routine = routineIn(call, 'integer_now_func', []);
      const { returns, returnsSet, volatility } = routine;
      if (volatility === 'volatile' || returnsSet || !('type' in returns) || !isIntegerType(returns.type))
        throw new SqlError('22023', 'invalid custom time function', {
          hint: 'It must be STABLE and return an integer.',
        });
      const name = qualifiedName(call.session.catalog, routine);
      return call.hypertables.configure(table.oid, () => ({ integer_now_func: name }));
    },
  ),
  defineValue(
    {
      name: 'set_number_partitions',
      parameters: [['hypertable', 'regclass'], ['number_partitions', 'int4'], DIMENSION_NAME],
      returns: 'void',
      doc: "Sets a table's option `partitions`, which rewrites it.",
    },
    (call) => {
      const partitions = `${call.given.number_partitions as number | null}`;
      return call.hypertables.configure(ownTable(call, call.given.hypertable).oid, () => ({ partitions }));
    },
  ),
  defineRows(
    {
      name: 'enable_chunk_skipping',
      parameters: [['hypertable', 'regclass'], ['column_name', 'name'], IF_NOT_EXISTS],
      returns: [
        ['column_stats_id', 'int4'],
        ['enabled', 'bool'],
      ],
      doc: "Confirms that scans skip by the column's minimum and maximum, as they do for every column.",
    },
    (call) => {
      const name = columnName(call.given.column_name);
      const column = ownTable(call, call.given.hypertable).columns.find((each) => each.name === name);
      if (!column) throw new SqlError('42703', `column "${name}" does not exist`);
      return Promise.resolve([{ column_stats_id: column.id, enabled: true }]);
    },
  ),
];

export const hypertableFunctions: readonly FunctionDefinition[] = [...creators, ...dimensions, ...setters];
