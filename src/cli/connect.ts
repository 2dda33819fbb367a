/** A client's connection to a server, chosen by libpq's variables. */
import type { ConnectionOptions } from 'node:tls';
import pg from 'pg';
import { readGivenFile } from './secrets.ts';
import { UserError } from './user-error.ts';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];

/** A server takes plain connections from its own machine and only from there, which settles `prefer`. */
function tlsFor(host: string): ConnectionOptions | false {
  const { PGSSLMODE: mode = 'prefer', PGSSLROOTCERT: rootFile } = process.env;
  if (!SSL_MODES.includes(mode)) throw new UserError(`PGSSLMODE must be one of ${SSL_MODES.join(', ')}`);
  const isLocal = /^(?:localhost|127\.[\d.]+|::1|\/.*)$/.test(host);
  if (mode === 'disable' || (isLocal && (mode === 'allow' || mode === 'prefer'))) return false;
  const ca = rootFile && rootFile !== 'system' ? readGivenFile(rootFile, 'PGSSLROOTCERT') : undefined;
  if (mode === 'verify-full') return { ca };
  return { ca, rejectUnauthorized: mode === 'verify-ca' || ca !== undefined, checkServerIdentity: () => undefined };
}

export async function connect(applicationName: string): Promise<pg.Client> {
  const { PGHOST, PGPORT, PGUSER, PGCONNECT_TIMEOUT } = process.env;
  const [host, port] = [PGHOST || '127.0.0.1', Number(PGPORT || 5433)];
  const client = new pg.Client({
    host,
    port,
    user: PGUSER || 'postgres',
    ssl: tlsFor(host),
    fallback_application_name: applicationName,
    connectionTimeoutMillis: 1000 * Number(PGCONNECT_TIMEOUT || 30),
  });
  // A lost connection also fails the query under way, or the next one.
  client.on('error', () => {});
  try {
    await client.connect();
    return client;
  } catch (error) {
    void client.end();
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'ECONNREFUSED')
      throw new UserError(`nothing is listening on ${host}:${port}. Start \`varve serve\`, or set PGHOST and PGPORT.`);
    const reason = message.includes('client password') ? 'no password is given. Set PGPASSWORD.' : message;
    throw new UserError(`cannot connect to ${host}:${port}: ${reason}`);
  }
}
