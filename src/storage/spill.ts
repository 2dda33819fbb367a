/** Files for the rows that a statement cannot keep in memory. None outlives its statement, so none is synced. */
import { randomBytes } from 'node:crypto';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { SqlError } from '../types/errors.ts';
import type { Batch } from '../types/vector.ts';
import { decodeBatch, encodeBatch } from './batch-codec.ts';
import { checkedRange, DATA_CORRUPTED, type CheckedRange } from './checksum.ts';
import { KEY_BYTES, Sealer } from './encryption/sealer.ts';
import type { File, FileSystem } from './file-system.ts';
import { ioError } from './io-error.ts';

export class SpillFolder {
  private made = 0;

  private constructor(
    private readonly files: FileSystem,
    private readonly folder: string,
    private readonly sealed: boolean,
  ) {}

  /** Removes what an earlier process left behind. The caller holds the data folder's lock. */
  static async open(files: FileSystem, folder: string, sealed: boolean): Promise<SpillFolder> {
    await files.remove(folder);
    return new SpillFolder(files, folder, sealed);
  }

  /** A sealed file has a key of its own, which is stored nowhere. */
  newFile(): SpillFile {
    const sealer = this.sealed ? new Sealer(randomBytes(KEY_BYTES)) : undefined;
    return new SpillFile(this.files, path.join(this.folder, `${++this.made}.spill`), sealer);
  }
}

/** Batches one after another. Where each lies, and its checksum, is known only to the writer. */
export class SpillFile {
  private file: Promise<File> | undefined;
  private size = 0;

  constructor(
    private readonly files: FileSystem,
    private readonly name: string,
    private readonly sealer: Sealer | undefined,
  ) {}

  async append(batch: Batch): Promise<CheckedRange> {
    const offset = this.size;
    const parts = encodeBatch(batch);
    const record = Buffer.concat(this.sealer?.seal(parts, `${offset}`) ?? parts);
    this.size += record.length;
    await this.use('write to', (file) => file.write(offset, [record]));
    return checkedRange(offset, record);
  }

  async read({ offset, length, crc }: CheckedRange): Promise<Batch> {
    const record = await this.use('read', (file) => file.read(offset, length));
    const plain = crc32(record) === crc && (this.sealer ? this.sealer.open(record, `${offset}`) : record);
    if (!plain) throw new SqlError(DATA_CORRUPTED, `temporary file "${this.name}" is damaged`);
    return decodeBatch(plain);
  }

  /** Work that was under way when its statement stopped fails from here on, and makes no new file. */
  async remove(): Promise<void> {
    const opened = this.file;
    (this.file = Promise.reject(new Error('it has been removed'))).catch(() => {});
    const file = await opened?.catch(() => undefined);
    if (!file) return;
    await file.close();
    await this.files.remove(this.name);
  }

  private async create(): Promise<File> {
    await this.files.makeDirectory(path.dirname(this.name));
    return this.files.open(this.name, 'create');
  }

  private async use<Result>(action: string, work: (file: File) => Promise<Result>): Promise<Result> {
    try {
      return await work(await (this.file ??= this.create()));
    } catch (error) {
      throw ioError(`${action} temporary file "${this.name}"`, error);
    }
  }
}
