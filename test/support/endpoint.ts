// What tests need of any server that speaks the protocol, ours or PostgreSQL.
import pg from 'pg';

/** Resolves with the match once the child has printed it, and keeps draining the stream afterwards. */
export function waitForLine(child, stream, pattern) {
  return new Promise((resolve, reject) => {
    let printed = '';
    const collect = (chunk) => {
      printed += chunk;
      const match = pattern.exec(printed);
      if (!match) return;
      stream.off('data', collect).resume();
      resolve(match);
    };
    stream.on('data', collect);
    child.once('close', (code) => reject(new Error(`the server exited with ${code}: ${printed}`)));
  });
}

export function endpoint(port, password) {
  const options = { host: '127.0.0.1', port, user: 'postgres', password, database: 'postgres' };
  return {
    port,
    options,
    /** For psql and other libpq clients. */
    env: {
      ...process.env,
      PGHOST: options.host,
      PGPORT: `${port}`,
      PGUSER: 'postgres',
      PGPASSWORD: password,
      PGDATABASE: 'postgres',
    },
    /** A client that leaves values as text. `client.rows(sql)` gives arrays of them. */
    async connect(overrides = {}) {
      const client = new pg.Client({ ...options, types: { getTypeParser: () => (text) => text }, ...overrides });
      // A lost connection also fails the next query, which is where a test should see it.
      client.on('error', () => {});
      await client.connect();
      return Object.assign(client, {
        rows: async (text, values = undefined) => (await client.query({ text, values, rowMode: 'array' })).rows,
      });
    },
  };
}
