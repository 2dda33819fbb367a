/** Keeps a table's time column from moving under what relies on it. */
import type { Catalog } from '../catalog/catalog.ts';
import { dependentsOf } from '../catalog/dependents.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { retentionColumn } from '../catalog/retention.ts';
import { knownTimeColumn, timeCandidates } from '../catalog/time-column.ts';
import { SqlError } from '../types/errors.ts';
import { quoteIdent } from '../types/identifiers.ts';

function retainedBy(table: Table, before: Table | undefined): TableColumn | undefined {
  const former = before?.options.retention === undefined ? undefined : knownTimeColumn(before);
  if (!former) {
    // A table stored with a guess and a retention may still be altered. Its retention is not applied.
    const isUnchanged = before?.options.retention === table.options.retention;
    return isUnchanged ? knownTimeColumn(table) : retentionColumn(table);
  }
  const column = table.columns.find(({ id }) => id === former.id);
  if (column) return column;
  throw new SqlError(
    '2BP01',
    `cannot drop column "${former.name}" because the retention of "${table.name}" goes by it`,
    {
      hint: 'Remove the retention, or name another time_column, first.',
    },
  );
}

/** A subscription puts each message's time in this column. It is undefined unless the change would move it. */
function subscribedTo(table: Table, before: Table | undefined, catalog: Catalog): TableColumn | undefined {
  const column = table.columns.find(({ id }) => id === before?.layout.timeColumn);
  if (!column || timeCandidates(table).includes(column)) return undefined;
  const isTarget = dependentsOf(catalog, table.oid).some(({ object }) => object.kind === 'subscription');
  return isTarget ? column : undefined;
}

/** The table's options, which name the time column if a later key, index or column must not change it. */
export function optionsWithTimeColumn(table: Table, before: Table | undefined, catalog: Catalog): Table['options'] {
  const { options } = table;
  if ('time_column' in options) return options;
  const column = 'retention' in options ? retainedBy(table, before) : subscribedTo(table, before, catalog);
  return column ? { ...options, time_column: quoteIdent(column.name) } : options;
}
