/** InfluxDB's endpoints for writing. */
import type { DeadLine } from '../ingest/lines/dead-letters.ts';
import { PRECISIONS, type Precision } from '../ingest/lines/parse.ts';
import { writeLines, type LinesRequest } from '../ingest/lines/request.ts';
import { asBuffer } from '../types/vector.ts';
import { errorReply, HttpError, NO_CONTENT, type Exchange, type Reply, type Route } from './exchange.ts';
import { ingest, requiredDatabase, type IngestServices } from './ingest.ts';

/** Clients take a server without a version for no InfluxDB. 1.8 is the release that has the endpoints of versions 1 and 2. */
const VERSION_HEADERS = { 'x-influxdb-version': '1.8.0', 'x-influxdb-build': 'Varve' };
const MAX_LINES_SHOWN = 10;
const MAX_LINES_LISTED = 1000;
const MAX_LINE_BYTES_SHOWN = 200;

/** The other names that the three versions have for a precision. */
const PRECISION_NAMES = new Map<string, Precision>([
  ['n', 'ns'],
  ['u', 'us'],
  ['nanosecond', 'ns'],
  ['microsecond', 'us'],
  ['millisecond', 'ms'],
  ['second', 's'],
  ['auto', 'auto'],
]);

/** What differs between the versions of the endpoint. */
interface Version {
  readonly path: string;
  options(query: URLSearchParams): Omit<LinesRequest, 'body'> & { readonly database: string };
  refusal(dead: readonly DeadLine[], query: URLSearchParams): Reply;
}

function precisionOf(query: URLSearchParams, otherwise: Precision): Precision {
  const given = query.get('precision') || otherwise;
  const precision = PRECISION_NAMES.get(given) ?? PRECISIONS.find((name) => name === given);
  if (!precision) throw new HttpError(400, `the precision must be one of ${PRECISIONS.join(', ')}`);
  return precision;
}

function databaseOf(query: URLSearchParams, parameter: string): string {
  if (!/^(?:autogen|default)?$/.test(query.get('rp') ?? ''))
    throw new HttpError(400, 'retention policies are not supported');
  return requiredDatabase(query, parameter).replace(/\/(?:autogen)?$/, '');
}

function shownText({ text }: DeadLine): string {
  return asBuffer(text).toString('utf8', 0, MAX_LINE_BYTES_SHOWN);
}

/** Telegraf looks for the words "partial write", and then does not send the batch again. */
function partialWrite(dead: readonly DeadLine[]): Reply {
  const shown = dead
    .slice(0, MAX_LINES_SHOWN)
    .map((line) => `line ${line.number}: ${line.reason}: '${shownText(line)}'`);
  return errorReply(new HttpError(400, `partial write: ${shown.join('\n')} dropped=${dead.length}`));
}

function isAllOrNothing(query: URLSearchParams): boolean {
  const given = query.get('accept_partial') ?? 'true';
  if (given !== 'true' && given !== 'false') throw new HttpError(400, 'accept_partial must be true or false');
  return given === 'false';
}

/** Version 3 lists the lines as data. */
function listedLines(dead: readonly DeadLine[], query: URLSearchParams): Reply {
  const data = dead
    .slice(0, MAX_LINES_LISTED)
    .map((line) => ({ original_line: shownText(line), line_number: line.number, error_message: line.reason }));
  const body = isAllOrNothing(query)
    ? { error: 'parsing failed for write_lp endpoint', data: data[0] }
    : { error: 'partial write of line protocol occurred', data };
  return { status: 400, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
}

const VERSIONS: readonly Version[] = [
  {
    path: '/write',
    options: (query) => ({ database: databaseOf(query, 'db'), precision: precisionOf(query, 'ns') }),
    refusal: partialWrite,
  },
  {
    path: '/api/v2/write',
    options: (query) => ({ database: databaseOf(query, 'bucket'), precision: precisionOf(query, 'ns') }),
    refusal: partialWrite,
  },
  {
    path: '/api/v3/write_lp',
    options: (query) => ({
      database: databaseOf(query, 'db'),
      precision: precisionOf(query, 'auto'),
      allOrNothing: isAllOrNothing(query),
    }),
    refusal: listedLines,
  },
];

async function write(exchange: Exchange, version: Version, services: IngestServices): Promise<Reply> {
  const dead = await ingest(exchange, services, () => {
    const { database, ...options } = version.options(exchange.query);
    return {
      application: 'line protocol',
      description: 'write line protocol',
      database,
      encodings: ['identity', 'gzip'],
      run: (body, context) => writeLines({ body, ...options }, context),
    };
  });
  const reply = dead.length > 0 ? version.refusal(dead, exchange.query) : NO_CONTENT;
  return { ...reply, headers: { ...reply.headers, ...VERSION_HEADERS } };
}

export function lineProtocolRoutes(services: IngestServices): Route[] {
  return [
    ...VERSIONS.map((version): Route => ({
      method: 'POST',
      path: version.path,
      handle: (exchange) => write(exchange, version, services),
    })),
    { method: 'GET', path: '/ping', handle: () => ({ ...NO_CONTENT, headers: VERSION_HEADERS }) },
  ];
}
