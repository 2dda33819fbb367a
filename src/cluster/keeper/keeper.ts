/** What the cluster asks of ZooKeeper. Paths are under the cluster's own root. */
import { SqlError } from '../../types/errors.ts';
import { Unavailable } from '../retry.ts';

/** There are no versions here: whether a node exists is the only condition. */
export type Operation =
  | {
      readonly create: string;
      readonly data?: Uint8Array;
      /** Both kinds go when the session ends. A numbered one has a rising number added to its name. */
      readonly kind?: 'ephemeral' | 'numbered';
    }
  | { readonly set: string; readonly data: Uint8Array }
  | { readonly check: string }
  | { readonly remove: string };

/** Anything but `done` has changed nothing. */
export type WriteOutcome = 'done' | 'exists' | 'missing' | 'not empty';

/** One session. Its calls take effect in the order they are made, and each settles in bounded time. */
export interface Keeper {
  /** Resolves when the session has expired or is closed. Every call then fails with `leaseLost`. */
  readonly ended: Promise<void>;
  /**
   * It does all of them or none. Fails with `Unavailable` if it was not sent, and with `Unanswered` if it may have been
   * done.
   */
  write(operations: readonly Operation[]): Promise<WriteOutcome>;
  /** Reads may lag, but never behind this session's earlier writes. Gives undefined when there is no such node. */
  read(path: string): Promise<Buffer | undefined>;
  /** The names are sorted. `changed` is called at most once. */
  children(path: string, changed?: () => void): Promise<string[]>;
  /** While the main thread is stalled, the node at `path` is set again and again, to JSON that has these fields. */
  renewWhileStalled?(path: string, fields: object): void;
  close(): Promise<void>;
}

export class Unanswered extends Unavailable {
  constructor() {
    super('ZooKeeper did not answer');
  }
}

export function leaseLost(): SqlError {
  return new SqlError('72000', "snapshot too old: this node's lease in the cluster has run out");
}
