/** InfluxDB's endpoints for writing. */
import type { DeadLine } from '../ingest/lines/dead-letters.ts';
import { PRECISIONS, type Precision } from '../ingest/lines/parse.ts';
import { writeLines } from '../ingest/lines/request.ts';
import { asBuffer } from '../types/vector.ts';
import { errorReply, HttpError, NO_CONTENT, type Exchange, type Reply, type Route } from './exchange.ts';
import { ingest, type IngestServices } from './ingest.ts';

/** Clients take a server without a version for no InfluxDB. 1.8 is the release that has both endpoints for writing. */
const VERSION_HEADERS = { 'x-influxdb-version': '1.8.0', 'x-influxdb-build': 'Varve' };
const MAX_LINES_SHOWN = 10;
const MAX_LINE_BYTES_SHOWN = 200;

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

/** Telegraf looks for the words "partial write", and then does not send the batch again. */
function partialWrite(dead: readonly DeadLine[]): Reply {
  const shown = dead
    .slice(0, MAX_LINES_SHOWN)
    .map(
      ({ number, text, reason }) =>
        `line ${number}: ${reason}: '${asBuffer(text).toString('utf8', 0, MAX_LINE_BYTES_SHOWN)}'`,
    );
  return errorReply(new HttpError(400, `partial write: ${shown.join('\n')} dropped=${dead.length}`));
}

async function write(exchange: Exchange, parameter: string, services: IngestServices): Promise<Reply> {
  const dead = await ingest(exchange, services, () => {
    const [database, precision] = [databaseOf(exchange.query, parameter), precisionOf(exchange.query)];
    return {
      application: 'line protocol',
      description: 'write line protocol',
      database,
      encodings: ['identity', 'gzip'],
      run: (body, context) => writeLines({ body, precision }, context),
    };
  });
  const reply = dead.length > 0 ? partialWrite(dead) : NO_CONTENT;
  return { ...reply, headers: { ...reply.headers, ...VERSION_HEADERS } };
}

export function lineProtocolRoutes(services: IngestServices): Route[] {
  return [
    { method: 'POST', path: '/write', handle: (exchange) => write(exchange, 'db', services) },
    { method: 'POST', path: '/api/v2/write', handle: (exchange) => write(exchange, 'bucket', services) },
    { method: 'GET', path: '/ping', handle: () => ({ ...NO_CONTENT, headers: VERSION_HEADERS }) },
  ];
}
