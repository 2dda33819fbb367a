/** A socket as frames in and buffered bytes out, with back-pressure in both directions. */
import type { Socket } from 'node:net';
import { TLSSocket, type SecureContext } from 'node:tls';
import type { Interrupt } from '../runtime/interrupt.ts';
import { ProtocolViolation, type Frame } from './frontend.ts';
import { MAX_LOGIN_MESSAGE_BYTES } from './limits.ts';
import { sharedArray } from '../types/shared.ts';
import { asBuffer } from '../types/vector.ts';

const READ_AHEAD_BYTES = 256 * 1024;
const WRITE_BATCH_BYTES = 64 * 1024;
const WRITE_AHEAD_BYTES = 1024 * 1024;
/** How long a closing connection waits for the client to take its last message. */
const LINGER_MS = 2000;
/** After so long without input, a client has sent all that it will of a refused message. */
const QUIET_MS = 250;

/** A client that has kept the server waiting for this long is no longer waited for by those that need memory. */
const STALLED_MS = 1000;
const COPY_DATA = 'd';

export interface Header {
  readonly type: string;
  readonly size: number;
}

export class Disconnected extends Error {}

/** libpq drops what it has received, the reason included, if the stream ends while it is still sending. */
function endWhenQuiet(socket: Socket): void {
  const timer = setTimeout(() => socket.end(), QUIET_MS).unref();
  socket.on('data', () => timer.refresh());
}

export class Channel {
  private input: Buffer[] = [];
  /** Of the first unread byte in `input[0]`. */
  private offset = 0;
  private unread = 0;
  /** The bytes that the next frame is known to need. */
  private wanted = 0;
  /** This is a message of more than `READ_AHEAD_BYTES` that has begun to arrive, until its reader has been told. */
  private large: Header | undefined;
  private isLargeKnown = false;
  private filling: Buffer | undefined;
  /** So many bytes of a long CopyData message are still to come. They are given as they arrive. */
  private streaming = 0;
  private waitingSince = Infinity;
  private inputEnded = false;
  private refusedInMidMessage = false;
  private output: Uint8Array[] = [];
  private unwritten = 0;
  private waiters: (() => void)[] = [];

  constructor(private socket: Socket) {
    this.listen();
  }

  get encrypted(): boolean {
    return this.socket instanceof TLSSocket;
  }

  /** So many bytes of input are waiting to be read. */
  get backlog(): number {
    return this.unread;
  }

  get isStalled(): boolean {
    return this.waiters.length > 0 && performance.now() - this.waitingSince > STALLED_MS;
  }

  private readonly receive = (chunk: Buffer): void => {
    if (!this.socket.writable) return;
    if (this.filling) this.fill(this.filling, chunk);
    else this.input.push(chunk);
    this.unread += chunk.length;
    if (this.unread < this.wanted && !this.large) return;
    if (this.unread >= READ_AHEAD_BYTES) this.socket.pause();
    this.wake();
  };

  private fill(message: Buffer, chunk: Buffer): void {
    const copied = chunk.copy(message, this.unread);
    if (this.unread + copied < message.length) return;
    this.input = copied < chunk.length ? [message, chunk.subarray(copied)] : [message];
    this.filling = undefined;
  }

  private readonly wake = (): void => {
    const { waiters } = this;
    this.waiters = [];
    for (const waiter of waiters) waiter();
  };

  private listen(): void {
    const { socket } = this;
    const ended = (): void => {
      this.inputEnded = true;
      this.wake();
    };
    socket.on('data', this.receive).on('drain', this.wake).on('end', ended).on('close', ended);
    socket.on('error', () => socket.destroy());
  }

  startTls(secureContext: SecureContext): void {
    // Bytes sent ahead of the handshake could have been put there by anyone on the path.
    if (this.unread > 0) throw new ProtocolViolation('received unencrypted data after SSL request');
    this.socket.off('data', this.receive).write('S');
    this.socket = new TLSSocket(this.socket, { isServer: true, secureContext, ALPNProtocols: ['postgresql'] });
    this.listen();
  }

  /** The next frame if all of it has arrived. `limitOf` bounds its body by its type. */
  poll(limitOf: (type: string) => number): Frame | undefined {
    if (this.streaming > 0) return this.takeStreamed();
    if (!this.gather(5)) return undefined;
    const type = String.fromCharCode(this.input[0][this.offset]);
    return this.take(type, limitOf(type));
  }

  pollStartupPacket(): Frame | undefined {
    return this.gather(4) ? this.take('', MAX_LOGIN_MESSAGE_BYTES) : undefined;
  }

  private take(type: string, limit: number): Frame | undefined {
    const size = this.input[0].readInt32BE(this.offset + type.length) - 4;
    if (size < 0) throw new ProtocolViolation('invalid message length');
    if (size > limit) {
      this.refusedInMidMessage = true;
      throw new ProtocolViolation(`message of ${size} bytes exceeds the limit of ${limit}`, '54000');
    }
    const header = type.length + 4;
    if (type === COPY_DATA && size > READ_AHEAD_BYTES) {
      this.consume(header);
      this.streaming = size;
      return this.takeStreamed();
    }
    if (!this.gather(header + size)) {
      if (size > READ_AHEAD_BYTES && !this.isLargeKnown) this.large = { type, size };
      return undefined;
    }
    [this.large, this.isLargeKnown] = [undefined, false];
    return { type, body: this.consume(header + size, header) };
  }

  private takeStreamed(): Frame | undefined {
    if (!this.gather(1)) return undefined;
    const body = this.consume(Math.min(this.streaming, this.input[0].length - this.offset));
    this.streaming -= body.length;
    return { type: COPY_DATA, body };
  }

  /** Takes bytes that lie in `input[0]`, and gives all but the first `skipped` of them. */
  private consume(size: number, skipped = 0): Buffer {
    const [chunk] = this.input;
    const bytes = chunk.subarray(this.offset + skipped, (this.offset += size));
    this.unread -= size;
    if (this.offset === chunk.length) {
      this.input.shift();
      this.offset = 0;
    }
    return bytes;
  }

  /** Tells, once, of a large message that a poll found incomplete. No more of it is read until the next `arrival`. */
  holdLargeMessage(): Header | undefined {
    const { large } = this;
    if (!large) return undefined;
    [this.large, this.isLargeKnown] = [undefined, true];
    this.socket.pause();
    return large;
  }

  /** Has the message that is being held arrive in one buffer, which workers can read. */
  acceptMessage(): void {
    if (this.unread >= this.wanted || this.input.length === 0) return;
    this.filling = asBuffer(sharedArray(Uint8Array, this.wanted));
    let at = this.input[0].copy(this.filling, 0, this.offset);
    for (const chunk of this.input.slice(1)) at += chunk.copy(this.filling, at);
    [this.input, this.offset] = [[this.filling], 0];
  }

  /** Gives the message that is being held as CopyData, which is dropped where no COPY is running. */
  dropMessage(): void {
    this.streaming = this.wanted;
    this.isLargeKnown = false;
  }

  /** Makes the next `size` bytes contiguous in `input[0]`, if they have arrived. */
  private gather(size: number): boolean {
    this.wanted = size;
    if (this.unread < size) return false;
    if (this.input[0].length - this.offset >= size) return true;

    this.input[0] = this.input[0].subarray(this.offset);
    this.offset = 0;
    let [last, covered] = [0, this.input[0].length];
    while (covered < size) covered += this.input[++last].length;
    const rest = this.input[last].subarray(this.input[last].length - (covered - size));
    const joined = Buffer.concat(this.input.slice(0, last + 1), size);
    this.input.splice(0, last + 1, ...(rest.length > 0 ? [joined, rest] : [joined]));
    return true;
  }

  /** Await this when a poll finds nothing, then poll again. */
  arrival(interrupt?: Interrupt): Promise<void> {
    if (this.inputEnded) throw new Disconnected();
    if (this.socket.isPaused()) this.socket.resume();
    return this.change(interrupt);
  }

  private change(interrupt?: Interrupt): Promise<void> {
    this.waitingSince = performance.now();
    const woken = new Promise<void>((resolve) => this.waiters.push(resolve));
    if (!interrupt) return woken;
    interrupt.check();
    const { signal } = interrupt;
    signal.addEventListener('abort', this.wake);
    return woken.then(() => {
      signal.removeEventListener('abort', this.wake);
      interrupt.check();
    });
  }

  /** Small messages gather until `flush`, so that a reply takes one write. */
  send(bytes: Uint8Array): void {
    if (bytes.length >= WRITE_BATCH_BYTES) this.flush();
    this.output.push(bytes);
    this.unwritten += bytes.length;
    if (this.unwritten >= WRITE_BATCH_BYTES) this.flush();
  }

  flush(): void {
    if (this.unwritten === 0) return;
    const bytes = this.output.length === 1 ? this.output[0] : Buffer.concat(this.output, this.unwritten);
    this.output = [];
    this.unwritten = 0;
    if (this.socket.writable) this.socket.write(bytes);
  }

  /** Whether the client is behind with its reading. Await `drained` before producing more. */
  get congested(): boolean {
    return this.socket.writableLength > WRITE_AHEAD_BYTES;
  }

  async drained(interrupt?: Interrupt): Promise<void> {
    while (this.congested) {
      if (!this.socket.writable) throw new Disconnected();
      await this.change(interrupt);
    }
  }

  /** Sends what is pending and drops whatever else the client has sent or sends. */
  close(): void {
    const { socket } = this;
    this.flush();
    [this.input, this.unread, this.filling, this.inputEnded] = [[], 0, undefined, true];
    if (socket.writable) {
      // Closing with input unread would reset the connection, and the client could lose the last message.
      const timer = setTimeout(() => socket.destroy(), LINGER_MS).unref();
      socket.once('close', () => clearTimeout(timer));
      socket.off('data', this.receive).resume();
      if (this.refusedInMidMessage) endWhenQuiet(socket);
      else socket.end();
    }
    this.wake();
  }
}
