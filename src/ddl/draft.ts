/** A table being defined or changed. Its rows are checked, and if need be copied, once for the whole statement. */
import { constraintsOfTable } from '../catalog/constraints.ts';
import { memberOid } from '../catalog/names.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { isServedByOrder } from '../catalog/point-keys.ts';
import { sortedTime } from '../catalog/time-column.ts';
import type { Expr } from '../planner/expr.ts';
import type { StatementContext } from '../statements/context.ts';
import { storedIndexes } from '../storage/zones/stored-indexes.ts';
import { isPublished } from '../catalog/iceberg-options.ts';
import { SqlError } from '../types/errors.ts';
import { verifyReferences } from './foreign-keys.ts';
import { dropUnusedHiddenColumns } from './generated-columns.ts';
import { candidateNames } from './generated-names.ts';
import { layoutFor } from './layout.ts';
import { claimName, lockName, put } from './objects.ts';
import { copyRows, verifyRows } from './rewrite.ts';
import { storeRollupIndexes } from './rollup-indexes.ts';
import { optionsWithTimeColumn } from './time-column.ts';

/** What stored rows are arranged by. A change to any of it needs new storage. */
function arrangement(table: Table): string {
  const { layout, indexes } = table;
  // A point key that gains a tag keeps its constraint. The rows are still unique, and it has no runs to write.
  const keys = indexes
    .filter(({ unique }) => unique)
    .map((index) => (isServedByOrder(table, index) ? index.constraint!.oid : index.oid));
  return JSON.stringify([sortedTime(layout), layout.seriesKey, layout.partitions, keys]);
}

/** Its runs are written with the rows. Those of a dropped index go when their segments are next merged. */
function gainsIndex(before: Table, after: Table): boolean {
  const had = new Set(storedIndexes(before).map(({ oid }) => oid));
  return storedIndexes(after).some(({ oid }) => !had.has(oid));
}

export class TableDraft {
  /** For each column that is new or has a new type, its value in a stored row. */
  readonly values = new Map<number, Expr>();
  /** Set when `values` cannot be left to a column's backfill. */
  mustRewrite = false;
  /** Absent for a new table. */
  readonly original: Table | undefined;

  constructor(
    readonly context: StatementContext,
    public table: Table,
  ) {
    this.original = context.transaction.catalog.getAs('table', table.oid);
  }

  change(fields: Partial<Table>): void {
    this.table = { ...this.table, ...fields };
  }

  findColumn(name: string): TableColumn | undefined {
    return this.table.columns.find((column) => column.name === name);
  }

  column(name: string): TableColumn {
    const column = this.findColumn(name);
    if (!column || column.hidden)
      throw new SqlError('42703', `column "${name}" of relation "${this.table.name}" does not exist`);
    return column;
  }

  changeColumn(id: number, fields: Partial<TableColumn>): void {
    this.change({
      columns: this.table.columns.map((column) => (column.id === id ? { ...column, ...fields } : column)),
    });
  }

  hasConstraint(name: string): boolean {
    return constraintsOfTable(this.table).some((constraint) => constraint.name === name);
  }

  /** Makes up a name for a constraint that has no index. */
  freeConstraintName(columns: readonly string[], label: string): string {
    const candidates = candidateNames(this.table.name, columns, label);
    for (;;) {
      const { value } = candidates.next();
      if (!this.hasConstraint(value)) return value;
    }
  }

  /** The draft's own indexes stand in for those that the catalog still shows. */
  isNameTaken(name: string): boolean {
    const { catalog } = this.context.transaction;
    const { oid, parent, indexes } = this.table;
    if (name === this.table.name || indexes.some((index) => index.name === name)) return true;
    return memberOid(catalog, parent, name) !== undefined && catalog.index(parent, name)?.table.oid !== oid;
  }

  /** Takes the given name in the table's schema, or else makes one up. */
  async takeName(given: string | undefined, columns: readonly string[], label: string): Promise<string> {
    const candidates = candidateNames(this.table.name, columns, label);
    for (;;) {
      const name = given ?? candidates.next().value;
      if (!this.isNameTaken(name)) await lockName(this.context, this.table.parent, name);
      if (!this.isNameTaken(name) && (given !== undefined || !this.hasConstraint(name))) return name;
      if (given !== undefined) throw new SqlError('42P07', `relation "${given}" already exists`);
    }
  }

  async finish(): Promise<Table> {
    const { context, original, values } = this;
    if (this.table.standsFor) {
      await storeRollupIndexes(context, this.table);
      return this.table;
    }
    if (original?.history) throw new SqlError('42809', `cannot alter "${original.name}", which is a rollup's history`);
    dropUnusedHiddenColumns(this);
    this.change({ options: optionsWithTimeColumn(this.table, original, context.transaction.catalog) });
    this.change({ layout: layoutFor(this.table) });
    if (isPublished(this.table.options) && context.store.isEncrypted) {
      const detail = 'Readers of Iceberg cannot open encrypted segments.';
      throw new SqlError('0A000', 'the option "iceberg" is not supported with a master key', { detail });
    }
    if (original) context.deferredChecks.refusePending(original, 'ALTER TABLE', context.transaction.catalog);
    if (!original) {
      await claimName(context, this.table.parent, this.table.name);
      put(context, this.table);
    } else if (
      this.mustRewrite ||
      arrangement(original) !== arrangement(this.table) ||
      gainsIndex(original, this.table)
    ) {
      const columns = this.table.columns.map(({ backfill, ...column }) => column);
      this.change({ filenode: context.store.allocateOid(), columns });
      await copyRows(context, original, this.table, values);
    } else {
      await verifyRows(context, original, this.table, values);
      put(context, this.table);
    }
    await verifyReferences(this);
    return this.table;
  }
}
