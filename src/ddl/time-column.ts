/** Keeps a table's time column from moving under what relies on it. */
import type { Catalog } from '../catalog/catalog.ts';
import { dependentsOf } from '../catalog/dependents.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { policiesFor } from '../catalog/policies.ts';
import { retentionColumn, retentionPeriod } from '../catalog/retention.ts';
import { timeAxis } from '../catalog/time-axis.ts';
import { canHoldTime, isTimestampType, knownTimeColumn, timeCandidates } from '../catalog/time-column.ts';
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

/** A retention that an earlier release stored is left alone, even if it would be refused now. */
function checkNewRetention(table: Table, before: Table | undefined): void {
  const { retention, time_column: column } = table.options;
  const isAsBefore = ['retention', 'time_unit', 'integer_now_func'].every(
    (name) => table.options[name] === before?.options[name],
  );
  const time = knownTimeColumn(table);
  if (!time || !canHoldTime(time.type) || (isAsBefore && (column === undefined || isTimestampType(time.type)))) return;
  retentionPeriod(retention, timeAxis(time.type, table.options));
}

/** The table's options, which name the time column if a later key, index or column must not change it. */
export function optionsWithTimeColumn(table: Table, before: Table | undefined, catalog: Catalog): Table['options'] {
  const { policies: given, ...others } = table.options;
  const policies = policiesFor(others.retention, given);
  const options = policies === undefined ? others : { ...others, policies };
  const hasRetention = 'retention' in options;
  const isNamed = 'time_column' in options;
  const column = isNamed ? undefined : hasRetention ? retainedBy(table, before) : subscribedTo(table, before, catalog);
  const settled = column ? { ...options, time_column: quoteIdent(column.name) } : options;
  if (hasRetention) checkNewRetention({ ...table, options: settled }, before);
  return settled;
}
