/**
 * Reads one topic at offsets of our own choosing. It joins no consumer group, since the offsets are kept with the rows.
 *
 * Each leader is polled by itself, so a partition or a broker that is down holds up no other.
 * Invariant: a partition is in at most one poll, and the caller stores that poll's result before it asks for the next.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Subscription } from '../../catalog/objects.ts';
import type { SubscriptionSettings } from '../../catalog/subscriptions.ts';
import type { Fingerprint, Progress } from '../../catalog/progress.ts';
import type { Pool } from '../../runtime/pool.ts';
import { Broker, type TopicMetadata } from './client/broker.ts';
import { Leader, MessagesLost, type Poll } from './leader.ts';
import type { Messages } from './messages.ts';

/** A consumer that keeps up lets messages gather for this long, so that a trickle does not mean a commit for each. */
const GATHER_MS = 100;
const RETRY_MS = 1000;
const METADATA_AGE_MS = 10_000;

export interface Fetched {
  readonly messages?: Messages;
  /** What changes once the messages are stored. */
  readonly progress: Partial<Progress>;
}

interface Running {
  readonly partitions: readonly number[];
  readonly outcome: Promise<readonly [address: string, Poll | Error]>;
}

export class Topic {
  private metadata: TopicMetadata = { leaders: new Map() };
  private metadataAt = -Infinity;
  /** The connection for metadata, which a waiting fetch must not hold up. */
  private informant: Broker | undefined;
  private readonly open = new Set<Broker>();
  /** These two are by address. */
  private readonly leaders = new Map<string, Leader>();
  private readonly running = new Map<string, Running>();
  /** These two are by partition. */
  private readonly lags = new Map<number, number>();
  private readonly faults = new Map<number, { readonly message: string; readonly retryAt: number }>();
  private closed = false;
  private polls = 0;

  constructor(
    private readonly subscription: Subscription,
    private readonly settings: SubscriptionSettings,
    private readonly pool: Pool,
  ) {}

  /** Resolves with the next answer of any broker, which may have nothing new. */
  async next(progress: Progress): Promise<Fetched> {
    await this.refreshMetadata();
    const { id, leaders } = this.metadata;
    const isAnother = id !== undefined && id !== (progress.topicId ?? id);
    if (progress.skipExpired) return { progress: await this.skipLost(progress, isAnother) };
    if (isAnother) throw new MessagesLost(`the topic "${this.subscription.topic}" has been deleted and made anew`);
    const firstPartitions = progress.firstPartitions ?? (Object.keys(progress.offsets).length > 0 ? 0 : leaders.size);
    this.startPolls({ ...progress, firstPartitions });
    const { messages, ends = [] } = (await this.nextPoll()) ?? {};
    const [offsets, fingerprints] = [{ ...progress.offsets }, { ...progress.fingerprints }];
    for (const { partition, next, fingerprint } of ends) {
      offsets[partition] = String(next);
      if (fingerprint) fingerprints[partition] = fingerprint;
    }
    const position = { offsets, fingerprints, firstPartitions, topicId: id ?? progress.topicId };
    return { messages, progress: { ...position, lag: this.lag(progress), failure: this.failure() } };
  }

  close(): void {
    this.closed = true;
    for (const broker of this.open) this.hangUp(broker);
  }

  private dial(address: string): Broker {
    if (this.closed) throw new Error('the consumer has closed its connections');
    const broker = new Broker(address, this.subscription.topic, this.settings);
    this.open.add(broker);
    return broker;
  }

  private hangUp(broker: Broker): void {
    this.open.delete(broker);
    broker.close();
  }

  private leaderAt(address: string): Leader {
    if (!this.leaders.has(address)) this.leaders.set(address, new Leader(this.dial(address), this.pool));
    return this.leaders.get(address)!;
  }

  private async refreshMetadata(): Promise<void> {
    if (performance.now() - this.metadataAt < (this.faults.size > 0 ? RETRY_MS : METADATA_AGE_MS)) return;
    this.metadata = (await this.informant?.metadata().catch(() => undefined)) ?? (await this.askEveryBroker());
    this.metadataAt = performance.now();
  }

  /** The first to answer becomes the informant. */
  private async askEveryBroker(): Promise<TopicMetadata> {
    if (this.informant) this.hangUp(this.informant);
    const addresses = new Set([...this.subscription.brokers, ...this.leaders.keys()]);
    const brokers = Array.from(addresses, (address) => this.dial(address));
    const answers = brokers.map(async (broker) => [broker, await broker.metadata()] as const);
    const [first, metadata] = await Promise.any(answers).catch(({ errors }: AggregateError) => {
      throw new Error([...new Set(errors.map(({ message }: Error) => message))].join('; '));
    });
    for (const broker of brokers) if (broker !== first) this.hangUp(broker);
    this.informant = first;
    return metadata;
  }

  private startPolls(progress: Progress): void {
    const { leaders } = this.metadata;
    const busy = new Set([...this.running.values()].flatMap(({ partitions }) => partitions));
    const due = new Map<string, number[]>();
    for (const partition of new Set([...leaders.keys(), ...Object.keys(progress.offsets).map(Number)])) {
      if (busy.has(partition) || (this.faults.get(partition)?.retryAt ?? 0) > performance.now()) continue;
      const address = leaders.get(partition);
      if (!address)
        this.noteFault(partition, leaders.has(partition) ? 'it has no leader' : 'the topic no longer has it');
      else if (!this.running.has(address)) (due.get(address) ?? due.set(address, []).get(address)!).push(partition);
    }
    for (const [address, partitions] of due) {
      const poll = this.poll(this.leaderAt(address), partitions, progress).catch((error: Error) => error);
      this.running.set(address, { partitions, outcome: poll.then((outcome) => [address, outcome]) });
    }
  }

  private async poll(leader: Leader, partitions: readonly number[], progress: Progress): Promise<Poll> {
    const { id } = this.metadata;
    const { offsets, firstPartitions } = progress;
    if (partitions.every((partition) => this.lags.get(partition) === 0)) await sleep(GATHER_MS);
    // A partition that is added to the topic later is read from its start.
    const fresh = partitions.filter((partition) => !(partition in offsets));
    const [first, added] = [fresh.filter((at) => at < firstPartitions!), fresh.filter((at) => at >= firstPartitions!)];
    const from = new Map([
      ...(await leader.broker.bounds(first, this.settings.start ?? 'earliest')),
      ...(await leader.broker.bounds(added, 'earliest')),
    ]);
    const unplaced = fresh.filter((partition) => !from.has(partition));
    // A broker fills its answer in the order asked, so each partition takes a turn at being first.
    const turn = this.polls++ % partitions.length;
    for (const partition of [...partitions.slice(turn), ...partitions.slice(0, turn)])
      if (partition in offsets) from.set(partition, BigInt(offsets[partition]));
    const poll = await leader.poll(id, from, progress);
    const faults = unplaced.map((partition) => [partition, 'its leader gives no offset to start from'] as const);
    return { ...poll, faults: new Map([...poll.faults, ...faults]) };
  }

  private async nextPoll(): Promise<Poll | undefined> {
    if (this.running.size === 0) return sleep(GATHER_MS, undefined);
    const [address, outcome] = await Promise.race(Array.from(this.running.values(), ({ outcome }) => outcome));
    const { partitions } = this.running.get(address)!;
    this.running.delete(address);
    if (outcome instanceof MessagesLost) throw outcome;
    if (outcome instanceof Error) {
      this.hangUp(this.leaders.get(address)!.broker);
      this.leaders.delete(address);
      for (const partition of partitions) this.noteFault(partition, `${address}: ${outcome.message}`);
      return undefined;
    }
    for (const { partition, lag } of outcome.ends) {
      this.lags.set(partition, lag);
      this.faults.delete(partition);
    }
    for (const [partition, fault] of outcome.faults) this.noteFault(partition, fault);
    return outcome;
  }

  private noteFault(partition: number, message: string): void {
    this.faults.set(partition, { message, retryAt: performance.now() + RETRY_MS });
  }

  /** The last figure stands until there is word of every partition. */
  private lag({ lag }: Progress): number | null {
    const isKnown = [...this.metadata.leaders.keys()].every((at) => this.lags.has(at) || this.faults.has(at));
    return isKnown && this.lags.size > 0 ? [...this.lags.values()].reduce((sum, behind) => sum + behind) : lag;
  }

  private failure(): Progress['failure'] {
    const [first, ...others] = [...this.faults.keys()].sort((a, b) => a - b);
    if (first === undefined) return undefined;
    const subject = `partition ${first}${others.length > 0 ? ` and ${others.length} more` : ''}`;
    return { message: `cannot read ${subject}: ${this.faults.get(first)!.message}`, stopped: false };
  }

  /** Each partition keeps its offset if the log that was read is still there, and otherwise starts at its oldest. */
  private async skipLost(progress: Progress, hasNewId: boolean): Promise<Partial<Progress>> {
    const { id, leaders } = this.metadata;
    const found = [];
    for (const [partition, address] of leaders) {
      if (!(partition in progress.offsets)) continue;
      if (!address) throw new Error(`cannot read partition ${partition}: it has no leader`);
      const leader = this.leaderAt(address);
      const earliest = (await leader.broker.bounds([partition], 'earliest')).get(partition);
      const latest = (await leader.broker.bounds([partition], 'latest')).get(partition);
      if (earliest === undefined || latest === undefined) throw new Error(`cannot read partition ${partition}`);
      const offset = BigInt(progress.offsets[partition]);
      const isSame = await leader.holds(id, partition, progress.fingerprints?.[partition]);
      found.push({ partition, earliest, isSame, isInRange: earliest <= offset && offset <= latest });
    }
    const isAnother = hasNewId || found.some(({ isSame }) => isSame === false);
    const offsets: Record<number, string> = {};
    const fingerprints: Record<number, Fingerprint> = {};
    for (const { partition, earliest, isSame, isInRange } of found) {
      const goesOn = isInRange && (isSame ?? !isAnother);
      offsets[partition] = goesOn ? progress.offsets[partition] : String(earliest);
      if (goesOn && isSame) fingerprints[partition] = progress.fingerprints![partition];
    }
    const firstPartitions = isAnother ? 0 : progress.firstPartitions;
    return { offsets, fingerprints, firstPartitions, topicId: id, skipExpired: undefined };
  }
}
