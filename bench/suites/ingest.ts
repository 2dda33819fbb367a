// Loads the cpu-only readings by each way in, against PostgreSQL's COPY of the same CSV file.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { from as copyFrom } from 'pg-copy-streams';
import { PASSWORD, varveBin } from '../../test/support/varve.ts';
import { difference } from '../answers.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { figure, printTable, ratio } from '../report.ts';
import { cpuOnly } from '../workloads/cpu-only.ts';

/** TSBS's own batch size. */
const LINES_A_REQUEST = 10_000;
const SENDERS = 4;
const TICKS_A_SECOND = 100;

const namesOf = ({ columns }) => columns.map((column) => column.split(' ')[0]);
const fieldsOf = (cpu) => namesOf(cpu).slice(2, -1);

function* csvText(cpu) {
  yield `${namesOf(cpu).join()}\n`;
  for (const chunk of cpu.lines()) yield chunk.replaceAll('\t', ',').replaceAll('\\N', '');
}

/** Gzipped bodies in which every point carries its host's ten tags, as Telegraf would send them. */
function requestBodies(tags, cpu) {
  const pairs = (names, values) => names.map((name, at) => `${name}=${values[at]}`).join();
  const [tagNames, fields] = [namesOf(tags).slice(1), fieldsOf(cpu)];
  const keys = tags.lines().map((line) => pairs(tagNames, line.trimEnd().split('\t').slice(1)));
  const bodies = [];
  const lines = [];
  const pack = () => bodies.push(gzipSync(lines.splice(0).join('\n'), { level: 1 }));
  for (const chunk of cpu.lines()) {
    for (const row of chunk.trimEnd().split('\n')) {
      const [time, host, ...values] = row.split('\t');
      lines.push(`points,${keys[host - 1]} ${pairs(fields, values)} ${Date.parse(time)}000000`);
      if (lines.length === LINES_A_REQUEST) pack();
    }
  }
  pack();
  return bodies;
}

async function sendLines({ httpPort }, bodies) {
  const headers = { authorization: `Token postgres:${PASSWORD}`, 'content-encoding': 'gzip' };
  const queue = bodies.values();
  const send = async () => {
    for (const body of queue) {
      const response = await fetch(`http://127.0.0.1:${httpPort}/write?db=postgres`, { method: 'POST', headers, body });
      if (!response.ok) throw new Error(await response.text());
    }
  };
  await Promise.all(Array.from({ length: SENDERS }, send));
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
  const bodies = requestBodies(tags, cpu);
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
      load: () => sendLines(varve.server, bodies),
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
