/**
 * The commit log of a cluster. Each group of records has one entry in ZooKeeper, named by its first number:
 *
 *   /log/<bucket>/<first>   an `Entry` as JSON, sealed
 *   /head                   the last number, in decimal
 *
 * An append checks that the entry before it exists and creates its own, in one transaction. So only a writer that has
 * read the whole history can add to it, and of two such writers one wins.
 */
import { checkFormat, DATA_CORRUPTED } from '../../storage/checksum.ts';
import type { Sealer } from '../../storage/encryption/sealer.ts';
import { encodeFrame, readHeader, readRecords } from '../../storage/log/frame.ts';
import { OUTCOME_UNKNOWN } from '../../storage/log/log-files.ts';
import { partsOf, recordOf, type CommitLog, type LogRecord } from '../../txn/commit-log.ts';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { Unanswered, type Keeper, type Operation } from '../keeper/keeper.ts';
import { retryUnavailable, Unavailable } from '../retry.ts';
import type { Replication } from './replication.ts';

const ENTRY_FORMAT = 1;
const BUCKET_RECORDS = 4096;
/** Records without rows go in the entry itself up to this size, so DDL and takeovers need no replicas. */
const INLINE_BYTES = 64 * 1024;
const REMOVALS_AT_ONCE = 500;
const HEAD = '/head';

export interface Entry {
  readonly format: number;
  readonly first: number;
  readonly last: number;
  /** The id of this attempt to append, which also names its replicas. */
  readonly id: string;
  /** The nodes that were asked to hold the records, or the records themselves in base64. */
  readonly records: readonly string[] | string;
}

export interface SharedLogOptions {
  readonly keeper: Keeper;
  readonly replication: Pick<Replication, 'replicate' | 'fetch' | 'trim'>;
  readonly sealer: Sealer;
  readonly newId: () => string;
  readonly appended: (entry: Entry) => void;
}

/** Another writer has the number. Nothing was appended. */
export class Superseded extends SqlError {
  constructor() {
    super('40001', 'could not serialize access due to a change of coordinator');
  }
}

function padded(number: number): string {
  return String(number).padStart(16, '0');
}

function bucketOf(number: number): string {
  return `/log/${padded(number - (number % BUCKET_RECORDS))}`;
}

function pathOf(first: number): string {
  return `${bucketOf(first)}/${padded(first)}`;
}

function creation(sealer: Sealer, entry: Entry): Operation {
  const path = pathOf(entry.first);
  return { create: path, data: Buffer.concat(sealer.seal([Buffer.from(JSON.stringify(entry))], path)) };
}

function missing(number: number): SqlError {
  return new SqlError(DATA_CORRUPTED, `record ${number} is missing from the commit log in ZooKeeper`);
}

/** Creates a log whose first record will follow number `last`. */
export function emptyLog(sealer: Sealer, last: number): Operation[] {
  return [
    { create: HEAD, data: Buffer.from(String(last)) },
    { create: '/log' },
    { create: bucketOf(last) },
    creation(sealer, { format: ENTRY_FORMAT, first: last, last, id: '', records: '' }),
  ];
}

/** The number that it gives is at least as new as the session's last write. */
export async function readHead(keeper: Keeper): Promise<number> {
  return Number(await keeper.read(HEAD));
}

export class SharedLog implements CommitLog {
  /** The last entry read or written. */
  private tail!: Entry;
  /** Entries that arrived from their writer, by first number. */
  private readonly announced = new Map<number, Entry>();

  constructor(private readonly options: SharedLogOptions) {}

  async *replay(from: number): AsyncGenerator<LogRecord> {
    const head = await retryUnavailable(() => readHead(this.options.keeper));
    const before = await retryUnavailable(() => this.entryWith(from - 1));
    if (before.last >= from) yield* (await retryUnavailable(() => this.recordsOf(before))).slice(from - before.first);
    this.tail = before;
    while (this.tail.last < head) yield* await retryUnavailable(() => this.read(this.tail.last + 1));
  }

  /** The group that starts at `first`, which is known to be committed. */
  async read(first: number): Promise<LogRecord[]> {
    const entry = this.announced.get(first) ?? (await this.entryAt(first));
    if (!entry) throw new Unavailable(`record ${first} has not reached this node's ZooKeeper server`);
    const records = await this.recordsOf(entry);
    this.tail = entry;
    this.announced.delete(first);
    return records;
  }

  /** Saves a read of ZooKeeper. */
  learn(entry: Entry): void {
    for (const first of this.announced.keys()) {
      if (first > this.tail.last) break;
      this.announced.delete(first);
    }
    this.announced.set(entry.first, entry);
  }

  async append(first: number, records: readonly LogRecord[]): Promise<void> {
    if (first !== this.tail.last + 1) throw new Superseded();
    const bytes = Buffer.concat(encodeFrame(0, first, records.map(partsOf)));
    const [id, last] = [this.options.newId(), first + records.length - 1];
    const fitsInline = bytes.length <= INLINE_BYTES && records.every(({ batches }) => batches.length === 0);
    const stored = fitsInline
      ? bytes.toString('base64')
      : await this.options.replication.replicate({ id, last, bytes });
    const entry = { format: ENTRY_FORMAT, first, last, id, records: stored };
    await this.publish(entry);
    this.tail = entry;
    this.options.appended(entry);
  }

  /** Goes oldest first, and keeps the entry that has record `before - 1`, which the next append may check. */
  async trim(before: number): Promise<void> {
    const { keeper, replication } = this.options;
    const kept = pathOf((await this.entryWith(before - 1)).first);
    for (const name of await keeper.children('/log')) {
      const bucket = `/log/${name}`;
      if (bucket > kept) break;
      const spent = (await keeper.children(bucket)).map((first) => `${bucket}/${first}`).filter((path) => path < kept);
      if (!kept.startsWith(bucket)) spent.push(bucket);
      for (let at = 0; at < spent.length; at += REMOVALS_AT_ONCE) {
        const removals = spent.slice(at, at + REMOVALS_AT_ONCE).map((remove) => ({ remove }));
        if ((await keeper.write(removals)) !== 'done') return;
      }
    }
    replication.trim(before);
  }

  /** The session is not the log's to close. */
  async close(): Promise<void> {}

  /** When there is no answer it tries the same number again, and reads who won. */
  private async publish(entry: Entry): Promise<void> {
    const { keeper, sealer } = this.options;
    const bucket = bucketOf(entry.first);
    const head = { set: HEAD, data: Buffer.from(String(entry.last)) };
    const operations = [{ check: pathOf(this.tail.first) }, creation(sealer, entry), head];
    let inDoubt = false;
    const attempt = async (): Promise<boolean> => {
      if (bucket !== bucketOf(this.tail.first)) await keeper.write([{ create: bucket }]);
      const outcome = await keeper.write(operations).catch((error: unknown) => {
        inDoubt ||= error instanceof Unanswered;
        throw error;
      });
      if (outcome === 'done' || !inDoubt) return outcome === 'done';
      const winner = await this.entryAt(entry.first);
      if (!winner) throw missing(entry.first);
      return winner.id === entry.id;
    };
    const won = await retryUnavailable(attempt).catch((error: Error) => {
      throw inDoubt ? new SqlError(OUTCOME_UNKNOWN, `the outcome of the commit is unknown: ${error.message}`) : error;
    });
    if (!won) throw new Superseded();
  }

  private async entryAt(first: number): Promise<Entry | undefined> {
    const path = pathOf(first);
    const sealed = await this.options.keeper.read(path);
    if (!sealed) return undefined;
    const json = this.options.sealer.open(sealed, path);
    if (!json) throw new SqlError(DATA_CORRUPTED, `"${path}" in ZooKeeper is damaged`);
    const entry = JSON.parse(asBuffer(json).toString()) as Entry;
    checkFormat(path, entry.format, ENTRY_FORMAT);
    return entry;
  }

  private async entryWith(number: number): Promise<Entry> {
    const { keeper } = this.options;
    for (const bucket of (await keeper.children('/log')).filter((name) => Number(name) <= number).reverse()) {
      const first = (await keeper.children(`/log/${bucket}`)).map(Number).findLast((start) => start <= number);
      if (first === undefined) continue;
      const entry = await this.entryAt(first);
      if (entry && entry.last >= number) return entry;
      break;
    }
    throw missing(number);
  }

  private async recordsOf({ id, first, records }: Entry): Promise<LogRecord[]> {
    const bytes = asBuffer(
      typeof records === 'string' ? Buffer.from(records, 'base64') : await this.options.replication.fetch(id, records),
    );
    const header = readHeader(bytes, 0);
    const pieces = header?.first === first && readRecords(bytes, 0, header);
    if (!pieces) throw new SqlError(DATA_CORRUPTED, `record ${first} of the commit log is damaged`);
    return pieces.map(recordOf);
  }
}
