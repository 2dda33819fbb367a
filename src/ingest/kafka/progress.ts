/**
 * Commits a subscription's offsets together with the rows that lead up to them.
 *
 * Invariant: offsets change only under the subscription's lock, and only from the values that the consumer read from.
 * Of two consumers that fetched the same messages, the second to commit finds other offsets, and its rows are undone.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Subscription } from '../../catalog/objects.ts';
import type { Progress } from '../../catalog/progress.ts';
import { Interrupt } from '../../runtime/interrupt.ts';
import type { StatementContext } from '../../statements/context.ts';
import { restarting } from '../../statements/query.ts';
import type { Transaction } from '../../txn/transaction.ts';
import { SqlError } from '../../types/errors.ts';
import { inTransaction } from '../writing.ts';
import { deliver } from './deliver.ts';
import type { SubscriptionOptions } from './subscriptions.ts';
import type { Fetched } from './topic.ts';

/** The subscription is no longer as the consumer read it. */
export class Superseded extends Error {}

async function compareAndSet(
  transaction: Transaction,
  { oid, revision }: Subscription,
  seen: Progress,
  change: Partial<Progress>,
  interrupt: Interrupt,
): Promise<Progress> {
  await transaction.lock(oid, 'exclusive', interrupt, 0);
  const current = transaction.progress(oid);
  const isRevised = transaction.catalog.getAs('subscription', oid)?.revision !== revision;
  if (isRevised || current.committedAt !== seen.committedAt || !isDeepStrictEqual(current.offsets, seen.offsets))
    throw new Superseded();
  const changed = { ...current, ...change };
  transaction.setProgress(oid, changed);
  return changed;
}

async function stage(
  { messages, offsets, lag }: Fetched,
  subscription: Subscription,
  seen: Progress,
  execution: StatementContext,
): Promise<Progress> {
  const dead = messages.length > 0 ? await deliver(messages, subscription, execution) : 0;
  const change = {
    offsets,
    lag,
    rows: seen.rows + messages.length - dead,
    deadLetters: seen.deadLetters + dead,
    committedAt: `${execution.startedAt}`,
    failure: undefined,
    skipExpired: undefined,
  };
  // DROP TABLE locks the table before the subscription, and so does this.
  return compareAndSet(execution.transaction, subscription, seen, change, execution.interrupt);
}

/** Writes as the subscription's owner. Returns the progress as it is afterwards. */
export function commitFetched(
  { store, sessions }: SubscriptionOptions,
  subscription: Subscription,
  seen: Progress,
  fetched: Fetched,
  signal: AbortSignal,
): Promise<Progress> {
  const [user, database] = [subscription.owner, subscription.parent].map((oid) => store.catalog.get(oid)?.name);
  if (user === undefined || database === undefined) throw new Superseded();
  return inTransaction(sessions, { user, database, application: 'subscription' }, async (session) => {
    const cancel = (): void => session.cancel();
    signal.throwIfAborted();
    signal.addEventListener('abort', cancel);
    return session
      .perform(`consume for ${subscription.name}`, (execution) =>
        restarting(execution, () => stage(fetched, subscription, seen, execution)),
      )
      .finally(() => signal.removeEventListener('abort', cancel));
  });
}

/** Takes no session, since the failure may be that the owner gets none. */
export async function commitFailure(
  { store }: SubscriptionOptions,
  subscription: Subscription,
  seen: Progress,
  failure: Progress['failure'],
  signal: AbortSignal,
): Promise<void> {
  if (signal.aborted || isDeepStrictEqual(failure, seen.failure)) return;
  const interrupt = new Interrupt();
  const cancel = (): void => interrupt.raise(new SqlError('57014', 'the subscription is stopping'));
  const transaction = store.begin();
  signal.addEventListener('abort', cancel);
  try {
    await compareAndSet(transaction, subscription, seen, { failure }, interrupt);
    await transaction.commit();
  } finally {
    signal.removeEventListener('abort', cancel);
    transaction.rollback();
  }
}
