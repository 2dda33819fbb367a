// Sends a collector's requests to a server on loopback.
import { PASSWORD } from '../../test/support/varve.ts';

const SENDERS = 4;

/** The bodies go out in their order, a few at a time. */
export async function postAll({ httpPort }, path, bodies, encoding) {
  const headers = { authorization: `Token postgres:${PASSWORD}`, 'content-encoding': encoding };
  const queue = bodies[Symbol.iterator]();
  const send = async () => {
    for (const body of queue) {
      const response = await fetch(`http://127.0.0.1:${httpPort}${path}`, { method: 'POST', headers, body });
      if (!response.ok) throw new Error(await response.text());
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, send));
}
