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
import type { Transaction } from '../../txn/transaction.ts';
import { SqlError } from '../../types/errors.ts';
import { storableReason } from '../dead-letters.ts';
import { inTransaction, retrying } from '../writing.ts';
import { deliver } from './deliver.ts';
import type { Delivery } from './messages.ts';
import type { SubscriptionOptions } from './subscriptions.ts';

const IGNORED = { names: 100, characters: 100, others: '(others)' };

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

/** Past so many names, as when keys are data, the rest are counted together. */
function addIgnored(
  before: Progress['ignored'],
  counts: Iterable<readonly [string, number]> = [],
): Progress['ignored'] {
  const total = new Map(before);
  for (const [field, count] of counts) {
    const short = storableReason(field.slice(0, IGNORED.characters));
    const name = total.has(short) || total.size < IGNORED.names ? short : IGNORED.others;
    total.set(name, (total.get(name) ?? 0) + count);
  }
  return [...total];
}

async function stage(
  subscription: Subscription,
  seen: Progress,
  change: Partial<Progress>,
  delivery: Delivery | undefined,
  context: StatementContext,
): Promise<Progress> {
  const written = delivery?.messages.length ? await deliver(delivery, subscription, context) : undefined;
  const counts = {
    rows: seen.rows + (written?.rows ?? 0),
    deadLetters: seen.deadLetters + (written?.deadLetters ?? 0),
    ignored: addIgnored(seen.ignored, written?.ignored),
    committedAt: `${context.startedAt}`,
  };
  // DROP TABLE locks the table before the subscription, and so does this.
  return compareAndSet(context.transaction, subscription, seen, { ...change, ...counts }, context.interrupt);
}

/** Writes as the subscription's owner. Returns the progress as it is afterwards. */
export function commitFetched(
  { store, sessions }: SubscriptionOptions,
  subscription: Subscription,
  seen: Progress,
  change: Partial<Progress>,
  delivery: Delivery | undefined,
  signal: AbortSignal,
): Promise<Progress> {
  const [user, database] = [subscription.owner, subscription.parent].map((oid) => store.catalog.get(oid)?.name);
  if (user === undefined || database === undefined) throw new Superseded();
  return inTransaction(sessions, { user, database, application: 'subscription' }, async (session) => {
    const cancel = (): void => session.cancel();
    signal.throwIfAborted();
    signal.addEventListener('abort', cancel);
    return session
      .perform(`consume for ${subscription.name}`, (context) =>
        retrying(context, () => stage(subscription, seen, change, delivery, context)),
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
