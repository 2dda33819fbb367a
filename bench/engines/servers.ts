// Varve and PostgreSQL, driven alike through the socket.
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { from as copyFrom } from 'pg-copy-streams';
import { startPostgres } from '../../test/support/postgres.ts';
import { startVarve } from '../../test/support/varve.ts';
import { timedConnection } from './timed-connection.ts';
import { peakResidentBytes } from './processes.ts';

export function copyInto(client, table, source) {
  return pipeline(source, client.query(copyFrom(`COPY ${table} FROM STDIN`)));
}

async function engineOf(name, server, particulars) {
  const client = await server.connect();
  const timed = await timedConnection(server);
  return {
    name,
    server,
    client,
    async create({ name: table, columns, indexes }) {
      await client.query(`CREATE TABLE ${table} (${columns.join(', ')})`);
      for (const index of indexes) await client.query(`CREATE INDEX ON ${table} ${index}`);
    },
    load: (table, file) => copyInto(client, table.name, fs.createReadStream(file)),
    async settle(tables) {
      for (const table of tables) await client.query(`VACUUM ANALYZE ${table.name}`);
      await client.query('CHECKPOINT');
    },
    formsOf: (_query, sql) => [sql],
    time: timed.time,
    answer: client.rows,
    async stop() {
      await Promise.all([client.end(), timed.close()]);
      await server.stop();
    },
    ...particulars(client),
  };
}

function folderBytes(folder) {
  const files = fs
    .readdirSync(folder, { recursive: true })
    .map((name) => fs.statSync(path.join(folder, name), { throwIfNoEntry: false }));
  return files.reduce((sum, file) => sum + (file?.isFile() ? file.size : 0), 0);
}

/** Its disk is the whole data folder: segments, synopses, indexes and log. Every query reads its rows. */
export async function varveEngine(options = {}, start = startVarve) {
  const server = await start(options);
  const admin = await server.connect();
  await admin.query('ALTER ROLE postgres SET varve.result_cache = off; ALTER ROLE postgres SET varve.rollups = off');
  await admin.end();
  return engineOf('Varve', server, () => ({
    diskBytes: () => folderBytes(server.dataDir),
    peakMemory: () => peakResidentBytes(server.pid),
  }));
}

/** Its disk leaves out the log. Its memory is the high-water mark of the one backend that did the loading. */
export async function postgresEngine() {
  const server = await startPostgres({
    shared_buffers: '4GB',
    work_mem: '256MB',
    max_wal_size: '8GB',
    max_connections: 300,
    jit: 'off',
  });
  const engine = await engineOf('PostgreSQL', server, (client) => ({
    diskBytes: async () =>
      Number(await client.rows('SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables')),
    peakMemory: async () => peakResidentBytes(await client.rows('SELECT pg_backend_pid()')),
  }));
  await engine.client.query(`
    CREATE FUNCTION time_bucket(interval, timestamptz) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN date_bin($1, $2, timestamptz '2000-01-03 00:00+00')`);
  return engine;
}
