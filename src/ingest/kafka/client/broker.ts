/**
 * One connection to a broker, and the three requests that a subscription makes.
 *
 * kafka-ts frames, encodes and chooses versions. Only the answer to a fetch is read here, because kafka-ts would turn
 * the records into text on the main thread without verifying them.
 */
import { API, API_ERROR, KafkaTSApiError } from 'kafka-ts';
import { Connection } from 'kafka-ts/dist/connection.js';
import type { Api } from 'kafka-ts/dist/utils/api.js';
import type { Decoder } from 'kafka-ts/dist/utils/decoder.js';
import type { SubscriptionSettings } from '../../../catalog/subscriptions.ts';
import { logInByScram } from './scram.ts';

const TIMEOUTS = { connectTimeout: 10_000, requestTimeout: 20_000 };
const READ_COMMITTED = 1;
const BOUNDS = { earliest: -2n, latest: -1n };
/** The first versions of Fetch that have each feature. */
const FETCH_SINCE = { logStart: 5, sessions: 7, readReplica: 11, compact: 12, topicIds: 13 };

export interface TopicMetadata {
  /** Absent before Kafka 2.8. */
  readonly id?: string;
  /** By partition, its leader's `host:port`. */
  readonly leaders: ReadonlyMap<number, string | undefined>;
}

export interface PartitionLog {
  readonly partition: number;
  readonly from: bigint;
  /** Kafka's name for it. */
  readonly error?: string;
  /** The offset up to which every transaction has ended. */
  readonly end: bigint;
  readonly aborted: readonly { readonly producer: bigint; readonly first: bigint }[];
  readonly bytes: Uint8Array;
}

export interface FetchLimits {
  readonly waitMs: number;
  /** A broker sends a larger first batch all the same. */
  readonly partitionBytes: number;
  readonly bytes: number;
}

function errorName(code: number): string | undefined {
  return code === 0
    ? undefined
    : (Object.entries(API_ERROR).find(([, known]) => known === code)?.[0] ?? `error ${code}`);
}

function upTo<Request, Response>(version: number, api: Api<Request, Response>): Api<Request, Response> {
  return api.apiVersion <= version ? api : upTo(version, api.fallback!);
}

function readFetch(version: number, decoder: Decoder): Omit<PartitionLog, 'from'>[] {
  const isCompact = version >= FETCH_SINCE.compact;
  const tagged = <Item>(item: Item): Item => (isCompact && decoder.readTagBuffer(), item);
  const list = <Item>(read: () => Item): Item[] =>
    isCompact ? decoder.readCompactArray(() => tagged(read())) : decoder.readArray(read);
  const readPartition = (): Omit<PartitionLog, 'from'> => {
    const [partition, error] = [decoder.readInt32(), errorName(decoder.readInt16())];
    const [highWatermark, lastStable] = [decoder.readInt64(), decoder.readInt64()];
    if (version >= FETCH_SINCE.logStart) decoder.readInt64();
    const aborted = list(() => ({ producer: decoder.readInt64(), first: decoder.readInt64() }));
    if (version >= FETCH_SINCE.readReplica) decoder.readInt32();
    const bytes = (isCompact ? decoder.readCompactBytes() : decoder.readBytes()) ?? new Uint8Array();
    return { partition, error, end: lastStable < 0n ? highWatermark : lastStable, aborted, bytes };
  };
  // The throttle time, the session and the topic are read and not used.
  decoder.readInt32();
  if (version >= FETCH_SINCE.sessions) {
    const error = errorName(decoder.readInt16());
    if (error) throw new Error(error);
    decoder.readInt32();
  }
  const topics = list(() => {
    if (version >= FETCH_SINCE.topicIds) decoder.readUUID();
    else if (isCompact) decoder.readCompactString();
    else decoder.readString();
    return list(readPartition);
  });
  return tagged(topics).flat();
}

type FetchRequest = Parameters<typeof API.FETCH.request>[1];

function undecoded(api: typeof API.FETCH): Api<FetchRequest, ReturnType<typeof readFetch>> {
  const fallback = api.fallback && undecoded(api.fallback);
  return { ...api, fallback, response: (decoder) => readFetch(api.apiVersion, decoder) };
}

const FETCH_BY_ID = undecoded(upTo(FETCH_SINCE.topicIds, API.FETCH));
const FETCH_BY_NAME = upTo(FETCH_SINCE.topicIds - 1, FETCH_BY_ID);
/** These are the earliest versions that do what is needed, and so the ones that most brokers answer rightly. */
const API_VERSIONS = upTo(0, API.API_VERSIONS);
const LIST_OFFSETS = upTo(2, API.LIST_OFFSETS);

/** kafka-ts fails a whole request for one partition's error, but keeps the answer. */
function answerOf<Response>(request: Promise<Response>): Promise<Response> {
  return request.catch((error) => (error instanceof KafkaTSApiError ? error.response : Promise.reject(error)));
}

export class Broker {
  /** Whether a fetch names the topic by its id, so that it cannot be answered from another topic of the same name. */
  fetchesById = false;
  private readonly connection: Connection;
  private ready: Promise<void> | undefined;

  constructor(
    address: string,
    private readonly topic: string,
    private readonly settings: SubscriptionSettings,
  ) {
    const [, host, port] = /^(.*):(\d+)$/.exec(address)!;
    const { tls, tls_ca: ca, tls_cert: cert, tls_key: key } = settings;
    const connection = { host, port: Number(port) };
    this.connection = new Connection({
      clientId: 'varve',
      connection,
      ssl: tls ? { ca, cert, key } : null,
      ...TIMEOUTS,
    });
  }

  async metadata(): Promise<TopicMetadata> {
    const request = { topics: [{ id: null, name: this.topic }], allowTopicAutoCreation: false };
    await this.connect();
    const { brokers, topics, errorCode } = await answerOf(this.connection.sendRequest(API.METADATA, request));
    const error = errorName(errorCode || topics[0].errorCode);
    if (error) throw new Error(`cannot read the topic "${this.topic}": ${error}`);
    const [{ topicId, partitions }] = topics;
    if (partitions.length === 0) throw new Error(`the topic "${this.topic}" has no partitions`);
    const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, `${host}:${port}`]));
    return {
      id: /[^0]/.test(topicId ?? '') ? topicId : undefined,
      leaders: new Map(partitions.map(({ partitionIndex, leaderId }) => [partitionIndex, addresses.get(leaderId)])),
    };
  }

  /** Leaves out the partitions for which the broker gives an error. */
  async bounds(wanted: readonly number[], which: keyof typeof BOUNDS): Promise<Map<number, bigint>> {
    if (wanted.length === 0) return new Map();
    const partitions = wanted.map((at) => ({ partitionIndex: at, currentLeaderEpoch: -1, timestamp: BOUNDS[which] }));
    const request = { replicaId: -1, isolationLevel: READ_COMMITTED, topics: [{ name: this.topic, partitions }] };
    await this.connect();
    const { topics } = await answerOf(this.connection.sendRequest(LIST_OFFSETS, request));
    const found = topics.flatMap((topic) => topic.partitions).filter(({ errorCode }) => errorCode === 0);
    return new Map(found.map(({ partitionIndex, offset }) => [partitionIndex, offset]));
  }

  async fetch(id: string | undefined, from: ReadonlyMap<number, bigint>, limits: FetchLimits): Promise<PartitionLog[]> {
    const unchecked = { currentLeaderEpoch: -1, lastFetchedEpoch: -1, logStartOffset: -1n };
    const partitions = Array.from(from, ([partition, fetchOffset]) => {
      return { partition, fetchOffset, partitionMaxBytes: limits.partitionBytes, ...unchecked };
    });
    await this.connect();
    const logs = await this.connection.sendRequest(id ? FETCH_BY_ID : FETCH_BY_NAME, {
      maxWaitMs: limits.waitMs,
      minBytes: 1,
      maxBytes: limits.bytes,
      isolationLevel: READ_COMMITTED,
      sessionId: 0,
      sessionEpoch: -1,
      topics: [{ topicId: id ?? '', topicName: this.topic, partitions }],
      forgottenTopicsData: [],
      rackId: '',
    });
    return logs.map((log) => ({ ...log, from: from.get(log.partition)! }));
  }

  /** Fails the requests under way, and all later ones. */
  close(): void {
    this.ready ??= Promise.resolve();
    this.connection.disconnect().catch(() => {});
  }

  private connect(): Promise<void> {
    return (this.ready ??= this.greet());
  }

  private async greet(): Promise<void> {
    const { connection } = this;
    await connection.connect();
    const { versions } = await connection.sendRequest(API_VERSIONS, {});
    const byKey = Object.fromEntries(versions.map((range) => [range.apiKey, range]));
    connection.setVersions(byKey);
    this.fetchesById = byKey[API.FETCH.apiKey]?.maxVersion >= FETCH_SINCE.topicIds;
    const { sasl_mechanism: mechanism = 'scram-sha-256', sasl_username: user, sasl_password: password } = this.settings;
    if (!user) return;
    const exchange = async (message: string): Promise<string> =>
      String((await connection.sendRequest(API.SASL_AUTHENTICATE, { authBytes: Buffer.from(message) })).authBytes);
    try {
      await connection.sendRequest(API.SASL_HANDSHAKE, { mechanism: mechanism.toUpperCase() });
      if (mechanism === 'plain') await exchange(`\0${user}\0${password}`);
      else await logInByScram(mechanism === 'scram-sha-256' ? 'sha256' : 'sha512', user, password!, exchange);
    } catch (error) {
      throw new Error(`SASL authentication failed: ${(error as Error).message}`, { cause: error });
    }
  }
}
