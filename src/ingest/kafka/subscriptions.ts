/** Keeps a consumer running for each enabled subscription in the committed catalog. In a cluster the coordinator does. */
import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Keyring } from '../../catalog/keyring.ts';
import type { Subscription } from '../../catalog/objects.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Pool } from '../../runtime/pool.ts';
import type { Sessions } from '../../session/sessions.ts';
import type { Database } from '../../txn/database.ts';
import { resealSecrets } from './reseal.ts';

const WATCH_MS = 100;
const RESEAL_RETRY_MS = 5000;

export interface SubscriptionOptions {
  readonly store: Database;
  readonly cluster: Pick<Cluster, 'isCoordinator'> | undefined;
  readonly sessions: Sessions;
  readonly pool: Pool;
  readonly keyring: Keyring;
  readonly logger: Logger;
}

export class Subscriptions {
  /** By OID and revision. */
  private readonly consumers = new Map<string, { readonly control: AbortController; readonly ended: Promise<void> }>();
  private readonly timer = setInterval(() => this.follow(), WATCH_MS);
  private followed: Catalog | undefined;
  private resealAt = Infinity;
  private resealing: Promise<void> | undefined;

  constructor(private readonly options: SubscriptionOptions) {}

  /** If it fails, as in a cluster that has too few nodes yet, it is tried again until it succeeds. */
  reseal(): Promise<void> {
    const { store, keyring, logger } = this.options;
    this.resealAt = Infinity;
    return (this.resealing = resealSecrets(store, keyring).catch((err: unknown) => {
      logger.warn({ err }, "the subscriptions' secrets could not be sealed; it will be retried");
      this.resealAt = performance.now() + RESEAL_RETRY_MS;
    }));
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    for (const { control } of this.consumers.values()) control.abort();
    await Promise.all(Array.from(this.consumers.values(), ({ ended }) => ended));
    await this.resealing;
  }

  private follow(): void {
    const { store, cluster } = this.options;
    if (performance.now() > this.resealAt) void this.reseal();
    const catalog = cluster?.isCoordinator === false ? undefined : store.catalog;
    if (catalog === this.followed) return;
    this.followed = catalog;
    const active = (catalog?.all('subscription') ?? []).filter(
      ({ enabled, oid }) => enabled && !store.progress(oid).failure?.stopped,
    );
    const wanted = new Map(
      active.map((subscription) => [`${subscription.oid} ${subscription.revision}`, subscription]),
    );
    for (const [key, { control }] of this.consumers) if (!wanted.has(key)) control.abort();
    for (const [key, subscription] of wanted) {
      if (this.consumers.has(key)) continue;
      const control = new AbortController();
      const ended = this.consume(subscription, control.signal).finally(() => {
        this.consumers.delete(key);
        // This node may have become the coordinator again while the consumer was stopping.
        if (control.signal.aborted) this.followed = undefined;
      });
      this.consumers.set(key, { control, ended });
    }
  }

  private async consume(subscription: Subscription, signal: AbortSignal): Promise<void> {
    try {
      // A server without subscriptions never loads the client.
      const { Consumer } = await import('./consumer.ts');
      await new Consumer(this.options, subscription, signal).run();
    } catch (error) {
      this.options.logger.error(error, 'internal error in a subscription');
    }
  }
}
