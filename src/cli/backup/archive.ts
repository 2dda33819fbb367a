/**
 * A place that holds backups, which share their files.
 *
 *   backups/TIME.DIGEST.json     one backup: a `Listing`
 *   increments/TIME/N.DIGEST.json   the Nth `Listing` of the commits that followed that backup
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
import { inParallel } from './parallel.ts';

const BACKUP_FORMAT = 2;
const DIGEST_DIGITS = 32;
const LISTING = /^backups\/([\dTZ-]+)\.[0-9a-f]{32}\.json$/;
const INCREMENT = /^increments\/[^/]+\/(\d+)\.[0-9a-f]{32}\.json$/;
const FILE = /^files\/(.+)\.[0-9a-f]{32}$/;

export interface ArchivedFile {
  /** The file's path within a data folder. */
  readonly path: string;
  readonly key: string;
  readonly bytes: number;
}

export interface Listing {
  readonly files: readonly ArchivedFile[];
  /** It is keyed by the server's clock, the time of a followed snapshot, or of each commit in an increment's log file. */
  readonly times?: readonly number[];
}

function digestOf(contents: Uint8Array): string {
  return createHash('sha256').update(contents).digest('hex').slice(0, DIGEST_DIGITS);
}

/** The time in a backup's name, in milliseconds since 1970. */
export function timeOfName(name: string): number {
  return Date.parse(name.replace(/T(\d\d)-(\d\d)-(\d\d)-/, 'T$1:$2:$3.'));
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

  /** The key of each increment of the backup by its number, in order. */
  increments(name: string): Promise<Map<string, string>> {
    return this.keysLike(`increments/${name}/`, INCREMENT);
  }

  async listing(key: string): Promise<Listing> {
    const listing = JSON.parse(asBuffer(await this.read(key)).toString()) as Listing & { format: number };
    checkFormat(this.objects.address(key), listing.format, BACKUP_FORMAT);
    return listing;
  }

  /** The keys of the backup's own listing and of its increments'. */
  async listingsOf(name: string, key: string): Promise<string[]> {
    return [key, ...(await this.increments(name)).values()];
  }

  /** Returns its key. */
  async addFile(stem: string, contents: Uint8Array): Promise<string> {
    const key = `files/${stem}.${digestOf(contents)}`;
    await this.objects.put(key, contents);
    return key;
  }

  /** Returns its name. */
  async addBackup(takenAt: Date, listing: Listing): Promise<string> {
    const name = takenAt.toISOString().replace(/[:.]/g, '-');
    await this.addListing(`backups/${name}`, listing);
    return name;
  }

  /** They are numbered from 1. */
  addIncrement(name: string, number: number, listing: Listing): Promise<void> {
    return this.addListing(`increments/${name}/${String(number).padStart(10, '0')}`, listing);
  }

  /** Keeps `newest` and the latest others, `count` in all, and deletes the files that none of them lists. */
  async keepOnly(count: number, newest: string): Promise<void> {
    const backups = await this.backups();
    const others = [...backups.keys()].filter((name) => name !== newest).reverse();
    const needed = new Set<string>();
    for (const name of [newest, ...others.slice(0, count - 1)]) {
      const listings = await this.listingsOf(name, backups.get(name)!);
      await inParallel(listings, async (listing) => {
        needed.add(listing);
        for (const { key } of (await this.listing(listing)).files) needed.add(key);
      });
    }
    for (const name of others.slice(count - 1)) await this.objects.delete(backups.get(name)!);
    const increments = (await this.objects.list('increments/')).filter((key) => INCREMENT.test(key));
    const spent = [...increments, ...(await this.files()).values()].filter((key) => !needed.has(key));
    await inParallel(spent, (key) => this.objects.delete(key));
  }

  private addListing(stem: string, listing: Listing): Promise<void> {
    const contents = Buffer.from(JSON.stringify({ format: BACKUP_FORMAT, ...listing }));
    return this.objects.put(`${stem}.${digestOf(contents)}.json`, contents);
  }

  private async keysLike(prefix: string, pattern: RegExp): Promise<Map<string, string>> {
    const keys = (await this.objects.list(prefix)).filter((key) => pattern.test(key));
    return new Map(keys.map((key) => [pattern.exec(key)![1], key]));
  }
}
