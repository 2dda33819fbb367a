/**
 * Reads one topic at offsets of our own choosing.
 *
 * It joins no consumer group: the offsets are kept with the rows, and kafkajs's group consumer would silently skip
 * those that have expired.
 */
import net from 'node:net';
import tls from 'node:tls';
import kafkajs, { type Cluster, type ISocketFactory, type PartitionAssigner, type SASLOptions } from 'kafkajs';
import type { Subscription } from '../../catalog/objects.ts';
import type { Offsets } from '../../catalog/progress.ts';
import { registerCodecs } from './codecs.ts';
import { committedRecords, offsetAfter, type FetchedPartition } from './committed.ts';
import type { Message } from './messages.ts';

/** kafkajs decodes on the main thread, so a fetch is kept small. A broker sends a larger first batch all the same. */
const PARTITION_BYTES = 256 * 1024;
const FETCH_BYTES = 1024 * 1024;
const FETCH_WAIT_MS = 250;
const METADATA_AGE_MS = 10_000;
const READ_COMMITTED = 1;
const CLOSED = 'the consumer has closed its connections';

export interface Fetched {
  readonly messages: readonly Message[];
  /** Where the next fetch starts. */
  readonly offsets: Offsets;
  /** Offsets between that and the ends of the partitions. */
  readonly lag: number;
}

export class OutOfRange extends Error {
  constructor(readonly partition: number) {
    super(`the offset of partition ${partition} is out of range`);
  }
}

/** kafkajs gives its connections to the brokers to a partition assigner, and to nothing else that is public. */
function clusterFor({ brokers, settings }: Subscription, socketFactory: ISocketFactory): Cluster {
  const { sasl_mechanism: mechanism = 'scram-sha-256', sasl_username: username, sasl_password: password } = settings;
  const kafka = new kafkajs.Kafka({
    clientId: 'varve',
    brokers: [...brokers],
    ssl: settings.tls && { ca: settings.tls_ca, cert: settings.tls_cert, key: settings.tls_key },
    sasl: username ? ({ mechanism, username, password } as SASLOptions) : undefined,
    socketFactory,
    connectionTimeout: 10_000,
    retry: { retries: 0 },
    logLevel: kafkajs.logLevel.NOTHING,
  });
  let connections!: Cluster;
  const takeCluster: PartitionAssigner = (context) => {
    connections = context.cluster;
    return kafkajs.PartitionAssigners.roundRobin(context);
  };
  kafka.consumer({
    groupId: 'unused',
    partitionAssigners: [takeCluster],
    allowAutoTopicCreation: false,
    metadataMaxAge: METADATA_AGE_MS,
  });
  return connections;
}

export class Topic {
  private readonly cluster: Cluster;
  private readonly name: string;
  private readonly sockets = new Set<net.Socket>();
  private closed = false;

  constructor(subscription: Subscription) {
    registerCodecs();
    this.cluster = clusterFor(subscription, (request) => this.openSocket(request));
    this.name = subscription.topic;
  }

  async connect(): Promise<void> {
    await this.cluster.connect();
    await this.cluster.addTargetTopic(this.name);
  }

  async partitions(): Promise<number[]> {
    await this.cluster.refreshMetadataIfNecessary();
    const partitions = this.cluster.findTopicPartitionMetadata(this.name).map(({ partitionId }) => partitionId);
    if (partitions.length === 0) throw new Error(`the topic "${this.name}" has no partitions`);
    return partitions;
  }

  async bounds(partitions: readonly number[], which: 'earliest' | 'latest'): Promise<Offsets> {
    const request = {
      topic: this.name,
      partitions: partitions.map((partition) => ({ partition })),
      fromBeginning: which === 'earliest',
    };
    const [reply] = await this.cluster.fetchTopicsOffset([request]);
    return Object.fromEntries(reply.partitions.map(({ partition, offset }) => [partition, offset]));
  }

  /** With `wait`, a broker that has nothing new holds its answer back for a moment. */
  async fetch(from: Offsets, wait: boolean): Promise<Fetched> {
    const leaders = this.cluster.findLeaderForPartitions(this.name, Object.keys(from).map(Number));
    const replies = await Promise.all(
      Object.entries(leaders).map(([nodeId, partitions]) => this.fetchFrom(nodeId, partitions, from, wait)),
    );
    const offsets = { ...from };
    let lag = 0;
    const messages = replies.flat().flatMap((fetched) => {
      const { partition, highWatermark, lastStableOffset = '-1' } = fetched;
      const next = offsetAfter(fetched, BigInt(from[partition]));
      offsets[partition] = String(next);
      lag += Math.max(0, Number(BigInt(lastStableOffset === '-1' ? highWatermark : lastStableOffset) - next));
      return committedRecords(fetched, BigInt(from[partition])).map(({ offset, key, value }) => ({
        partition,
        offset,
        key,
        value,
      }));
    });
    return { messages, offsets, lag };
  }

  /** Fails the calls under way, where kafkajs would wait for a silent broker to answer them. */
  close(): void {
    this.closed = true;
    for (const socket of this.sockets) socket.destroy(new Error(CLOSED));
    this.cluster.disconnect().catch(() => {});
  }

  private openSocket({ host, port, ssl, onConnect }: Parameters<ISocketFactory>[0]): net.Socket {
    const servername = net.isIP(host) ? undefined : host;
    const socket = ssl
      ? tls.connect({ host, port, servername, ...ssl }, onConnect)
      : net.connect({ host, port }, onConnect);
    this.sockets.add(socket.setKeepAlive(true, 60_000).once('close', () => this.sockets.delete(socket)));
    return this.closed ? socket.destroy(new Error(CLOSED)) : socket;
  }

  private async fetchFrom(
    nodeId: string,
    partitions: readonly number[],
    from: Offsets,
    wait: boolean,
  ): Promise<FetchedPartition[]> {
    const broker = await this.cluster.findBroker({ nodeId });
    const wanted = partitions.map((partition) => ({
      partition,
      fetchOffset: from[partition],
      maxBytes: PARTITION_BYTES,
    }));
    const { responses } = await broker
      .fetch({
        isolationLevel: READ_COMMITTED,
        maxWaitTime: wait ? FETCH_WAIT_MS : 0,
        maxBytes: FETCH_BYTES,
        topics: [{ topic: this.name, partitions: wanted }],
      })
      .catch((error) => {
        throw error.name === 'KafkaJSOffsetOutOfRange' ? new OutOfRange(error.partition) : error;
      });
    return (responses as { partitions: FetchedPartition[] }[]).flatMap((response) => response.partitions);
  }
}
