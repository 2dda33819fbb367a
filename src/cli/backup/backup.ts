/** `varve backup`: copies from a running server the files of a snapshot that the archive does not have yet. */
import type { Client } from 'pg';
import { connect } from '../connect.ts';
import { stemOf, type Archive, type ArchivedFile } from './archive.ts';
import { filesText, metered, totalBytes } from './meter.ts';

const READ_BYTES = 2 ** 22;

interface ListedFile {
  readonly path: string;
  readonly version: string;
  readonly bytes: number;
}

async function startBackup(client: Client): Promise<ListedFile[]> {
  await client.query('SET statement_timeout = 0; SELECT varve.backup_start()');
  const { rows } = await client.query<ListedFile>('SELECT path, version, bytes::float8 FROM varve.backup_files()');
  return rows;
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

export async function backUp(archive: Archive, keep: number | undefined): Promise<void> {
  const present = await archive.files();
  const client = await connect('varve backup');
  const takenAt = new Date();
  const [listed, copied] = await metered('copied', async (meter) => {
    const all = await startBackup(client);
    const absent = all.filter((file) => !present.has(stemOf(file)));
    meter.total = totalBytes(absent);
    for (const file of absent) {
      present.set(stemOf(file), await archive.addFile(stemOf(file), await download(client, file.path)));
      meter.done += file.bytes;
    }
    return [all, absent];
  }).finally(() => client.end());
  const files = listed.map((file): ArchivedFile => ({
    path: file.path,
    key: present.get(stemOf(file))!,
    bytes: file.bytes,
  }));
  const name = await archive.addBackup(takenAt, files);
  process.stdout.write(`Backup ${name} has ${filesText(files)}. Copied ${filesText(copied)}.\n`);
  if (keep !== undefined) await archive.keepOnly(keep, name);
}
