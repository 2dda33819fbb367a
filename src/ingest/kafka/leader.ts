/**
 * Reads the partitions that one broker leads.
 *
 * Invariant: messages are returned only if the log still holds what was read from it before. A topic's id shows that
 * where the broker has ids. Otherwise the last record that was read is fetched again, after the new ones, and compared.
 */
import type { Fingerprint, Progress } from '../../catalog/progress.ts';
import type { Pool } from '../../runtime/pool.ts';
import type { Broker, PartitionLog } from './client/broker.ts';
import type { PartitionEnd } from './client/unpack.ts';
import type { Messages } from './messages.ts';
import { matchTask, unpackTask } from './tasks.ts';

const FETCH = { waitMs: 500, partitionBytes: 2 ** 20, bytes: 4 * 2 ** 20 };
const ONE_BATCH = { waitMs: 0, partitionBytes: 1, bytes: 1 };
const OUT_OF_RANGE = 'OFFSET_OUT_OF_RANGE';

/** The messages that come next are gone, so the subscription stops until someone accepts that. */
export class MessagesLost extends Error {
  constructor(fault: string) {
    super(`${fault}. To accept the loss and go on from the oldest message, use ALTER SUBSCRIPTION ... SKIP (expired).`);
  }
}

export interface Poll {
  readonly messages?: Messages;
  readonly ends: readonly (PartitionEnd & { readonly lag: number })[];
  /** By partition, why it could not be read. */
  readonly faults: ReadonlyMap<number, string>;
}

export class Leader {
  /** The partitions that have been compared on this connection. */
  private readonly compared = new Set<number>();

  constructor(
    readonly broker: Broker,
    private readonly pool: Pool,
  ) {}

  /** `from` has the offsets, which for a partition that is read for the first time are not in `progress`. */
  async poll(id: string | undefined, from: ReadonlyMap<number, bigint>, progress: Progress): Promise<Poll> {
    const waitMs = [...from.keys()].every((partition) => this.compared.has(partition)) ? FETCH.waitMs : 0;
    const faults = new Map<number, string>();
    const logs: PartitionLog[] = [];
    for (const log of await this.broker.fetch(id, from, { ...FETCH, waitMs })) {
      const fault = log.error ?? (await this.checkContinuity(id, log, progress));
      if (fault === OUT_OF_RANGE && log.partition in progress.offsets) await this.checkRange(log);
      if (fault) faults.set(log.partition, fault);
      else logs.push(log);
    }
    const { messages, ends } = logs.some(({ bytes }) => bytes.length > 0)
      ? await this.pool.run(unpackTask, logs)
      : { messages: undefined, ends: logs.map(({ partition, from }): PartitionEnd => ({ partition, next: from })) };
    for (const { partition, damage } of ends) if (damage) faults.set(partition, damage);
    const lagOf = (at: number): number => Math.max(0, Number(logs[at].end - ends[at].next));
    return { messages, ends: ends.map((end, at) => ({ ...end, lag: lagOf(at) })), faults };
  }

  /** Whether the partition has that very record; undefined if compaction or retention has removed it. */
  async holds(id: string | undefined, partition: number, fingerprint?: Fingerprint): Promise<boolean | undefined> {
    if (!fingerprint) return undefined;
    const [log] = await this.broker.fetch(id, new Map([[partition, BigInt(fingerprint[0])]]), ONE_BATCH);
    if (log?.error === OUT_OF_RANGE) return undefined;
    if (!log || log.error) throw new Error(log?.error ?? 'the broker is throttling this client');
    return this.pool.run(matchTask, [log.bytes, fingerprint]);
  }

  /** Returns the reason if it cannot tell for now. */
  private async checkContinuity(
    id: string | undefined,
    { partition, bytes }: PartitionLog,
    { fingerprints }: Progress,
  ): Promise<string | undefined> {
    if (this.compared.has(partition) && (bytes.length === 0 || (id && this.broker.fetchesById))) return undefined;
    const fingerprint = fingerprints?.[partition];
    const verdict = await this.holds(id, partition, fingerprint).catch((error: Error) => error.message);
    if (typeof verdict === 'string') return verdict;
    if (verdict === false)
      throw new MessagesLost(
        `offset ${fingerprint![0]} of partition ${partition} is no longer the message that was read there: ` +
          'the topic has been truncated or made anew',
      );
    this.compared.add(partition);
    return undefined;
  }

  private async checkRange({ partition, from }: PartitionLog): Promise<void> {
    const earliest = (await this.broker.bounds([partition], 'earliest')).get(partition);
    if (earliest === undefined) return;
    const fault =
      from < earliest
        ? `has expired: the broker's messages now start at ${earliest}`
        : 'is beyond the end: the topic has been truncated or made anew';
    throw new MessagesLost(`offset ${from} of partition ${partition} ${fault}`);
  }
}
