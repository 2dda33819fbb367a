// DuckDB in this process, set up to do its best: rows sorted by series and time, and times without a zone.
import fs from 'node:fs';
import path from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';

const TRUNCATIONS = { '60 seconds': 'minute', '3600 seconds': 'hour', '24 hours': 'day' };

const withIntervals = (sql) => sql.replace(/time_bucket\('/g, "time_bucket(INTERVAL '");
const withTruncation = (sql) =>
  sql.replace(/time_bucket\('([^']+)'/g, (call, width) =>
    TRUNCATIONS[width] ? `date_trunc('${TRUNCATIONS[width]}'` : call,
  );

export async function duckdbEngine(folder) {
  const file = path.join(folder, 'peer.duckdb');
  const instance = await DuckDBInstance.create(file, {
    integer_division: 'true',
    autoinstall_known_extensions: 'false',
  });
  const connection = await instance.connect();
  const scalar = async (sql) => Number((await connection.runAndReadAll(sql)).getRows()[0][0]);
  const definitionsOf = ({ columns }) =>
    columns.map((column) =>
      column.replace('timestamptz', 'timestamp').replace('jsonb', 'text').replace(' PRIMARY KEY', ''),
    );
  return {
    name: 'DuckDB',
    create: (table) => connection.run(`CREATE TABLE ${table.name} (${definitionsOf(table).join(', ')})`),
    load(table, source) {
      const types = definitionsOf(table).map((column) => column.replace(/^(\S+) (.*)$/, "$1: '$2'"));
      const options = `delim = '\t', nullstr = '\\N', quote = '', header = false, auto_detect = false, columns = {${types}}`;
      return connection.run(
        `INSERT INTO ${table.name} SELECT * FROM read_csv('${source}', ${options}) ORDER BY ${table.sortKey}`,
      );
    },
    settle: () => connection.run('ANALYZE; CHECKPOINT'),
    /** The runner keeps the quickest of these. */
    formsOf: (query, sql) =>
      [query.inDuckdb?.(sql) ?? sql, ...(query.duckdbForms?.(sql) ?? [])].flatMap((form) => [
        withIntervals(form),
        withIntervals(withTruncation(form)),
      ]),
    async time(sql) {
      const start = performance.now();
      await connection.run(sql);
      return performance.now() - start;
    },
    answer: async (sql) =>
      (await connection.runAndReadAll(sql))
        .getRows()
        .map((row) => row.map((value) => (value === null ? null : String(value)))),
    diskBytes: () => fs.statSync(file).size,
    /** What its buffer manager holds at the end. */
    peakMemory: () => scalar('SELECT sum(memory_usage_bytes) FROM duckdb_memory()'),
    stop() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}
