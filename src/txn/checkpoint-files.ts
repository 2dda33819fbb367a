/**
 * Stores checkpoints so that each writes only what has changed.
 *
 *   checkpoints/NUMBER         the root: a `Checkpoint` whose catalog and manifests may be in pages that it names
 *   manifests/NUMBER-DIGEST    a page: a stretch of the catalog, of one table's manifest, or of several small ones
 *
 * Each is the CRC-32 of the rest as 8 hexadecimal digits, a line feed, and JSON. A page never changes, and is named for
 * the checkpoint that wrote it. Pages end where an object's or a tablet's own number says so, and not after a count, so
 * a change leaves the other pages as they were. A small database has no pages.
 */
import { createHmac } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { CatalogObject } from '../catalog/objects.ts';
import { allEnded } from '../runtime/promises.ts';
import { Semaphore } from '../runtime/semaphore.ts';
import { checkFormat, DATA_CORRUPTED, missingFile } from '../storage/checksum.ts';
import type { ObjectStore } from '../storage/object-store.ts';
import { SqlError } from '../types/errors.ts';
import { asBuffer } from '../types/vector.ts';
import { CHECKPOINT_FORMAT, PAGE_BITS, type Checkpoint, type Manifest, type ManifestItem } from './checkpoint.ts';
import { upgradeObject, withFilenode } from './format-1.ts';

const ROOTS = 'checkpoints/';
const PAGES = 'manifests/';
const ROOT_KEY = /\/\d{16}$/;
const HEADER_BYTES = 9;
const DIGEST_DIGITS = 16;
const PARALLEL_REQUESTS = 16;

/** A table's manifest may go on in the next page, under the same filenode. */
interface Page {
  readonly catalog: CatalogObject[];
  readonly manifests: Manifest[];
}

/** The root has the last page itself. */
interface Root extends Checkpoint {
  readonly pages?: readonly string[];
}

function endsPage(number: number, more = 0): boolean {
  const mixed = Math.imul(number ^ Math.imul(more, 0x85ebca6b), 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> (32 - PAGE_BITS) === 0;
}

function idOf(item: ManifestItem): number {
  return 'stored' in item ? item.stored.id : item.log.id;
}

/** A manifest's last stretch has its counter and its merged runs, so the earlier ones stay the same as it grows. */
function cutIntoPages({ catalog, manifests }: Checkpoint): Page[] {
  const pages: Page[] = [{ catalog: [], manifests: [] }];
  const turnPage = (): number => pages.push({ catalog: [], manifests: [] });
  const items = manifests.reduce((sum, { tablets }) => sum + tablets.length, catalog.length);
  if (items <= 2 ** PAGE_BITS) return [{ catalog: [...catalog], manifests: [...manifests] }];
  for (const object of catalog) {
    pages.at(-1)!.catalog.push(object);
    if (endsPage(object.oid)) turnPage();
  }
  turnPage();
  for (const manifest of manifests) {
    const { filenode, tablets } = manifest;
    let start = 0;
    for (let at = 0; at < tablets.length; at++) {
      if (!endsPage(idOf(tablets[at]), filenode)) continue;
      pages.at(-1)!.manifests.push({ filenode, nextTablet: 0, tablets: tablets.slice(start, at + 1), merged: [] });
      start = at + 1;
      turnPage();
    }
    pages.at(-1)!.manifests.push({ ...manifest, tablets: tablets.slice(start) });
  }
  return pages;
}

function joinPages(
  pages: readonly Pick<Checkpoint, 'catalog' | 'manifests'>[],
): Pick<Checkpoint, 'catalog' | 'manifests'> {
  const stretches = new Map<number, Manifest[]>();
  for (const stretch of pages.flatMap(({ manifests }) => manifests.map(withFilenode))) {
    if (!stretches.has(stretch.filenode)) stretches.set(stretch.filenode, []);
    stretches.get(stretch.filenode)!.push(stretch);
  }
  return {
    catalog: pages.flatMap(({ catalog }) => catalog.map(upgradeObject)),
    manifests: Array.from(stretches.values(), (all) => ({
      ...all.at(-1)!,
      tablets: all.flatMap(({ tablets }) => tablets),
    })),
  };
}

/** The values that a page's text follows from. They are immutable, so the same ones give the same text. */
function ingredientsOf({ catalog, manifests }: Page): unknown[] {
  const all: unknown[] = [...catalog];
  for (const { filenode, nextTablet, tablets, merged } of manifests) {
    all.push(filenode, nextTablet, merged.length, ...merged);
    for (const item of tablets) all.push('stored' in item ? item.stored : item.log.id, item.deleted);
  }
  return all;
}

function headerOf(json: Uint8Array): string {
  return `${crc32(json).toString(16).padStart(8, '0')}\n`;
}

function encode(value: Root | Page): Buffer {
  const json = Buffer.from(JSON.stringify(value));
  return Buffer.concat([Buffer.from(headerOf(json)), json]);
}

async function read<Value>(objects: ObjectStore, key: string): Promise<Value | undefined> {
  const found = await objects.get(key);
  if (!found) return undefined;
  const bytes = asBuffer(found);
  const json = bytes.subarray(HEADER_BYTES);
  if (json.length === 0 || bytes.toString('latin1', 0, HEADER_BYTES) !== headerOf(json))
    throw new SqlError(DATA_CORRUPTED, `file "${objects.address(key)}" is damaged`);
  return JSON.parse(json.toString()) as Value;
}

interface WrittenPage {
  readonly key: string;
  readonly ingredients: readonly unknown[];
}

/** It shares pages only among its own checkpoints, so an earlier server that is still at work deletes none of them. */
export class CheckpointWriter {
  /** The pages of the last checkpoint, by the number of their first object or tablet. */
  private written = new Map<string, WrittenPage>();
  private readonly requests = new Semaphore(PARALLEL_REQUESTS);

  /** `confirmOwner` fails once another server has taken the storage over, and may be reading the older checkpoint. */
  constructor(
    private readonly objects: ObjectStore,
    private readonly confirmOwner?: () => Promise<void>,
  ) {}

  /** Deletes the older checkpoints once this one is durable. A newer one is a later coordinator's. */
  async save(checkpoint: Checkpoint): Promise<void> {
    const { objects } = this;
    const number = String(checkpoint.number).padStart(16, '0');
    const pages = cutIntoPages(checkpoint);
    const last = pages.pop()!;
    const written = await allEnded(pages.map((page) => this.requests.run(() => this.savePage(page, number))));
    const keys = written.map(([, { key }]) => key);
    await objects.put(ROOTS + number, encode({ ...checkpoint, ...last, pages: keys }));
    this.written = new Map(written);
    await this.confirmOwner?.();
    const kept = new Set(keys);
    for (const key of await objects.list(ROOTS)) if (key < ROOTS + number) await objects.delete(key);
    const spent = (await objects.list(PAGES)).filter((key) => key < PAGES + number && !kept.has(key));
    await allEnded(spent.map((key) => this.requests.run(() => objects.delete(key))));
  }

  private async savePage(page: Page, number: string): Promise<[name: string, WrittenPage]> {
    const [first] = page.manifests;
    const name = first ? `${first.filenode} ${first.tablets.slice(0, 1).map(idOf)}` : `${page.catalog[0]?.oid}`;
    const [known, ingredients] = [this.written.get(name), ingredientsOf(page)];
    if (
      known?.ingredients.length === ingredients.length &&
      ingredients.every((each, at) => each === known.ingredients[at])
    )
      return [name, known];
    const bytes = encode(page);
    const digest = createHmac('sha256', this.objects.dataKey ?? '')
      .update(bytes)
      .digest('hex');
    const key = `${PAGES}${number}-${digest.slice(0, DIGEST_DIGITS)}`;
    await this.objects.put(key, bytes);
    return [name, { key, ingredients }];
  }
}

export async function hasCheckpoint(objects: ObjectStore): Promise<boolean> {
  return (await objects.list(ROOTS)).length > 0;
}

async function newestRoot(objects: ObjectStore): Promise<string | undefined> {
  return (await objects.list(ROOTS)).findLast((key) => ROOT_KEY.test(key));
}

export async function loadCheckpoint(objects: ObjectStore): Promise<Checkpoint | undefined> {
  const key = await newestRoot(objects);
  if (key === undefined) return undefined;
  const root = await read<Root>(objects, key);
  // A running server has replaced it since the listing.
  if (!root) return loadCheckpoint(objects);
  checkFormat(objects.address(key), root.format, CHECKPOINT_FORMAT);
  const { pages: keys = [], ...checkpoint } = root;
  const requests = new Semaphore(PARALLEL_REQUESTS);
  const pages = await allEnded(keys.map((page) => requests.run(() => read<Page>(objects, page))));
  if (!pages.includes(undefined)) return { ...checkpoint, ...joinPages([...(pages as Page[]), checkpoint]) };
  if ((await newestRoot(objects)) !== key) return loadCheckpoint(objects);
  throw missingFile(objects, keys[pages.indexOf(undefined)]);
}
