/**
 * Numbered records in a folder of append-only files, each named by the number of its first record.
 *
 * Invariant: only the newest file can end in anything but a whole frame, and nothing is written after such an end
 * until it has been cut off.
 */
import path from 'node:path';
import { Semaphore } from '../../runtime/semaphore.ts';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { checkFormat, DATA_CORRUPTED } from '../checksum.ts';
import { withFile, writeDurably, type File, type FileSystem } from '../file-system.ts';
import { ioError } from '../io-error.ts';
import {
  encodeFrame,
  hasLaterFrame,
  LOG_FORMAT,
  readHeader,
  readRecords,
  totalLength,
  type RecordPart,
} from './frame.ts';

export const OUTCOME_UNKNOWN = '08007';

const FILE_BYTES = 32 * 2 ** 20;
const FILE_NAME = /^\d{16}\.log$/;

export function logFileName(first: number): string {
  return `${String(first).padStart(16, '0')}.log`;
}

export class LogFiles {
  private readonly turn = new Semaphore(1);
  /** The first number of each file, rising. */
  private starts: number[] = [];
  private next = 1;
  /** The newest file while it takes appends. `torn` is set when bytes past `size` may have reached it. */
  private tail: { readonly file: File; size: number; torn: boolean } | undefined;

  constructor(
    private readonly files: FileSystem,
    private readonly folder: string,
  ) {}

  /** The number from which everything that is left can be replayed. */
  async oldest(): Promise<number> {
    await this.listFiles();
    return this.starts[0] ?? 1;
  }

  /** Yields the pieces of each record from number `from` on, and then readies the log for appends. */
  async *replay(from: number): AsyncGenerator<Uint8Array[]> {
    await this.listFiles();
    const needed = this.starts.filter((_, at) => !this.endsBefore(at, from));
    this.next = Math.min(needed[0] ?? 1, from);
    for (const start of needed) {
      if (start !== this.next) throw this.missing();
      yield* this.replayFile(start, from);
    }
    if (this.next < from) throw this.missing();
    await this.files.syncDirectory(this.folder);
  }

  /** `first` follows the last record. After a failure the records are not in the log, unless the code is 08007. */
  append(first: number, records: readonly (readonly RecordPart[])[]): Promise<void> {
    return this.turn.run(async () => {
      if (first !== this.next) throw new Error(`record ${first} cannot follow record ${this.next - 1}`);
      const tail = await this.writableTail().catch((error: unknown) => {
        throw ioError('write to the commit log', error);
      });
      const frame = encodeFrame(tail.size, first, records);
      try {
        await writeDurably(tail.file, tail.size, frame);
      } catch (error) {
        tail.torn = true;
        throw await this.undoAppend(ioError('write to the commit log', error));
      }
      tail.size += totalLength(frame);
      this.next += records.length;
    });
  }

  /** A record that has been appended and not trimmed, and those after it in the same file. */
  async readFrom(number: number): Promise<Uint8Array[][]> {
    const bytes = await this.readFile(this.pathOf(this.starts.findLast((start) => start <= number)!));
    const found: Uint8Array[][] = [];
    for (let header, offset = 0; (header = readHeader(bytes, offset)); offset = header.end) {
      if (header.first + header.records <= number) continue;
      const records = readRecords(bytes, offset, header);
      if (!records) break;
      for (const record of records.slice(Math.max(number - header.first, 0))) found.push(record);
    }
    return found;
  }

  /** Removes the files that hold only records below `before`. */
  async trim(before: number): Promise<void> {
    const spent = await this.turn.run(async () => {
      // A file with a spent record takes no more, so that a later trim removes it. It may hold a secret that was replaced.
      const newest = this.starts.at(-1) ?? 0;
      if (before > newest && newest !== this.next) await this.startFile();
      return this.starts.filter((_, at) => this.endsBefore(at, before));
    });
    for (const start of spent) {
      await this.files.remove(this.pathOf(start));
      // Or a crash could bring an older file back without this one.
      await this.files.syncDirectory(this.folder);
      this.starts = this.starts.filter((other) => other !== start);
    }
  }

  close(): Promise<void> {
    return this.turn.run(() => this.closeTail());
  }

  private async listFiles(): Promise<void> {
    await this.files.makeDirectory(this.folder);
    await this.files.syncDirectory(path.dirname(this.folder));
    const names = (await this.files.list(this.folder)).map(({ name }) => name);
    this.starts = names
      .filter((name) => FILE_NAME.test(name))
      .sort()
      .map((name) => parseInt(name));
  }

  private async readFile(name: string): Promise<Buffer> {
    return asBuffer(await withFile(this.files, name, 'read', async (file) => file.read(0, await file.size())));
  }

  private pathOf(start: number): string {
    return path.join(this.folder, logFileName(start));
  }

  private endsBefore(file: number, record: number): boolean {
    return file + 1 < this.starts.length && this.starts[file + 1] <= record;
  }

  private missing(): SqlError {
    return new SqlError(DATA_CORRUPTED, `record ${this.next} is missing from the commit log in "${this.folder}"`);
  }

  private async *replayFile(start: number, from: number): AsyncGenerator<Uint8Array[]> {
    const name = this.pathOf(start);
    const bytes = await this.readFile(name);
    const newest = start === this.starts.at(-1);
    let offset = 0;
    for (let header; (header = readHeader(bytes, offset)); offset = header.end) {
      checkFormat(name, header.version, LOG_FORMAT);
      const records = readRecords(bytes, offset, header);
      if (!records) break;
      if (header.first !== this.next) throw this.missing();
      for (const record of records) if (this.next++ >= from) yield record;
    }
    if (offset < bytes.length && (!newest || hasLaterFrame(bytes, offset))) {
      throw new SqlError(DATA_CORRUPTED, `file "${name}" is damaged`, {
        detail: `The commit log's record ${this.next}, at offset ${offset}, does not match its checksum.`,
      });
    }
    if (!newest || this.next < from) return;
    // Also syncs what a killed process wrote but never synced, which has now been replayed.
    this.tail = { file: await this.files.open(name, 'update'), size: offset, torn: true };
    await this.mendTail();
  }

  private async mendTail(): Promise<void> {
    if (!this.tail?.torn) return;
    await this.tail.file.truncate(this.tail.size);
    await this.tail.file.sync();
    this.tail.torn = false;
  }

  private async undoAppend(failure: SqlError): Promise<SqlError> {
    try {
      await this.mendTail();
      return failure;
    } catch {
      return new SqlError(OUTCOME_UNKNOWN, failure.message, {
        detail: 'The transaction is not visible now, but may be after a crash if nothing else commits before it.',
      });
    }
  }

  private async writableTail(): Promise<NonNullable<LogFiles['tail']>> {
    await this.mendTail();
    if (!this.tail || this.tail.size >= FILE_BYTES) await this.startFile();
    return this.tail!;
  }

  private async closeTail(): Promise<void> {
    const { tail } = this;
    this.tail = undefined;
    await tail?.file.close();
  }

  private async startFile(): Promise<void> {
    await this.mendTail();
    await this.closeTail();
    const file = await this.files.open(this.pathOf(this.next), 'create');
    try {
      await this.files.syncDirectory(this.folder);
    } catch (error) {
      await file.close();
      throw error;
    }
    this.starts.push(this.next);
    this.tail = { file, size: 0, torn: false };
  }
}
