// Finds cliffs by machine: times every function, operator, cast and key type beside PostgreSQL, and prints the worst first.
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { to as copyTo } from 'pg-copy-streams';
import { difference } from '../answers.ts';
import { copyInto, postgresEngine, varveEngine } from '../engines/servers.ts';
import { figure, percentile, printTable, ratio } from '../report.ts';
import { definitionOf, sweepCases } from '../workloads/sweep-cases.ts';

const ROWS = 100_000;
const SAMPLE_ROWS = 300;
const TURNS = 3;
/** A case that takes longer than this is timed only once more. */
const SLOW_MILLISECONDS = 300;
const ROWS_PRINTED = 60;

/** Each set of types has a narrow table, so that PostgreSQL does not pay for columns that a case leaves unread. */
function tableMaker(engines, rows) {
  const names = new Map();
  return async (types) => {
    const own = [...new Set(types)].sort();
    if (!names.has(`${own}`)) {
      const name = `values_${names.size}`;
      const columns = ['i', ...own.flatMap((type) => [definitionOf(type, 0), definitionOf(type, 1)])];
      for (const { client } of engines) {
        for (const [table, count] of [
          [name, rows],
          [`${name}_sample`, SAMPLE_ROWS],
        ])
          await client.query(`CREATE TABLE ${table} AS SELECT ${columns} FROM generate_series(1, ${count}) i`);
        await client.query(`VACUUM ANALYZE ${name}`);
      }
      names.set(`${own}`, name);
    }
    return names.get(`${own}`);
  };
}

/** The first spelling that PostgreSQL runs to a value, with its answer. A function that it lacks has none. */
async function firstAccepted(postgres, spellings, sample) {
  for (const spell of spellings) {
    const answer = await postgres.answer(spell(sample)).catch((error) => error);
    if (answer.code === '42883') break;
    if (Array.isArray(answer) && answer.length > 0) return { spell, answer };
  }
  return undefined;
}

async function elapsed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

async function timerOf(engine, sql, copy) {
  const { client } = engine;
  if (!copy) return () => engine.time(`SELECT count(value) FROM (${sql}) computed`);
  if (copy === 'to') return () => engine.time(`COPY (${sql}) TO STDOUT`);
  const text = await buffer(client.query(copyTo(`COPY (${sql}) TO STDOUT`)));
  await client.query(`DROP TABLE IF EXISTS copied; CREATE TABLE copied AS ${sql} LIMIT 0`);
  return () => elapsed(() => copyInto(client, 'copied', Readable.from([text])));
}

async function leastTimes(engines, sql, copy) {
  const timers = [];
  for (const engine of engines) timers.push(await timerOf(engine, sql, copy));
  const least = engines.map(() => Infinity);
  for (let turn = 0; turn < TURNS && (turn < 2 || Math.max(...least) < SLOW_MILLISECONDS); turn++)
    for (const [index, time] of timers.entries()) least[index] = Math.min(least[index], await time());
  return least;
}

export async function sweep({ scale, only, keep }) {
  const rows = Math.ceil(ROWS * scale);
  const engines = [keep(await varveEngine()), keep(await postgresEngine())];
  const tableOf = tableMaker(engines, rows);
  const [results, faults] = [[], []];
  let unmatched = 0;
  for (const { name, types, spellings, isRepeatable, copy } of sweepCases().filter((each) => only.test(each.name))) {
    const table = await tableOf(types);
    const accepted = await firstAccepted(engines[1], spellings, `${table}_sample`);
    if (!accepted) {
      unmatched++;
      continue;
    }
    try {
      const answer = await engines[0].answer(accepted.spell(`${table}_sample`));
      const problem = isRepeatable && difference(accepted.answer, answer, true);
      if (problem) faults.push(`${name}: ${problem}`);
      const times = await leastTimes(engines, accepted.spell(table), copy);
      results.push({ name, nanoseconds: times.map((time) => (1e6 * time) / rows), speed: times[1] / times[0] });
    } catch (error) {
      // The whole table may have a row that the function refuses, on both servers.
      const isRefused = await engines[1]
        .answer(`SELECT count(*) FROM (${accepted.spell(table)} OFFSET 0) computed WHERE value IS NULL`)
        .then(
          () => false,
          () => true,
        );
      if (isRefused) unmatched++;
      else faults.push(`${name}: ${error.message}`);
    }
  }
  results.sort((a, b) => a.speed - b.speed);
  printTable(
    `sweep: nanoseconds a row on ${figure(rows)} rows, the worst of ${results.length} cases first`,
    ['case', 'Varve', 'PostgreSQL', "Varve's speed"],
    results
      .slice(0, ROWS_PRINTED)
      .map(({ name, nanoseconds, speed }) => [name, ...nanoseconds.map(figure), ratio(speed)]),
  );
  const speeds = results.map(({ speed }) => speed);
  const slower = speeds.filter((speed) => speed < 1 / 1.5).length;
  console.log(`\nThe median is ${ratio(percentile(speeds, 0.5))}, and ${slower} cases are more than 1.5× slower.`);
  console.log(`${unmatched} cases were not timed, since PostgreSQL lacks the function or refuses the sweep's values.`);
  if (faults.length > 0) throw new Error(`${faults.length} cases failed or differ:\n${faults.join('\n')}`);
}
