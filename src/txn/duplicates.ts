/** Decides, as if row by row, what becomes of a batch whose keys may be taken or may repeat. */
import type { Catalog } from '../catalog/catalog.ts';
import { declaredKeysOf } from '../catalog/columns.ts';
import { indexColumnDefinition } from '../catalog/definitions.ts';
import type { Table } from '../catalog/objects.ts';
import { ByteInterner } from '../runtime/byte-interner.ts';
import { everyRow } from '../storage/index/keys.ts';
import type { KeySearch } from '../storage/zones/key-search.ts';
import { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import { textFormatter } from '../types/forms.ts';
import { readerOf } from '../types/vector.ts';
import type { Holders, KeyHolder, TakenKeys } from './key-conflicts.ts';

/** What happens to a row whose key is taken in one of `arbiters` (index OIDs). In any other index that is an error. */
export interface OnDuplicate {
  readonly action: 'skip' | 'lock' | 'replace';
  readonly arbiters: readonly number[];
}

interface Conflict {
  readonly row: number;
  /** The position of the index among the searches. */
  readonly index: number;
  readonly holder: KeyHolder;
}

export interface Verdict {
  readonly inserted: Int32Array;
  /** These are the conflicts with rows that were there before the batch. */
  readonly conflicts: readonly Conflict[];
}

/** Its text depends on the connection's settings, so the statement turns it into a `SqlError`. */
export class DuplicateKey extends Error {
  constructor(
    private readonly search: KeySearch,
    private readonly row: number,
  ) {
    super();
  }

  toSqlError(table: Table, catalog: Catalog, format: FormatContext): SqlError {
    const { columns, vectors, index } = this.search;
    const shown = columns.slice(0, declaredKeysOf(index).length);
    const names = shown.map((_, at) => indexColumnDefinition({ table, index }, at + 1, true));
    const values = shown.map(({ type }, at) => {
      const value = readerOf(vectors[at], type)(this.row);
      return value === null ? 'null' : textFormatter(type, format)(value);
    });
    return new SqlError('23505', `duplicate key value violates unique constraint "${index.name}"`, {
      detail: `Key (${names.join(', ')})=(${values.join(', ')}) already exists.`,
      schema: catalog.get(table.parent)?.name,
      table: table.name,
      constraint: index.name,
    });
  }
}

export function affectedTwice(): SqlError {
  return new SqlError('21000', 'ON CONFLICT DO UPDATE command cannot affect row a second time', {
    hint: 'Ensure that no rows proposed for insertion within the same command have duplicate constrained values.',
  });
}

/** Which of the batch's earlier rows has each key of one index. */
class BatchKeys {
  private readonly ids: Int32Array;
  private readonly nulls: Uint8Array | null;
  private readonly owners: Int32Array;

  constructor({ keys }: KeySearch) {
    const distinct = new ByteInterner();
    this.ids = distinct.idsOf(keys, true);
    this.nulls = keys.nulls;
    this.owners = new Int32Array(distinct.size).fill(-1);
  }

  /** -1 when no row has it. */
  ownerOf(row: number): number {
    return this.nulls?.[row] ? -1 : this.owners[this.ids[row]];
  }

  setOwner(row: number, owner: number): void {
    this.owners[this.ids[row]] = owner;
  }
}

/** It is for a batch whose keys all differ and are taken only in one index, so that no row's fate depends on another's. */
function decideEach(search: KeySearch, index: number, holders: Holders, onDuplicate?: OnDuplicate): Verdict {
  const conflicts: Conflict[] = [];
  const rows = everyRow(search.keys.length);
  for (let row = 0; row < rows.length; row++) {
    const holder = holders[row];
    if (holder) conflicts.push({ row, index, holder });
  }
  if (!onDuplicate?.arbiters.includes(search.index.oid)) throw new DuplicateKey(search, conflicts[0].row);
  return { inserted: onDuplicate.action === 'replace' ? rows : rows.filter((row) => !holders[row]), conflicts };
}

export function decide(searches: readonly KeySearch[], taken: TakenKeys, onDuplicate?: OnDuplicate): Verdict {
  const [index, ...others] = [...searches.keys()].filter((at) => taken[at].length > 0);
  if (others.length > 0 || searches.some((search) => search.hasRepeats()))
    return decideInTurn(searches, taken, onDuplicate);
  if (index === undefined) return { inserted: everyRow(searches[0].keys.length), conflicts: [] };
  return decideEach(searches[index], index, taken[index], onDuplicate);
}

function decideInTurn(searches: readonly KeySearch[], taken: TakenKeys, onDuplicate?: OnDuplicate): Verdict {
  const { length } = searches[0].keys;
  const own = searches.map((search) => new BatchKeys(search));
  const arbiters = [...searches.keys()].filter((at) => onDuplicate?.arbiters.includes(searches[at].index.oid));
  const accepted = new Uint8Array(length);
  const conflicts: Conflict[] = [];
  const replaced = new Set<bigint>();
  const rowIdOf = ({ address }: KeyHolder): bigint => address.tablet.rowId(address.offset);
  const holderOf = (index: number, row: number): KeyHolder | undefined => {
    const holder = taken[index][row];
    return holder && replaced.size > 0 && replaced.has(rowIdOf(holder)) ? undefined : holder;
  };
  const isTaken = (index: number, row: number): boolean => own[index].ownerOf(row) >= 0 || !!holderOf(index, row);
  const accept = (row: number, yes: boolean): void => {
    accepted[row] = Number(yes);
    for (const keys of own) keys.setOwner(row, yes ? row : -1);
  };
  for (let row = 0; row < length; row++) {
    const index = arbiters.find((at) => isTaken(at, row));
    if (index !== undefined) {
      const holder = holderOf(index, row);
      if (holder) conflicts.push({ row, index, holder });
      else if (onDuplicate!.action === 'lock') throw affectedTwice();
      if (onDuplicate!.action !== 'replace') continue;
      if (holder) replaced.add(rowIdOf(holder));
      else accept(own[index].ownerOf(row), false);
    }
    const violated = searches.find((_, at) => isTaken(at, row));
    if (violated) throw new DuplicateKey(violated, row);
    accept(row, true);
  }
  return { inserted: everyRow(length).filter((row) => accepted[row]), conflicts };
}
