/**
 * Writes rows of which some may repeat a key. A repeat changes only the columns in which it has a value.
 *
 * Rows are first inserted where their keys are free, which is all that a batch without repeats costs. The others are
 * then applied in their order to the rows that hold their keys, and a row that ends up unchanged is not written again.
 */
import type { Index, Table } from '../catalog/objects.ts';
import { ByteInterner } from '../runtime/byte-interner.ts';
import { compareBytes, encodeKeys, everyRow } from '../storage/index/keys.ts';
import { keyPositions, keysOf } from '../storage/zones/unique-keys.ts';
import { layoutOf, T, type SqlType } from '../types/sql-type.ts';
import { concatBatches, takeArray, takeBatch, takeVector } from '../types/vector-ops.ts';
import type { Batch, BytesVector, Vector } from '../types/vector.ts';
import type { Statement, Transaction } from './transaction.ts';

export interface MergeRule {
  readonly table: Table;
  readonly key: Index;
  /** The positions of columns outside the key in which a repeat must equal the older row, or be refused. */
  readonly identity: readonly number[];
  /** What a repeat may change in the older row: nothing, its NULLs, or any value. One that needs more is refused. */
  readonly changes: 'nothing' | 'nulls' | 'values';
}

export interface MergeTarget {
  readonly transaction: Transaction;
  /** Leaves out the rows whose key is taken, by an earlier one of them too. Returns the others' positions. */
  insertMissing(rows: Batch): Promise<Int32Array>;
  /** Runs `work` on a statement that has written nothing yet. */
  inStatement<Result>(work: (statement: Statement) => Promise<Result>): Promise<Result>;
  /** Fails on a row that cannot go in. */
  insert(rows: Batch): Promise<void>;
  /** Lets triggers change or leave out the new versions of rows. It returns those that are left, and their positions. */
  review?(old: Batch, next: Batch): Promise<{ readonly positions: Int32Array; readonly rows: Batch }>;
}

/** For each column, it has 1 in the rows that hold a default where they were given no value. NULL is never a value. */
export type Defaulted = readonly (Uint8Array | undefined)[];

export function keysOfRows({ table, key }: Pick<MergeRule, 'table' | 'key'>, rows: Batch): BytesVector {
  return keysOf(
    table,
    key,
    keyPositions(table, key).map((at) => rows.columns[at]),
  );
}

/** Byte strings that are equal where the rows are. They serve types without an equality too, such as json. */
export function comparable(vectors: readonly Vector[], types: readonly SqlType[]): BytesVector {
  return encodeKeys(
    vectors,
    types.map((type) => (layoutOf(type) === 'bytes' ? T.text : type)),
  );
}

/** Applies repeats to the rows that hold their keys. `all` has those older rows first, one for each key. */
class Folder {
  /** For each column, it has the row of `all` that has each key's value so far. */
  private readonly sources: Int32Array[];
  private readonly values: (BytesVector | undefined)[] = [];
  private readonly settable: number[];
  private readonly changed: Uint8Array;

  constructor(
    private readonly rule: MergeRule,
    private readonly all: Batch,
    keys: number,
  ) {
    const fixed = [...keyPositions(rule.table, rule.key), ...rule.identity];
    this.settable = [...all.columns.keys()].filter((column) => !fixed.includes(column));
    this.sources = all.columns.map(() => everyRow(keys));
    this.changed = new Uint8Array(keys);
  }

  /** Returns false, having changed nothing, if the rule refuses the row. */
  apply(row: number, key: number, isDefault: (column: number) => boolean): boolean {
    const { identity, changes } = this.rule;
    if (identity.some((column) => this.differs(column, row, key))) return false;
    const { columns } = this.all;
    const set = this.settable.filter(
      (column) => !columns[column].nulls?.[row] && !isDefault(column) && this.differs(column, row, key),
    );
    if (set.length === 0) return true;
    const isNull = (column: number): boolean => !!columns[column].nulls?.[this.sources[column][key]];
    if (changes === 'nothing' || (changes === 'nulls' && !set.every(isNull))) return false;
    for (const column of set) this.sources[column][key] = row;
    this.changed[key] = 1;
    return true;
  }

  /** The keys whose rows have changed, and their new versions. */
  finish(): { keys: Int32Array; rows: Batch } {
    const keys = everyRow(this.changed.length).filter((key) => this.changed[key]);
    const columns = this.all.columns.map((vector, column) => takeVector(vector, takeArray(this.sources[column], keys)));
    return { keys, rows: { length: keys.length, columns } };
  }

  private differs(column: number, row: number, key: number): boolean {
    const values = (this.values[column] ??= comparable(
      [this.all.columns[column]],
      [this.rule.table.columns[column].type],
    ));
    return compareBytes(values, row, values, this.sources[column][key]) !== 0;
  }
}

/** The positions below `length` that are not among `positions`. */
export function otherRows(positions: ArrayLike<number>, length: number): Int32Array {
  const given = new Uint8Array(length);
  for (let at = 0; at < positions.length; at++) given[positions[at]] = 1;
  return everyRow(length).filter((row) => !given[row]);
}

/** Applies rows whose keys were taken. `given` has their positions in `rows`. */
async function applyRepeats(
  rule: MergeRule,
  target: MergeTarget,
  rows: Batch,
  defaulted: Defaulted,
  given: Int32Array,
): Promise<number[]> {
  const repeats = takeBatch(rows, given);
  const keyOfRepeat = new ByteInterner().idsOf(keysOfRows(rule, repeats), true);
  let keys = 0;
  const firstOfEach = everyRow(repeats.length).filter((at) => keyOfRepeat[at] === keys && ++keys);
  const refused: number[] = [];
  const start = target.transaction.savepoint();
  const outcome = await target.inStatement(async (statement) => {
    const held = await statement.insertOrLock(rule.table, takeBatch(repeats, firstOfEach), [rule.key.oid]);
    if (held.inserted.length > 0) return { free: takeArray(firstOfEach, held.inserted) };
    const folder = new Folder(rule, concatBatches([held.existing, repeats]), keys);
    for (const [at, row] of given.entries())
      if (!folder.apply(keys + at, keyOfRepeat[at], (column) => !!defaulted[column]?.[row])) refused.push(row);
    let changed = folder.finish();
    if (target.review && changed.keys.length > 0) {
      const { positions, rows } = await target.review(takeBatch(held.existing, changed.keys), changed.rows);
      changed = { keys: takeArray(changed.keys, positions), rows };
    }
    if (changed.keys.length > 0) await statement.delete(rule.table, takeArray(held.rowIds, changed.keys), changed.rows);
    return { newVersions: changed.rows };
  });
  if (outcome.newVersions) {
    if (outcome.newVersions.length > 0) await target.insert(outcome.newVersions);
    return refused;
  }
  // A key is free after all: its row has just been deleted, or the target left the new one out for a reason of its own.
  target.transaction.rollbackTo(start);
  await target.insert(takeBatch(repeats, outcome.free));
  const rest = takeArray(given, otherRows(outcome.free, given.length));
  return rest.length > 0 ? applyRepeats(rule, target, rows, defaulted, rest) : [];
}

/** `rows` are whole. Returns the positions of those that the rule refuses. */
export async function mergeRows(
  rule: MergeRule,
  target: MergeTarget,
  rows: Batch,
  defaulted: Defaulted = [],
): Promise<number[]> {
  const inserted = await target.insertMissing(rows);
  if (inserted.length === rows.length) return [];
  return applyRepeats(rule, target, rows, defaulted, otherRows(inserted, rows.length));
}
