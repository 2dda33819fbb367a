/** Follows one revision of one subscription. All that it knows is in the catalog, so it may end at any moment. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Subscription } from '../../catalog/objects.ts';
import { NO_PROGRESS, type Offsets } from '../../catalog/progress.ts';
import { commitFailure, commitFetched, Superseded } from './progress.ts';
import type { SubscriptionOptions } from './subscriptions.ts';
import { OutOfRange, Topic } from './topic.ts';

/** A consumer that keeps up lets messages gather for this long, so that a trickle does not mean a commit for each. */
const GATHER_MS = 100;
const RETRY_MS = { first: 250, longest: 10_000 };

class Expired extends Error {}

/** kafkajs wraps the error that says what went wrong. */
function describe(error: Error): string {
  return error.cause instanceof Error ? describe(error.cause) : error.message;
}

export class Consumer {
  private retryMs = RETRY_MS.first;
  private progress = NO_PROGRESS;

  constructor(
    private readonly options: SubscriptionOptions,
    private subscription: Subscription,
    private readonly signal: AbortSignal,
  ) {}

  /** Ends when the signal is aborted or the subscription is changed, dropped or stopped. */
  async run(): Promise<void> {
    while (!this.signal.aborted && this.reload()) {
      const topic = new Topic(this.subscription);
      try {
        await this.unlessAborted(topic.connect());
        for (;;) await this.step(topic);
      } catch (error) {
        if (!(error instanceof Superseded) && !this.signal.aborted) await this.report(error as Error);
      } finally {
        topic.close();
      }
      await this.pause(this.retryMs);
      this.retryMs = Math.min(2 * this.retryMs, RETRY_MS.longest);
    }
  }

  /** Also after a commit whose outcome is unknown, the catalog says where to go on. */
  private reload(): boolean {
    const current = this.options.store.catalog.getAs('subscription', this.subscription.oid);
    this.progress = this.options.store.progress(this.subscription.oid);
    return current?.revision === this.subscription.revision && !this.progress.failure?.stopped;
  }

  private async step(topic: Topic): Promise<void> {
    const { progress } = this;
    const { failure, skipExpired } = progress;
    const from = await this.unlessAborted(this.positions(topic));
    const fetched = await this.unlessAborted(
      topic.fetch(from, progress.lag === 0).catch((error) => this.explain(error, topic, from)),
    );
    if (failure || skipExpired || fetched.lag !== progress.lag || !isDeepStrictEqual(fetched.offsets, progress.offsets))
      this.progress = await commitFetched(this.options, this.subscription, progress, fetched, this.signal);
    this.retryMs = RETRY_MS.first;
    if (fetched.lag === 0 || fetched.messages.length === 0) await this.pause(GATHER_MS);
    this.signal.throwIfAborted();
  }

  /** A partition that is added to the topic later is read from its start. */
  private async positions(topic: Topic): Promise<Offsets> {
    const { progress } = this;
    const { settings } = this.subscription;
    const partitions = await topic.partitions();
    const fresh = partitions.filter((partition) => !(partition in progress.offsets));
    const start = Object.keys(progress.offsets).length === 0 ? (settings.start ?? 'earliest') : 'earliest';
    const offsets = { ...progress.offsets, ...(fresh.length > 0 && (await topic.bounds(fresh, start))) };
    if (!progress.skipExpired) return offsets;
    const [earliest, latest] = [await topic.bounds(partitions, 'earliest'), await topic.bounds(partitions, 'latest')];
    const isKept = (at: number): boolean =>
      BigInt(earliest[at]) <= BigInt(offsets[at]) && BigInt(offsets[at]) <= BigInt(latest[at]);
    return Object.fromEntries(partitions.map((at) => [at, isKept(at) ? offsets[at] : earliest[at]]));
  }

  private async explain(error: unknown, topic: Topic, from: Offsets): Promise<never> {
    // An offset that was never committed is only a starting point, and is looked up again.
    if (!(error instanceof OutOfRange) || from[error.partition] !== this.progress.offsets[error.partition]) throw error;
    const { partition } = error;
    const earliest = (await topic.bounds([partition], 'earliest'))[partition];
    const fault =
      BigInt(from[partition]) < BigInt(earliest)
        ? `has expired: the broker's messages now start at ${earliest}`
        : 'is beyond the end: the topic has been truncated or made anew';
    const advice = 'To accept the loss and go on from the oldest message, use ALTER SUBSCRIPTION ... SKIP (expired).';
    throw new Expired(`offset ${from[partition]} of partition ${partition} ${fault}. ${advice}`);
  }

  private async report(error: Error): Promise<void> {
    const { options, subscription, signal } = this;
    const failure = { message: describe(error), stopped: error instanceof Expired };
    if (failure.message !== this.progress.failure?.message)
      options.logger.warn({ subscription: subscription.name }, failure.message);
    await commitFailure(options, subscription, this.progress, failure, signal).catch((cause) =>
      options.logger.debug(cause),
    );
  }

  private pause(milliseconds: number): Promise<void> {
    return sleep(milliseconds, undefined, { signal: this.signal }).catch(() => {});
  }

  /** A silent broker must not hold up a shutdown. */
  private unlessAborted<Result>(work: Promise<Result>): Promise<Result> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.addEventListener('abort', abort);
      void work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
      if (signal.aborted) abort();
    });
  }
}
