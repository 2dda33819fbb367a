// Keeps a server of its own busy at a modest pace, and reports whether what it holds stays level. Needs Linux's /proc.
// Usage: npm run soak -- [minutes]
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { startVarve } from '../support/varve.ts';
import { activities, SCHEMA } from './activities.ts';
import { Turnover } from './turnover.ts';

const SAMPLES = 120;
/** A measure is level if it grows by no more than a twentieth and this much. The log is trimmed 32 MB at a time. */
const SLACK = { memoryMB: 16, handles: 4, files: 20, diskMB: 32, connections: 4 };

/** For each minute of the run, rounded down. */
const LEAST_TURNOVER = {
  'log files removed': 0.5,
  'segments flushed': 10,
  'segments compacted': 1,
  'segments removed': 5,
};
const TICKS_PER_SECOND = 100;

const minutes = Number(process.argv[2] ?? 20);
const duration = 60_000 * minutes;
const server = await startVarve({ args: ['--memory', '256MB', '--workers', '2'] });
const observer = await server.connect();
const turnover = new Turnover(server.dataDir, await server.connect());
const rounds = {};
const failures = [];
let running = true;

async function measure() {
  const status = fs.readFileSync(`/proc/${server.pid}/status`, 'utf8');
  const files = fs
    .readdirSync(server.dataDir, { recursive: true })
    .map((name) => fs.statSync(`${server.dataDir}/${name}`, { throwIfNoEntry: false }))
    .filter((stats) => stats?.isFile());
  return {
    memoryMB: Math.round(Number(/VmRSS:\s*(\d+)/.exec(status)[1]) / 1024),
    handles: fs.readdirSync(`/proc/${server.pid}/fd`).length,
    files: files.length,
    diskMB: Math.round(files.reduce((sum, { size }) => sum + size, 0) / 2 ** 20),
    connections: Number((await observer.rows('SELECT count(*) FROM pg_stat_activity'))[0][0]),
  };
}

async function repeat([name, [pause, round]]) {
  for (rounds[name] = 0; running; rounds[name]++) {
    try {
      const client = await server.connect();
      await round(client).finally(() => client.end());
    } catch (error) {
      failures.push(`${name}: ${error.message}`);
    }
    await sleep(pause);
  }
}

async function watchFiles() {
  for (; running; await sleep(1000)) await turnover.look();
}

function coresUsed() {
  const [user, system] = fs.readFileSync(`/proc/${server.pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11);
  const own = process.cpuUsage();
  const share = (seconds) => (seconds / process.uptime()).toFixed(2);
  return `server ${share((Number(user) + Number(system)) / TICKS_PER_SECOND)}, clients ${share((own.user + own.system) / 1e6)}`;
}

/** The first half warms the server up. Medians of the last two quarters then look past the saw of compactions. */
function verdict(samples, name) {
  const [before, after] = [2, 3].map((quarter) => {
    const values = samples.slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4).map((sample) => sample[name]);
    return values.sort((a, b) => a - b)[values.length >> 1];
  });
  const peak = Math.max(...samples.map((sample) => sample[name]));
  return { 'third quarter': before, 'last quarter': after, peak, level: after <= 1.05 * before + SLACK[name] };
}

try {
  await observer.query(SCHEMA);
  const working = Promise.all([...Object.entries(activities(server)).map(repeat), watchFiles()]);
  const samples = [];
  while (samples.length < SAMPLES) {
    await sleep(duration / SAMPLES);
    if (samples.push(await measure()) % 6 === 0)
      console.log(`${samples.length}/${SAMPLES}`, JSON.stringify(samples.at(-1)));
  }
  running = false;
  await working;
  const verdicts = Object.fromEntries(Object.keys(SLACK).map((name) => [name, verdict(samples, name)]));
  console.table(verdicts);
  const counts = Object.entries(turnover.counts());
  console.table(Object.fromEntries(counts));
  console.log('Rounds:', rounds, '\nCores:', coresUsed());
  for (const [name, { level }] of Object.entries(verdicts)) if (!level) failures.push(`${name} is not level`);
  for (const [name, count] of counts)
    if (count < Math.floor(minutes * LEAST_TURNOVER[name])) failures.push(`only ${count} ${name}`);
  console.log(failures.length === 0 ? 'PASSED' : `FAILED\n${failures.join('\n')}`);
  if (failures.length > 0) process.exitCode = 1;
} finally {
  running = false;
  await server.stop();
}
