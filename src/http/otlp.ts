/** OpenTelemetry's endpoints for metrics and logs, OTLP/HTTP. */
import type { IncomingMessage } from 'node:http';
import type { Body } from '../ingest/bodies.ts';
import { encodeAnswer, type Format } from '../ingest/otlp/decode.ts';
import { writeLogs, writeMetrics } from '../ingest/otlp/write.ts';
import type { SampleWriter } from '../ingest/prometheus/write.ts';
import type { StatementContext } from '../statements/context.ts';
import { HttpError, type Exchange, type Reply, type Route } from './exchange.ts';
import { ingest, type IngestServices } from './ingest.ts';

const CONTENT_TYPES = { protobuf: 'application/x-protobuf', json: 'application/json' };
/** An exporter adds its path to the address that it is given, so a header serves better than a parameter. */
const DATABASE_HEADER = 'x-varve-database';
const DEFAULT_DATABASE = 'postgres';

function formatOf({ headers }: IncomingMessage): Format | undefined {
  const given = headers['content-type']?.split(';')[0].trim().toLowerCase();
  return (['protobuf', 'json'] as const).find((format) => CONTENT_TYPES[format] === given);
}

/** An answer has the format of its request. */
function reply(request: IncomingMessage, status: number, name: string, answer: object): Reply {
  const format = formatOf(request) ?? 'json';
  return { status, headers: { 'content-type': CONTENT_TYPES[format] }, body: encodeAnswer(name, answer, format) };
}

function receive<Result>(
  exchange: Exchange,
  services: IngestServices,
  description: string,
  write: (body: Body, format: Format, context: StatementContext) => Promise<Result>,
): Promise<Result> {
  const { request, query } = exchange;
  return ingest(exchange, services, () => {
    const format = formatOf(request);
    if (!format) throw new HttpError(415, `the Content-Type must be ${Object.values(CONTENT_TYPES).join(' or ')}`);
    return {
      application: 'otlp',
      description,
      database: query.get('db') || (request.headers[DATABASE_HEADER] as string | undefined) || DEFAULT_DATABASE,
      encodings: ['identity', 'gzip', 'snappy'],
      run: (body, context) => write(body, format, context),
    };
  });
}

async function metrics(exchange: Exchange, services: IngestServices, writer: SampleWriter): Promise<Reply> {
  const { dropped, remember } = await receive(exchange, services, 'write metrics', (body, format, context) =>
    writeMetrics(body, format, writer, context),
  );
  remember();
  const partialSuccess = dropped && { rejectedDataPoints: dropped.count, errorMessage: dropped.reason };
  return reply(exchange.request, 200, 'MetricsResponse', { partialSuccess });
}

async function logs(exchange: Exchange, services: IngestServices): Promise<Reply> {
  const dropped = await receive(exchange, services, 'write logs', writeLogs);
  const partialSuccess = dropped && { rejectedLogRecords: dropped.count, errorMessage: dropped.reason };
  return reply(exchange.request, 200, 'LogsResponse', { partialSuccess });
}

/** An exporter tries again after a 503, but not after a 500. */
function describeError(request: IncomingMessage, status: number, message: string): Reply {
  return reply(request, status === 500 ? 503 : status, 'Status', { message });
}

export function otlpRoutes(services: IngestServices, writer: SampleWriter): Route[] {
  return [
    { method: 'POST', path: '/v1/metrics', handle: (exchange) => metrics(exchange, services, writer), describeError },
    { method: 'POST', path: '/v1/logs', handle: (exchange) => logs(exchange, services), describeError },
  ];
}
