/** The keys and rows of one table that one transaction holds. */
import { hashKeys } from '../../storage/index/hashed-keys.ts';
import { Memtable } from '../../storage/index/memtable.ts';
import { RowSet } from '../../storage/zones/row-set.ts';
import type { Wanted } from '../../txn/claims.ts';
import type { BytesVector } from '../../types/vector.ts';

export type RowClaim = Required<Wanted>;

export class TableClaims {
  private readonly granted = new Set<RowClaim>();
  private deleted = RowSet.EMPTY;
  private locked = RowSet.EMPTY;
  /** By index OID. Keys are put in only when another transaction asks. */
  private readonly keys = new Map<number, Memtable>();
  private readonly unindexed = new Set<RowClaim>();

  add(claim: RowClaim): void {
    this.granted.add(claim);
    this.unindexed.add(claim);
  }

  remove(claim: RowClaim): void {
    this.granted.delete(claim);
    if (this.unindexed.delete(claim)) return;
    this.deleted = this.locked = RowSet.EMPTY;
    this.keys.clear();
    for (const kept of this.granted) this.unindexed.add(kept);
  }

  /** The rows of `wanted` are up to date. */
  opposes({ keys, deleted, locked, watched }: RowClaim): boolean {
    this.bringUpToDate();
    return (
      [deleted, locked, watched].some((rows) => rows.intersects(this.deleted)) ||
      [deleted, locked].some((rows) => rows.intersects(this.locked)) ||
      keys.some(([index, wanted]) => this.holdsAny(index, wanted))
    );
  }

  private holdsAny(index: number, keys: BytesVector): boolean {
    let held = false;
    this.keys.get(index)?.lookUp(hashKeys(keys), () => (held = true));
    return held;
  }

  private bringUpToDate(): void {
    this.deleted = this.deleted.upToDate();
    this.locked = this.locked.upToDate();
    for (const claim of this.unindexed) {
      if (claim.deleted.count > 0) this.deleted = this.deleted.union(claim.deleted);
      if (claim.locked.count > 0) this.locked = this.locked.union(claim.locked);
      for (const [index, keys] of claim.keys) {
        if (!this.keys.has(index)) this.keys.set(index, new Memtable());
        this.keys.get(index)!.put(hashKeys(keys));
      }
    }
    this.unindexed.clear();
  }
}
