// Small writes and the ways out, beside PostgreSQL. Both commit durably, and both do exactly the same operations.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { difference } from '../answers.ts';
import { cpuSeconds } from '../engines/processes.ts';
import { postgresEngine, varveEngine } from '../engines/servers.ts';
import { timedConnection } from '../engines/timed-connection.ts';
import { figure, geometricMean, printTable, ratio } from '../report.ts';
import { WAYS } from '../workloads/interfaces.ts';

const BALANCES = `SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
  (SELECT sum(bbalance) FROM pgbench_branches), (SELECT sum(delta) FROM pgbench_history)`;

/** The clients take the operations in turn. */
async function perform(connections, operations) {
  const queue = operations.values();
  await Promise.all(
    connections.map(async (connection) => {
      for (const operation of queue) for (const messages of [operation].flat()) await connection.exchange(messages);
    }),
  );
}

/** Gives operations a second, the server's microseconds of CPU for each, and what to compare. */
async function measure(engine, way, operations) {
  await engine.client.query(`DROP TABLE IF EXISTS t; ${way.setup}`);
  await engine.settle([{ name: 't' }]);
  const connections = [];
  while (connections.length < (way.clients ?? 1)) connections.push(await timedConnection(engine.server));
  if (way.opening) for (const connection of connections) await connection.exchange(way.opening);
  const [warmUp, timed] = [operations.slice(0, operations.length / 2), operations.slice(operations.length / 2)];
  const received = await connections[0].digest(() => perform(connections, warmUp));
  const [start, cpu] = [performance.now(), cpuSeconds(engine.server.pid)];
  await perform(connections, timed);
  const rate = (1000 * timed.length) / (performance.now() - start);
  const micros = (1e6 * (cpuSeconds(engine.server.pid) - cpu)) / timed.length;
  for (const connection of connections) await connection.close();
  return { rate, micros, answer: way.check ? await engine.answer(way.check) : [[received]] };
}

async function pgbench({ server, answer }, mode, seconds) {
  const run = (...flags) => promisify(execFile)('pgbench', flags, { env: server.env });
  await run('--initialize', '--scale', '4', '--quiet');
  const transact = (time) => run('--no-vacuum', '--client', '4', '--protocol', mode, '--time', `${Math.ceil(time)}`);
  await transact(seconds);
  const { stdout } = await transact(seconds);
  const [sums] = await answer(BALANCES);
  if (new Set(sums).size !== 1) throw new Error(`pgbench left balances that differ: ${sums}`);
  return Number(/tps = ([\d.]+)/.exec(stdout)[1]);
}

export async function interfaces({ keep, only, scale, seconds }) {
  const engines = [keep(await varveEngine()), keep(await postgresEngine())];
  const [lines, ratios] = [[], []];
  for (const way of WAYS.filter(({ name }) => only.test(name))) {
    const operations = Array.from({ length: 2 * Math.ceil(way.steps * scale) }, (_, n) => way.step(n));
    const [ours, theirs] = [await measure(engines[0], way, operations), await measure(engines[1], way, operations)];
    const problem = difference(theirs.answer, ours.answer);
    if (problem) throw new Error(`${way.name}: ${problem}`);
    ratios.push(ours.rate / theirs.rate);
    const costs = [figure(ours.micros), figure(theirs.micros)];
    lines.push([way.name, figure(ours.rate), figure(theirs.rate), ratio(ratios.at(-1)), ...costs]);
  }
  if (lines.length > 0) {
    const header = ['operations/s', 'Varve', 'PostgreSQL', "Varve's speed", 'CPU µs', "PostgreSQL's"];
    printTable('interfaces: ways to write and read', header, lines);
    console.log(`\nGeometric mean ${ratio(geometricMean(ratios))}, worst ${ratio(Math.min(...ratios))}.`);
  }
  const rates = [];
  for (const mode of ['simple', 'prepared'].filter((name) => only.test(`pgbench ${name}`))) {
    const [ours, theirs] = [await pgbench(engines[0], mode, seconds), await pgbench(engines[1], mode, seconds)];
    rates.push([mode, figure(ours), figure(theirs), ratio(ours / theirs)]);
  }
  if (rates.length > 0)
    printTable('interfaces: pgbench, 4 clients', ['transactions/s', 'Varve', 'PostgreSQL', "Varve's speed"], rates);
}
