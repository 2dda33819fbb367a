/** Calls between nodes. Inputs and outputs are plain data; a call to this node itself is not serialised. */
import { deserialize, serialize } from 'node:v8';
import { Interrupt } from '../../runtime/interrupt.ts';
import { SqlError, type ErrorFields } from '../../types/errors.ts';
import { Unavailable } from '../retry.ts';
import type { Link, LinkEvents, Network } from './network.ts';

/** A link is closed when the other end has been silent for so many pings. */
const PINGS_PER_TIMEOUT = 6;
const CANCELLED = new SqlError('57014', 'canceling statement due to user request');

export interface Call<Input, Output> {
  readonly name: string;
  /** It is never set, and only carries the types. */
  readonly signature?: (input: Input) => Output;
}

export function defineCall<Input, Output = void>(name: string): Call<Input, Output> {
  return { name };
}

export interface Request {
  /** Raised when the caller gives up or its link closes. */
  readonly interrupt: Interrupt;
  /** Run when the caller's link closes. */
  readonly onHangUp: Set<() => void>;
  hasHungUp(): boolean;
}

export type Handler<Input, Output> = (input: Input, request: Request) => Output | Promise<Output>;

interface Failure {
  readonly code: string;
  readonly message: string;
  readonly fields: ErrorFields;
  readonly passing: boolean;
}

type Message =
  /** Comes first. An address may have passed to a node of another cluster with the same secret. */
  | { readonly kind: 'hello'; readonly cluster: string; readonly address: string }
  | { readonly kind: 'call'; readonly id: number; readonly name: string; readonly input: unknown }
  | { readonly kind: 'cancel'; readonly id: number }
  | { readonly kind: 'reply'; readonly id: number; readonly output?: unknown; readonly failure?: Failure }
  | { readonly kind: 'ping' };

/** One end of a link. */
class Channel implements LinkEvents {
  readonly onHangUp = new Set<() => void>();
  link!: Link;
  private readonly calling = new Map<number, PromiseSettlers & { readonly measure?: (bytes: number) => void }>();
  private readonly serving = new Map<number, Interrupt>();
  private lastId = 0;
  private silentPings = 0;
  private open = true;

  constructor(
    private readonly rpc: Rpc,
    /** The other end's address. A caller gives its own in its first message. */
    public peer: string | undefined,
  ) {}

  call(name: string, input: unknown, interrupt?: Interrupt, measure?: (bytes: number) => void): Promise<unknown> {
    const id = ++this.lastId;
    const reply = new Promise((resolve, reject) => {
      this.send({ kind: 'call', id, name, input });
      this.calling.set(id, { resolve, reject, measure });
    });
    if (!interrupt) return reply;
    return interrupt.race(reply).finally(() => this.calling.has(id) && this.send({ kind: 'cancel', id }));
  }

  heard(): void {
    this.silentPings = 0;
  }

  received(bytes: Uint8Array): void {
    if (!this.open) return;
    this.heard();
    const message = deserialize(bytes) as Message;
    if (message.kind === 'hello' && message.cluster !== this.rpc.cluster) return this.closed();
    if (message.kind === 'hello') this.peer = message.address;
    if (message.kind === 'call') void this.answer(message.id, message.name, message.input);
    if (message.kind === 'cancel') this.serving.get(message.id)?.raise(CANCELLED);
    if (message.kind !== 'reply') return;
    this.calling.get(message.id)?.measure?.(bytes.length);
    this.settle(message.id, message.output, message.failure);
  }

  ping(): void {
    if (++this.silentPings > PINGS_PER_TIMEOUT) this.closed();
    else this.send({ kind: 'ping' });
  }

  closed(): void {
    if (!this.open) return;
    this.open = false;
    this.link.close();
    const lost = new Unavailable(`the node at ${this.peer} cannot be reached`);
    for (const { reject } of this.calling.values()) reject(lost);
    for (const interrupt of this.serving.values()) interrupt.raise(lost);
    for (const hangUp of this.onHangUp) hangUp();
  }

  send(message: Message): void {
    if (this.open) this.link.send(serialize(message));
  }

  private async answer(id: number, name: string, input: unknown): Promise<void> {
    const interrupt = new Interrupt();
    this.serving.set(id, interrupt);
    try {
      const output = await this.rpc.handle(name, input, {
        interrupt,
        onHangUp: this.onHangUp,
        hasHungUp: () => !this.open,
      });
      this.send({ kind: 'reply', id, output });
    } catch (error) {
      const { code, message, fields } = error instanceof SqlError ? error : this.rpc.internalError(error);
      this.send({ kind: 'reply', id, failure: { code, message, fields, passing: error instanceof Unavailable } });
    } finally {
      this.serving.delete(id);
    }
  }

  private settle(id: number, output: unknown, failure?: Failure): void {
    const { resolve, reject } = this.calling.get(id)!;
    this.calling.delete(id);
    if (!failure) resolve(output);
    else if (failure.passing) reject(new Unavailable(failure.message));
    else reject(new SqlError(failure.code, failure.message, failure.fields));
  }
}

interface PromiseSettlers {
  readonly resolve: (output: unknown) => void;
  readonly reject: (error: unknown) => void;
}

export class Rpc {
  address = '';
  /** Its id. No call is taken until this is set. */
  cluster = '';
  private readonly handlers = new Map<string, Handler<never, unknown>>();
  private readonly outgoing = new Map<string, Channel>();
  private readonly channels = new Set<Channel>();
  private pinger: NodeJS.Timeout | undefined;

  constructor(
    private readonly network: Network,
    private readonly report: (error: unknown) => void,
  ) {}

  /** A link that is silent for `timeout` milliseconds is closed. */
  async start(timeout: number): Promise<void> {
    this.address = await this.network.listen((link) => Object.assign(this.newChannel(undefined), { link }));
    this.pinger = setInterval(() => this.channels.forEach((channel) => channel.ping()), timeout / PINGS_PER_TIMEOUT);
  }

  /** Takes the place of any earlier handler. */
  serve<Input, Output>({ name }: Call<Input, Output>, handler: Handler<Input, Output>): void {
    this.handlers.set(name, handler);
  }

  /** Calls to one address arrive in order. Fails with `Unavailable`, done or not, when the link closes first. */
  async call<Input, Output>(
    address: string,
    { name }: Call<Input, Output>,
    input: Input,
    interrupt?: Interrupt,
    measure?: (replyBytes: number) => void,
  ): Promise<Output> {
    if (!this.pinger) throw new Unavailable('this node is shutting down');
    if (address !== this.address)
      return (await this.channelTo(address).call(name, input, interrupt, measure)) as Output;
    const request = {
      interrupt: interrupt ?? new Interrupt(),
      onHangUp: new Set<() => void>(),
      hasHungUp: () => false,
    };
    return (await this.handle(name, input, request)) as Output;
  }

  /** It is for a call whose loss does no harm. */
  tell<Input>(address: string, call: Call<Input, unknown>, input: Input): void {
    this.call(address, call, input).catch((error: unknown) => error instanceof Unavailable || this.report(error));
  }

  /** Fails the calls that are waiting for a node, and ends what it holds here. */
  hangUp(address: string): void {
    for (const channel of this.channels) if (channel.peer === address) channel.closed();
  }

  stop(): void {
    clearInterval(this.pinger);
    this.pinger = undefined;
    this.network.stopListening();
    for (const channel of this.channels) channel.closed();
  }

  handle(name: string, input: unknown, request: Request): unknown {
    const handler = this.handlers.get(name);
    if (!handler) throw new Unavailable(`the node at ${this.address} is not ready`);
    return handler(input as never, request);
  }

  internalError(error: unknown): SqlError {
    this.report(error);
    return new SqlError('XX000', `internal error on the node at ${this.address}: ${(error as Error).message}`);
  }

  private newChannel(peer: string | undefined): Channel {
    const channel = new Channel(this, peer);
    this.channels.add(channel);
    channel.onHangUp.add(() => this.channels.delete(channel));
    return channel;
  }

  private channelTo(address: string): Channel {
    if (!this.outgoing.has(address)) {
      const channel = this.newChannel(address);
      channel.link = this.network.connect(address, channel);
      channel.send({ kind: 'hello', cluster: this.cluster, address: this.address });
      channel.onHangUp.add(() => this.outgoing.delete(address));
      this.outgoing.set(address, channel);
    }
    return this.outgoing.get(address)!;
  }
}
