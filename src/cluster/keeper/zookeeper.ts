/** A `Keeper` on node-zookeeper-client. All that the client leaves undone is done here. */
import type { Socket } from 'node:net';
import zookeeper, { type Client, type Exception, type Transaction } from 'node-zookeeper-client';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { retryUnavailable, Unavailable, within } from '../retry.ts';
import { leaseLost, Unanswered, type Keeper, type Operation, type WriteOutcome } from './keeper.ts';

const { ACL, CreateMode, Id, Permission } = zookeeper;

/** This is well under the megabyte at which the server drops the connection. */
const MAX_REQUEST_BYTES = 512 * 1024;
const CONNECT_WAIT_MS = 500;
const RECONNECT_PAUSE_MS = 100;
/** A server that is silent for half the lease is left for another, while there is time to keep the session. */
const CHECKS_PER_LEASE = 8;
const SILENT_CHECKS = 4;
/** ACLs are not inherited, so every node is given this one. */
const OURS = [new ACL(Permission.ALL, new Id('auth', ''))];
const MODES = { ephemeral: CreateMode.EPHEMERAL, numbered: CreateMode.EPHEMERAL_SEQUENTIAL };
const REFUSALS: Readonly<Record<string, WriteOutcome>> = {
  NODE_EXISTS: 'exists',
  NO_NODE: 'missing',
  NOT_EMPTY: 'not empty',
};

export interface ZooKeeperOptions {
  /** `host:port`, separated by commas. */
  readonly servers: string;
  /** It is absolute, and is not `/`. */
  readonly root: string;
  readonly password: string;
  /** The session's timeout in milliseconds, which the server may bound. */
  readonly lease: number;
}

type Reply<Result> = (error: Error | Exception | null, result: Result) => void;

interface Connection {
  readonly socket?: Socket;
  pendingBuffer: Buffer | null;
  /** The number of the next request. */
  xid: number;
}

/** A request's number is a signed 32-bit integer whose negative values are reserved, and the client never wraps it. */
function wrapRequestNumbers(connection: Connection): void {
  let next = connection.xid;
  Object.defineProperty(connection, 'xid', {
    get: () => next,
    set: (value: number) => (next = value < 2 ** 31 ? value : 1),
  });
}

/** Fails with 28000 when the root belongs to a cluster with another secret. */
export async function openZooKeeper(options: ZooKeeperOptions): Promise<Keeper> {
  const session = new ZooKeeperSession(options);
  try {
    await retryUnavailable(() => session.makeRoot());
    return session;
  } catch (error) {
    await session.close();
    throw error;
  }
}

class ZooKeeperSession implements Keeper {
  readonly ended: Promise<void>;
  private readonly client: Client;
  /** The client has no read timeout and no public way to leave a server. This is private to it, so its version is pinned. */
  private readonly connection: Connection;
  private readonly watchdog: NodeJS.Timeout;
  private readonly unanswered = new Set<(error: Error) => void>();
  private readonly awaitingConnection = new Set<() => void>();
  private state: 'connecting' | 'connected' | 'ended' = 'connecting';
  private admitted = false;
  private silentChecks = 0;
  private markEnded!: () => void;

  constructor(private readonly options: ZooKeeperOptions) {
    const { servers, lease, password } = options;
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
    this.client = zookeeper.createClient(servers, { sessionTimeout: lease, spinDelay: RECONNECT_PAUSE_MS, retries: 0 });
    this.connection = (this.client as unknown as { connectionManager: Connection }).connectionManager;
    wrapRequestNumbers(this.connection);
    this.client.addAuthInfo('digest', Buffer.from(`varve:${password}`));
    this.client.on('connected', () => this.connected());
    this.client.on('disconnected', () => this.disconnected());
    this.client.on('expired', () => this.end());
    this.client.connect();
    this.watchdog = setInterval(() => this.checkSilence(), lease / CHECKS_PER_LEASE);
  }

  /** The folders above the root are left open, since others may share them. */
  async makeRoot(): Promise<void> {
    const { root } = this.options;
    for (let end = 0; (end = root.indexOf('/', end + 1)) > 0;) {
      const parent = root.slice(0, end);
      if (await this.call((reply) => this.client.exists(parent, reply))) continue;
      await this.call((reply) => this.client.create(parent, reply));
    }
    if (!(await this.read(''))) await this.write([{ create: '' }]);
    this.admitted = true;
  }

  async write(operations: readonly Operation[]): Promise<WriteOutcome> {
    const bytes = operations.reduce((sum, step) => sum + (('data' in step && step.data?.length) || 0), 0);
    if (bytes > MAX_REQUEST_BYTES) throw new SqlError('54000', `${bytes} bytes are too many for ZooKeeper`);
    const transaction = this.client.transaction();
    for (const operation of operations) this.add(transaction, operation);
    const outcome = await this.call<unknown[]>((reply) => transaction.commit(reply));
    return typeof outcome === 'string' ? outcome : 'done';
  }

  async read(path: string): Promise<Buffer | undefined> {
    const data = await this.call<Buffer | undefined>((reply) => this.client.getData(this.options.root + path, reply));
    return typeof data === 'string' ? undefined : (data ?? Buffer.alloc(0));
  }

  async children(path: string, changed?: () => void): Promise<string[]> {
    const full = this.options.root + path;
    const names = await this.call<string[]>((reply) =>
      changed ? this.client.getChildren(full, changed, reply) : this.client.getChildren(full, reply),
    );
    return typeof names === 'string' ? [] : names.sort();
  }

  async close(): Promise<void> {
    if (this.state === 'ended') return;
    const wasConnected = this.state === 'connected';
    const disconnected = new Promise<void>((resolve) => this.client.once('disconnected', resolve));
    this.end();
    this.client.close();
    if (wasConnected) await within(CONNECT_WAIT_MS, disconnected);
    this.connection.socket?.destroy();
  }

  /** The client drops data that is not a Buffer. */
  private add(transaction: Transaction, operation: Operation): void {
    const { root } = this.options;
    if ('create' in operation) {
      const { create, data = Buffer.alloc(0), kind } = operation;
      transaction.create(root + create, asBuffer(data), OURS, kind ? MODES[kind] : CreateMode.PERSISTENT);
    } else if ('set' in operation) {
      transaction.setData(root + operation.set, asBuffer(operation.data));
    } else if ('check' in operation) {
      transaction.check(root + operation.check);
    } else {
      transaction.remove(root + operation.remove);
    }
  }

  /** A call that the client queued while disconnected might never be answered, or go out ahead of the password. */
  private async call<Result>(send: (reply: Reply<Result>) => void): Promise<Result | WriteOutcome> {
    if (this.state === 'connecting') await this.connectionOrTimeout();
    if (this.state === 'ended') throw leaseLost();
    if (this.state === 'connecting') throw new Unavailable(`ZooKeeper cannot be reached at ${this.options.servers}`);
    return new Promise((resolve, reject) => {
      this.unanswered.add(reject);
      send((error, result) => {
        this.unanswered.delete(reject);
        this.silentChecks = 0;
        if (!error) resolve(result);
        else if (Object.hasOwn(REFUSALS, error.name)) resolve(REFUSALS[error.name]);
        else reject(error.name === 'NO_AUTH' && !this.admitted ? this.denied() : new Unanswered());
      });
    });
  }

  private denied(): SqlError {
    return new SqlError('28000', `${this.options.root} in ZooKeeper is not open to this VARVE_CLUSTER_SECRET`);
  }

  private connectionOrTimeout(): Promise<void> {
    return new Promise((resolve) => {
      const proceed = (): void => {
        clearTimeout(timer);
        this.awaitingConnection.delete(proceed);
        resolve();
      };
      const timer = setTimeout(proceed, CONNECT_WAIT_MS);
      this.awaitingConnection.add(proceed);
    });
  }

  private connected(): void {
    if (this.state === 'ended') return;
    this.state = 'connected';
    this.silentChecks = 0;
    for (const proceed of this.awaitingConnection) proceed();
  }

  private disconnected(): void {
    if (this.state === 'connected') this.state = 'connecting';
    // The client would put half a reply from the old server in front of the new one's.
    this.connection.pendingBuffer = null;
    for (const reject of this.unanswered) reject(new Unanswered());
    this.unanswered.clear();
  }

  private end(): void {
    this.state = 'ended';
    clearInterval(this.watchdog);
    this.disconnected();
    this.markEnded();
  }

  /** Counts checks and not time, so that a pause of this process is not blamed on the server. */
  private checkSilence(): void {
    const expectsAnswer = this.state === 'connecting' || this.unanswered.size > 0;
    this.silentChecks = expectsAnswer ? this.silentChecks + 1 : 0;
    if (this.silentChecks < SILENT_CHECKS) return;
    this.silentChecks = 0;
    this.connection.socket?.destroy();
  }
}
