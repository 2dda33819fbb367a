/** Finds the table of a measurement, and creates or changes it until it can take some points. */
import { isDeepStrictEqual } from 'node:util';
import { findRelationOrIndex } from '../../catalog/lookup.ts';
import { qualifiedName } from '../../catalog/names.ts';
import { MAX_COLUMNS, type Table } from '../../catalog/objects.ts';
import { hasKeyColumn, isPointKey, NANOSECONDS_COLUMN } from '../../catalog/point-keys.ts';
import { hasPrivilegesOf, requireOwner } from '../../catalog/privileges.ts';
import { TableDraft } from '../../ddl/draft.ts';
import { lockName } from '../../ddl/objects.ts';
import { addToPointKey } from '../../ddl/point-keys.ts';
import { listedSchemas } from '../../functions/system/connection.ts';
import type { StatementContext } from '../../statements/context.ts';
import { lockForLoad, requireLoadable } from '../../statements/copy-from.ts';
import { SqlError } from '../../types/errors.ts';
import { quoteIdent, quoteLiteral } from '../../types/identifiers.ts';
import { changeSchema, userSchemas } from '../writing.ts';
import { DEAD_LETTERS } from './dead-letters.ts';
import { mapPoints, mentions, typeFor, type Destination, type Mapping } from './mapping.ts';
import { looksQualified, qualified, shortened, TIME_COLUMN } from './names.ts';
import type { Points } from './points.ts';

const NANOSECONDS_DEFINITION = `${NANOSECONDS_COLUMN} integer NOT NULL DEFAULT 0`;

export interface PreparedTable {
  readonly table: Table;
  readonly mapping: Mapping;
}

/** The table of the measurement, or else the name that it is to get. The system's relations do not hide a table. */
function findTable(measurement: string, context: StatementContext): Table | string {
  const names = userSchemas(context);
  const [plain, other] = [shortened(measurement), qualified(measurement, 'measurement')];
  const found = findRelationOrIndex(names, { name: plain });
  const apart = findRelationOrIndex(names, { name: other });
  const isTaken =
    looksQualified(measurement) || plain === DEAD_LETTERS || (found && ('index' in found || found.kind === 'sequence'));
  const [name, relation] = isTaken || apart ? [other, apart] : [plain, found];
  if (!relation) return name;
  if ('index' in relation || relation.kind !== 'table') throw new SqlError('42809', `"${name}" is not a table`);
  if (!relation.columns.some((column) => column.name === TIME_COLUMN))
    throw new SqlError('42703', `the table "${name}" has no column "${TIME_COLUMN}"`);
  return relation;
}

function definition(destination: Destination): string {
  return `${quoteIdent(destination.name)} ${typeFor(destination)}`;
}

/** The tags of the first points become the series key. */
function creation(name: string, { destinations }: Mapping): string {
  const tags = destinations.filter(({ part }) => part === 'tag').map((tag) => quoteIdent(tag.name));
  const items = [
    `${TIME_COLUMN} timestamptz NOT NULL`,
    ...destinations.map(definition),
    NANOSECONDS_DEFINITION,
    `UNIQUE NULLS NOT DISTINCT (${[...tags, TIME_COLUMN, NANOSECONDS_COLUMN].join(', ')}) WITH (points)`,
  ];
  const options = tags.length > 0 ? ` WITH (series_key = ${quoteLiteral(tags.join(', '))})` : '';
  return `CREATE TABLE ${quoteIdent(name)} (${items.join(', ')})${options}`;
}

/** Under a key that holds the time, the stored nanoseconds tell a repeat from another point of that microsecond. */
export function lacksNanoseconds({ table, mapping: { key, nanoseconds } }: PreparedTable, points: Points): boolean {
  const time = table.columns.find(({ name }) => name === TIME_COLUMN)!;
  return !!points.nanoseconds && !nanoseconds && !!key && hasKeyColumn(key, time.id);
}

/** The definitions of the columns that the table lacks. */
function missingColumns(prepared: PreparedTable, points: Points, context: StatementContext): string[] {
  const { table, mapping } = prepared;
  const missing = mapping.destinations.filter(({ column }) => !column).map(definition);
  const gainsNanoseconds =
    lacksNanoseconds(prepared, points) &&
    hasPrivilegesOf(context.session, table.owner) &&
    table.nextColumnId + missing.length <= MAX_COLUMNS &&
    !mentions(points, NANOSECONDS_COLUMN) &&
    !table.columns.some(({ name }) => name === NANOSECONDS_COLUMN);
  return gainsNanoseconds ? [...missing, NANOSECONDS_DEFINITION] : missing;
}

/** The tags by which the table does not yet tell points apart. */
function unknownTags({ key, destinations }: Mapping): Destination[] {
  if (!key) return [];
  return destinations.filter(
    ({ part, column }) =>
      part === 'tag' && column && !hasKeyColumn(key, column.id) && (isPointKey(key) || column.pointPart !== 'tag'),
  );
}

/** Records what the columns hold, and adds the tags among them to a point key. The table is locked exclusively. */
async function markColumns(
  { oid }: Table,
  destinations: readonly Destination[],
  context: StatementContext,
): Promise<void> {
  const draft = new TableDraft(context, context.transaction.catalog.getAs('table', oid)!);
  for (const { name, part, sources } of destinations) {
    const { id, comment } = draft.column(name);
    const [{ name: given }] = sources;
    draft.changeColumn(id, { pointPart: part, comment: comment ?? (name === given ? undefined : given) });
    if (part === 'tag') addToPointKey(draft, id);
  }
  await draft.finish();
  context.refreshStatement();
}

async function create(name: string, points: Points, context: StatementContext): Promise<void> {
  const schema = listedSchemas(context.session).at(0);
  if (schema) await lockName(context, schema.oid, name);
  if (findTable(points.measurement, context) !== name) return;
  const mapping = mapPoints(points, undefined);
  await changeSchema(creation(name, mapping), context);
  await markColumns(findTable(points.measurement, context) as Table, mapping.destinations, context);
}

/** Only the owner may add columns. Whoever may write to a column may use it for a tag. */
async function extend(prepared: PreparedTable, points: Points, context: StatementContext): Promise<void> {
  const { table, mapping } = prepared;
  const missing = missingColumns(prepared, points, context);
  requireLoadable(table, context);
  if (missing.length > 0) requireOwner(context.session, table);
  await context.lock(table.oid, 'exclusive');
  if (!isDeepStrictEqual(findTable(points.measurement, context), table)) return;
  const name = qualifiedName(context.transaction.catalog, table);
  if (missing.length > 0) await changeSchema(`ALTER TABLE ${name} ADD ${missing.join(', ADD ')}`, context);
  await markColumns(table, [...mapping.destinations.filter(({ column }) => !column), ...unknownTags(mapping)], context);
}

/** Another writer may create or change the table during any wait, so it is looked at again after each. */
export async function prepareTable(points: Points, context: StatementContext): Promise<PreparedTable> {
  for (; ; await context.interrupt.yieldIfDue()) {
    const table = findTable(points.measurement, context);
    if (typeof table === 'string') {
      await create(table, points, context);
      continue;
    }
    const prepared = { table, mapping: mapPoints(points, table) };
    if (missingColumns(prepared, points, context).length > 0 || unknownTags(prepared.mapping).length > 0) {
      await extend(prepared, points, context);
      continue;
    }
    await lockForLoad(() => table, context);
    if (isDeepStrictEqual(findTable(points.measurement, context), table)) return prepared;
  }
}
