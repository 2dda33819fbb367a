/**
 * Links over TLS 1.3 with a pre-shared key, so each end proves that it has the cluster's secret, and no certificate
 * is needed. A message is its length as a little-endian u32, then its bytes.
 */
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import tls, { type Server, type TLSSocket } from 'node:tls';
import type { Link, LinkEvents, Network } from './network.ts';

const PROTOCOL = { minVersion: 'TLSv1.3', ciphers: 'TLS_AES_128_GCM_SHA256' } as const;
/** Nodes that name another version of the calls do not connect. */
const IDENTITY = 'varve-1';
const HANDSHAKE_MS = 10_000;
const LENGTH_BYTES = 4;

export interface TlsNetworkOptions {
  readonly host: string;
  readonly port: number;
  readonly key: Buffer;
  /** Makes the address that other nodes are told from the port that was bound. */
  readonly advertise: (port: number) => string;
}

function linkOver(socket: TLSSocket): Link {
  return {
    send(message) {
      const length = Buffer.allocUnsafe(LENGTH_BYTES);
      length.writeUInt32LE(message.length);
      socket.cork();
      socket.write(length);
      socket.write(message);
      socket.uncork();
    },
    close: () => socket.destroy(),
  };
}

function deliver(socket: TLSSocket, events: LinkEvents): void {
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  let [target, filled] = [length, 0];
  socket.setNoDelay().on('data', (chunk: Buffer) => {
    events.heard();
    for (let at = 0; at < chunk.length && !socket.destroyed;) {
      const copied = chunk.copy(target, filled, at);
      at += copied;
      if ((filled += copied) < target.length) return;
      const whole = target;
      [target, filled] = [whole === length ? Buffer.allocUnsafeSlow(length.readUInt32LE()) : length, 0];
      if (whole !== length) events.received(whole);
    }
  });
  socket.on('error', () => socket.destroy()).once('close', () => events.closed());
}

export function tlsNetwork({ host, port, key, advertise }: TlsNetworkOptions): Network {
  let server: Server | undefined;
  return {
    async listen(accept) {
      const pskCallback = (_: TLSSocket, identity: string): Buffer | null => (identity === IDENTITY ? key : null);
      server = tls.createServer({ ...PROTOCOL, pskCallback, handshakeTimeout: HANDSHAKE_MS }, (socket) =>
        deliver(socket, accept(linkOver(socket))),
      );
      server.on('tlsClientError', (_, socket) => socket.destroy());
      await once(server.listen(port, host), 'listening');
      return advertise((server.address() as AddressInfo).port);
    },
    connect(address, events) {
      const colon = address.lastIndexOf(':');
      const socket = tls.connect({
        ...PROTOCOL,
        host: address.slice(0, colon).replace(/^\[|\]$/g, ''),
        port: Number(address.slice(colon + 1)),
        pskCallback: () => ({ psk: key, identity: IDENTITY }),
        // No authority is trusted, so a peer that offers a certificate in place of the key is refused.
        ca: [],
        checkServerIdentity: () => undefined,
      });
      deliver(socket, events);
      return linkOver(socket);
    },
    stopListening: () => void server?.close(),
  };
}
