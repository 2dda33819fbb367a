/** InfluxDB's endpoints for writing. */
import type { IncomingMessage } from 'node:http';
import { PRECISIONS, type Precision } from '../ingest/lines/parse.ts';
import { MAX_TEXT_BYTES } from '../ingest/lines/task.ts';
import { writeLines } from '../ingest/lines/write.ts';
import { inTransaction } from '../ingest/writing.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { Session } from '../session/session.ts';
import type { Sessions } from '../session/sessions.ts';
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
async function write(
  { request, query, signal, logIn }: Exchange,
  parameter: string,
  sessions: Sessions,
  budget: MemoryBudget,
): Promise<Reply> {
  const peer = peerOf(request);
  const user = await logIn();
  const writer = {
    user,
    database: databaseOf(query, parameter),
    application: 'line protocol',
    peer,
  };
  const [precision, gzipped] = [precisionOf(query), isGzipped(request)];
  const memory = budget.share();
  const work = async (session: Session): Promise<void> => {
    const body = await readBody(request, MAX_TEXT_BYTES, memory);
    signal.throwIfAborted();
    signal.addEventListener('abort', () => session.cancel());
    await session.perform('write line protocol', (execution) => writeLines({ body, gzipped, precision }, execution));
  };
  const stopReading = (): void => void (request.complete || request.destroy());
  await inTransaction(sessions, writer, work, stopReading).finally(() => memory.release());
  return NO_CONTENT;
}

export function lineProtocolRoutes(sessions: Sessions, memory: MemoryBudget): Route[] {
  return [
    { method: 'POST', path: '/write', handle: (exchange) => write(exchange, 'db', sessions, memory) },
    { method: 'POST', path: '/api/v2/write', handle: (exchange) => write(exchange, 'bucket', sessions, memory) },
    { method: 'GET', path: '/ping', handle: () => NO_CONTENT },
  ];
}
