// OpenTelemetry's own exporters, and requests in JSON for what its JavaScript library cannot send.
import { OTLPLogExporter as JsonLogExporter } from '@opentelemetry/exporter-logs-otlp-http';
import { OTLPLogExporter as ProtobufLogExporter } from '@opentelemetry/exporter-logs-otlp-proto';
import { OTLPMetricExporter as JsonMetricExporter } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetricExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { ROOT_CONTEXT, trace } from '@opentelemetry/api';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchLogRecordProcessor, LoggerProvider } from '@opentelemetry/sdk-logs';
import { AggregationType, MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { describe, expect, test } from 'vitest';
import { metricName } from '../../src/ingest/otlp/names.ts';
import { useVarve } from '../support/fixture.ts';
import { remoteRead, STALE } from '../support/remote-storage.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve();
const authorization = `Bearer postgres:${PASSWORD}`;
const urlOf = (path) => `http://127.0.0.1:${varve.server.httpPort}${path}`;
const query = async (sql) => (await varve.connect()).rows(sql);
const AT = '1710000000000000000';

async function post(path, body, headers = {}) {
  const response = await fetch(urlOf(path), {
    method: 'POST',
    body: body instanceof Buffer || typeof body === 'string' ? body : JSON.stringify(body),
    headers: { authorization, 'content-type': 'application/json', ...headers },
  });
  return `${response.status} ${await response.text()}`;
}

/** Each series of the service, with the labels that are its own. */
async function samplesOf(service) {
  const rows = await query(`
    SELECT metric, labels - '{job,service_name,otel_scope_name}'::text[], value FROM prometheus.samples
    WHERE labels ->> 'job' = '${service}' ORDER BY metric, value, labels`);
  return rows.map((row) => row.map(String).join(' '));
}

describe.each([
  ['protobuf', ProtobufMetricExporter, ProtobufLogExporter, 'gzip'],
  ['json', JsonMetricExporter, JsonLogExporter, 'none'],
])('the exporters for %s', (service, MetricExporter, LogExporter, compression) => {
  const resource = resourceFromAttributes({ 'service.name': service });
  const options = (path) => ({ url: urlOf(path), headers: { authorization }, compression, timeoutMillis: 60_000 });

  test('deliver metrics', async () => {
    const reader = new PeriodicExportingMetricReader({ exporter: new MetricExporter(options('/v1/metrics')) });
    const views = [
      { instrumentName: 'size', aggregation: { type: AggregationType.EXPONENTIAL_HISTOGRAM, options: { maxSize: 2 } } },
    ];
    const provider = new MeterProvider({ resource, views, readers: [reader] });
    const meter = provider.getMeter('shop');
    meter.createCounter('http.requests', { unit: '{request}' }).add(3, { 'http.status': 200, job: 'mine' });
    meter.createUpDownCounter('queue.length').add(-2);
    meter.createGauge('room.temperature', { unit: 'Cel' }).record(21.5);
    const duration = meter.createHistogram('duration', { unit: 's', advice: { explicitBucketBoundaries: [0.5, 1] } });
    for (const seconds of [0.25, 0.75, 3]) duration.record(seconds);
    const size = meter.createHistogram('size');
    for (const value of [0, 1.5, 3, 3]) size.record(value);
    await provider.shutdown();
    expect(await samplesOf(service)).toEqual([
      'duration_seconds_bucket {"le": "0.5"} 1',
      'duration_seconds_bucket {"le": "1"} 2',
      'duration_seconds_bucket {"le": "+Inf"} 3',
      'duration_seconds_count {} 3',
      'duration_seconds_max {} 3',
      'duration_seconds_min {} 0.25',
      'duration_seconds_sum {} 4',
      'http_requests_total {"http_status": "200", "exported_job": "mine"} 3',
      'queue_length {} -2',
      'room_temperature_celsius {} 21.5',
      'size_bucket {"le": "0"} 1',
      'size_bucket {"le": "2"} 2',
      'size_bucket {"le": "+Inf"} 4',
      'size_bucket {"le": "4"} 4',
      'size_count {} 4',
      'size_max {} 3',
      'size_min {} 0',
      'size_sum {} 7.5',
    ]);
  });

  test('deliver logs', async () => {
    const processor = new BatchLogRecordProcessor({ exporter: new LogExporter(options('/v1/logs')) });
    const provider = new LoggerProvider({ resource, processors: [processor] });
    const logger = provider.getLogger('shop', '1.0');
    const [traceId, spanId] = ['0123456789abcdef0123456789abcdef', 'fedcba9876543210'];
    const context = trace.setSpanContext(ROOT_CONTEXT, { traceId, spanId, traceFlags: 1 });
    const record = { timestamp: new Date('2024-03-09T16:00:00.123Z'), severityNumber: 17, severityText: 'ERROR' };
    logger.emit({ ...record, context, body: 'no "é"\0', attributes: { n: 1, f: 0.5, ok: true, list: ['a'] } });
    for (let copy = 0; copy < 2; copy++) logger.emit({ ...record, body: { user: { id: 7 } } });
    await provider.shutdown();
    const common = [
      '2024-03-09 16:00:00.123+00',
      'ERROR',
      '17',
      `{"service.name": "${service}"}`,
      '{"name": "shop", "version": "1.0"}',
    ];
    const columns = 'time, severity, severity_number, resource, scope, body, attributes, trace_id, span_id';
    expect(await query(`SELECT ${columns} FROM otel.logs WHERE service = '${service}' ORDER BY record_number`)).toEqual(
      [
        [...common, 'no "é"\ufffd', '{"f": 0.5, "n": 1, "ok": true, "list": ["a"]}', traceId, spanId],
        [...common, '{"user": {"id": 7}}', '{}', null, null],
        [...common, '{"user": {"id": 7}}', '{}', null, null],
      ],
    );
  });
});

const resourceOf = (name, more = []) => ({
  attributes: [{ key: 'service.name', value: { stringValue: name } }, ...more],
});
const metricsOf = (resource, metrics) => ({ resourceMetrics: [{ resource, scopeMetrics: [{ metrics }] }] });

test('summaries, deltas and points without a value; a retry counts once, and bad points are reported', async () => {
  const at = { timeUnixNano: AT };
  const request = metricsOf(resourceOf('raw'), [
    {
      name: 'wait',
      summary: { dataPoints: [{ ...at, count: '2', sum: 3, quantileValues: [{ quantile: 0.5, value: 1 }] }] },
    },
    {
      name: 'sent',
      sum: {
        isMonotonic: true,
        aggregationTemporality: 'AGGREGATION_TEMPORALITY_DELTA',
        dataPoints: [{ ...at, asInt: '0' }],
      },
    },
    { name: 'gone', gauge: { dataPoints: [{ ...at, flags: 1 }] }, unknownField: 1 },
    { name: 'odd', gauge: { dataPoints: [{ ...at, asDouble: 'NaN' }, { asDouble: 1 }] } },
  ]);
  for (let copy = 0; copy < 2; copy++)
    expect(await post('/v1/metrics', request)).toBe(
      '200 {"partialSuccess":{"rejectedDataPoints":1,"errorMessage":"a data point has no time"}}',
    );
  expect(await samplesOf('raw')).toEqual([
    'gone {} null',
    'odd {} NaN',
    'sent {"otel_temporality": "delta"} 0',
    'wait {"quantile": "0.5"} 1',
    'wait_count {} 2',
    'wait_sum {} 3',
  ]);
  expect(await remoteRead(varve.server, [['__name__', '=', 'gone']])).toMatchObject([
    { samples: [[1710000000000, STALE]] },
  ]);
});

test('two hosts of one service keep their own series', async () => {
  for (const host of ['a', 'b']) {
    const resource = resourceOf('twins', [{ key: 'host.name', value: { stringValue: host } }]);
    const gauge = { dataPoints: [{ timeUnixNano: AT, asInt: 1 }] };
    expect(await post('/v1/metrics', metricsOf(resource, [{ name: 'up', gauge }]))).toBe('200 {}');
  }
  expect(await samplesOf('twins')).toEqual(['up {"host_name": "a"} 1', 'up {"host_name": "b"} 1']);
});

test('logs that are sent again count once, keep long integers whole, and go to the database that is named', async () => {
  await query('CREATE DATABASE named');
  const record = `{"timeUnixNano": ${AT}, "severityNumber": "SEVERITY_NUMBER_WARN2", "body": {"intValue": -9007199254740993}}`;
  const body = `{"resourceLogs": [{"scopeLogs": [{"logRecords": [${record}, ${record}]}]}]}`;
  expect(await post('/v1/logs?db=named', body)).toBe('200 {}');
  expect(await post('/v1/logs', body, { 'x-varve-database': 'named' })).toBe('200 {}');
  const client = await varve.connect({ database: 'named' });
  expect(await client.rows('SELECT body, severity_number, count(*) FROM otel.logs GROUP BY 1, 2')).toEqual([
    ['-9007199254740993', '14', '2'],
  ]);
});

test('bad requests are refused in their own format', async () => {
  const protobuf = { 'content-type': 'application/x-protobuf' };
  await query("CREATE ROLE stranger LOGIN PASSWORD 'x'");
  for (const path of ['/v1/logs', '/v1/metrics']) {
    expect(await post(path, '{}', { authorization: 'Bearer stranger:x' })).toMatch(
      /^403 {"message":"permission denied/,
    );
    expect(await post(path, '{}', { authorization: '' })).toMatch(/^401 {"message"/);
    expect(await post(path, '{}', { 'content-type': 'text/plain' })).toMatch(/^415/);
    for (const body of ['{', '7', '{"resourceLogs": 1, "resourceMetrics": 1}'])
      expect(await post(path, body), body).toMatch(/^400/);
    expect(await post(path, Buffer.from([10, 9]), protobuf)).toMatch(/^400 ..the body is not a valid/s);
  }
  const emptyMessages = Buffer.alloc(8_000_002, Buffer.from([10, 0]));
  expect(await post('/v1/logs', emptyMessages, protobuf)).toMatch(/^413 .*fields/s);
  const large = resourceOf('x'.repeat(2 ** 20));
  const logs = { resourceLogs: [{ resource: large, scopeLogs: [{ logRecords: Array(200).fill({}) }] }] };
  expect(await post('/v1/logs', logs)).toMatch(/^413 .*expands/);
});

test.each([
  ['http.server.duration', 'ms', 'other', 'http_server_duration_milliseconds'],
  ['bytes.total.sent', 'By', 'counter', 'bytes_sent_total'],
  ['cpu.utilization', '1', 'gauge', 'cpu_utilization_ratio'],
  ['speed', 'm/s', 'gauge', 'speed_meters_per_second'],
  ['5xx', '{error}/h', 'other', '_5xx_per_hour'],
])('%s in %s', (name, unit, kind, expected) => expect(metricName(name, unit, kind)).toBe(expected));
