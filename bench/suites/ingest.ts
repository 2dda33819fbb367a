// Loads the cpu-only readings by each way in, against PostgreSQL's COPY of the same CSV file.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { from as copyFrom } from 'pg-copy-streams';
import { varveBin } from '../../test/support/varve.ts';
import { difference } from '../answers.ts';
import { postAll } from '../engines/http.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { figure, printTable, ratio } from '../report.ts';
import { fieldsOf, lineBodies, namesOf } from '../workloads/collectors.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

const TICKS_A_SECOND = 100;

function* csvText(cpu) {
  yield `${namesOf(cpu).join()}\n`;
  for (const chunk of cpu.lines()) yield chunk.replaceAll('\t', ',').replaceAll('\\N', '');
}

/** Of the server's process, and of this one with the commands that it has run. */
function cpuSeconds(serverPid) {
  const ticks = [serverPid, 'self'].flatMap((pid) =>
    fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15),
  );
  return ticks.reduce((sum, count) => sum + Number(count), 0) / TICKS_A_SECOND;
}

async function measure({ name, engine, table, host = 'tags_id', load }, fields) {
  const pid = engine.name === 'Varve' ? engine.server.pid : await engine.answer('SELECT pg_backend_pid()');
  const [start, cpuBefore] = [performance.now(), cpuSeconds(pid)];
  await load(table);
  const [seconds, cpu] = [(performance.now() - start) / 1000, cpuSeconds(pid) - cpuBefore];
  const sums = fields.map((field) => `sum(${field})`);
  const contents = await engine.answer(
    `SELECT ${host}, count(*), min(time), max(time), ${sums} FROM ${table} GROUP BY 1 ORDER BY 1`,
  );
  // Work left over from this load must not be charged to the next.
  await engine.client.query(`DROP TABLE ${table}`);
  await engine.client.query('CHECKPOINT');
  return { name, seconds, cpu, contents };
}

export async function ingest({ folder, keep, seed, scale }) {
  const [tags, cpu] = cpuOnly({ seed, scale }).tables;
  const file = path.join(folder, 'cpu.csv');
  await pipeline(csvText(cpu), fs.createWriteStream(file, { flush: true }));
  const bodies = [...lineBodies(tags, cpu)];
  const [postgres, varve] = [keep(await postgresEngine()), keep(await varveEngine())];
  for (const engine of [postgres, varve]) await engine.create(cpu);
  await postgres.create({ ...cpu, name: 'bare', indexes: [] });

  const copy = (table) =>
    pipeline(
      fs.createReadStream(file),
      postgres.client.query(copyFrom(`COPY ${table} FROM STDIN (FORMAT csv, HEADER)`)),
    );
  const importFile = (table) =>
    promisify(execFile)(process.execPath, [varveBin(), 'import', file, '--table', table], { env: varve.server.env });
  const ways = [
    { name: "PostgreSQL's COPY, TSBS's table", engine: postgres, table: 'cpu', load: copy },
    { name: "PostgreSQL's COPY, no indexes", engine: postgres, table: 'bare', load: copy },
    { name: "varve import, TSBS's table", engine: varve, table: 'cpu', load: importFile },
    { name: 'varve import, new table', engine: varve, table: 'inferred', load: importFile },
    {
      name: 'line protocol',
      engine: varve,
      table: 'points',
      host: 'substr(hostname, 6)::int + 1',
      load: () => postAll(varve.server, '/write?db=postgres', bodies, 'gzip'),
    },
  ];
  const results = [];
  for (const way of ways) results.push(await measure(way, fieldsOf(cpu)));

  const [reference] = results;
  for (const { name, contents } of results) {
    const problem = difference(reference.contents, contents);
    if (problem) throw new Error(`${name} loaded other rows than PostgreSQL: ${problem}`);
  }
  const rows = reference.contents.reduce((sum, [, count]) => sum + Number(count), 0);
  printTable(
    `ingest: a durable load of ${figure(rows)} rows, with the CPU time of client and server together`,
    ['way in', 'rows/s', 'vs COPY', 'CPU µs a row'],
    results.map(({ name, seconds, cpu }) => [
      name,
      figure(rows / seconds),
      ratio(reference.seconds / seconds),
      figure((1e6 * cpu) / rows),
    ]),
  );
}
