// Plays scenarios on PostgreSQL and on Varve, and reports where their answers differ.
import { tuneDatabase } from '../support/tuning.ts';
import { scenario } from './scenario.ts';

const SCENARIO_QUERIES = 200;
const SHOWN_ROWS = 5;

/** Without these PostgreSQL spends its time compiling, and a rare costly query would hold up the run. */
export const REFERENCE_SETTINGS = { fsync: 'off', jit: 'off', statement_timeout: '10s' };

async function answer(client, { sql, ordered }) {
  try {
    const { command, rowCount, fields, rows } = await client.query({ text: sql, rowMode: 'array' });
    const lines = rows.map((row) => JSON.stringify(row));
    return {
      tag: rowCount === null ? command : `${command} ${rowCount}`,
      columns: fields.map(({ name, dataTypeID }) => `${name}:${dataTypeID}`).join(', '),
      rows: ordered ? lines : lines.sort(),
    };
  } catch (error) {
    return { error: error.code ?? 'no answer', message: error.message };
  }
}

/** PostgreSQL ran out of time, or its planner cannot run this FULL JOIN: there is nothing to compare with. */
function declined({ error, message }) {
  return error === '57014' || (error === '0A000' && message.startsWith('FULL JOIN'));
}

function difference(expected, actual) {
  const sides = (show) => `PostgreSQL: ${show(expected)}\nVarve:      ${show(actual)}`;
  if (expected.error !== actual.error) return sides(({ error, message, tag }) => (error ? `${error} ${message}` : tag));
  if (expected.error) return undefined;
  if (expected.columns !== actual.columns) return sides(({ columns }) => columns);
  const first = expected.rows.findIndex((row, index) => row !== actual.rows[index]);
  if (first < 0 && expected.tag === actual.tag) return undefined;
  const from = first < 0 ? expected.rows.length : first;
  return sides(({ tag, rows }) => `${tag}, from row ${from + 1}: ${rows.slice(from, from + SHOWN_ROWS).join(' ')}`);
}

/** Stops once the two databases may hold different things. */
async function play(steps, [reference, subject], report) {
  const history = [];
  let inTransaction = false;
  for (let next = steps.next(); !next.done;) {
    const step = next.value;
    const expected = await answer(reference, step);
    expected.declined = declined(expected);
    // In a transaction, an error that only one side meets would part their ways.
    const sent = expected.declined ? { sql: 'SELECT 1 / 0' } : step;
    const actual = await answer(subject, sent);
    const found = expected.declined ? undefined : difference(expected, actual);
    report.count(step, expected);
    if (found) report.differ(step.sql, found, [...history, step.sql]);
    if (found && (!step.isQuery || actual.error === 'no answer' || (inTransaction && actual.error !== expected.error)))
      return;
    if (!(step.isQuery || step.showsState) || (inTransaction && expected.error)) history.push(sent.sql);
    if (/^(BEGIN|COMMIT|ROLLBACK$)/.test(step.sql)) inTransaction = step.sql.startsWith('BEGIN');
    next = steps.next(expected);
  }
}

async function inNewDatabase(servers, database, tuning, work) {
  const connect = (options) => Promise.all(servers.map((server) => server.connect(options)));
  const owners = await connect({});
  await Promise.all(owners.map((owner) => owner.query(`CREATE DATABASE ${database}`)));
  await tuneDatabase(owners[1], database, tuning);
  const clients = await connect({ database });
  await work(clients);
  await Promise.all(clients.map((client) => client.end()));
  await Promise.all(owners.map((owner) => owner.query(`DROP DATABASE ${database}`).finally(() => owner.end())));
}

/** Every third seed starts with a large table. */
export function hasLargeTable(seed) {
  return seed % 3 === 0;
}

/** Runs `queries` queries, on a new schema every so often. `tuning` is the settings of Varve's databases. */
export async function compareSeed(postgres, varve, seed, queries, tuning) {
  const totals = { queries: 0, withRows: 0, failing: 0, declined: 0, others: 0 };
  const differences = [];
  const report = {
    count({ isQuery }, expected) {
      totals[expected.declined ? 'declined' : isQuery ? 'queries' : 'others']++;
      if (isQuery && expected.rows?.length > 0) totals.withRows++;
      if (isQuery && expected.error && !expected.declined) totals.failing++;
    },
    differ: (sql, found, script) => differences.push({ sql, found, script: `${script.join(';\n')};\n` }),
  };
  for (let round = 0; round * SCENARIO_QUERIES < queries; round++) {
    const count = Math.min(SCENARIO_QUERIES, queries - round * SCENARIO_QUERIES);
    const steps = scenario(seed * 10_007 + round, count, hasLargeTable(seed) && round === 0);
    await inNewDatabase([postgres, varve], `seed_${seed}_${round}`, tuning, (clients) => play(steps, clients, report));
  }
  return { totals, differences };
}
