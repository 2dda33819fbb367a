/** What other nodes ask of the coordinator. */
import type { Sequence } from '../../catalog/objects.ts';
import type { Limits } from '../../runtime/role-limits.ts';
import type { StoredBitmap } from '../../storage/zones/bitmap.ts';
import type { ClaimOutcome, Wanted } from '../../txn/claims/claims.ts';
import type { Resource } from '../../txn/claims/locks.ts';
import type { LockMode } from '../../txn/transaction.ts';
import { defineCall, type Call } from '../net/rpc.ts';

/** `term` is the one that the caller takes to be current, and `number` is the last record that the callee had applied. */
export type CoordinatorCall<Input, Output> = Call<
  { readonly term: number; readonly input: Input },
  { readonly number: number; readonly output: Output }
>;

function define<Input, Output = void>(name: string): CoordinatorCall<Input, Output> {
  return defineCall(name);
}

/** Offsets by tablet id. */
export type NamedRows = readonly (readonly [tablet: number, offsets: StoredBitmap])[];

export interface Asking {
  readonly transaction: string;
  readonly lockOwner: string;
  /** It is set on a transaction's first call. */
  readonly opens: boolean;
  /** Numbers the claim within its transaction. */
  readonly claim: number;
  readonly lockTimeout: number;
}

export interface RowsWanted extends Omit<Wanted<NamedRows>, 'searches'> {
  readonly filenode: number;
  /** The number of the claim whose place it takes. */
  readonly instead?: number;
}

export interface LockWanted {
  readonly resource: Resource;
  readonly mode: LockMode;
}

/** A transaction that was open when a term ended, with what it had been granted, by claim number. */
export interface Survivor extends Pick<Asking, 'transaction' | 'lockOwner'> {
  readonly term: number;
  readonly claims: readonly (readonly [claim: number, wanted: LockWanted | RowsWanted])[];
}

export interface Drawn {
  readonly values: BigInt64Array;
  /** Why there are fewer than were asked for. */
  readonly exhausted?: { readonly code: string; readonly message: string };
}

/** Gives whether it had to wait. */
export const LOCK = define<Asking & LockWanted, boolean>('lock');
export const CLAIM = define<Asking & RowsWanted, ClaimOutcome>('claim');
export const RELEASE = define<{ readonly transaction: string; readonly claims: readonly number[] }>('release');
/** Without `storage`, the transaction gives way again. */
export const GO_FIRST = define<{ readonly transaction: string; readonly filenode?: number }>('go-first');
/** Gives false if rows that it deletes have moved: the transaction is still open, and names them anew. */
export const COMMIT = define<
  { readonly transaction: string; readonly body: Uint8Array; readonly batches: readonly Uint8Array[][] },
  boolean
>('commit');
/** Once this is answered, the transaction's record is among those applied, or there will never be one. */
export const END = define<string>('end');
/** Does nothing, but like any call is answered only during the term. */
export const IN_OFFICE = define<undefined>('in-office');
/** Every node's first call in a term. `node` is its incarnation. Gives whether each survivor has its claims again. */
export const RESUME = define<{ readonly node: string; readonly survivors: readonly Survivor[] }, boolean[]>('resume');

/** Is answered when the transaction ends, and fails if its claims are lost first. */
export const WATCH = define<string>('watch');

/** Gives the first of so many. */
export const ALLOCATE_OIDS = define<number, number>('allocate-oids');
export const ALLOCATE_TABLETS = define<{ readonly filenode: number; readonly count: number }, number>(
  'allocate-tablets',
);
export const DRAW = define<{ readonly sequence: Sequence; readonly count: number }, Drawn>('draw');
export const SET_VALUE = define<{ readonly sequence: Sequence; readonly last: bigint; readonly called: boolean }>(
  'set-value',
);
export const CHECKPOINT = define<undefined>('checkpoint');
export const VACUUM = define<number>('vacuum');

export const ENTER = define<{ readonly role: number; readonly limits: Limits; readonly ticket: string }>('enter');
export const LEAVE = define<string>('leave');
export const WROTE = define<{ readonly role: number; readonly limits: Limits; readonly rows: number }>('wrote');
