/** InfluxDB's endpoints for writing. */
import type { IncomingMessage } from 'node:http';
import type { Session } from '../session/session.ts';
import { PRECISIONS, type Precision } from '../ingest/lines/parse.ts';
import { MAX_TEXT_BYTES } from '../ingest/lines/task.ts';
import { writeLines } from '../ingest/lines/write.ts';
import { inTransaction } from '../ingest/writing.ts';
import { HttpError, NO_CONTENT, peerOf, readBody, type Exchange, type Reply, type Route } from './exchange.ts';

function precisionOf(query: URLSearchParams): Precision {
  const given = query.get('precision') || 'ns';
  const precision = PRECISIONS.find((name) => name === (given === 'n' || given === 'u' ? `${given}s` : given));
  if (!precision) throw new HttpError(400, `the precision must be one of ${PRECISIONS.join(', ')}`);
  return precision;
}

function databaseOf(query: URLSearchParams, parameter: string): string {
  const database = query.get(parameter)?.replace(/\/(?:autogen)?$/, '');
  if (!database) throw new HttpError(400, `give the name of a database as ?${parameter}=`);
  if (!/^(?:autogen|default)?$/.test(query.get('rp') ?? ''))
    throw new HttpError(400, 'retention policies are not supported');
  return database;
}

function isGzipped({ headers }: IncomingMessage): boolean {
  const encoding = headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (encoding !== 'gzip' && encoding !== 'identity')
    throw new HttpError(415, 'the only Content-Encoding supported is gzip');
  return encoding === 'gzip';
}

/** A request is a connection for as long as it lasts, and one statement in one transaction. */
async function write({ engine, request, query, signal, logIn }: Exchange, parameter: string): Promise<Reply> {
  const peer = peerOf(request);
  const user = await logIn();
  const writer = {
    user,
    database: databaseOf(query, parameter),
    application: 'line protocol',
    peer,
  };
  const [precision, gzipped] = [precisionOf(query), isGzipped(request)];
  const memory = engine.memory.share();
  const work = async (session: Session): Promise<void> => {
    const body = await readBody(request, MAX_TEXT_BYTES, memory);
    signal.throwIfAborted();
    signal.addEventListener('abort', () => session.cancel());
    await session.perform('write line protocol', (execution) => writeLines({ body, gzipped, precision }, execution));
  };
  const stopReading = (): void => void (request.complete || request.destroy());
  await inTransaction(engine, writer, work, stopReading).finally(() => memory.release());
  return NO_CONTENT;
}

export const LINE_PROTOCOL_ROUTES: readonly Route[] = [
  { method: 'POST', path: '/write', handle: (exchange) => write(exchange, 'db') },
  { method: 'POST', path: '/api/v2/write', handle: (exchange) => write(exchange, 'bucket') },
  { method: 'GET', path: '/ping', handle: () => NO_CONTENT },
];
