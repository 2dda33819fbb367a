// Users' jobs, and the function that tells an integer time's present.
import { expect, test } from 'vitest';
import { scheduledAfter } from '../../src/catalog/jobs.ts';
import { eventually, failure, useVarve } from '../support/fixture.ts';
import { PASSWORD } from '../support/varve.ts';

const varve = useVarve();
const INFORMATION = 'timescaledb_information';
let databases = 0;

/** A database whose procedure `note` logs its arguments, and fails if its config says so. */
async function setUp() {
  const database = `jobs_${++databases}`;
  await (await varve.connect()).query(`CREATE DATABASE ${database}`);
  const client = await varve.connect({ database });
  await client.query(`CREATE TABLE log (id int, config jsonb, who name);
    CREATE PROCEDURE note(job_id int, config jsonb) LANGUAGE sql AS $$
      INSERT INTO log VALUES (job_id / coalesce((config ->> 'by')::int, 1), config, current_user) $$`);
  const value = async (sql) => (await client.rows(sql)).join(' ');
  return { client, database, value };
}

test.each([
  ['1 hour', 'UTC', true, '2024-01-01T00:10Z', '2024-03-01T05:10Z', '2024-03-01T06:10Z'],
  ['1 hour', 'UTC', false, '2024-01-01T00:10Z', '2024-03-01T05:30Z', '2024-03-01T06:30Z'],
  ['1 hour', 'UTC', true, '2030-01-01T00:10Z', '2024-03-01T05:30Z', '2030-01-01T00:10Z'],
  ['1 month', 'UTC', true, '2001-01-31T00:00Z', '2024-03-01T00:00Z', '2024-03-31T00:00Z'],
  ['1 day', 'Europe/Berlin', true, '2024-01-01T05:00Z', '2024-07-01T03:00Z', '2024-07-01T04:00Z'],
])('every %s in %s (fixed: %s) from %s, the start after %s is %s', (schedule, timeZone, isFixed, from, now, next) => {
  const micros = (time) => BigInt(Date.parse(time)) * 1000n;
  const job = { schedule, timeZone, isFixed, initialStart: `${micros(from)}` };
  expect(scheduledAfter(job, micros(now))).toBe(micros(next));
});

test('a job runs on its schedule with its id and config, until it is deleted', async () => {
  const { client, value } = await setUp();
  const id = await value(`SELECT add_job('note', '1 second', config => '{"text": "it''s \\\\ here"}')`);
  await eventually(() => value(`SELECT total_successes >= 2, total_failures FROM ${INFORMATION}.job_stats`)).toBe(
    't,0',
  );
  expect(await value(`SELECT DISTINCT id, config ->> 'text' FROM log`)).toBe(`${id},it's \\ here`);
  expect(await failure(client.query('DROP PROCEDURE note'))).toBe('2BP01');
  await client.query(`SELECT delete_job(${id}); DROP PROCEDURE note`);
  expect(await value(`SELECT count(*) FROM ${INFORMATION}.jobs`)).toBe('0');
});

test('a job that fails is tried again, and then paused', async () => {
  const { client, value } = await setUp();
  await client.query(`SELECT alter_job(add_job('note', '1 day', '{"by": 0}'), max_retries => 1, retry_period => '0')`);
  const stats = `SELECT job_status, last_run_status, total_runs, total_failures FROM ${INFORMATION}.job_stats`;
  await eventually(() => value(stats)).toBe('Paused,Failed,2,2');
  expect(await value(`SELECT sqlerrcode FROM ${INFORMATION}.job_errors`)).toBe('22012 22012');
  await client.query(
    `SELECT alter_job(job_id, scheduled => true, config => '{}', next_start => now()) FROM ${INFORMATION}.jobs`,
  );
  await eventually(() => value(stats)).toBe('Scheduled,Success,3,2');
  expect(await value(`SELECT next_start - initial_start FROM ${INFORMATION}.jobs`)).toBe('1 day');
});

test('a job may commit, but not in the middle of a query', async () => {
  const { client, value } = await setUp();
  await client.query(`CREATE PROCEDURE partly(id int, config jsonb) LANGUAGE plpgsql AS $$
    BEGIN CALL note(id, config); COMMIT; CALL note(id, config); RAISE 'stopped'; END $$`);
  const id = await value(`SELECT add_job('partly', '1 day')`);
  await eventually(() => value(`SELECT err_message FROM ${INFORMATION}.job_errors`)).toBe('stopped');
  expect(await failure(client.query(`CALL run_job(${id})`))).toBe('P0001');
  expect(await failure(client.query(`SELECT run_job(${id})`))).toBe('2D000');
  expect(await value('SELECT count(*) FROM log')).toBe('2');
});

test('max_runtime stops a run', async () => {
  const { client, value } = await setUp();
  await client.query(`CREATE FUNCTION nap(int, jsonb) RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(600)';
    SELECT alter_job(add_job('nap', '1 day'), max_runtime => '10 ms')`);
  await eventually(() => value(`SELECT sqlerrcode FROM ${INFORMATION}.job_errors`)).toBe('57014');
});

test('a job belongs to the role that added it, and runs as that role', async () => {
  const { client, database, value } = await setUp();
  await client.query(`CREATE ROLE clerk LOGIN PASSWORD '${PASSWORD}'; GRANT INSERT ON log TO clerk`);
  const others = await value(`SELECT add_job('note', '1 day', scheduled => false)`);
  const clerk = await varve.connect({ database, user: 'clerk' });
  for (const call of [
    `SELECT delete_job(${others})`,
    `SELECT alter_job(${others}, '1 hour')`,
    `CALL run_job(${others})`,
  ])
    expect(await failure(clerk.query(call)), call).toBe('42501');
  await clerk.query(`SELECT add_job('note', '1 day')`);
  await eventually(() => value('SELECT who FROM log')).toBe('clerk');
  await client.query(`CALL run_job(${others})`);
  expect(await value('SELECT who FROM log ORDER BY 1')).toBe('clerk postgres');
  expect(await failure((await varve.connect()).query(`SELECT delete_job(${others})`))).toBe('42704');
  await client.query('DROP OWNED BY clerk');
  expect(await value(`SELECT job_id FROM ${INFORMATION}.jobs`)).toBe(others);
});

test('arguments that make no job are refused', async () => {
  const { client, value } = await setUp();
  await client.query(
    `CREATE FUNCTION checked(config jsonb) RETURNS int LANGUAGE sql AS $$ SELECT 1 / (config ->> 'by')::int $$`,
  );
  for (const [args, code] of [
    [`NULL, '1 day'`, '22023'],
    [`'checked', '1 day'`, '22023'],
    [`'note', NULL`, '22023'],
    [`'note', '0'`, '22023'],
    [`'note', '1 month -30 days'`, '22023'],
    [`'note', '1000000 years'`, '22008'],
    [`'note', '1 day', '[]'`, '22023'],
    [`'note', '1 day', initial_start => 'infinity'`, '22023'],
    [`'note', '1 day', timezone => 'Nowhere'`, '22023'],
    [`'note', '1 day', '{"by": 0}', check_config => 'checked'`, '22012'],
  ])
    expect(await failure(client.query(`SELECT add_job(${args})`)), args).toBe(code);
  expect(await value(`SELECT count(*) FROM ${INFORMATION}.jobs`)).toBe('0');
});

test('a retention on an integer time goes by its function', async () => {
  const { client, value } = await setUp();
  await client.query(`CREATE TABLE blocks (height int, fee int);
    SELECT create_hypertable('blocks', by_range('height', 10));
    INSERT INTO blocks SELECT i, 1 FROM generate_series(0, 99) i;
    CREATE FUNCTION tip() RETURNS int STABLE LANGUAGE sql AS 'SELECT max(height) FROM blocks'`);
  expect(await failure(client.query(`SELECT add_retention_policy('blocks', 25)`))).toBe('22023');
  await client.query(`SELECT set_integer_now_func('blocks', 'tip'); SELECT add_retention_policy('blocks', 25)`);
  expect(await failure(client.query(`SELECT set_integer_now_func('blocks', 'tip')`))).toBe('42710');
  await client.query('VACUUM blocks');
  expect(await value('SELECT min(height), count(*) FROM blocks')).toBe('70,30');
});
