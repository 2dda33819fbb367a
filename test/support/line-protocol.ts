// Posts line protocol to a Varve or an InfluxDB on loopback.
import { PASSWORD } from './varve.ts';

/** Resolves with the status, followed by the message if there is one. */
export async function postLines({ httpPort }, body, { user = 'postgres', password = PASSWORD, query = '' } = {}) {
  const headers = { authorization: `Token ${user}:${password}` };
  const url = `http://127.0.0.1:${httpPort}/write?db=postgres${query}`;
  const response = await fetch(url, { method: 'POST', body, headers });
  return response.status === 204 ? '204' : `${response.status} ${(await response.json()).error}`;
}
