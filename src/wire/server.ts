/** Accepts sockets and sees each through its login to its conversation. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { BlockList, createServer, isIPv6, type AddressInfo, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import type { Logger } from 'pino';
import type { Pool } from '../runtime/pool.ts';
import { Connection } from '../session/connection.ts';
import type { Credentials } from '../session/credentials.ts';
import { asSqlError } from '../session/errors.ts';
import type { Sessions } from '../session/sessions.ts';
import { SqlError } from '../types/errors.ts';
import { errorResponse } from './backend.ts';
import { Channel, Disconnected } from './channel.ts';
import { Conversation } from './conversation.ts';
import { MAX_PENDING_LOGINS } from './limits.ts';
import { LoginThrottle } from './login-throttle.ts';
import { logIn, receiveRequest } from './login.ts';
import { Replies } from './replies.ts';

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(address: string): boolean {
  return LOOPBACK.check(address, isIPv6(address) ? 'ipv6' : 'ipv4');
}

interface WireOptions {
  readonly host: string;
  readonly port: number;
  readonly tls?: SecureContext;
  /** Milliseconds. */
  readonly loginTimeout: number;
}

interface WireParts {
  readonly sessions: Sessions;
  readonly credentials: Credentials;
  readonly pool: Pool;
  readonly logger: Logger;
}

export class WireServer {
  readonly throttle = new LoginThrottle();
  private readonly listener = createServer({
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: 60_000,
    allowHalfOpen: true,
  });
  private readonly loggingIn = new Set<Channel>();

  private constructor(private readonly options: WireOptions) {}

  /** Takes the port, so that a start can fail before it has touched any data. Clients get 57P03 until `serve`. */
  static async bind(options: WireOptions): Promise<WireServer> {
    const server = new WireServer(options);
    server.listener.on('connection', (socket) => void server.turnAway(socket)).listen(options.port, options.host);
    await once(server.listener, 'listening');
    return server;
  }

  get address(): AddressInfo {
    return this.listener.address() as AddressInfo;
  }

  serve(parts: WireParts): void {
    this.listener.removeAllListeners('connection');
    this.listener.on('connection', (socket) => void this.attend(socket, parts));
    this.listener.on('error', (error) => parts.logger.warn(error, 'could not accept a connection'));
  }

  /** Connections that have logged in end with their sessions. */
  close(): void {
    this.listener.close();
    for (const channel of this.loggingIn)
      this.dismiss(channel, new SqlError('57P03', 'the database system is shutting down'));
  }

  private async turnAway(socket: Socket): Promise<void> {
    const channel = new Channel(socket);
    const timer = this.awaitLogin(channel);
    // A client shows an error only once it has settled encryption and sent its startup packet.
    const request = await receiveRequest(channel, this.options.tls).catch(() => undefined);
    clearTimeout(timer);
    if (!this.loggingIn.delete(channel)) return;
    if (request?.kind === 'startup')
      channel.send(errorResponse('FATAL', new SqlError('57P03', 'the database system is starting up')));
    channel.close();
  }

  private async attend(socket: Socket, { sessions, credentials, pool, logger }: WireParts): Promise<void> {
    const gate = { credentials, tls: this.options.tls, throttle: this.throttle };
    const { remoteAddress: address = '', remotePort: port = 0 } = socket;
    const channel = new Channel(socket);
    const timer = this.awaitLogin(channel);
    try {
      const request = await receiveRequest(channel, gate.tls);
      if (request.kind === 'cancel') return sessions.cancel(request.pid, request.secret);
      if (!channel.encrypted && !isLoopback(address)) {
        const hint = 'Connect with sslmode=require or stricter.';
        throw new SqlError('28000', 'connections from other machines must use TLS', { hint });
      }
      const login = await logIn(channel, request, address, gate);
      const elsewhere = await sessions.connectionsThatCount(login);
      clearTimeout(timer);
      if (!this.loggingIn.delete(channel)) return;

      const replies = new Replies(channel, pool, { address, port, tls: channel.encrypted });
      const session = sessions.open(login, replies, elsewhere);
      session.cancelSecret = randomBytes(4).readInt32BE();
      socket.once('close', () => session.cancel());
      const connection = new Connection(session, replies);
      try {
        await new Conversation(channel, connection, logger).run(session.cancelSecret);
      } finally {
        await connection.close();
      }
    } catch (error) {
      if (error instanceof Disconnected) return;
      const reason = asSqlError(error, logger);
      logger.info({ address, code: reason.code }, reason.message);
      channel.send(errorResponse('FATAL', reason));
    } finally {
      clearTimeout(timer);
      this.loggingIn.delete(channel);
      channel.close();
    }
  }

  private awaitLogin(channel: Channel): NodeJS.Timeout {
    if (this.loggingIn.add(channel).size > MAX_PENDING_LOGINS) {
      const [oldest] = this.loggingIn;
      this.dismiss(oldest, new SqlError('53300', `more than ${MAX_PENDING_LOGINS} connections are waiting to log in`));
    }
    const { loginTimeout } = this.options;
    return setTimeout(() => {
      const detail = `Logging in may take ${loginTimeout / 1000} s.`;
      this.dismiss(channel, new SqlError('57014', 'canceling authentication due to timeout', { detail }));
    }, loginTimeout);
  }

  private dismiss(channel: Channel, reason: SqlError): void {
    this.loggingIn.delete(channel);
    channel.send(errorResponse('FATAL', reason));
    channel.close();
  }
}
