/** What one transaction holds of one table, and which claims of others that opposes. */
import { hashKeys, type HashedKeys } from '../../storage/index/hashed-keys.ts';
import { Memtable } from '../../storage/index/memtable.ts';
import type { Searchable } from '../../storage/zones/key-search.ts';
import type { RowSet } from '../../storage/zones/row-set.ts';
import type { BytesVector } from '../../types/vector.ts';
import type { KeyClaim, KeyMode, RowMode, Wanted } from './claims.ts';

const WRITES: readonly RowMode[] = ['no key update', 'replace', 'update', 'delete'];

/** For each mode that is wanted, it has the modes in which another transaction must not hold the row. */
const OPPOSING_ROWS: Readonly<Record<RowMode, readonly RowMode[]>> = {
  watch: ['replace', 'delete'],
  'key share': ['update', 'delete'],
  share: WRITES,
  'no key update': ['share', ...WRITES],
  replace: ['share', ...WRITES],
  update: ['key share', 'share', ...WRITES],
  delete: ['key share', 'share', ...WRITES],
};

const OPPOSING_KEYS: Readonly<Record<KeyMode, KeyMode>> = { insert: 'insert', share: 'remove', remove: 'share' };

/** An immutable list of batches of keys. They are hashed only when another transaction asks for keys. */
class KeyList {
  readonly count: number;
  /** All versions of the list share one memtable, which has the batches up to `through`. */
  private readonly shared: { memtable?: Memtable; through?: KeyList };
  private own: Memtable | undefined;

  constructor(
    private readonly keys: BytesVector,
    private readonly tentative: boolean,
    private readonly previous: KeyList | undefined,
  ) {
    this.count = keys.length + (previous?.count ?? 0);
    this.shared = previous?.shared ?? {};
  }

  holdsAny(wanted: HashedKeys): boolean {
    // A memtable cannot forget keys, so the newest batch stays out of the shared one while it may be given back.
    const memtables = this.tentative ? [this.ownMemtable(), this.previous?.memtable()] : [this.memtable()];
    let found = false;
    for (const memtable of memtables) memtable?.lookUp(wanted, () => (found = true));
    return found;
  }

  private ownMemtable(): Memtable {
    if (!this.own) (this.own = new Memtable()).put(hashKeys(this.keys));
    return this.own;
  }

  private memtable(): Memtable {
    const { shared } = this;
    if (shared.through === this) return shared.memtable!;
    const missing = [this.keys];
    let list = this.previous;
    for (; list && list !== shared.through; list = list.previous) missing.push(list.keys);
    if (!list) shared.memtable = new Memtable();
    for (const keys of missing.reverse()) shared.memtable!.put(hashKeys(keys));
    shared.through = this;
    this.own = undefined;
    return shared.memtable!;
  }
}

interface HeldKeys extends Omit<KeyClaim, 'keys'> {
  readonly list: KeyList;
}

/** It is immutable, so a savepoint keeps the one that it began with. */
export class Holdings {
  static readonly NONE = new Holdings({}, [], undefined);

  /** `staged` has the inserted keys that are no longer in `keys`. */
  private constructor(
    private readonly rows: Partial<Record<RowMode, RowSet>>,
    private readonly keys: readonly HeldKeys[],
    readonly staged: { readonly searchable: Searchable } | undefined,
  ) {}

  get hasRows(): boolean {
    return Object.keys(this.rows).length > 0;
  }

  get sharesKeys(): boolean {
    return this.keys.some(({ mode }) => mode === 'share');
  }

  get insertedKeys(): number {
    return this.keys.reduce((sum, { mode, list }) => sum + (mode === 'insert' ? list.count : 0), 0);
  }

  with(wanted: Wanted): Holdings {
    const [rows, keys] = [{ ...this.rows }, [...this.keys]];
    for (const [mode, added] of wanted.rows ?? []) if (mode !== 'watch') rows[mode] = rows[mode]?.union(added) ?? added;
    for (const { mode, index, keys: added } of wanted.keys ?? []) {
      const at = keys.findIndex((held) => held.mode === mode && held.index === index);
      const list = new KeyList(added, !!wanted.tentative, keys[at]?.list);
      keys[at < 0 ? keys.length : at] = { mode, index, list };
    }
    return new Holdings(rows, keys, this.staged);
  }

  withKeysIn(staged: Holdings['staged']): Holdings {
    const others = this.keys.filter(({ mode }) => mode !== 'insert');
    return new Holdings(this.rows, others, staged);
  }

  /** `wanted` is up to date. */
  opposesRows(mode: RowMode, wanted: RowSet): boolean {
    return OPPOSING_ROWS[mode].some((opposing) => {
      const held = this.rows[opposing];
      // They are the same rows under their new addresses, so this changes nothing that a savepoint could see.
      return held && wanted.intersects((this.rows[opposing] = held.upToDate()));
    });
  }

  /** It does not look in `staged`. */
  opposesKeys({ mode, index }: KeyClaim, hashed: () => HashedKeys): boolean {
    const held = this.keys.find((each) => each.mode === OPPOSING_KEYS[mode] && each.index === index);
    return !!held && held.list.holdsAny(hashed());
  }
}
