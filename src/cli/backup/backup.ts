/** `varve backup`: copies from a running server the files of a snapshot that the archive does not have yet. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import { Semaphore } from '../../runtime/semaphore.ts';
import { connect } from '../connect.ts';
import { stemOf, type Archive, type ArchivedFile } from './archive.ts';
import { filesText, metered, totalBytes, type Meter } from './meter.ts';
import { inParallel } from './parallel.ts';

const READ_BYTES = 2 ** 22;
const POLL_MS = 3000;
/** A restore replays every commit since its backup's snapshot, so a follower takes a new one this often. */
const NEW_BACKUP_EVERY_MS = 86_400_000;

interface ListedFile {
  readonly path: string;
  readonly version: string;
  readonly bytes: number;
}

interface Copied {
  readonly files: readonly ArchivedFile[];
  /** The archive did not have these before. */
  readonly absent: readonly ListedFile[];
}

async function download(client: Client, path: string): Promise<Buffer> {
  await client.query('SELECT varve.backup_open($1)', [path]);
  const parts: Buffer[] = [];
  do {
    const range = [parts.length * READ_BYTES, READ_BYTES];
    parts.push((await client.query<{ part: Buffer }>('SELECT varve.backup_read($1, $2) AS part', range)).rows[0].part);
  } while (parts.at(-1)!.length === READ_BYTES);
  return Buffer.concat(parts);
}

/** Copies those of the connection's `backup_files` that are not `present`. One is fetched while others are being stored. */
async function copyFiles(
  client: Client,
  archive: Archive,
  present: Map<string, string>,
  meter: Meter,
): Promise<Copied> {
  const { rows } = await client.query<ListedFile>('SELECT path, version, bytes::float8 FROM varve.backup_files()');
  const absent = rows.filter((file) => !present.has(stemOf(file)));
  const connection = new Semaphore(1);
  meter.total = totalBytes(absent);
  await inParallel(absent, async (file) => {
    const contents = await connection.run(() => download(client, file.path));
    present.set(stemOf(file), await archive.addFile(stemOf(file), contents));
    meter.done += file.bytes;
  });
  const files = rows.map((file): ArchivedFile => ({
    path: file.path,
    key: present.get(stemOf(file))!,
    bytes: file.bytes,
  }));
  return { files, absent };
}

async function withClient<Result>(work: (client: Client) => Promise<Result>): Promise<Result> {
  const client = await connect('varve backup');
  try {
    await client.query('SET statement_timeout = 0');
    return await work(client);
  } finally {
    await client.end();
  }
}

/** Copies a snapshot, and returns the backup's name. */
async function copySnapshot(client: Client, archive: Archive, follows: boolean): Promise<string> {
  const present = await archive.files();
  const { rows } = await client.query<{ at: number }>(`SELECT varve.backup_${follows ? 'follow' : 'start'}() AS at`);
  const times = follows ? [rows[0].at] : undefined;
  const takenAt = new Date(times?.[0] ?? Date.now());
  const { files, absent } = await metered('copied', (meter) => copyFiles(client, archive, present, meter));
  const name = await archive.addBackup(takenAt, { files, times });
  process.stdout.write(`Backup ${name} has ${filesText(files)}. Copied ${filesText(absent)}.\n`);
  return name;
}

export async function backUp(archive: Archive, keep: number | undefined): Promise<void> {
  const name = await withClient((client) => copySnapshot(client, archive, false));
  if (keep !== undefined) await archive.keepOnly(keep, name);
}

/** Adds the server's commits to the backup for a day, or until `stop` is aborted. */
async function followOnce(client: Client, archive: Archive, name: string, stop: AbortSignal): Promise<void> {
  const until = Date.now() + NEW_BACKUP_EVERY_MS;
  for (let number = 1, isLast = false; !isLast;) {
    await sleep(POLL_MS, undefined, { signal: stop }).catch(() => {});
    isLast = stop.aborted || Date.now() >= until;
    const [{ times }] = (await client.query<{ times: number[] }>('SELECT varve.backup_advance() AS times')).rows;
    if (times.length === 0) continue;
    const { files } = await copyFiles(client, archive, new Map(), { done: 0, total: 0 });
    await archive.addIncrement(name, number++, { files, times });
  }
}

/** Once it has taken one backup it outlasts any failure, such as a restart of the server, by taking another. */
export async function follow(archive: Archive, keep: number | undefined, stop: AbortSignal): Promise<void> {
  let hasBackup = false;
  while (!stop.aborted) {
    try {
      await withClient(async (client) => {
        const name = await copySnapshot(client, archive, true);
        hasBackup = true;
        if (keep !== undefined) await archive.keepOnly(keep, name);
        await followOnce(client, archive, name, stop);
      });
    } catch (error) {
      if (!hasBackup || stop.aborted) throw error;
      process.stderr.write(`The backup is not current: ${(error as Error).message}. Trying again.\n`);
      await sleep(POLL_MS, undefined, { signal: stop }).catch(() => {});
    }
  }
}
