/**
 * A copy of the commit log on the storage, so that the storage alone gives a whole committed state: its newest
 * checkpoint, and the archived records that follow without a gap. The object `archive/FIRST-LAST` is one frame with
 * those records, of all tables.
 *
 * Only committed records are archived, so objects agree where they overlap, whichever coordinator wrote them.
 */
import { allEnded } from '../../runtime/promises.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import { asBuffer } from '../../types/vector.ts';
import { checkFormat, damagedFile, missingFile } from '../checksum.ts';
import type { ObjectStore } from '../object-store.ts';
import { encodeFrame, LOG_FORMAT, readHeader, readRecords, totalLength, type RecordPart } from './frame.ts';

const PREFIX = 'archive/';
const KEY = /^archive\/(\d{16})-(\d{16})$/;
/** A record waits so long for others to share its object, which leaves time to write it within ten seconds. */
const GATHER_MS = 7000;
const PARALLEL_DELETES = 16;
const OBJECT_BYTES = 16 * 2 ** 20;

interface ArchivedRange {
  readonly key: string;
  readonly first: number;
  readonly last: number;
}

interface Waiting {
  readonly pieces: readonly RecordPart[];
  readonly bytes: number;
  readonly addedAt: number;
}

async function listRanges(objects: ObjectStore): Promise<ArchivedRange[]> {
  return (await objects.list(PREFIX)).flatMap((key) => {
    const [, first, last] = KEY.exec(key) ?? [];
    return first ? [{ key, first: Number(first), last: Number(last) }] : [];
  });
}

/** Yields the pieces of each archived record from number `from` on, up to the first gap. */
export async function* readArchive(objects: ObjectStore, from: number): AsyncGenerator<Uint8Array[]> {
  for (const { key, first, last } of await listRanges(objects)) {
    if (first > from) return;
    if (last < from) continue;
    const found = await objects.get(key);
    if (!found) throw missingFile(objects, key);
    const bytes = asBuffer(found);
    const header = readHeader(bytes, 0);
    if (header) checkFormat(objects.address(key), header.version, LOG_FORMAT);
    const records = header?.first === first && readRecords(bytes, 0, header);
    if (!records) throw damagedFile(objects, key, 'It does not match its checksum.');
    yield* records.slice(from - first);
    from = last + 1;
  }
}

/** The number up to which the archive has every record from number `from` on. */
export async function archivedThrough(objects: ObjectStore, from: number): Promise<number> {
  const ranges = await listRanges(objects);
  return ranges.reduce(
    (through, { first, last }) => (first <= through + 1 ? Math.max(through, last) : through),
    from - 1,
  );
}

/** Deletes the objects that hold only records below `before`. */
export async function trimArchive(objects: ObjectStore, before: number): Promise<void> {
  const spent = (await listRanges(objects)).filter(({ last }) => last < before);
  const deletes = new Semaphore(PARALLEL_DELETES);
  await allEnded(spent.map(({ key }) => deletes.run(() => objects.delete(key))));
}

export class LogArchive {
  private readonly turn = new Semaphore(1);
  private readonly waiting: Waiting[] = [];
  private waitingBytes = 0;

  /**
   * The archive has the records from `start` to `written`, and will be given every later one. `confirmOwner` fails once
   * another server has taken the storage over. It is called after each write, so what counts as written here is sure
   * to be found by that server.
   */
  constructor(
    private readonly objects: ObjectStore,
    private readonly confirmOwner: () => Promise<void>,
    readonly start: number,
    private written = start - 1,
  ) {}

  /** The number of the last record that it has made durable. */
  get through(): number {
    return this.written;
  }

  get isDue(): boolean {
    const [oldest] = this.waiting;
    return this.waitingBytes >= OBJECT_BYTES || (!!oldest && performance.now() - oldest.addedAt >= GATHER_MS);
  }

  /** Resolves when at most so many bytes wait to be archived, since they wait in memory. */
  async admit(bytes: number): Promise<void> {
    while (this.waitingBytes > bytes)
      await this.turn.run(() => (this.waitingBytes > bytes ? this.writeObject() : undefined));
  }

  /** Takes the next record, which is committed. */
  add(pieces: readonly RecordPart[]): void {
    const bytes = totalLength(pieces.flat());
    this.waiting.push({ pieces, bytes, addedAt: performance.now() });
    this.waitingBytes += bytes;
  }

  /** Resolves when the records that were added before the call are durable. */
  write(): Promise<void> {
    const last = this.written + this.waiting.length;
    return this.turn.run(async () => {
      while (this.written < last) await this.writeObject();
    });
  }

  trim(before: number): Promise<void> {
    return trimArchive(this.objects, before);
  }

  private async writeObject(): Promise<void> {
    let [count, bytes] = [0, 0];
    while (count < this.waiting.length && bytes < OBJECT_BYTES) bytes += this.waiting[count++].bytes;
    const records = this.waiting.slice(0, count).map(({ pieces }) => pieces);
    const range = [this.written + 1, this.written + count];
    const key = PREFIX + range.map((number) => String(number).padStart(16, '0')).join('-');
    await this.objects.put(key, Buffer.concat(encodeFrame(0, range[0], records)));
    await this.confirmOwner();
    this.waiting.splice(0, count);
    this.waitingBytes -= bytes;
    this.written += count;
  }
}
