/**
 * Which column holds a table's time.
 *
 * Sorting rows by a guess costs only speed, but dropping rows by a guess loses them. So the layout takes the first
 * candidate, while retention needs the column to be known.
 */
import { splitNames } from '../types/identifiers.ts';
import type { SqlType } from '../types/sql-type.ts';
import type { Index, Table, TableColumn, TableLayout } from './objects.ts';
import { isIntegerType } from './time-axis.ts';

export function isTimestampType({ name }: SqlType): boolean {
  return name === 'timestamp' || name === 'timestamptz';
}

export function canHoldTime(type: SqlType): boolean {
  return isTimestampType(type) || type.name === 'date' || isIntegerType(type);
}

/** The id of the column by which each series is sorted, whatever its type. */
export function sortedTime({ timeColumn, countedTime }: TableLayout): number | undefined {
  return timeColumn ?? countedTime?.column;
}

/** An option's text is a column's exact name, or else a list of names as SQL would spell them. */
export function namesInOption({ columns }: Table, text: string): string[] | undefined {
  return columns.some(({ name }) => name === text) ? [text] : splitNames(text);
}

function columnsInOption(table: Table, option: string): TableColumn[] {
  const text = table.options[option] as string | undefined;
  const names = text === undefined ? [] : (namesInOption(table, text) ?? []);
  return table.columns.filter(({ name }) => names.includes(name));
}

function keyColumns({ columns }: Table, indexes: readonly Index[]): TableColumn[] {
  return columns.filter(({ id }) => indexes.some(({ keys }) => keys.some(({ column }) => column === id)));
}

function isPrimary({ constraint }: Index): boolean {
  return constraint?.kind === 'primary';
}

/** The columns of the primary key, then of the unique keys, then of the indexes. A partial index says nothing of time. */
function keyedColumns(table: Table): TableColumn[][] {
  const whole = table.indexes.filter(({ predicate }) => predicate === undefined);
  const ranks = [whole.filter(isPrimary), whole.filter(({ unique }) => unique), whole];
  return ranks.map((indexes) => keyColumns(table, indexes));
}

/**
 * The timestamp columns of the primary key, or else of the unique keys, or else of the indexes; if none has any, all.
 * Dates count in a table without timestamps. An integer is the time only when it is named.
 */
export function timeCandidates(table: Table): TableColumn[] {
  if ('time_column' in table.options) return columnsInOption(table, 'time_column');
  const series = columnsInOption(table, 'series_key');
  const hasTimestamps = table.columns.some(({ type }) => isTimestampType(type));
  const isTime = ({ type }: TableColumn): boolean => (hasTimestamps ? isTimestampType(type) : type.name === 'date');
  const choices = [...keyedColumns(table), table.columns].map((columns) =>
    columns.filter((column) => isTime(column) && !column.hidden && !series.includes(column)),
  );
  return choices.find((columns) => columns.length > 0) ?? [];
}

/** The columns that retention could go by. A date is a rival to a timestamp that only a lesser index, or none, names. */
export function retentionCandidates(table: Table): TableColumn[] {
  const candidates = timeCandidates(table);
  if ('time_column' in table.options || candidates.length === 0) return candidates;
  const stronger = keyedColumns(table).findLast((columns) => !columns.includes(candidates[0])) ?? [];
  return [...candidates, ...stronger.filter(({ type, hidden }) => type.name === 'date' && !hidden)];
}

/** Undefined when the table has no time column, or when it would be a guess among several. */
export function knownTimeColumn(table: Table): TableColumn | undefined {
  const candidates = retentionCandidates(table);
  return candidates.length === 1 ? candidates[0] : undefined;
}
