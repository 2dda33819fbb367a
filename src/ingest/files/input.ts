/** A file on disk, gzipped or not. */
import fs from 'node:fs';
import path from 'node:path';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ImportError, type Format } from './source.ts';

const CHUNK_BYTES = 64 * 1024;
/** Bounds the memory that one unclosed quote or one endless line can take. */
export const MAX_ROW_CHARACTERS = 16 * 2 ** 20;

const EXTENSIONS: Readonly<Record<string, Format>> = {
  '.csv': 'csv',
  '.tsv': 'tsv',
  '.tab': 'tsv',
  '.json': 'jsonl',
  '.jsonl': 'jsonl',
  '.ndjson': 'jsonl',
  '.parquet': 'parquet',
};

export class InputFile {
  /** The part of the file that the current pass has read, from 0 to 1. */
  progress = 0;

  private constructor(
    readonly path: string,
    readonly size: number,
    readonly gzipped: boolean,
  ) {}

  static async open(file: string): Promise<InputFile> {
    const stats = await fs.promises.stat(file);
    if (stats.isDirectory()) throw new ImportError('it is a folder. Name the files in it.');
    if (!stats.isFile()) throw new ImportError('it is read twice, so it cannot be a pipe. Save it to a file first.');
    const start = await new InputFile(file, stats.size, false).start();
    return new InputFile(file, stats.size, start.startsWith('\x1f\x8b'));
  }

  /** Without its folder and extensions. */
  get stem(): string {
    return this.nameParts.name;
  }

  private get nameParts(): path.ParsedPath {
    return path.parse(this.path.replace(/\.gz$/i, ''));
  }

  async format(): Promise<Format> {
    const start = await this.start();
    if (start.startsWith('PK\x03\x04'))
      throw new ImportError('it is a spreadsheet or a zip archive. Save the sheet as CSV, or unpack the archive.');
    const byContent = start.startsWith('PAR1') ? 'parquet' : start.startsWith('{') ? 'jsonl' : 'csv';
    return EXTENSIONS[this.nameParts.ext.toLowerCase()] ?? byContent;
  }

  async *bytes(): AsyncIterable<Buffer> {
    const file = fs.createReadStream(this.path, { highWaterMark: 4 * CHUNK_BYTES });
    // A failure of either stream reaches the loop through the last one.
    const stream: Readable = this.gzipped ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : file;
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      this.progress = file.bytesRead / this.size;
      for (let at = 0; at < chunk.length; at += CHUNK_BYTES) yield chunk.subarray(at, at + CHUNK_BYTES);
    }
  }

  async *text(encoding: string | undefined): AsyncIterable<string> {
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const chunk of this.bytes()) yield decoder.decode(chunk, { stream: true });
    yield decoder.decode();
  }

  private async start(): Promise<string> {
    for await (const chunk of this.bytes()) return chunk.toString('latin1', 0, 4);
    return '';
  }
}
