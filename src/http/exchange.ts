/** What a route is given and gives back. */
import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import type { TLSSocket } from 'node:tls';
import type { Client } from '../session/client.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import { SqlError } from '../types/errors.ts';

export interface Exchange {
  readonly request: IncomingMessage;
  readonly query: URLSearchParams;
  /** Aborted when the client has gone. */
  readonly signal: AbortSignal;
  /** The name of the role whose password the request carries, or else the one that `identify` finds. */
  logIn(identify?: () => Promise<string>): Promise<string>;
}

export interface Reply {
  readonly status: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string | Uint8Array | Readable;
}

export const NO_CONTENT: Reply = { status: 204 };
export const PASS: Reply = {
  status: 200,
  headers: { 'content-type': 'application/json' },
  body: '{"status":"pass"}\n',
};

export interface Route {
  readonly method: 'GET' | 'POST';
  readonly path: string | RegExp;
  handle(exchange: Exchange): Reply | Promise<Reply>;
  /** For a protocol that has its own form for errors. */
  describeError?(request: IncomingMessage, status: number, message: string): Reply;
}

/** A fault in the request itself. Faults in what it asks of the database are `SqlError`s. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** By SQLSTATE, or else by its class. Senders try again after a 503. Some drop a batch on any 4xx, so a limit is no 429. */
const STATUSES: Readonly<Record<string, number>> = {
  '0A': 400,
  '22': 400,
  '23': 400,
  '25006': 403,
  '28': 401,
  '3D': 404,
  '3F': 400,
  '40': 503,
  '42': 400,
  '42501': 403,
  '53': 503,
  '54': 400,
  '54000': 413,
  '55': 503,
  '57': 503,
};

/** The names that InfluxDB's clients know. */
const CODES: Readonly<Record<number, string>> = {
  400: 'invalid',
  401: 'unauthorized',
  403: 'forbidden',
  404: 'not found',
  405: 'method not allowed',
  413: 'request too large',
  415: 'unsupported media type',
  503: 'unavailable',
};

/** No answer asks for a password, so a browser never keeps one that another site's page could use. */
export function errorReply(error: HttpError | SqlError): Reply {
  const isSql = error instanceof SqlError;
  const status = isSql ? (STATUSES[error.code] ?? STATUSES[error.code.slice(0, 2)] ?? 500) : error.status;
  const message = isSql && error.fields.detail ? `${error.message}. ${error.fields.detail}` : error.message;
  // Version 1 clients read `error`, and version 2 clients `message`.
  const body = {
    code: CODES[status] ?? 'internal error',
    message,
    error: message,
    sqlstate: isSql ? error.code : undefined,
  };
  const retry = status === 503 ? { 'retry-after': '1' } : undefined;
  return { status, headers: { 'content-type': 'application/json', ...retry }, body: `${JSON.stringify(body)}\n` };
}

export function peerOf(request: IncomingMessage): Client['peer'] {
  const { remoteAddress: address = '', remotePort: port = 0, encrypted: tls = false } = request.socket as TLSSocket;
  return { address, port, tls };
}

/** The result is alone in its buffer. */
export async function readBody(request: IncomingMessage, limit: number, memory: MemoryBudget): Promise<Uint8Array> {
  const checkSize = (bytes: number): void => {
    if (bytes > limit) throw new HttpError(413, `the body is larger than ${limit / 2 ** 20} MB`);
  };
  checkSize(Number(request.headers['content-length'] ?? 0));
  const chunks: Buffer[] = [];
  let size = 0;
  // Left open on a refusal, so that the client can still be told why.
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    checkSize((size += chunk.length));
    memory.reserve(chunk.length);
    chunks.push(chunk);
  }
  const body = Buffer.allocUnsafeSlow(size);
  chunks.reduce((at, chunk) => at + chunk.copy(body, at), 0);
  return body;
}
