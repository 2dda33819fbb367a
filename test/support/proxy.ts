// A TCP relay on loopback, through which a test can break the connections to one of its own servers.
import { once } from 'node:events';
import net from 'node:net';

/** Set `target` to the port to relay to, before anything connects. */
export async function startProxy(target = undefined) {
  const sockets = new Set<net.Socket>();
  const held = [];
  let holding = '';
  const relay = (from, to, direction) => {
    sockets.add(from);
    const pass = (action) => (holding.includes(direction) ? held.push(action) : action());
    from.setNoDelay().on('data', (chunk) => pass(() => to.write(chunk)));
    from.on('error', () => {}).on('close', () => (sockets.delete(from), pass(() => to.destroySoon())));
  };
  const server = net.createServer((client) => {
    const upstream = net.connect(proxy.target, '127.0.0.1');
    relay(client, upstream, 'requests');
    relay(upstream, client, 'answers');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    target,
    port: server.address().port,
    /** Nothing more gets through, and neither end is told. */
    hold: (what = 'requests and answers') => void (holding = what),
    release() {
      holding = '';
      for (const action of held.splice(0)) action();
    },
    /** Closes the connections, and loses what was held. */
    reset() {
      for (const socket of sockets) socket.destroy();
      held.length = 0;
      holding = '';
    },
    close: () => (proxy.reset(), server.close()),
  };
  return proxy;
}
