/** An index belongs to a table. So that a rollup's indexes are listed, renamed and dropped alike, a table stands in for it. */
import type { RollupView, Table } from './objects.ts';

/** Its columns are the view's, with their positions as ids. It has no rows, and is never stored. */
export function standInFor(view: RollupView): Table {
  const { oid, name, parent, owner, grants, columns, rollup } = view;
  return {
    kind: 'table',
    oid,
    name,
    parent,
    owner,
    grants,
    filenode: 0,
    layout: { seriesKey: [], partitions: 1 },
    columns: columns.map((column, at) => ({ id: at + 1, name: column.name, type: column.type, notNull: false })),
    nextColumnId: columns.length + 1,
    indexes: rollup.indexes ?? [],
    checks: [],
    options: {},
    standsFor: view,
  };
}

/** The rollup with the indexes that its stand-in has now. */
export function rollupBehind({ standsFor: view, indexes }: Table): RollupView {
  return { ...view!, rollup: { ...view!.rollup, indexes } };
}
