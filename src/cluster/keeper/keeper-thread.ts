/**
 * Runs a ZooKeeper session on a thread of its own, so that a statement which holds up the main thread costs the node
 * neither its session nor its place in the cluster. A process that is frozen or dead still loses both.
 */
import { Worker, type MessagePort } from 'node:worker_threads';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { Unavailable } from '../retry.ts';
import { leaseLost, Unanswered, type Keeper, type Operation, type WriteOutcome } from './keeper.ts';
import { openZooKeeper, type ZooKeeperOptions } from './zookeeper.ts';

const PULSE_MS = 250;
/** A main thread that has been silent for this many pulses, about two minutes, is taken to be stuck for good. */
const MOST_SILENT_PULSES = 480;
/** Calls are numbered from 1. This number stands for the opening of the session. */
const OPENING = 0;

type Call =
  | { readonly method: 'write'; readonly operations: readonly Operation[] }
  | { readonly method: 'read'; readonly path: string }
  | { readonly method: 'children'; readonly path: string; readonly watches: boolean }
  | { readonly method: 'close' };

interface Renewal {
  readonly path: string;
  readonly fields: object;
}

type Request = (Call & { readonly id: number }) | { readonly method: 'pulse'; readonly renewal?: Renewal };

interface Failure {
  readonly code: string;
  readonly message: string;
  readonly kind: 'unanswered' | 'unavailable' | 'other';
}

type Report =
  | { readonly event: 'reply'; readonly id: number; readonly result?: unknown; readonly failure?: Failure }
  | { readonly event: 'changed'; readonly path: string }
  | { readonly event: 'ended' };

function failureOf(error: SqlError): Failure {
  const kind = error instanceof Unanswered ? 'unanswered' : error instanceof Unavailable ? 'unavailable' : 'other';
  return { code: error.code ?? 'XX000', message: error.message, kind };
}

function errorOf({ code, message, kind }: Failure): SqlError {
  return kind === 'unanswered'
    ? new Unanswered()
    : kind === 'unavailable'
      ? new Unavailable(message)
      : new SqlError(code, message);
}

/** This is the whole work of the session's thread. */
export async function serveKeeper(port: MessagePort, options: ZooKeeperOptions): Promise<void> {
  const report = (message: Report): void => port.postMessage(message);
  const reply = (id: number, work: Promise<unknown>): Promise<void> =>
    work.then(
      (result) => report({ event: 'reply', id, result }),
      (error) => report({ event: 'reply', id, failure: failureOf(error) }),
    );
  let keeper: Keeper | undefined;
  await reply(
    OPENING,
    openZooKeeper(options).then((opened) => void (keeper = opened)),
  );
  if (!keeper) return;
  const session = keeper;
  void session.ended.then(() => report({ event: 'ended' }));

  let renewal: Renewal | undefined;
  let [silentPulses, standIns] = [0, 0];
  setInterval(() => {
    if (++silentPulses > MOST_SILENT_PULSES) return void session.close();
    if (silentPulses < 3 || !renewal) return;
    const data = Buffer.from(JSON.stringify({ ...renewal.fields, standIns: ++standIns }));
    // The main thread learns of any fault from its own next renewal.
    session.write([{ set: renewal.path, data }]).catch(() => {});
  }, PULSE_MS);

  const watchers = new Map<string, () => void>();
  port.on('message', (request: Request) => {
    silentPulses = 0;
    if (request.method === 'pulse') return void (renewal = request.renewal ?? renewal);
    const { id } = request;
    if (request.method === 'write') return void reply(id, session.write(request.operations));
    if (request.method === 'read') return void reply(id, session.read(request.path));
    if (request.method === 'close') return void reply(id, session.close());
    const { path, watches } = request;
    if (!watchers.has(path)) watchers.set(path, () => report({ event: 'changed', path }));
    void reply(id, session.children(path, watches ? watchers.get(path) : undefined));
  });
}

class ThreadKeeper implements Keeper {
  readonly ended: Promise<void>;
  private readonly pending = new Map<number, { resolve(result: unknown): void; reject(error: Error): void }>();
  /** One function may watch a path again and again, and is then called once. */
  private readonly watches = new Map<string, Set<() => void>>();
  readonly opened = this.replyTo(OPENING);
  private readonly pulse = setInterval(() => this.send({ method: 'pulse' }), PULSE_MS);
  private renewed = '';
  private lastId = OPENING;
  private isEnded = false;
  private closing: Promise<void> | undefined;
  private markEnded!: () => void;

  constructor(private readonly worker: Worker) {
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
    worker.on('message', (report: Report) => this.receive(report));
  }

  write(operations: readonly Operation[]): Promise<WriteOutcome> {
    // A view would take the whole of its buffer with it.
    const copied = operations.map((step) =>
      'data' in step && step.data ? { ...step, data: new Uint8Array(step.data) } : step,
    );
    return this.call({ method: 'write', operations: copied }) as Promise<WriteOutcome>;
  }

  async read(path: string): Promise<Buffer | undefined> {
    const data = (await this.call({ method: 'read', path })) as Uint8Array | undefined;
    return data && asBuffer(data);
  }

  async children(path: string, changed?: () => void): Promise<string[]> {
    if (changed) this.watches.set(path, (this.watches.get(path) ?? new Set<() => void>()).add(changed));
    return (await this.call({ method: 'children', path, watches: changed !== undefined })) as string[];
  }

  renewWhileStalled(path: string, fields: object): void {
    const renewed = JSON.stringify([path, fields]);
    if (renewed !== this.renewed && !this.isEnded) this.send({ method: 'pulse', renewal: { path, fields } });
    this.renewed = renewed;
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    const closed = this.call({ method: 'close' });
    this.isEnded = true;
    this.markEnded();
    await closed;
    await this.stopThread();
  }

  async stopThread(): Promise<void> {
    clearInterval(this.pulse);
    await this.worker.terminate();
    for (const { reject } of this.pending.values()) reject(new Unanswered());
  }

  private send(request: Request): void {
    this.worker.postMessage(request);
  }

  private call(call: Call): Promise<unknown> {
    if (this.isEnded) return Promise.reject(leaseLost());
    this.send({ ...call, id: ++this.lastId });
    return this.replyTo(this.lastId);
  }

  private replyTo(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => this.pending.set(id, { resolve, reject }));
  }

  private receive(report: Report): void {
    if (report.event === 'ended') return void this.close();
    if (report.event === 'changed') {
      const watchers = this.watches.get(report.path);
      this.watches.delete(report.path);
      return watchers?.forEach((changed) => changed());
    }
    const { resolve, reject } = this.pending.get(report.id)!;
    this.pending.delete(report.id);
    if (report.failure) reject(errorOf(report.failure));
    else resolve(report.result);
  }
}

/** `entry` is the module that calls `serveKeeper`. This fails as `openZooKeeper` does. */
export async function openKeeperThread(entry: URL, options: ZooKeeperOptions): Promise<Keeper> {
  const keeper = new ThreadKeeper(new Worker(entry, { workerData: options }));
  try {
    await keeper.opened;
    return keeper;
  } catch (error) {
    await keeper.stopThread();
    throw error;
  }
}
