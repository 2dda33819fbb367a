/** Prometheus's remote write and remote read. */
import { remoteRead } from '../ingest/prometheus/read.ts';
import type { SampleWriter } from '../ingest/prometheus/write.ts';
import { HttpError, NO_CONTENT, type Exchange, type Reply, type Route } from './exchange.ts';
import { ingest, requiredDatabase, type IngestServices } from './ingest.ts';

const READ_HEADERS = { 'content-type': 'application/x-protobuf', 'content-encoding': 'snappy' };

/** Version 2.0 names another message in the content type, and takes 415 to mean that the receiver lacks it. */
function checkVersion({ request }: Exchange): void {
  const [, message] = /;\s*proto="?([\w.]+)/i.exec(request.headers['content-type'] ?? '') ?? [];
  if (message && message !== 'prometheus.WriteRequest')
    throw new HttpError(415, 'only remote write 1.0 is supported: set protobuf_message to prometheus.WriteRequest');
}

async function write(exchange: Exchange, services: IngestServices, writer: SampleWriter): Promise<Reply> {
  const { dropped, remember } = await ingest(exchange, services, () => {
    checkVersion(exchange);
    return {
      application: 'prometheus',
      description: 'remote write',
      database: requiredDatabase(exchange.query, 'db'),
      encodings: ['snappy'],
      run: (body, context) => writer.remoteWrite(body, context),
    };
  });
  remember();
  if (dropped) throw new HttpError(400, `partial write: ${dropped.reason} dropped=${dropped.count}`);
  return NO_CONTENT;
}

async function read(exchange: Exchange, services: IngestServices): Promise<Reply> {
  const body = await ingest(exchange, services, () => ({
    application: 'prometheus',
    description: 'remote read',
    database: requiredDatabase(exchange.query, 'db'),
    encodings: ['snappy'],
    run: remoteRead,
  }));
  return { status: 200, headers: READ_HEADERS, body };
}

export function prometheusRoutes(services: IngestServices, writer: SampleWriter): Route[] {
  return [
    { method: 'POST', path: '/api/v1/prom/write', handle: (exchange) => write(exchange, services, writer) },
    { method: 'POST', path: '/api/v1/prom/read', handle: (exchange) => read(exchange, services) },
  ];
}
