import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { tlsNetwork } from '../../src/cluster/net/tls-network.ts';

const networkWith = (key) => tlsNetwork({ host: '127.0.0.1', port: 0, key, advertise: (port) => `127.0.0.1:${port}` });

/** Resolves with the echo, or with 'closed'. */
function send(key, address, message) {
  return new Promise((resolve) => {
    const link = networkWith(key).connect(address, { heard() {}, received: resolve, closed: () => resolve('closed') });
    onTestFinished(link.close);
    link.send(message);
  });
}

test('only a peer with the key is heard, and its messages arrive whole', async () => {
  const [key, message, heard] = [randomBytes(32), randomBytes(300_000), []];
  const network = networkWith(key);
  const address = await network.listen((link) => ({
    heard() {},
    received: (bytes) => heard.push(bytes.length) && link.send(bytes),
    closed() {},
  }));
  onTestFinished(network.stopListening);
  expect(await send(randomBytes(32), address, message)).toBe('closed');
  expect(message.equals(await send(key, address, message))).toBe(true);
  expect(heard).toEqual([message.length]);
});
