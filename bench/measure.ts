// Loading and timing, shared by the suites. Engines take turns, so a change in the machine's pace touches all alike.
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { difference } from './answers.ts';
import { percentile } from './report.ts';

const ROUNDS = { least: 3, most: 300 };

/** Writes each table's rows to a file, once, so that generating them is not part of any load. */
export async function writeTables(tables, folder) {
  const files = [];
  for (const table of tables) {
    const file = path.join(folder, `${table.name}.tsv`);
    await pipeline(table.lines(), fs.createWriteStream(file, { flush: true }));
    files.push(file);
  }
  return files;
}

/** Rows, and the seconds until the last of them was committed. */
export async function loadTables(engine, tables, files) {
  for (const table of tables) await engine.create(table);
  const start = performance.now();
  for (const [index, table] of tables.entries()) await engine.load(table, files[index]);
  const seconds = (performance.now() - start) / 1000;
  const counts = tables.map(({ name }) => `(SELECT count(*) FROM ${name})`).join(' + ');
  return { rows: Number(await engine.answer(`SELECT ${counts}`)), seconds };
}

async function quickestForm(engine, query, sql) {
  const forms = engine.formsOf(query, sql);
  if (new Set(forms).size === 1) return 0;
  const times = [];
  for (const form of forms)
    times.push(Math.min(await engine.time(form), await engine.time(form), await engine.time(form)));
  return times.indexOf(Math.min(...times));
}

async function takeTurns(runners, query, random, seconds) {
  const samples = runners.map(() => []);
  const deadline = performance.now() + 1000 * seconds;
  for (let round = 0; round < ROUNDS.most && (round < ROUNDS.least || performance.now() < deadline); round++) {
    const sql = query.sql(random);
    for (const [index, { engine, spell }] of runners.entries()) samples[index].push(await engine.time(spell(sql)));
  }
  return samples;
}

/** The answers go when it returns, or collecting the client's garbage among them would delay timed replies. */
async function compareAnswers(runners, query, sql) {
  const [reference, ...others] = runners.toReversed();
  const expected = await reference.engine.answer(reference.spell(sql));
  for (const { engine, spell } of others) {
    const problem = difference(expected, await engine.answer(spell(sql)), query.unordered);
    if (problem) throw new Error(`${query.name}: ${engine.name} differs from ${reference.engine.name}: ${problem}`);
  }
}

/** Checks each engine's answer against the last engine's, warms them up, and returns their median milliseconds. */
export async function measureQuery(engines, query, random, seconds) {
  const sample = query.sql(random);
  const runners = [];
  for (const engine of engines) {
    const form = await quickestForm(engine, query, sample);
    runners.push({ engine, spell: (sql) => engine.formsOf(query, sql)[form] });
  }
  await compareAnswers(runners, query, sample);
  await takeTurns(runners, query, random, seconds / 3);
  return (await takeTurns(runners, query, random, seconds)).map((samples) => percentile(samples, 0.5));
}

/** One engine's median milliseconds for each query type, going round the types so that none is favoured by coming late. */
export async function sweep(engine, queries, random, rounds) {
  const samples = queries.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, query] of queries.entries()) samples[index].push(await engine.time(query.sql(random)));
  }
  return samples.map((times) => percentile(times, 0.5));
}
