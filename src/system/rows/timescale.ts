/** The rows of timescaledb_information. They tell how Varve stores a table, whatever it was asked for. */
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { columnById } from '../../catalog/columns.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { isRollup, sourceOf } from '../../catalog/rollups.ts';
import { isIntegerType, timeAxis } from '../../catalog/time-axis.ts';
import { knownTimeColumn } from '../../catalog/time-column.ts';
import type { Chunk } from '../../functions/context.ts';
import { CHUNK_SCHEMA, chunkName, chunkOid } from '../../functions/timescale/chunk-names.ts';
import type { StatementContext } from '../../statements/context.ts';
import { chunksOf } from '../../statements/hypertables/chunks.ts';
import { DAY, isValidTimestamp } from '../../types/datetime/calendar.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { oidOf } from '../../types/sql-type.ts';
import { viewDefinition } from '../view-definition.ts';
import { nameOf, relationsOf, type Producers, type Row } from './shared.ts';
import { TIMESCALE_JOB_ROWS } from './timescale-jobs.ts';

interface Hypertable {
  readonly table: Table;
  readonly time: TableColumn;
  readonly series: readonly TableColumn[];
  readonly names: Row;
}

function namesOf(context: StatementContext, { name, parent }: { name: string; parent: number }): Row {
  return { hypertable_schema: nameOf(context, parent), hypertable_name: name };
}

function hypertablesOf(context: StatementContext): Hypertable[] {
  return relationsOf(context, 'table').flatMap((table) => {
    const time = table.hypertable && knownTimeColumn(table);
    const series = table.layout.seriesKey.map((id) => columnById(table.columns, id));
    return time ? { table, time, series, names: namesOf(context, table) } : [];
  });
}

/** A role sees the chunks of only the tables that it may read. */
async function withChunks(context: StatementContext): Promise<(Hypertable & { chunks?: Chunk[] })[]> {
  const found = [];
  for (const each of hypertablesOf(context)) {
    const mayRead = hasPrivilege(context.session, each.table, 'SELECT');
    found.push({ ...each, chunks: mayRead ? await chunksOf(context, each.table) : undefined });
  }
  return found;
}

/** The series key is a dimension where a number of partitions was asked for. */
function spaceOf({ table, series }: Hypertable): readonly TableColumn[] {
  return 'partitions' in table.options ? series : [];
}

function primaryDimension({ name, type }: TableColumn): Row {
  return { primary_dimension: name, primary_dimension_type: oidOf(type) };
}

function dimensionRows(hypertable: Hypertable): Row[] {
  const { table, time, names } = hypertable;
  const width = isIntegerType(time.type)
    ? { integer_interval: timeAxis(time.type, table.options).chunk }
    : { time_interval: { months: 0, days: 1, micros: 0n } };
  return [time, ...spaceOf(hypertable)].map(({ name, type }, at) => ({
    ...names,
    dimension_number: BigInt(at + 1),
    column_name: name,
    column_type: oidOf(type),
    ...(at === 0
      ? { dimension_type: 'Time', ...width }
      : { dimension_type: 'Space', num_partitions: table.layout.partitions }),
  }));
}

function chunkRow({ table, time, names }: Hypertable, chunk: Chunk): Row {
  const isInteger = isIntegerType(time.type);
  const width = isInteger ? timeAxis(time.type, table.options).chunk : DAY;
  const fits = isInteger ? (edge: bigint) => BigInt.asIntN(64, edge) === edge : isValidTimestamp;
  const [start, end] = [chunk.number * width, (chunk.number + 1n) * width].map((edge) => (fits(edge) ? edge : null));
  return {
    ...names,
    chunk_schema: CHUNK_SCHEMA,
    chunk_name: chunkName(chunk),
    ...primaryDimension(time),
    ...(isInteger ? { range_start_integer: start, range_end_integer: end } : { range_start: start, range_end: end }),
    is_compressed: chunk.isCompressed,
  };
}

function settingsRow({ table, time, series }: Hypertable): Row {
  const segmentby = series.map(({ name }) => name).join() || null;
  return { hypertable: table.oid, segmentby, orderby: quoteIdent(time.name) };
}

async function chunkSettings(context: StatementContext): Promise<Row[]> {
  return (await withChunks(context)).flatMap(({ chunks = [], ...hypertable }) =>
    chunks
      .filter(({ isCompressed }) => isCompressed)
      .map((chunk) => ({ ...settingsRow(hypertable), chunk: chunkOid(chunk) })),
  );
}

export const TIMESCALE_ROWS: Producers = {
  hypertables: async (context) =>
    (await withChunks(context)).map((hypertable) => ({
      ...hypertable.names,
      owner: nameOf(context, hypertable.table.owner),
      num_dimensions: 1 + spaceOf(hypertable).length,
      num_chunks: hypertable.chunks && BigInt(hypertable.chunks.length),
      compression_enabled: 'columnstore' in hypertable.table.options,
      ...primaryDimension(hypertable.time),
    })),
  dimensions: (context) => hypertablesOf(context).flatMap(dimensionRows),
  chunks: async (context) =>
    (await withChunks(context)).flatMap(({ chunks = [], ...hypertable }) =>
      chunks.map((chunk) => chunkRow(hypertable, chunk)),
    ),
  continuous_aggregates: (context) =>
    relationsOf(context, 'view')
      .filter(isRollup)
      .map((view) => ({
        ...namesOf(context, context.session.catalog.get(sourceOf(view))!),
        view_schema: nameOf(context, view.parent),
        view_name: view.name,
        view_owner: nameOf(context, view.owner),
        materialized_only: false,
        compression_enabled: true,
        materialization_hypertable_schema: nameOf(context, view.parent),
        materialization_hypertable_name: view.name,
        view_definition: () => viewDefinition(context.session, view),
        finalized: true,
      })),
  compression_settings: (context) =>
    hypertablesOf(context)
      .filter(({ table }) => 'columnstore' in table.options)
      .flatMap(({ time, series, names }) => [
        ...series.map(({ name }, at) => ({ ...names, attname: name, segmentby_column_index: at + 1 })),
        { ...names, attname: time.name, orderby_column_index: 1, orderby_asc: true, orderby_nullsfirst: false },
      ]),
  hypertable_compression_settings: (context) => hypertablesOf(context).map(settingsRow),
  hypertable_columnstore_settings: (context) => hypertablesOf(context).map(settingsRow),
  chunk_compression_settings: chunkSettings,
  chunk_columnstore_settings: chunkSettings,
  ...TIMESCALE_JOB_ROWS,
};
