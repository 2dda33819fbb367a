// A client of Prometheus's remote write and remote read, with a schema of its own.
import protobuf from 'protobufjs';
import { compressSync, uncompressSync } from 'snappy';
import { PASSWORD } from './varve.ts';

/** A value travels as its bits, which a staleness marker needs. */
const { root } = protobuf.parse(`
  syntax = "proto3";
  message Label { string name = 1; string value = 2; }
  message Sample { fixed64 bits = 1; int64 timestamp = 2; }
  message Series { repeated Label labels = 1; repeated Sample samples = 2; repeated bytes histograms = 4; }
  message WriteRequest { repeated Series timeseries = 1; }
  message Matcher { int32 type = 1; string name = 2; string value = 3; }
  message Query { int64 start = 1; int64 end = 2; repeated Matcher matchers = 3; }
  message ReadRequest { repeated Query queries = 1; }
  message ReadResponse { repeated WriteRequest results = 1; }`);

export const STALE = 'stale';
const STALE_BITS = { low: 2, high: 0x7ff00000 };
const float = new Float64Array(1);
const words = new Int32Array(float.buffer);

function bitsOf(value) {
  float[0] = value;
  return value === STALE ? STALE_BITS : { low: words[0], high: words[1] };
}

function valueOf({ low, high }) {
  words.set([low, high]);
  return low === STALE_BITS.low && high === STALE_BITS.high ? STALE : float[0];
}

/** A series is `{ labels, samples }`: an object or its entries, and pairs of milliseconds and value. */
export function writeRequest(series) {
  const timeseries = series.map(({ labels, samples, ...more }) => ({
    labels: (Array.isArray(labels) ? labels : Object.entries(labels)).map(([name, value]) => ({ name, value })),
    samples: samples.map(([timestamp, value]) => ({ timestamp, bits: bitsOf(value) })),
    ...more,
  }));
  return compressSync(root.lookupType('WriteRequest').encode({ timeseries }).finish());
}

export function postProtobuf({ httpPort }, path, body, { user = 'postgres', password = PASSWORD, headers = {} } = {}) {
  return fetch(`http://127.0.0.1:${httpPort}${path}`, {
    method: 'POST',
    body,
    headers: {
      authorization: `Bearer ${user}:${password}`,
      'content-type': 'application/x-protobuf',
      'content-encoding': 'snappy',
      ...headers,
    },
  });
}

async function outcome(response) {
  return response.status === 204 ? '204' : `${response.status} ${(await response.json()).message}`;
}

/** Resolves with the status, followed by the message if there is one. `series` may be a finished body. */
export async function remoteWrite(server, series, { database = 'postgres', ...options } = {}) {
  const body = Array.isArray(series) ? writeRequest(series) : series;
  return outcome(await postProtobuf(server, `/api/v1/prom/write?db=${database}`, body, options));
}

/** A matcher is `[name, operator, value]`. Resolves with the series, or else as `remoteWrite` does. */
export async function remoteRead(
  server,
  matchers,
  { database = 'postgres', start = 0, end = 2 ** 50, ...options } = {},
) {
  const query = {
    start,
    end,
    matchers: matchers.map(([name, type, value]) => ({ name, value, type: ['=', '!=', '=~', '!~'].indexOf(type) })),
  };
  const body = compressSync(
    root
      .lookupType('ReadRequest')
      .encode({ queries: [query] })
      .finish(),
  );
  const response = await postProtobuf(server, `/api/v1/prom/read?db=${database}`, body, options);
  if (!response.ok) return outcome(response);
  const { results } = root.lookupType('ReadResponse').decode(uncompressSync(Buffer.from(await response.arrayBuffer())));
  return results[0].timeseries.map(({ labels, samples }) => ({
    labels: Object.fromEntries(labels.map(({ name, value }) => [name, value])),
    samples: samples.map(({ timestamp, bits }) => [timestamp.toNumber(), valueOf(bits)]),
  }));
}
