/**
 * A place that holds backups, which share their files.
 *
 *   backups/TIME.DIGEST.json     one backup: a `Listing`
 *   files/NAME.VERSION.DIGEST    one version of one file of a data folder
 *
 * DIGEST starts the SHA-256 of the object's contents, so each can be checked alone and without any key. A listing is
 * written after its files, so a backup that was cut short is not one, and the next takes up the files that it copied.
 */
import { createHash } from 'node:crypto';
import path from 'node:path';
import { checkFormat, damagedFile, missingFile } from '../../storage/checksum.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import { asBuffer } from '../../types/vector.ts';

const BACKUP_FORMAT = 1;
const DIGEST_DIGITS = 32;
const LISTING = /^backups\/([\dTZ-]+)\.[0-9a-f]{32}\.json$/;
const FILE = /^files\/(.+)\.[0-9a-f]{32}$/;

export interface ArchivedFile {
  /** In a data folder. */
  readonly path: string;
  readonly key: string;
  readonly bytes: number;
}

interface Listing {
  readonly format: number;
  readonly files: readonly ArchivedFile[];
}

function digestOf(contents: Uint8Array): string {
  return createHash('sha256').update(contents).digest('hex').slice(0, DIGEST_DIGITS);
}

/** What a file's key has before its digest. */
export function stemOf(file: { readonly path: string; readonly version: string }): string {
  return `${path.posix.basename(file.path)}.${file.version}`;
}

export class Archive {
  constructor(readonly objects: ObjectStore) {}

  /** The key of each backup's listing by the backup's name, oldest first. */
  backups(): Promise<Map<string, string>> {
    return this.keysLike('backups/', LISTING);
  }

  /** The key of each file by its stem. */
  files(): Promise<Map<string, string>> {
    return this.keysLike('files/', FILE);
  }

  /** Fails with XX001 naming the object. */
  async read(key: string): Promise<Uint8Array> {
    const contents = await this.objects.get(key);
    if (!contents) throw missingFile(this.objects, key);
    if (!key.includes(`.${digestOf(contents)}`))
      throw damagedFile(this.objects, key, 'It does not match its checksum.');
    return contents;
  }

  async filesOf(listing: string): Promise<readonly ArchivedFile[]> {
    const { format, files } = JSON.parse(asBuffer(await this.read(listing)).toString()) as Listing;
    checkFormat(this.objects.address(listing), format, BACKUP_FORMAT);
    return files;
  }

  /** Returns its key. */
  async addFile(stem: string, contents: Uint8Array): Promise<string> {
    const key = `files/${stem}.${digestOf(contents)}`;
    await this.objects.put(key, contents);
    return key;
  }

  /** Returns its name. */
  async addBackup(takenAt: Date, files: readonly ArchivedFile[]): Promise<string> {
    const name = takenAt.toISOString().replace(/[:.]/g, '-');
    const contents = Buffer.from(JSON.stringify({ format: BACKUP_FORMAT, files } satisfies Listing));
    await this.objects.put(`backups/${name}.${digestOf(contents)}.json`, contents);
    return name;
  }

  /** Keeps `newest` and the latest others, `count` in all, and deletes the files that none of them lists. */
  async keepOnly(count: number, newest: string): Promise<void> {
    const backups = await this.backups();
    const others = [...backups.keys()].filter((name) => name !== newest).reverse();
    const needed = new Set<string>();
    for (const name of [newest, ...others.slice(0, count - 1)])
      for (const { key } of await this.filesOf(backups.get(name)!)) needed.add(key);
    for (const name of others.slice(count - 1)) await this.objects.delete(backups.get(name)!);
    for (const key of (await this.files()).values()) if (!needed.has(key)) await this.objects.delete(key);
  }

  private async keysLike(prefix: string, pattern: RegExp): Promise<Map<string, string>> {
    const keys = (await this.objects.list(prefix)).filter((key) => pattern.test(key));
    return new Map(keys.map((key) => [pattern.exec(key)![1], key]));
  }
}
