/** `varve check`: verifies a data folder, or the backups in an archive. */
import { DATA_CORRUPTED } from '../../storage/checksum.ts';
import { nodeFileSystem } from '../../storage/file-system.ts';
import { checkData, type CheckReport } from '../../maintenance/backup/check.ts';
import type { StorageOptions } from '../../maintenance/open-storage.ts';
import type { SqlError } from '../../types/errors.ts';
import { UserError } from '../user-error.ts';
import type { Archive, ArchivedFile } from './archive.ts';
import { metered, sizeText, totalBytes, type Meter } from './meter.ts';

function print({ files, bytes, damage }: CheckReport): void {
  for (const { message, fields } of damage) process.stdout.write(`${message}. ${fields.detail ?? ''}`.trim() + '\n');
  const verdict = damage.length === 0 ? 'No damage found.' : `Damaged or missing: ${damage.length}.`;
  process.stdout.write(`Verified ${files} files (${sizeText(bytes)}). ${verdict}\n`);
  if (damage.length > 0) process.exitCode = 1;
}

export async function checkFolder(options: StorageOptions): Promise<void> {
  const check = (meter: Meter): Promise<CheckReport> =>
    checkData(nodeFileSystem, options, (done, total) => Object.assign(meter, { done, total }));
  print(await metered('checked', check));
}

async function archiveReport(archive: Archive, meter: Meter): Promise<CheckReport> {
  const damage: SqlError[] = [];
  const note = (error: SqlError): undefined => {
    if (error.code !== DATA_CORRUPTED) throw error;
    damage.push(error);
  };
  const listings: string[] = [];
  for (const [name, key] of await archive.backups())
    for (const each of await archive.listingsOf(name, key)) listings.push(each);
  if (listings.length === 0) throw new UserError(`${archive.objects.address('')} has no backup`);
  const listed = new Map<string, ArchivedFile>();
  for (const listing of listings)
    for (const file of (await archive.listing(listing).catch(note))?.files ?? []) listed.set(file.key, file);
  meter.total = totalBytes([...listed.values()]);
  const whole: ArchivedFile[] = [];
  for (const file of listed.values()) {
    if (await archive.read(file.key).catch(note)) whole.push(file);
    meter.done += file.bytes;
  }
  return { files: whole.length, bytes: totalBytes(whole), damage };
}

export async function checkArchive(archive: Archive): Promise<void> {
  print(await metered('checked', (meter) => archiveReport(archive, meter)));
}
