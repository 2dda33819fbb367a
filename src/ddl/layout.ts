/** A table's WITH options, and the layout that follows from them and from its indexes. */
import type { Node } from '@pgsql/types';
import { icebergHistoryMs } from '../catalog/iceberg-options.ts';
import type { Table, TableColumn, TableLayout } from '../catalog/objects.ts';
import { parsePolicies } from '../catalog/policies.ts';
import { isIntegerType, TIME_UNITS, timeAxis } from '../catalog/time-axis.ts';
import { canHoldTime, isTimestampType, namesInOption, sortedTime, timeCandidates } from '../catalog/time-column.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError } from '../types/errors.ts';
import { parseIdent, quoteIdent } from '../types/identifiers.ts';
import { parseBoolean } from '../types/scalars/boolean.ts';
import { layoutOf, typeName, type SqlType } from '../types/sql-type.ts';
import { optionText } from './syntax.ts';

type Options = Readonly<Record<string, string>>;

const DEFAULT_PARTITIONS = 4;
export const MAX_PARTITIONS = 1024;

export const VARVE_OPTIONS = [
  'time_column',
  'series_key',
  'partitions',
  'retention',
  'on_duplicate',
  'time_unit',
  'chunk_interval',
  'integer_now_func',
  'columnstore',
  'policies',
  'iceberg',
  'iceberg_history',
];

const INTEGER_TIME_OPTIONS = ['time_unit', 'chunk_interval', 'integer_now_func'];

/** These tune PostgreSQL's heap and change no result. They are kept so that dumps restore. */
const HEAP_OPTIONS = /^(toast\.)?(fillfactor|parallel_workers|toast_tuple_target|vacuum_\w+|(log_)?autovacuum_\w+)$/;

/** A draft has such options only until hypertables.ts has said what they mean. */
export const TIMESCALE_OPTION = /^(timescaledb|tsdb)\./;

export function readOptions(nodes?: readonly Node[]): Options {
  const options = new Map<string, string>();
  for (const option of unwrapAll(nodes, 'DefElem')) {
    const name = [option.defnamespace, option.defname].filter(Boolean).join('.');
    if (options.has(name)) throw new SqlError('22023', `parameter "${name}" specified more than once`);
    options.set(name, optionText(option));
  }
  return Object.fromEntries(options);
}

function invalidOption(name: string, value: string, detail: string): SqlError {
  return new SqlError('22023', `invalid value for option "${name}": ${value}`, { detail });
}

export function readTableOptions(nodes?: readonly Node[]): Options {
  const { oids = 'false', ...options } = readOptions(nodes);
  if (oids !== 'false') throw new SqlError('0A000', 'tables declared WITH OIDS are not supported');
  checkTableOptions(Object.fromEntries(Object.entries(options).filter(([name]) => !TIMESCALE_OPTION.test(name))));
  return options;
}

export function checkTableOptions(options: Options): Options {
  const unknown = Object.keys(options).find((name) => !VARVE_OPTIONS.includes(name) && !HEAP_OPTIONS.test(name));
  if (unknown !== undefined) throw new SqlError('22023', `unrecognized parameter "${unknown}"`);

  const {
    partitions = '1',
    on_duplicate: onDuplicate = 'error',
    time_unit: unit = 'seconds',
    chunk_interval: chunk = '1',
  } = options;
  if (!/^[1-9]\d*$/.test(partitions) || Number(partitions) > MAX_PARTITIONS)
    throw invalidOption('partitions', partitions, `Valid values are between "1" and "${MAX_PARTITIONS}".`);
  if (onDuplicate !== 'error' && onDuplicate !== 'replace')
    throw invalidOption('on_duplicate', onDuplicate, 'Valid values are "error" and "replace".');
  if ('integer_now_func' in options && parseIdent(options.integer_now_func).length !== 2)
    throw invalidOption('integer_now_func', options.integer_now_func, "Give the function's schema and name.");
  if (!Object.hasOwn(TIME_UNITS, unit))
    throw invalidOption('time_unit', unit, `Valid values are ${Object.keys(TIME_UNITS).join(', ')}.`);
  if (!/^[1-9]\d{0,17}$/.test(chunk))
    throw invalidOption('chunk_interval', chunk, 'The value must be a positive integer.');
  if (parseBoolean(options.iceberg ?? 'false') === undefined)
    throw invalidOption('iceberg', options.iceberg, 'The value must be a Boolean.');
  if (!(icebergHistoryMs(options) >= 0))
    throw invalidOption('iceberg_history', options.iceberg_history, 'The interval must not be negative.');
  parsePolicies(options.policies);
  return options;
}

function columnsNamed(table: Table, option: string): TableColumn[] | undefined {
  const { columns, options } = table;
  const text = options[option] as string | undefined;
  if (text === undefined) return undefined;
  const names = namesInOption(table, text);
  if (!names || new Set(names).size < names.length)
    throw invalidOption(option, text, 'The value must list distinct column names.');
  return names.map((name) => {
    const column = columns.find((candidate) => candidate.name === name);
    if (!column) throw new SqlError('42703', `column "${name}" named in ${option} does not exist`);
    return column;
  });
}

/** The options after a column is renamed or, without `newName`, dropped. */
export function optionsAfterRename(table: Table, id: number, newName?: string): Options {
  const options = { ...table.options };
  for (const option of ['time_column', 'series_key']) {
    const columns = columnsNamed(table, option);
    if (!columns?.some((column) => column.id === id)) continue;
    if (newName === undefined)
      for (const name of [option, ...(option === 'time_column' ? INTEGER_TIME_OPTIONS : [])]) delete options[name];
    else options[option] = columns.map((column) => quoteIdent(column.id === id ? newName : column.name)).join(', ');
  }
  return options;
}

/** Measurements make poor series, and values that are equal must also be spelled alike to hash together. */
export function identifiesSeries(type: SqlType): boolean {
  return layoutOf(type) !== 'boxed' && !['float4', 'float8', 'json', 'jsonb', 'bpchar'].includes(type.name);
}

function timeColumnOf(table: Table): TableColumn | undefined {
  const named = columnsNamed(table, 'time_column');
  if (named && (named.length !== 1 || !canHoldTime(named[0].type)))
    throw invalidOption(
      'time_column',
      table.options.time_column,
      'It must name one timestamp, date or integer column.',
    );
  const candidates = timeCandidates(table);
  // The present column comes first, so that dropping the index that suggested it rewrites nothing.
  const time = candidates.find(({ id }) => id === sortedTime(table.layout)) ?? candidates.at(0);
  if (!time || named || isTimestampType(time.type) || time.id === table.layout.countedTime?.column) return time;
  // Most dates say something else than when a row happened, so one that is not named must follow a series in the key.
  const primary = table.indexes.find(({ constraint }) => constraint?.kind === 'primary');
  return primary?.keys.slice(1).some(({ column }) => column === time.id) ? time : undefined;
}

function timeLayout(
  { options }: Table,
  time: TableColumn | undefined,
): Pick<TableLayout, 'timeColumn' | 'countedTime'> {
  const integerOption = INTEGER_TIME_OPTIONS.find((name) => name in options);
  if (integerOption && !(time && isIntegerType(time.type)))
    throw invalidOption(integerOption, options[integerOption], 'It needs a time_column that is an integer.');
  if (!time || isTimestampType(time.type)) return { timeColumn: time?.id };
  const isWidthKnown = integerOption !== undefined || time.type.name === 'date';
  return {
    countedTime: { column: time.id, chunk: isWidthKnown ? Number(timeAxis(time.type, options).chunk) : undefined },
  };
}

function seriesKeyOf(table: Table, timeColumn: number | undefined): readonly number[] {
  const named = columnsNamed(table, 'series_key');
  for (const { id, type } of named ?? []) {
    if (id === timeColumn) throw invalidOption('series_key', table.options.series_key, 'It holds the time column.');
    if (!identifiesSeries(type)) throw new SqlError('0A000', `a series key of type ${typeName(type)} is not supported`);
  }
  if (named) return named.map(({ id }) => id);

  const primaryFirst = [...table.indexes.filter(({ constraint }) => constraint?.kind === 'primary'), ...table.indexes];
  const prefixes = primaryFirst
    .filter(({ method, predicate }) => method === undefined && predicate === undefined)
    .map(({ keys }) => keys.map(({ column }) => column))
    .map((ids) => [...new Set(ids.slice(0, Math.max(0, ids.indexOf(timeColumn ?? -1))))]);
  const fits = (id: number): boolean =>
    id !== timeColumn &&
    table.columns.some((column) => column.id === id && !column.hidden && identifiesSeries(column.type));
  // The present key comes last, so that dropping the index that suggested it rewrites nothing.
  return [...prefixes, table.layout.seriesKey].find((ids) => ids.length > 0 && ids.every(fits)) ?? [];
}

export function layoutFor(table: Table): TableLayout {
  const time = timeColumnOf(table);
  const seriesKey = seriesKeyOf(table, time?.id);
  // A unique key is enforced within a partition, so equal keys must hash together.
  const divisible =
    seriesKey.length > 0 &&
    table.indexes.every(
      ({ unique, keys }) => !unique || seriesKey.every((id) => keys.some((key) => key.column === id)),
    );
  return {
    ...timeLayout(table, time),
    seriesKey,
    partitions: divisible ? Number(table.options.partitions ?? DEFAULT_PARTITIONS) : 1,
  };
}
