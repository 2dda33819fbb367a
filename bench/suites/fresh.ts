// Varve against itself: just after a load and during a steady one, beside its settled figures.
import { setTimeout } from 'node:timers/promises';
import { difference } from '../answers.ts';
import { copyInto, varveEngine } from '../engines/servers.ts';
import { loadTables, sweep, writeTables } from '../measure.ts';
import { seeded } from '../random.ts';
import { figure, geometricMean, printTable, ratio } from '../report.ts';
import { cpuLines, cpuOnly } from '../workloads/cpu-only.ts';
import { TICK } from '../workloads/time.ts';

/** Ten ticks of every host, ten times a second: 100,000 rows a second at the usual scale. */
const STEADY = { ticks: 10, everyMs: 100, batches: 200 };
/** Few enough that the rounds after the load end before its files are merged. The report says how many are left. */
const ROUNDS = 21;

/** Made beforehand, so that generating rows does not delay the timed client. */
function steadyBatches({ hosts, end }, seed) {
  const ticks = [...cpuLines(seed, hosts, end, end + STEADY.batches * STEADY.ticks * TICK)];
  return Array.from({ length: STEADY.batches }, () => Buffer.from(ticks.splice(0, STEADY.ticks).join('')));
}

async function loadSteadily(client, batches, stop) {
  const start = performance.now();
  for (const [index, batch] of batches.entries()) {
    await setTimeout(Math.max(0, start + index * STEADY.everyMs - performance.now()));
    if (stop.aborted) return;
    await copyInto(client, 'cpu', [batch]);
  }
  throw new Error('the steady load ended before the queries did');
}

export async function fresh(options) {
  const { folder, seed, keep } = options;
  const workload = cpuOnly(options);
  const { tables, queries } = workload;
  const files = await writeTables(tables, folder);
  const batches = steadyBatches(workload, seed);
  const engine = keep(await varveEngine());
  const timeAll = () => sweep(engine, queries, seeded(seed), ROUNDS);
  const answers = async () => {
    const all = [];
    for (const query of queries) all.push(await engine.answer(query.sql(seeded(seed))));
    return all;
  };

  // The settled figures come first, so that the code is as warm for the others.
  await loadTables(engine, tables, files);
  await engine.settle(tables);
  const expected = await answers();
  await timeAll();
  const settled = await timeAll();

  await engine.client.query('DROP TABLE cpu, tags');
  await loadTables(engine, tables, files);
  const unmerged = () => engine.answer(`SELECT count(*) FROM varve.segments WHERE zone = 'pre-shared'`);
  const [before, justLoaded, after] = [await unmerged(), await timeAll(), await unmerged()];

  const stop = new AbortController();
  const writer = await engine.server.connect();
  const [underLoad] = await Promise.all([
    timeAll().finally(() => stop.abort()),
    loadSteadily(writer, batches, stop.signal),
  ]);
  await writer.query('DELETE FROM cpu WHERE time >= $1', [new Date(workload.end)]);
  await writer.end();
  (await answers()).forEach((answer, index) => {
    const problem = difference(expected[index], answer, queries[index].unordered);
    if (problem) throw new Error(`${queries[index].name}: ${problem}`);
  });

  const slowdowns = [justLoaded, underLoad].map((times) => times.map((time, index) => time / settled[index]));
  printTable(
    'fresh: settled median milliseconds, and the time taken as a multiple of that',
    ['query', 'settled', 'just loaded', 'under load'],
    [
      ...queries.map(({ name }, index) => [
        name,
        figure(settled[index]),
        ...slowdowns.map((column) => ratio(column[index])),
      ]),
      ['geometric mean', '', ...slowdowns.map((column) => ratio(geometricMean(column)))],
    ],
  );
  console.log(`\nThe load left ${before} files to merge, and ${after} were left after its ${ROUNDS} rounds.`);
}
