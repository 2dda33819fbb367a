/** `varve.subscriptions`. It shows no login, certificate or key. */
import { shortestName } from '../../catalog/names.ts';
import type { Subscription } from '../../catalog/objects.ts';
import type { Progress } from '../../catalog/progress.ts';
import { jsonbObject } from '../../types/json/jsonb.ts';
import type { StatementContext } from '../../statements/context.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { byOid, isInDatabase, type Row } from './shared.ts';

function stateOf({ enabled }: Subscription, { failure, lag }: Progress): string {
  if (!enabled) return 'disabled';
  if (failure) return failure.stopped ? 'stopped' : 'retrying';
  return lag === null ? 'starting' : 'running';
}

/** A role sees the subscriptions whose target it may read, or for line protocol their dead letters. */
export function subscriptionRows(context: StatementContext): Row[] {
  const { session } = context;
  return byOid(session.catalog.all('subscription')).flatMap((subscription) => {
    const { name, brokers, topic } = subscription;
    const progress = context.transaction.progress(subscription.oid);
    const target = subscription.target === undefined ? undefined : session.catalog.getAs('table', subscription.target);
    const deadLetters = session.catalog.getAs('table', subscription.deadLetters)!;
    if (!isInDatabase(context, subscription) || !hasPrivilege(session, target ?? deadLetters, 'SELECT')) return [];
    return {
      name,
      connection: `kafka://${brokers.join()}`,
      topic,
      target: target && shortestName(session, target),
      dead_letter: shortestName(session, deadLetters),
      state: stateOf(subscription, progress),
      lag: progress.lag === null ? null : BigInt(progress.lag),
      rows: BigInt(progress.rows),
      dead_letters: BigInt(progress.deadLetters),
      offsets: jsonbObject(Object.entries(progress.offsets)),
      last_commit: progress.committedAt && BigInt(progress.committedAt),
      error: progress.failure?.message,
      ignored_fields: jsonbObject(progress.ignored?.map(([field, count]) => [field, String(count)]) ?? []),
    };
  });
}
