// A real S3 server on loopback, behind a relay that counts reads and can play an outage.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { createRequire } from 'node:module';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitForLine } from './endpoint.ts';
import { scratchFolder } from './varve.ts';

export const BUCKET = 'varve-test';

async function startS3rver(folder) {
  const bin = createRequire(import.meta.url).resolve('s3rver/bin/s3rver.js');
  const args = ['-d', folder, '-a', '127.0.0.1', '-p', '0', '--silent', '--configure-bucket', BUCKET];
  // Its continuation tokens use DES.
  const child = spawn(process.execPath, ['--openssl-legacy-provider', '--no-deprecation', bin, ...args], {
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [, port] = await waitForLine(child, child.stdout, /listening on \S+:(\d+)\s/);
  return { child, port: Number(port) };
}

const FAULTS = {
  reset: (response) => response.destroy(),
  silent: () => {},
  busy: (response) => response.writeHead(503).end('<Error><Code>SlowDown</Code><Message>Slow down</Message></Error>'),
  denied: (response) => response.writeHead(403).end('<Error><Code>AccessDenied</Code><Message>No</Message></Error>'),
  absent: (response) => response.writeHead(404).end('<Error><Code>NoSuchKey</Code><Message>No</Message></Error>'),
  stalled: (response) => response.writeHead(200, { 'content-length': 100 }).write('a start'),
};

/** Amazon checks this header, and s3rver does not. */
function matchesDigest({ 'content-md5': digest }, body) {
  return digest === undefined || digest === createHash('md5').update(body).digest('base64');
}

export async function startS3() {
  const folder = scratchFolder();
  const { child, port } = await startS3rver(folder);
  const relay = http.createServer(async (request, response) => {
    const { method, url, headers } = request;
    s3.requests++;
    if (method === 'PUT') s3.puts++;
    if (s3.latencyMs > 0) await sleep(s3.latencyMs);
    const fault = s3.nextFaults.shift() ?? s3.outage;
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    if (fault in FAULTS) return void FAULTS[fault](response);
    if (fault === 'damaged') body[0] ^= 1;
    if (!matchesDigest(headers, body)) return void response.writeHead(400).end('<Error><Code>BadDigest</Code></Error>');
    const onward = http.request({ host: '127.0.0.1', port, method, path: url, headers, agent: false }, (answer) => {
      answer.on('data', (chunk) => (s3.bytesRead += chunk.length));
      answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    });
    onward.on('error', () => response.destroy()).end(body);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const s3 = {
    requests: 0,
    puts: 0,
    latencyMs: 0,
    bytesRead: 0,
    /** A name from FAULTS, for every request. */
    outage: undefined,
    /** Names from FAULTS, or 'damaged' for a body that changes on its way, for one request each. */
    nextFaults: [],
    env: {
      AWS_ENDPOINT_URL_S3: `http://127.0.0.1:${relay.address().port}`,
      AWS_ACCESS_KEY_ID: 'S3RVER',
      AWS_SECRET_ACCESS_KEY: 'S3RVER',
      AWS_PROFILE: '',
      AWS_REGION: 'us-east-1',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    folderOf: (prefix) => path.join(folder, BUCKET, prefix),
    async stop() {
      relay.close().closeAllConnections();
      child.kill();
      await once(child, 'exit');
      fs.rmSync(folder, { recursive: true });
    },
  };
  return s3;
}
