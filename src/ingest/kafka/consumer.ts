/** Follows one revision of one subscription. All that it knows is committed, so it may end at any moment. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Subscription } from '../../catalog/objects.ts';
import { NO_PROGRESS, type Progress } from '../../catalog/progress.ts';
import { isAvro, isDebezium } from '../../catalog/subscriptions.ts';
import { MessagesLost } from './leader.ts';
import { commitFailure, commitFetched, Superseded } from './progress.ts';
import { SchemaRegistry } from './schema-registry.ts';
import type { SubscriptionOptions } from './subscriptions.ts';
import { Topic, type Fetched } from './topic.ts';

const RETRY_MS = { first: 250, longest: 10_000 };

export class Consumer {
  private retryMs = RETRY_MS.first;
  private progress = NO_PROGRESS;

  constructor(
    private readonly options: SubscriptionOptions,
    private readonly subscription: Subscription,
    private readonly signal: AbortSignal,
  ) {}

  /** Ends when the signal is aborted or the subscription is changed, dropped or stopped. */
  async run(): Promise<void> {
    const { signal } = this;
    while (!signal.aborted && this.reload()) {
      try {
        await this.follow();
      } catch (error) {
        if (!(error instanceof Superseded) && !signal.aborted) await this.report(error as Error);
      }
      await sleep(this.retryMs, undefined, { signal }).catch(() => {});
      this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.longest);
    }
  }

  /** Also after a commit whose outcome is unknown, the committed state says where to go on. */
  private reload(): boolean {
    const { store } = this.options;
    const { oid, revision } = this.subscription;
    this.progress = store.progress(oid);
    return store.catalog.getAs('subscription', oid)?.revision === revision && !this.progress.failure?.stopped;
  }

  private async follow(): Promise<void> {
    const { options, subscription, signal } = this;
    const settings = await options.keyring.open(subscription.settings);
    const topic = new Topic(subscription, settings, options.pool);
    const registry = isAvro(settings) ? new SchemaRegistry(settings, signal) : undefined;
    // A silent broker must not hold up a shutdown.
    const close = (): void => topic.close();
    signal.addEventListener('abort', close);
    try {
      while (!signal.aborted) {
        const { messages, progress } = await topic.next(this.progress);
        if (messages?.length || this.isNews(progress)) {
          const schemas = (messages && (await registry?.schemasOf(messages, isDebezium(settings)))) ?? new Map();
          const delivery = messages && { messages, schemas, settings };
          this.adopt(await commitFetched(options, subscription, this.progress, progress, delivery, signal));
        }
        this.retryMs = RETRY_MS.first;
      }
    } finally {
      signal.removeEventListener('abort', close);
      close();
    }
  }

  /** An idle subscription commits nothing. */
  private isNews(change: Fetched['progress']): boolean {
    return Object.entries(change).some(
      ([name, value]) => !isDeepStrictEqual(value, this.progress[name as keyof Progress]),
    );
  }

  private adopt(progress: Progress): void {
    const known = new Set(this.progress.ignored?.map(([name]) => name));
    const fresh = progress.ignored?.flatMap(([name]) => (known.has(name) ? [] : name)) ?? [];
    if (fresh.length > 0) this.warn(`fields that match no column are not stored: ${fresh.join(', ')}`);
    if (progress.failure && progress.failure.message !== this.progress.failure?.message)
      this.warn(progress.failure.message);
    this.progress = progress;
  }

  private async report(error: Error): Promise<void> {
    const { options, subscription, progress, signal } = this;
    const failure = { message: error.message, stopped: error instanceof MessagesLost };
    if (failure.message !== progress.failure?.message) this.warn(failure.message);
    await commitFailure(options, subscription, progress, failure, signal).catch((cause) => options.logger.debug(cause));
  }

  private warn(message: string): void {
    this.options.logger.warn({ subscription: this.subscription.name }, message);
  }
}
