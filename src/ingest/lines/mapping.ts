/** Decides which column of a table takes each tag and field of some points, and by which key repeats are found. */
import { columnById } from '../../catalog/columns.ts';
import { MAX_COLUMNS, type Index, type Table, type TableColumn } from '../../catalog/objects.ts';
import { hasKeyColumn, isPointKey, NANOSECONDS_COLUMN, pointKeyOf } from '../../catalog/point-keys.ts';
import { SqlError } from '../../types/errors.ts';
import { isReservedColumn, qualified, shortened } from './names.ts';
import type { FieldType, PointColumn, Points } from './points.ts';

/** One tag or field, and its column. */
export interface Destination {
  readonly part: 'tag' | 'field';
  /** A field has one for each type that its values have. */
  readonly sources: readonly PointColumn[];
  readonly name: string;
  /** Absent while the table lacks it. */
  readonly column: TableColumn | undefined;
}

export interface Mapping {
  readonly destinations: readonly Destination[];
  /** Those for which the table can have no more columns. */
  readonly excess: readonly Destination[];
  /** Absent for a table in which every point is a new row. */
  readonly key: Index | undefined;
  readonly nanoseconds: TableColumn | undefined;
}

/** Whole numbers among floats are taken as floats. Otherwise the first value decides, as in InfluxDB. */
export function typeFor({ sources }: Destination): FieldType {
  const [first, ...others] = sources.map(({ type }) => type);
  return (first === 'int8' || first === 'numeric') && others.includes('float8') ? 'float8' : first;
}

export function mentions({ tags, fields }: Points, name: string): boolean {
  return [tags, fields].some((columns) => columns.some((column) => column.name === name));
}

/** A table without a point key may have a column of that name for a field. */
function nanosecondsColumn(table: Table, points: Points): TableColumn | undefined {
  const column = table.columns.find(({ name, type }) => name === NANOSECONDS_COLUMN && type.name === 'int4');
  return pointKeyOf(table) || (column?.notNull && !mentions(points, NANOSECONDS_COLUMN)) ? column : undefined;
}

/** A key that holds a number drawn from a sequence never finds a repeat. */
function keyFor(table: Table): Index | undefined {
  const isDrawn = (id: number): boolean =>
    table.columns.some((column) => column.id === id && !!column.default?.startsWith('nextval('));
  const rank = (index: Index): number =>
    isPointKey(index)
      ? 0
      : index.keys.some(({ column }) => isDrawn(column))
        ? 3
        : index.constraint?.kind === 'primary'
          ? 1
          : 2;
  const isComputed = ({ keys }: Index): boolean =>
    keys.some(({ column }) => columnById(table.columns, column).generation);
  const primary = table.indexes.find(({ constraint }) => constraint?.kind === 'primary');
  // Such a repeat cannot be found beforehand, so it would erase the fields that it lacks.
  if (table.options.on_duplicate === 'replace' && primary && isComputed(primary))
    throw new SqlError('42809', `points cannot replace rows of "${table.name}", whose primary key is generated`);
  return table.indexes
    .filter((index) => index.unique && !isComputed(index))
    .sort((a, b) => rank(a) - rank(b))
    .at(0);
}

/** What the column is known to hold. One that the user made holds what is first sent under its name. */
function partIn(table: Table, { id, type, pointPart }: TableColumn): TableColumn['pointPart'] {
  const pointKey = pointKeyOf(table);
  if (!pointKey) return pointPart;
  if (hasKeyColumn(pointKey, id)) return 'tag';
  return pointPart ?? (type.name === 'text' || type.name === 'varchar' ? undefined : 'field');
}

/** `table` is absent when it is yet to be created. */
export function mapPoints(points: Points, table: Table | undefined): Mapping {
  const columns = new Map(table?.columns.map((column) => [column.name, column]));
  const nanoseconds = table && nanosecondsColumn(table, points);
  const used = new Set<string>();
  const destinationOf = (sources: PointColumn[], part: Destination['part']): Destination => {
    const [{ name: given }] = sources;
    const [plain, other] = [shortened(given), qualified(given, part)];
    const column = columns.get(plain);
    const isTaken =
      used.has(plain) ||
      columns.has(other) ||
      !!column?.generation ||
      isReservedColumn(given, !table || !!nanoseconds) ||
      (column && (partIn(table!, column) ?? part) !== part);
    const name = isTaken ? other : plain;
    used.add(name);
    return { part, sources, name, column: columns.get(name) };
  };
  const fields = new Map<string, PointColumn[]>();
  for (const field of points.fields) fields.set(field.name, [...(fields.get(field.name) ?? []), field]);
  const all = [
    ...points.tags.map((tag) => destinationOf([tag], 'tag')),
    ...Array.from(fields.values(), (sources) => destinationOf(sources, 'field')),
  ];
  // A new table has the two columns of the time besides.
  const excess = all.filter(({ column }) => !column).slice(MAX_COLUMNS - (table ? table.nextColumnId - 1 : 2));
  const destinations = all.filter((destination) => !excess.includes(destination));
  return { destinations, excess, key: table && keyFor(table), nanoseconds };
}
