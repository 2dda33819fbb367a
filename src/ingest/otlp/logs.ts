/** Turns OTLP's log records into rows of `otel.logs`, on a worker. */
import { hash } from 'node:crypto';
import { defineTask } from '../../runtime/pool.ts';
import { jsonbObject } from '../../types/json/jsonb.ts';
import { shareBatch } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { batchOf, type Batch } from '../../types/vector.ts';
import { unpack, type Body } from '../bodies.ts';
import { bigintOf, type Long } from '../protobuf.ts';
import { decodeRequest, expansionLimit, type Format } from './decode.ts';
import type { LogsRequest, Scope } from './messages.ts';
import { attributesJsonb, attributeText, storable, valueText } from './values.ts';

export const LOG_COLUMNS = {
  time: 'timestamptz',
  service: 'text',
  severity: 'text',
  severity_number: 'int4',
  event_name: 'text',
  body: 'text',
  attributes: 'jsonb',
  resource: 'jsonb',
  scope: 'jsonb',
  trace_id: 'text',
  span_id: 'text',
  observed_time: 'timestamptz',
  request_hash: 'int8',
  record_number: 'int4',
} as const;

/** Roughly the memory that a row takes besides its texts. */
const ROW_BYTES = 256;

function timeOf(nanoseconds: Long): bigint | null {
  return bigintOf(nanoseconds) / 1000n || null;
}

function hexOf(id: Uint8Array): string | null {
  return Buffer.from(id).toString('hex') || null;
}

function scopeJsonb(scope: Scope | null): string {
  const { name = '', version = '', attributes = [] } = scope ?? {};
  const texts = Object.entries({ name, version }).filter(([, text]) => text !== '');
  return jsonbObject([
    ...texts.map(([key, text]) => [key, JSON.stringify(storable(text))] as const),
    ...(attributes.length > 0 ? [['attributes', attributesJsonb(attributes)] as const] : []),
  ]);
}

/**
 * Two records may be equal in everything, so one is named by its request and its place there. A request that is sent
 * again then repeats its keys. A record without any time gets `now`.
 */
export const decodeLogsTask = defineTask(
  'decodeOtlpLogs',
  ({ body, format, now }: { body: Body; format: Format; now: bigint }): Batch => {
    const bytes = unpack(body);
    const requestHash = hash('sha256', bytes, 'buffer').readBigInt64BE();
    const claim = expansionLimit();
    const rows: Value[][] = [];
    for (const { resource, scopeLogs } of decodeRequest<LogsRequest>('LogsRequest', bytes, format).resourceLogs) {
      const [service, resourceText] = [
        attributeText(resource, 'service.name'),
        attributesJsonb(resource?.attributes ?? []),
      ];
      for (const { scope, logRecords } of scopeLogs) {
        const scopeText = scopeJsonb(scope);
        claim(logRecords.length * (ROW_BYTES + resourceText.length + scopeText.length + (service?.length ?? 0)));
        for (const record of logRecords) {
          const observed = timeOf(record.observedTimeUnixNano);
          rows.push([
            timeOf(record.timeUnixNano) ?? observed ?? now,
            service,
            storable(record.severityText) || null,
            record.severityNumber || null,
            storable(record.eventName) || null,
            valueText(record.body),
            attributesJsonb(record.attributes),
            resourceText,
            scopeText,
            hexOf(record.traceId),
            hexOf(record.spanId),
            observed,
            requestHash,
            rows.length + 1,
          ]);
        }
      }
    }
    return shareBatch(
      batchOf(
        rows,
        Object.values(LOG_COLUMNS).map((type) => T[type]),
      ),
    );
  },
);
