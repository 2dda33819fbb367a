/** Notes the keys that a statement writes and removes, so that its foreign keys can be enforced when it ends. */
import { referencesFrom, referencesTo, type Reference } from '../../catalog/foreign-keys.ts';
import type { Table, TableColumn } from '../../catalog/objects.ts';
import { beside } from '../../exec/batches.ts';
import { rowRange } from '../../exec/expr/evaluator.ts';
import type { Statement } from '../../txn/transaction.ts';
import { batchBytes, concatBatches, takeArray, takeBatch } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { keyTypesOf, withoutParents } from './checks.ts';
import { copyOfRows, differingRows, KeySet, rewrittenRows, withValues } from './key-set.ts';

/** A long load checks its keys whenever it has this many, and keeps only those that have no parent yet. */
const MAX_UNCHECKED_KEYS = 1 << 18;

/** What one statement did to one foreign key. */
export interface KeyChange {
  readonly reference: Reference;
  /** A child was given the keys, or a parent lost them by a delete or an update. */
  readonly kind: 'written' | 'deleted' | 'updated';
  /** After an update, each row holds the old key and then the new one. */
  readonly keys: Batch;
}

interface Written {
  readonly reference: Reference;
  keys: KeySet;
  limit: number;
}

interface Removed extends Omit<KeyChange, 'keys'> {
  readonly parts: Batch[];
}

/** `columns` says what the batch holds. */
function pick({ length, columns: vectors }: Batch, columns: readonly TableColumn[], ids: readonly number[]): Batch {
  return { length, columns: ids.map((wanted) => vectors[columns.findIndex(({ id }) => id === wanted)]) };
}

export class KeyChanges {
  private written: Map<number, Written> | undefined;
  private removed: Map<string, Removed> | undefined;

  constructor(private readonly context: StatementContext) {}

  /** Hands over what has been noted. The parents' changes come first, since their actions may mend the children. */
  take(): KeyChange[] {
    const removed = Array.from(this.removed?.values() ?? [], ({ parts, ...change }) => ({
      ...change,
      keys: concatBatches(parts),
    }));
    const written = [...(this.written?.values() ?? [])].filter(({ keys }) => keys.size > 0);
    this.written = this.removed = undefined;
    return [
      ...removed,
      ...written.map(({ reference, keys }) => ({ reference, kind: 'written' as const, keys: keys.toBatch() })),
    ];
  }

  /** `positions` say which of the rows were deleted or, with `newVersions`, updated. */
  async noteDeleted(
    statement: Statement,
    table: Table,
    rowIds: BigInt64Array,
    positions: Int32Array,
    newVersions?: Batch,
  ): Promise<void> {
    const { catalog } = this.context.transaction;
    const incoming = referencesTo(catalog, table);
    const outgoing = newVersions ? referencesFrom(catalog, table) : [];
    if (positions.length === 0 || !this.enforces(table)) return;
    const ids = new Set([
      ...incoming.flatMap(({ key }) => key.parentColumns),
      ...outgoing.flatMap(({ key }) => key.columns),
    ]);
    const columns = table.columns.filter(({ id }) => ids.has(id));
    const before = await statement.fetch(table, takeArray(rowIds, positions), columns);
    const after =
      newVersions &&
      takeBatch(
        pick(
          newVersions,
          table.columns,
          columns.map(({ id }) => id),
        ),
        positions,
      );
    for (const reference of incoming) {
      const { parentColumns } = reference.key;
      this.noteRemoved(reference, pick(before, columns, parentColumns), after && pick(after, columns, parentColumns));
    }
    for (const reference of outgoing) {
      const [old, keys] = [before, after!].map((rows) => pick(rows, columns, reference.key.columns));
      await this.noteWritten(reference, takeBatch(keys, differingRows(old, keys, keyTypesOf(reference, 'child'))));
    }
  }

  private enforces({ triggersDisabled }: Table): boolean {
    return !triggersDisabled && this.context.settings.value('session_replication_role') !== 'replica';
  }

  async noteInserted(table: Table, rows: Batch): Promise<void> {
    if (!this.enforces(table)) return;
    for (const reference of referencesFrom(this.context.transaction.catalog, table))
      await this.noteWritten(reference, pick(rows, table.columns, reference.key.columns));
  }

  private async noteWritten(reference: Reference, rows: Batch): Promise<void> {
    const { oid, matchFull } = reference.key;
    const keys = withValues(rows, matchFull);
    if (keys.length === 0) return;
    const types = keyTypesOf(reference, 'child');
    this.written ??= new Map();
    if (!this.written.has(oid))
      this.written.set(oid, { reference, keys: new KeySet(types), limit: MAX_UNCHECKED_KEYS });
    const written = this.written.get(oid)!;
    written.keys.add(keys);
    if (written.keys.size < written.limit) return;
    const left = await withoutParents(this.context, reference, 'child', written.keys.toBatch());
    this.context.memory.reserve(batchBytes(left));
    written.keys = new KeySet(types);
    written.keys.add(left);
    written.limit = Math.max(MAX_UNCHECKED_KEYS, 2 * left.length);
  }

  private noteRemoved(reference: Reference, old: Batch, replacements: Batch | undefined): void {
    const changed = replacements
      ? rewrittenRows(old, replacements, keyTypesOf(reference, 'parent'))
      : rowRange(0, old.length);
    const rows = changed.filter((row) => old.columns.every(({ nulls }) => !nulls?.[row]));
    if (rows.length === 0) return;
    const kind = replacements ? 'updated' : 'deleted';
    const keys = copyOfRows(beside(old, replacements?.columns ?? []), rows);
    this.context.memory.reserve(batchBytes(keys));
    const label = `${reference.key.oid} ${kind}`;
    this.removed ??= new Map();
    if (!this.removed.has(label)) this.removed.set(label, { reference, kind, parts: [] });
    this.removed.get(label)!.parts.push(keys);
  }
}
