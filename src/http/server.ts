/** Accepts HTTP requests and hands each to its route. */
import { once } from 'node:events';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import { isIP, type AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { SecureContextOptions } from 'node:tls';
import type { Logger } from 'pino';
import { asSqlError } from '../session/errors.ts';
import { errorReply, HttpError, PASS, type Exchange, type Reply, type Route } from './exchange.ts';
import type { Logins } from './login.ts';

const MAX_SOCKETS = 10_000;
const REQUEST_TIMEOUT_MS = 120_000;
/** Longer than senders keep an idle connection, so that they never write to one that is being closed. */
const KEEP_ALIVE_MS = 100_000;
const COMMON_HEADERS = { 'x-content-type-options': 'nosniff', 'cache-control': 'no-store' };

export interface HttpOptions {
  readonly host: string;
  readonly port: number;
  /** With it, the port speaks only HTTPS. */
  readonly tls?: SecureContextOptions;
  /** What plain HTTP may call the server, besides localhost and an IP address. */
  readonly names: readonly string[];
  /** Milliseconds. */
  readonly loginTimeout: number;
}

/** Browsers say where a request comes from. Other clients do not, and no page can make them send one. */
function refuseOtherSites({ method, headers }: IncomingMessage): void {
  if (method === 'GET' || method === 'HEAD') return;
  const { origin, host, 'sec-fetch-site': site = 'same-origin' } = headers;
  if (site !== 'same-origin' || (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host))
    throw new HttpError(403, "requests from other sites' pages are not accepted");
}

/**
 * A site can point a name of its own at this machine, and its pages then count as ours (DNS rebinding).
 * Over TLS the browser refuses them itself, since the certificate does not have that name.
 */
function refuseOtherNames({ headers: { host = 'localhost' } }: IncomingMessage, { tls, names }: HttpOptions): void {
  const name = host
    .toLowerCase()
    .replace(/:\d*$/, '')
    .replace(/^\[(.*)\]$/, '$1');
  if (tls || name === 'localhost' || isIP(name) || names.some((known) => known.toLowerCase() === name)) return;
  throw new HttpError(403, 'the server does not go by this name. Use localhost, or add the name to --http-names');
}

function routeFor(routes: readonly Route[], method: string | undefined, path: string): Route {
  const atPath = routes.filter((route) =>
    typeof route.path === 'string' ? route.path === path : route.path.test(path),
  );
  if (atPath.length === 0) throw new HttpError(404, 'there is nothing at this path');
  const route = atPath.find((candidate) => candidate.method === (method === 'HEAD' ? 'GET' : method));
  if (!route) throw new HttpError(405, `this path takes ${atPath.map((other) => other.method).join(' and ')}`);
  return route;
}

export class HttpServer {
  private readonly listener: http.Server;

  private constructor(private readonly options: HttpOptions) {
    const timeouts = {
      headersTimeout: Math.min(options.loginTimeout, REQUEST_TIMEOUT_MS),
      requestTimeout: REQUEST_TIMEOUT_MS,
      keepAliveTimeout: KEEP_ALIVE_MS,
    };
    this.listener = options.tls
      ? https.createServer({ ...options.tls, ...timeouts, handshakeTimeout: options.loginTimeout })
      : http.createServer(timeouts);
    this.listener.maxConnections = MAX_SOCKETS;
  }

  /** Takes the port, so that a start can fail before it has touched any data. Requests get 503 until `serve`. */
  static async bind(options: HttpOptions): Promise<HttpServer> {
    const server = new HttpServer(options);
    server.refuseAll('the server is starting');
    await once(server.listener.listen(options.port, options.host), 'listening');
    return server;
  }

  get url(): string {
    const { address, family, port } = this.listener.address() as AddressInfo;
    return `${this.options.tls ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${port}`;
  }

  serve(routes: readonly Route[], logins: Logins, logger: Logger): void {
    this.listener.on('error', (error) => logger.warn(error, 'could not accept a connection'));
    this.listener.removeAllListeners('request').on('request', (request, response) => {
      const gone = new AbortController();
      response.once('close', () => response.writableEnded || gone.abort());
      const [path, search] = request.url!.split(/\?(.*)/s);
      const query = new URLSearchParams(search);
      const logIn = async (identify = () => logins.logIn(request, query)): Promise<string> => {
        const user = await identify();
        if (!this.listener.listening) throw new HttpError(503, 'the server is shutting down');
        return user;
      };
      void answer(routes, path, this.options, { request, query, signal: gone.signal, logIn }, logger).then((reply) =>
        send(response, reply),
      );
    });
  }

  /** Requests that have logged in end with their sessions. */
  close(): void {
    this.refuseAll('the server is shutting down');
    this.listener.close();
  }

  /** Drops the connections that clients still hold, once the last answers are on their way. */
  async disconnect(): Promise<void> {
    await nextTurn();
    this.listener.closeAllConnections();
  }

  /** All but the health check, or a supervisor would kill a server that is only recovering. */
  private refuseAll(reason: string): void {
    const refusal = errorReply(new HttpError(503, reason));
    this.listener
      .removeAllListeners('request')
      .on('request', ({ url }, response) => send(response, url === '/health' ? PASS : refusal));
  }
}

async function answer(
  routes: readonly Route[],
  path: string,
  options: HttpOptions,
  exchange: Exchange,
  logger: Logger,
): Promise<Reply> {
  const { request, signal } = exchange;
  let route: Route | undefined;
  try {
    refuseOtherNames(request, options);
    refuseOtherSites(request);
    route = routeFor(routes, request.method, path);
    return await route.handle(exchange);
  } catch (error) {
    if (signal.aborted || request.readableAborted) return errorReply(new HttpError(400, 'the request was cut short'));
    const reason = error instanceof HttpError ? error : asSqlError(error, logger);
    const reply = errorReply(reason);
    logger[reply.status === 401 ? 'info' : 'debug']({ address: request.socket.remoteAddress }, reason.message);
    return route?.describeError?.(request, reply.status, reason.message) ?? reply;
  }
}

/** What is left of the request is read and dropped: many clients hear no answer until they have sent it all. */
function send(response: ServerResponse, { status, headers, body }: Reply): void {
  response.req.resume();
  response.writeHead(status, { ...COMMON_HEADERS, ...headers });
  if (body instanceof Readable) body.pipe(response).flushHeaders();
  else response.end(body);
}
