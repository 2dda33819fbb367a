/** Drops objects together with what depends on them, or refuses to. */
import type { DropBehavior } from '@pgsql/types';
import type { Catalog } from '../catalog/catalog.ts';
import { declaredColumnsOf } from '../catalog/columns.ts';
import { dependentsOf, type Dependent, type Part } from '../catalog/dependents.ts';
import { referencesFrom, referencesTo } from '../catalog/foreign-keys.ts';
import { shortestName } from '../catalog/names.ts';
import type { CatalogObject, Index, TableColumn, View, Table, StoredQuery } from '../catalog/objects.ts';
import { isRollup } from '../catalog/rollups.ts';
import { routineIdentity } from '../catalog/routines.ts';
import { triggerUsesColumn, withTriggers } from '../catalog/triggers.ts';
import { keysGroupedBy } from '../planner/binder/index.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { TableDraft } from './draft.ts';
import { awaitUnpinned, put } from './objects.ts';

/** `quietly` cascades without a notice. */
export type Behavior = DropBehavior | 'quietly' | undefined;

const MAX_LISTED = 100;

export function describe({ session }: StatementContext, object: CatalogObject): string {
  if (object.kind === 'routine') return `function ${routineIdentity(session, object)}`;
  return `${isRollup(object) ? 'materialized view' : object.kind} ${session.catalog.relationByOid(object.oid) ? shortestName(session, object) : object.name}`;
}

export function listed(lines: readonly string[]): string {
  const more = lines.length > MAX_LISTED ? [`and ${lines.length - MAX_LISTED} other objects`] : [];
  return [...lines.slice(0, MAX_LISTED), ...more].join('\n');
}

function withoutPart(table: Table, { kind, name }: Part, what: string): Table {
  if (kind === 'trigger') return withTriggers(table, table.triggers?.filter((trigger) => trigger.name !== name) ?? []);
  if (kind === 'constraint') return { ...table, checks: table.checks.filter((check) => check.name !== name) };
  if (kind === 'column' || table.indexes.some((index) => index.name === name && index.unique))
    throw unsupported(`a DROP that cascades to ${what}`);
  return { ...table, indexes: table.indexes.filter((index) => index.name !== name) };
}

class Removal {
  private readonly doomed = new Set<number>();
  private readonly defaults: { table: number; column: number; what: string; on: string }[] = [];
  private readonly foreignKeys: { table: number; key: number; what: string; on: string }[] = [];
  private readonly parts: { table: number; part: Part; what: string; on: string }[] = [];
  /** What goes only with CASCADE, and what each depends on. */
  private readonly casualties: { what: string; on: string }[] = [];

  constructor(private readonly context: StatementContext) {}

  /** Named objects, which need no CASCADE even if they depend on one another. */
  async add(objects: readonly CatalogObject[]): Promise<void> {
    for (const { oid } of objects) this.doomed.add(oid);
    for (const object of objects) await this.expand(object);
  }

  async follow(dependent: Dependent, on: string): Promise<void> {
    const { oid } = dependent.object;
    if (this.doomed.has(oid)) return;
    await this.context.lock(oid, 'exclusive');
    const object = this.context.transaction.catalog.get(oid);
    if (!object) return;
    const what = describe(this.context, object);
    if ('key' in dependent) {
      this.foreignKeys.push({
        table: oid,
        key: dependent.key.oid,
        what: `constraint ${dependent.key.name} on ${what}`,
        on,
      });
      return;
    }
    if ('part' in dependent) {
      const { part } = dependent;
      const holder = part.kind === 'index' ? '' : ` ${part.kind === 'column' ? 'of' : 'on'} ${what}`;
      this.parts.push({ table: oid, part, what: `${part.kind} ${part.name}${holder}`, on });
      return;
    }
    if ('column' in dependent) {
      const { id, name } = dependent.column;
      this.defaults.push({ table: oid, column: id, what: `default value for column ${name} of ${what}`, on });
      return;
    }
    this.doomed.add(oid);
    if (!dependent.automatic) this.casualties.push({ what, on });
    await this.expand(object);
  }

  /** With the object locked, nothing new can come to depend on it. */
  private async expand(object: CatalogObject): Promise<void> {
    const { context } = this;
    await context.lock(object.oid, 'exclusive');
    if (object.kind === 'schema' || object.kind === 'database') await awaitUnpinned(context, object.oid);
    // A table comes before the sequences that it owns, which then go with it unmentioned.
    const isOwned = ({ object: other }: Dependent): number => Number(other.kind === 'sequence' && !!other.ownedBy);
    const dependents = dependentsOf(context.transaction.catalog, object.oid).toSorted(
      (a, b) => isOwned(a) - isOwned(b),
    );
    for (const dependent of dependents) await this.follow(dependent, describe(context, object));
  }

  /** Follows the foreign keys that refer to one of the draft's indexes. */
  async followKeys(draft: TableDraft, indexes: readonly Index[], on: string): Promise<void> {
    const { table } = draft;
    const others = referencesTo(this.context.transaction.catalog, table).filter(({ child }) => child.oid !== table.oid);
    for (const { key, child } of [...others, ...referencesFrom(this.context.transaction.catalog, table)])
      if (indexes.some(({ oid }) => oid === key.index)) await this.follow({ object: child, key }, on);
  }

  /** `draft` is a table that the caller is changing, and whose defaults it sees to itself. */
  carryOut(subject: string | undefined, behavior: Behavior, draft?: TableDraft): void {
    const { context } = this;
    const defaults = this.defaults.filter(({ table }) => !this.doomed.has(table) && table !== draft?.table.oid);
    const foreignKeys = this.foreignKeys.filter(({ table }) => !this.doomed.has(table));
    const parts = this.parts.filter(({ table }) => !this.doomed.has(table));
    const casualties = [...this.casualties, ...defaults, ...foreignKeys, ...parts];
    if (casualties.length > 0 && behavior !== 'quietly') reportDependents(context, subject, casualties, behavior);
    for (const { table: oid, column: id } of defaults) {
      const table = context.transaction.catalog.getAs('table', oid)!;
      const cleared = (column: TableColumn): TableColumn => ({ ...column, default: undefined, defaultOid: undefined });
      put(context, { ...table, columns: table.columns.map((column) => (column.id === id ? cleared(column) : column)) });
    }
    for (const { table: oid, key } of foreignKeys) {
      const table = oid === draft?.table.oid ? draft.table : context.transaction.catalog.getAs('table', oid)!;
      const kept = { foreignKeys: table.foreignKeys?.filter((other) => other.oid !== key) };
      if (table === draft?.table) draft.change(kept);
      else put(context, { ...table, ...kept });
    }
    for (const { table, part, what } of parts) {
      if (table === draft?.table.oid) draft.change(withoutPart(draft.table, part, what));
      else put(context, withoutPart(context.transaction.catalog.get(table) as Table, part, what));
    }
    context.transaction.changeCatalog([...this.doomed].map((oid) => ({ drop: oid })));
  }
}

export function reportDependents(
  context: StatementContext,
  subject: string | undefined,
  casualties: readonly { what: string; on: string }[],
  behavior: Behavior,
): void {
  if (behavior !== 'DROP_CASCADE') {
    const problem = subject
      ? `${subject} because other objects depend on it`
      : 'desired object(s) because other objects depend on them';
    throw new SqlError('2BP01', `cannot drop ${problem}`, {
      detail: listed(casualties.map(({ what, on }) => `${what} depends on ${on}`)),
      hint: 'Use DROP ... CASCADE to drop the dependent objects too.',
    });
  }
  const lines = casualties.map(({ what }) => `drop cascades to ${what}`);
  if (lines.length === 1) context.notice({ message: lines[0] });
  else context.notice({ message: `drop cascades to ${lines.length} other objects`, detail: listed(lines) });
}

export async function dropObjects(
  context: StatementContext,
  objects: readonly CatalogObject[],
  behavior: Behavior,
): Promise<void> {
  const removal = new Removal(context);
  await removal.add(objects);
  removal.carryOut(objects.length === 1 ? describe(context, objects[0]) : undefined, behavior);
}

export function viewsReading({ transaction }: StatementContext, table: number, column: number): View[] {
  return readersOf(transaction.catalog, table, column).filter((object) => object.kind === 'view');
}

/** Returns the views and BEGIN ATOMIC bodies that read the column, directly or in the rows that a function returns. */
function readersOf(catalog: Catalog, table: number, column: number): CatalogObject[] {
  const direct = dependentsOf(catalog, table).map(({ object }) => object);
  const makers = direct
    .filter((object) => object.kind === 'routine' && 'row' in object.returns && object.returns.row === table)
    .map(({ oid }) => oid);
  const position = declaredColumnsOf(catalog.getAs('table', table)!).findIndex(({ id }) => id === column);
  const reads = ({ sources, routines = [] }: StoredQuery): boolean =>
    readsColumn(sources, table, column) ||
    routines.some(({ oid, fields = [] }) => makers.includes(oid) && position >= 0 && position < fields.length);
  const callers = makers.flatMap((oid) => dependentsOf(catalog, oid).map(({ object }) => object));
  return [...new Set([...direct, ...callers])].filter((object) =>
    object.kind === 'view' ? reads(object) : object.kind === 'routine' && object.queries?.some(reads),
  );
}

function readsColumn(sources: View['sources'], table: number, column: number): boolean {
  return sources.some(({ oid, columns }) => oid === table && columns.some(({ id, used }) => used && id === column));
}

/** Drops the views that read the column, the sequences that it owns, and the foreign keys to the indexes that go with it. */
export async function dropColumnDependents(
  draft: TableDraft,
  column: TableColumn,
  indexes: readonly Index[],
  behavior: Behavior,
): Promise<void> {
  const { context, table } = draft;
  const subject = `column ${column.name} of ${describe(context, table)}`;
  const removal = new Removal(context);
  for (const { name } of table.triggers?.filter((trigger) => triggerUsesColumn(trigger, column)) ?? [])
    await removal.follow({ object: table, part: { kind: 'trigger', name } }, subject);
  for (const object of readersOf(context.transaction.catalog, table.oid, column.id))
    await removal.follow({ object, automatic: false }, subject);
  for (const dependent of dependentsOf(context.transaction.catalog, table.oid)) {
    const { object } = dependent;
    if (object.kind === 'sequence' && object.ownedBy?.column === column.id) await removal.follow(dependent, subject);
  }
  await removal.followKeys(draft, indexes, subject);
  removal.carryOut(subject, behavior, draft);
}

/** Drops the foreign keys that refer to an index, and the views whose GROUP BY relies on it. */
export async function dropKeyDependents(draft: TableDraft, key: Index, behavior: Behavior): Promise<void> {
  const { context, table } = draft;
  const { name, constraint } = key;
  const index = `index ${shortestName(context.session, { name, parent: table.parent })}`;
  const subject = constraint ? `constraint ${name} on ${describe(context, table)}` : index;
  const removal = new Removal(context);
  for (const view of constraint ? viewsReading(context, table.oid, key.keys[0].column) : []) {
    if (keysGroupedBy(view, context.bindContext).includes(constraint!.oid))
      await removal.follow({ object: view, automatic: false }, subject);
  }
  await removal.followKeys(draft, [key], index);
  removal.carryOut(subject, behavior, draft);
}
