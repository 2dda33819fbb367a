/** Says in Varve's table options what TimescaleDB's hypertables, dimensions and `timescaledb.*` options mean. */
import type { TableColumn } from '../catalog/objects.ts';
import { retentionColumn } from '../catalog/retention.ts';
import { isIntegerType } from '../catalog/time-axis.ts';
import { canHoldTime, knownTimeColumn, namesInOption, timeCandidates } from '../catalog/time-column.ts';
import type { Dimension } from '../functions/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { T, typeName } from '../types/sql-type.ts';
import type { Interval } from '../types/value.ts';
import type { TableDraft } from './draft.ts';
import { addIndex, keyColumn, plainKey } from './indexes.ts';
import { identifiesSeries, MAX_PARTITIONS, TIMESCALE_OPTION } from './layout.ts';

type Options = Readonly<Record<string, string>>;

/** TimescaleDB has several names for most options. This gives the one that is used here. */
const SYNONYMS: Readonly<Record<string, string>> = {
  compress: 'columnstore',
  enable_columnstore: 'columnstore',
  compress_segmentby: 'segmentby',
  segment_by: 'segmentby',
  compress_orderby: 'orderby',
  order_by: 'orderby',
  partitioning_column: 'partition_column',
};

const CREATION_OPTIONS = ['hypertable', 'partition_column', 'create_default_indexes'];

/** These tune how TimescaleDB compresses. Here each series is in order of time, and every column has a minimum and maximum. */
const HINTS = /^(orderby|compress_chunk_(time_)?interval|(compress_)?(sparse_)?index|direct_compress)$/;

function setOptions(draft: TableDraft, options: Options): void {
  draft.change({ options: { ...draft.table.options, ...options } });
}

function withoutOptions(draft: TableDraft, isDropped: (name: string) => boolean): void {
  draft.change({
    options: Object.fromEntries(Object.entries(draft.table.options).filter(([name]) => !isDropped(name))),
  });
}

function namedColumns(draft: TableDraft, text: string): TableColumn[] {
  const names = namesInOption(draft.table, text);
  if (!names) throw new SqlError('42601', `unable to parse the list of columns "${text}"`);
  return [...new Set(names)].map((name) => keyColumn(draft, name));
}

/** TimescaleDB takes any column. One that cannot be in a series key is left out, which changes no result. */
function setSeriesKey(draft: TableDraft, columns: readonly TableColumn[]): void {
  const times = timeCandidates(draft.table);
  const usable = columns.filter((column) => {
    const isUsable = identifiesSeries(column.type) && column.id !== times.at(0)?.id;
    if (!isUsable)
      draft.context.notice({ message: `column "${column.name}" cannot be in a series key, and is left out` });
    return isUsable;
  });
  if (usable.length > 0) setOptions(draft, { series_key: usable.map(({ name }) => quoteIdent(name)).join(', ') });
}

/** Only an integer time has chunks of a chosen width. For another the interval is checked, and a chunk is a day. */
export function setChunkInterval(draft: TableDraft, text: string): void {
  const { name, type } = timeCandidates(draft.table).at(0) ?? retentionColumn(draft.table);
  const invalid = (problem: string): SqlError =>
    new SqlError('22023', `invalid interval for dimension "${name}": ${problem}`);
  if (isIntegerType(type)) {
    if (!/^[1-9]\d{0,17}$/.test(text)) throw invalid('it must be a positive integer');
    return setOptions(draft, { chunk_interval: text });
  }
  const { months, days, micros } = textParser(T.interval, DEFAULT_FORMAT)(text) as Interval;
  if (months <= 0 && days <= 0 && micros <= 0n) throw invalid('it must be positive');
}

/** False if the column is a dimension already. */
export function addDimension(draft: TableDraft, dimension: Dimension): boolean {
  const column = keyColumn(draft, dimension.column);
  const { options } = draft.table;
  const { partitions } = dimension.kind === 'hash' ? dimension : {};
  if (partitions !== undefined && !(partitions >= 1 && partitions <= MAX_PARTITIONS)) {
    const hint = `A closed (space) dimension must specify between 1 and ${MAX_PARTITIONS} partitions.`;
    throw new SqlError('22023', `invalid number of partitions for dimension "${column.name}"`, { hint });
  }
  const series = 'series_key' in options ? namedColumns(draft, options.series_key) : [];
  const isInSeries = series.includes(column);
  if (knownTimeColumn(draft.table) === column || (isInSeries && 'partitions' in options)) return false;
  if (!isInSeries) setSeriesKey(draft, [...series, column]);
  if (partitions !== undefined)
    setOptions(draft, { partitions: `${Math.min(partitions * Number(options.partitions ?? 1), MAX_PARTITIONS)}` });
  return true;
}

async function addDefaultIndexes(draft: TableDraft, time: TableColumn, series: readonly TableColumn[]): Promise<void> {
  const newestFirst = { column: time.id, descending: true, nullsFirst: true };
  for (const keys of [[newestFirst], ...series.map(({ id }) => [plainKey(id), newestFirst])]) {
    const exists = draft.table.indexes.some((index) => keys.every((key, at) => index.keys[at]?.column === key.column));
    if (!exists) await addIndex(draft, { keys, unique: false });
  }
}

/** Every table is laid out by time already. This says by which columns, and adds what TimescaleDB would. */
export async function makeHypertable(
  draft: TableDraft,
  [first, ...others]: readonly Dimension[],
  withIndexes: boolean,
): Promise<void> {
  if (first.kind !== 'range')
    throw new SqlError('22023', 'cannot partition using a closed dimension on primary column');
  const time = keyColumn(draft, first.column);
  if (!canHoldTime(time.type)) throw unsupported(`a time column of type ${typeName(time.type)}`);
  draft.change({ hypertable: true });
  draft.changeColumn(time.id, { notNull: true });
  setOptions(draft, { time_column: quoteIdent(time.name) });
  if (first.interval !== undefined) setChunkInterval(draft, first.interval);
  if (others.length > 0) withoutOptions(draft, (name) => name === 'series_key' || name === 'partitions');
  for (const dimension of others) addDimension(draft, dimension);
  const series = others.map(({ column }) => keyColumn(draft, column));
  if (withIndexes) await addDefaultIndexes(draft, time, series);
}

function flag(name: string, text: string | undefined): boolean | undefined {
  try {
    return text === undefined ? undefined : (textParser(T.bool, DEFAULT_FORMAT)(text) as boolean);
  } catch {
    throw new SqlError('22023', `invalid value for timescaledb.${name}: ${text}`);
  }
}

function takeTimescaleOptions(draft: TableDraft): Partial<Options> {
  const given: Record<string, string> = {};
  for (const [option, value] of Object.entries(draft.table.options)) {
    if (!TIMESCALE_OPTION.test(option)) continue;
    const word = option.replace(TIMESCALE_OPTION, '');
    const name = Object.hasOwn(SYNONYMS, word) ? SYNONYMS[word] : word;
    const isKnown =
      [...CREATION_OPTIONS, 'columnstore', 'segmentby', 'chunk_interval'].includes(name) || HINTS.test(name);
    if (!isKnown || (draft.original && CREATION_OPTIONS.includes(name)))
      throw unsupported(`the table option ${option}`);
    given[name] = value;
  }
  withoutOptions(draft, (option) => TIMESCALE_OPTION.test(option));
  return given;
}

/** As in TimescaleDB, a hypertable whose time column is not named takes the first timestamp column. */
async function createFromOptions(draft: TableDraft, given: Partial<Options>): Promise<void> {
  const { table, context } = draft;
  const named = given.partition_column === undefined ? undefined : namedColumns(draft, given.partition_column);
  const time = (named ?? timeCandidates(table)).at(0);
  if (!time)
    throw new SqlError('42703', 'partition column could not be determined', { hint: 'Give tsdb.partition_column.' });
  if (!named) context.notice({ message: `using column "${time.name}" as partitioning column` });
  const withIndexes = flag('create_default_indexes', given.create_default_indexes) ?? true;
  await makeHypertable(draft, [{ kind: 'range', column: time.name }], withIndexes);
}

/** Replaces the draft's `timescaledb.*` and `tsdb.*` options by what they mean. Call it once the columns and keys are there. */
export async function applyTimescaleOptions(draft: TableDraft): Promise<void> {
  const given = takeTimescaleOptions(draft);
  const isHypertable = flag('hypertable', given.hypertable);
  if (isHypertable) await createFromOptions(draft, given);
  else if (isHypertable === false) return;
  else if (given.partition_column !== undefined)
    throw new SqlError('42703', 'timescaledb options require hypertable option');
  if (given.chunk_interval !== undefined) setChunkInterval(draft, given.chunk_interval);
  if (given.segmentby !== undefined) setSeriesKey(draft, namedColumns(draft, given.segmentby));
  const isImplied = isHypertable || given.segmentby !== undefined || given.orderby !== undefined;
  const columnstore = flag('columnstore', given.columnstore) ?? (isImplied || undefined);
  if (columnstore) setOptions(draft, { columnstore: 'true' });
  else if (columnstore === false) withoutOptions(draft, (name) => name === 'columnstore');
}
