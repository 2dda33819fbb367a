/** The tables in which a rollup keeps its rows. planner/rollups/definition.ts says what they hold. */
import { BOOTSTRAP_ROLE, type Table, type TableColumn, type View } from '../catalog/objects.ts';
import { isTimestampType } from '../catalog/time-column.ts';
import { TAG_COLUMN, timeKeysOf, type RollupDefinition } from '../planner/rollups/definition.ts';
import type { StatementContext } from '../statements/context.ts';
import { T } from '../types/sql-type.ts';
import { checkColumnType } from './columns.ts';

type Column = Pick<TableColumn, 'name' | 'type'>;

/** A table that belongs to the view. It is in no schema, so no statement can name it. */
function ownTable(context: StatementContext, view: View, name: string, columns: readonly Column[]): Table {
  const oid = context.store.allocateOid();
  const all = [{ name: 'segment', type: T.text }, ...columns];
  return {
    kind: 'table',
    oid,
    filenode: oid,
    name,
    parent: view.oid,
    owner: BOOTSTRAP_ROLE,
    layout: { seriesKey: [], partitions: 1 },
    columns: all.map(({ name: columnName, type }, at) => ({
      name: columnName,
      type,
      id: TAG_COLUMN + at,
      notNull: false,
    })),
    nextColumnId: TAG_COLUMN + all.length,
    indexes: [],
    checks: [],
    options: {},
  };
}

export function tagsTable(context: StatementContext, view: View): Table {
  return ownTable(context, view, 'rollup_segments', []);
}

/** It is sorted like the table, so that a condition on a series or a time finds its rows by search. */
export function partialsTable(
  context: StatementContext,
  view: View,
  table: Table,
  definition: RollupDefinition,
): Table {
  const { keys, partials } = definition;
  const columns = [
    ...keys.map((key, at) => ({ name: key.kind === 'column' ? key.name : `key_${at + 1}`, type: key.type })),
    ...partials.map(({ stored }, at) => ({ name: `partial_${at + 1}`, type: stored })),
  ];
  for (const { name, type } of columns) checkColumnType(name, type);
  const idOf = (position: number): number => TAG_COLUMN + 1 + position;
  const series = keys.flatMap((key, at) =>
    definition.shape !== 'derived' && key.kind === 'column' && table.layout.seriesKey.includes(key.id) ? idOf(at) : [],
  );
  const time = timeKeysOf(definition, table).find((at) => !series.includes(idOf(at)));
  const sorted =
    time === undefined || isTimestampType(keys[time].type)
      ? { timeColumn: time === undefined ? undefined : idOf(time) }
      : {
          countedTime: {
            column: idOf(time),
            chunk: keys[time].type.name === 'date' ? 1 : table.layout.countedTime?.chunk,
          },
        };
  const layout = { ...sorted, seriesKey: [TAG_COLUMN, ...series], partitions: 1 };
  return { ...ownTable(context, view, 'rollup_partials', columns), layout };
}

/** Users will see these names, so no two may be the same. */
function withDistinctNames(columns: readonly TableColumn[]): TableColumn[] {
  const taken = new Set<string>();
  return columns.map((column) => {
    let { name } = column;
    for (let count = 1; taken.has(name); count++) name = `column_${count}`;
    taken.add(name);
    return { ...column, name };
  });
}

/** It has the columns of the table of partials, under the same ids, but for the tag. */
export function historyTable(context: StatementContext, view: View, { columns, layout, nextColumnId }: Table): Table {
  return {
    ...ownTable(context, view, 'rollup_history', []),
    layout: { ...layout, seriesKey: layout.seriesKey.filter((id) => id !== TAG_COLUMN) },
    columns: withDistinctNames(columns.filter(({ id }) => id !== TAG_COLUMN)),
    nextColumnId,
    history: { rollup: view.oid, dropped: [] },
  };
}
