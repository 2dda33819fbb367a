import { expect, onTestFinished, test } from 'vitest';
import { WireServer } from '../../src/wire/server.ts';
import { endpoint } from '../support/endpoint.ts';

test('a client that comes while the server starts is told so', async () => {
  const server = await WireServer.bind({ host: '127.0.0.1', port: 0, loginTimeout: 60_000 });
  onTestFinished(() => server.close());
  await expect(endpoint(server.address.port, 'any').connect()).rejects.toMatchObject({
    code: '57P03',
    message: 'the database system is starting up',
  });
});
