// The mock broker has neither TLS nor SASL. This stands before it, asks for both, and passes the rest on.
import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';

const [METADATA, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE] = [3, 17, 18, 36];
const AUTHENTICATION_FAILED = 58;

const int16 = (value) => Buffer.of(value >> 8, value);
const int32 = (value) => Buffer.concat([int16(value >> 16), int16(value)]);
const text = (value) => Buffer.concat([int16(value.length), Buffer.from(value)]);
const framed = (...parts) => Buffer.concat([int32(Buffer.concat(parts).length), ...parts]);

export function onFrames(socket, take) {
  let rest = Buffer.alloc(0);
  socket.on('data', (chunk) => {
    rest = Buffer.concat([rest, chunk]);
    for (let end; rest.length >= 4 && rest.length >= (end = 4 + rest.readInt32BE()); rest = rest.subarray(end))
      take(rest.subarray(4, end));
  });
}

/** A reply to ApiVersions has its id, an error code, and then a counted list of key, least and greatest version. */
function offeringSasl(reply) {
  const offers = [SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0].map(int16);
  return framed(reply.subarray(0, 6), int32(reply.readInt32BE(6) + 2), ...offers, reply.subarray(10));
}

/** Takes SASL PLAIN with this user and password. */
export async function startKafkaGate(brokerPort, certificate, user, password) {
  const server = tls.createServer(certificate, (client) => {
    const broker = net.connect(brokerPort, '127.0.0.1');
    const asked = new Map();
    let loggedIn = false;
    for (const socket of [client, broker])
      socket.on('error', () => {}).on('close', () => (client.destroy(), broker.destroy()));
    onFrames(client, (request) => {
      const [key, id] = [request.readInt16BE(), request.subarray(4, 8)];
      if (key === SASL_HANDSHAKE) return client.write(framed(id, int16(0), int32(1), text('PLAIN')));
      if (key === SASL_AUTHENTICATE) {
        loggedIn = request.toString().endsWith(`\0${user}\0${password}`);
        return client.write(framed(id, int16(loggedIn ? 0 : AUTHENTICATION_FAILED), text('wrong password'), int32(0)));
      }
      if (!loggedIn && key !== API_VERSIONS) return client.destroy();
      asked.set(id.readInt32BE(), key);
      broker.write(framed(request));
    });
    onFrames(broker, (reply) => {
      const key = asked.get(reply.readInt32BE());
      const address = Buffer.concat([text('127.0.0.1'), int32(brokerPort)]);
      if (key === METADATA) reply.writeInt32BE(server.address().port, reply.indexOf(address) + address.length - 4);
      client.write(key === API_VERSIONS && reply.readInt16BE(4) === 0 ? offeringSasl(reply) : framed(reply));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, stop: () => void server.close() };
}
