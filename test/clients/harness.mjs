// Shared by the Node clients: sample data and the check loop.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const client = basename(process.argv[1], '.mjs').replace('check_', '');
const fixture = readFileSync(new URL('fixture.sql', import.meta.url), 'utf8')
  .split(';\n')
  .slice(0, -1);
const checks = [];

export const TYPE_OIDS = [1184, 25, 21, 23, 20, 700, 701, 16, 1700, 1082, 2950, 3802];

// The first row of fixture.sql as both drivers decode it, and 50 more rows for the checks to insert.
export const FIRST = {
  ts: new Date('2024-03-10T06:30:00.123Z'),
  device: 'alpha',
  channel: 1,
  seq: 1,
  counter: '9007199254740993',
  humidity: 45.5,
  temp: 21.25,
  healthy: true,
  cost: '12.3400',
  day: new Date('2024-03-10'),
  id: 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
  tags: { site: 'Zürich', floor: 2 },
};
export const BATCH = Array.from({ length: 50 }, (_, i) => ({
  ...FIRST,
  ts: new Date(Date.UTC(2024, 3, 1, 0, 0, i, i)),
  device: `o'hare \\ "é"`,
  seq: 100 + i,
  counter: String(2n ** 63n - 1n - BigInt(i)),
  temp: i / 10,
  healthy: i % 2 === 0,
  id: i % 2 ? FIRST.id : null,
  tags: { n: i },
}));

export const check = (name, body) => checks.push({ name, body });

function report(name, reason) {
  const line = reason === undefined ? `ok ${client}: ${name}` : `FAIL ${client}: ${name}: ${reason}`;
  console.log(line.replace(/\s+/g, ' ').slice(0, 400));
}

/** Loads a driver from the node_modules of the current directory. */
export async function load(name) {
  try {
    const path = createRequire(join(process.cwd(), 'index.js')).resolve(name);
    return (await import(pathToFileURL(path))).default;
  } catch (error) {
    if (error.code !== 'MODULE_NOT_FOUND') throw error;
    report('installed', `missing npm package ${name}`);
    process.exit();
  }
}

/** The driver is { open(), execute(db, sql), close(db) }; close must not wait for the server. */
export async function main(driver) {
  const seconds = Number(process.env.KIT_CHECK_SECONDS);

  async function attempt(statements, body) {
    const db = driver.open();
    let abort;
    const aborted = new Promise((_, reject) => (abort = reject));
    const timer = setTimeout(abort, seconds * 1000, new Error(`no result within ${seconds} s`));
    process.on('uncaughtException', abort); // Drivers throw from socket events.
    const work = async () => {
      await db.connect?.();
      for (const sql of statements) await driver.execute(db, sql);
      await body?.(db);
    };
    try {
      await Promise.race([work(), aborted]);
    } catch (error) {
      return `${error.code ?? error.name}: ${error.message}`;
    } finally {
      clearTimeout(timer);
      await driver.close(db);
      await setImmediate(); // Let errors caused by closing land on this check.
      process.off('uncaughtException', abort);
    }
  }

  for (const { name, body } of checks) report(name, await attempt(fixture, body));
  await attempt(fixture.filter((sql) => sql.startsWith('DROP')));
  process.stdout.write('', () => process.exit());
}
