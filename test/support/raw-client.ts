// A client that sends whatever bytes a test gives it, and lists what comes back.
import { once } from 'node:events';
import net from 'node:net';
import sasl from 'pg/lib/crypto/sasl.js';
import { parse, serialize } from 'pg-protocol';

export { serialize };

export function int32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(value);
  return bytes;
}

/** A startup packet has the type ''. Numbers become 32-bit integers. */
export function frame(type, ...parts) {
  const body = Buffer.concat(parts.map((part) => (typeof part === 'number' ? int32(part) : Buffer.from(part))));
  return Buffer.concat([Buffer.from(type, 'latin1'), int32(body.length + 4), body]);
}

/** One short string for each message, so that a whole reply can be compared at once. */
export function summary(message) {
  switch (message.name) {
    case 'error':
    case 'notice':
      return `${message.severity} ${message.code}`;
    case 'dataRow':
      return `row ${message.fields.join(',')}`;
    case 'commandComplete':
      return message.text;
    case 'readyForQuery':
      return `ready ${message.status}`;
    case 'parameterStatus':
      return `${message.parameterName}=${message.parameterValue}`;
    default:
      return message.name;
  }
}

export async function openSocket(server) {
  const socket = net.connect({ host: server.options.host, port: server.port, noDelay: true });
  socket.on('error', () => {});
  await once(socket, 'connect');
  return socket;
}

export async function openRaw(server) {
  const socket = await openSocket(server);
  const received = [];
  let wake = () => {};
  const push = (message) => {
    received.push(message);
    wake();
  };
  void parse(socket, push);
  socket.on('close', () => push({ name: 'closed' }));

  const client = {
    socket,
    send: (...messages) => socket.write(Buffer.concat(messages)),
    async next() {
      while (received.length === 0) await new Promise((resolve) => (wake = resolve));
      return received[0].name === 'closed' ? received[0] : received.shift();
    },
    /** The messages up to the first of that name, or to the end of the connection. */
    async until(name = 'readyForQuery') {
      const messages = [await client.next()];
      while (![name, 'closed'].includes(messages.at(-1).name)) messages.push(await client.next());
      return messages;
    },
    async exchange(...messages) {
      client.send(...messages);
      return (await client.until()).map(summary);
    },
    query: (text) => client.exchange(serialize.query(text)),
    /** Answers the server's request for a password. Returns its challenge and what followed the proof. */
    async authenticate(password) {
      const scram = sasl.startSession((await client.next()).mechanisms);
      client.send(serialize.sendSASLInitialResponseMessage(scram.mechanism, scram.response));
      const { data: challenge } = await client.next();
      await sasl.continueSession(scram, password, challenge);
      client.send(serialize.sendSCRAMClientFinalMessage(scram.response));
      return { challenge, messages: await client.until() };
    },
  };
  return client;
}

export async function connectRaw(server, { password = server.options.password, ...parameters } = {}) {
  const client = await openRaw(server);
  client.send(serialize.startup({ user: 'postgres', database: 'postgres', ...parameters }));
  const { challenge, messages } = await client.authenticate(password);
  return Object.assign(client, {
    challenge,
    greeting: messages.map(summary),
    key: messages.find(({ name }) => name === 'backendKeyData'),
  });
}
