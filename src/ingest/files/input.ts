/** A file to import: on disk or in a zip archive, compressed or not. */
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { ImportError, shown, type Format, type Note } from './source.ts';
import { COMPRESSIONS, damaged, ZIP_MAGIC, zipEntries, zipEntryBytes, type Bytes, type Compression } from './unpack.ts';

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
  '.xlsx': 'xlsx',
  '.lp': 'lp',
  '.line': 'lp',
};

/** A measurement, any tags, a space and a field with a value of line protocol. */
const POINT = /^(?:[^\s,\\]|\\.)+(?:,(?:[^\s,=\\]|\\.)+=(?:[^\s,\\]|\\.)+)* (?:[^\s,=\\]|\\.)+=[-\d"tTfF]/;

/** Names for the kinds of file whose usual extension says too little. */
const KINDS: Readonly<Record<string, string>> = {
  bz2: 'compressed with bzip2. Unpack it first',
  xz: 'compressed with xz. Unpack it first',
  lz4: 'compressed with LZ4. Unpack it first',
  tar: 'a tar archive. Unpack it first',
  '7z': 'a 7-Zip archive. Unpack it first',
  cfb: 'an old (.xls) or password-protected Office file. Save it as .xlsx or CSV',
  ods: 'an OpenDocument spreadsheet. Save it as .xlsx or CSV',
  sqlite: 'a SQLite database. Export its tables as CSV',
};

/** Refuses a file that is not text, by the name of its kind. */
async function refuseKind(start: Buffer): Promise<void> {
  const kind = await (await import('file-type')).fileTypeFromBuffer(start);
  if (!kind) return;
  const name = KINDS[kind.ext] ?? `a file of the kind .${kind.ext} (${kind.mime}), which cannot be imported`;
  throw new ImportError(`it is ${name}.`);
}

function nameParts(file: string): path.ParsedPath {
  return path.parse(file.replace(/\.(?:gz|zstd?)$/i, ''));
}

function formatByName(file: string): Format | undefined {
  return EXTENSIONS[nameParts(file).ext.toLowerCase()];
}

export class InputFile {
  /** The part of the file that the current pass has read, from 0 to 1. */
  progress = 0;
  private compression: Compression | undefined;
  /** The first bytes, unpacked. */
  private start: Buffer = Buffer.alloc(0);

  /** The `path` of a file in an archive is the archive's, followed by its own. */
  private constructor(
    readonly path: string,
    private readonly size: number,
    private readonly stored: () => Bytes,
    private readonly isOnDisk: boolean,
  ) {}

  /** Gives the file itself, or the files in it if it is a zip archive. */
  static async open(file: string, note: Note): Promise<InputFile[]> {
    const stats = await fs.promises.stat(file);
    if (stats.isDirectory()) throw new ImportError('it is a folder. Name the files in it.');
    if (!stats.isFile()) throw new ImportError('it is read twice, so it cannot be a pipe. Save it to a file first.');
    const stored = (): Bytes => fs.createReadStream(file, { highWaterMark: 4 * CHUNK_BYTES });
    const input = await new InputFile(file, stats.size, stored, true).probe();
    return input.startsWith(ZIP_MAGIC) && !input.compression ? input.members(note) : [input];
  }

  /** The file's name without its folder and extensions. */
  get stem(): string {
    return nameParts(this.path).name;
  }

  get extension(): string {
    return nameParts(this.path).ext.toLowerCase();
  }

  /** The first bytes outrank the name, and `stated` outranks both. */
  async format(stated: Format | undefined, encoding: string | undefined): Promise<Format> {
    if (stated === 'parquet' || stated === 'xlsx') return stated;
    if (this.startsWith(ZIP_MAGIC)) return 'xlsx';
    const text = new TextDecoder(this.encoding(encoding)).decode(this.start.subarray(0, 4096));
    if (/^PAR[1E]\p{Cc}/u.test(text)) return 'parquet';
    // A word such as BMI starts like an image, so only what does not look like text is looked up.
    if (/[^\P{Cc}\s]|^%PDF-/u.test(text) && !getBOMEncoding(this.start)) await refuseKind(this.start);
    if (text.includes('\0'))
      throw new ImportError(
        'it is binary, or UTF-32, or UTF-16 without a byte order mark. For the last, give --encoding utf-16le or utf-16be.',
      );
    if (stated) return stated;
    if (/^\s*<(?:\?xml|!doctype|html|table)/i.test(text))
      throw new ImportError('it is HTML or XML. Save its table as CSV or .xlsx.');
    const named = formatByName(this.path);
    if (named && named !== 'xlsx') return named;
    if (/^\s*(?:\[\s*)?\{/.test(text)) return 'jsonl';
    return POINT.test(/^(?!#|CREATE ).+/m.exec(text)?.[0] ?? '') ? 'lp' : 'csv';
  }

  /** A byte order mark outranks what the user has stated. */
  encoding(stated: string | undefined): string {
    return getBOMEncoding(this.start) ?? stated ?? 'utf-8';
  }

  async *bytes(): Bytes {
    try {
      for await (const chunk of this.compression?.unpack(this.counted()) ?? this.counted())
        for (let at = 0; at < chunk.length; at += CHUNK_BYTES) yield chunk.subarray(at, at + CHUNK_BYTES);
    } catch (error) {
      throw this.compression ? damaged(this.compression.name, error) : error;
    }
  }

  async *text(stated: string | undefined): AsyncIterable<string> {
    const decoder = new TextDecoder(this.encoding(stated), { fatal: true });
    try {
      for await (const chunk of this.bytes()) yield decoder.decode(chunk, { stream: true });
      yield decoder.decode();
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      const name = decoder.encoding.toUpperCase();
      throw new ImportError(`it is not ${name}. Name its encoding, as in --encoding windows-1252 or shift_jis.`);
    }
  }

  async *lines(encoding: string | undefined): AsyncIterable<string[]> {
    let rest = '';
    let afterCr = false;
    for await (const text of this.text(encoding)) {
      const lines: string[] = text.slice(afterCr && text[0] === '\n' ? 1 : 0).split(/\r\n?|\n/);
      afterCr = text.endsWith('\r');
      lines[0] = rest + lines[0];
      rest = lines.pop()!;
      if (rest.length > MAX_ROW_CHARACTERS)
        throw new ImportError('a line is longer than 16 MB. In JSON, put each object on a line of its own.');
      yield lines;
    }
    yield [rest];
  }

  /** Formats that are read from their end need a plain file, so a packed one is unpacked to `scratchFile`. */
  async onDisk(scratchFile: () => string): Promise<string> {
    if (this.isOnDisk && !this.compression) return this.path;
    const unpacked = scratchFile();
    await pipeline(this.bytes(), fs.createWriteStream(unpacked));
    return unpacked;
  }

  private async *counted(): Bytes {
    let read = 0;
    for await (const chunk of this.stored()) {
      this.progress = (read += chunk.length) / this.size;
      yield chunk;
    }
  }

  private startsWith(magic: string): boolean {
    return this.start.toString('latin1', 0, magic.length) === magic;
  }

  private async probe(): Promise<this> {
    for await (this.start of this.bytes()) break;
    if (this.compression) return this;
    this.compression = COMPRESSIONS.find(({ magic }) => this.startsWith(magic));
    if (this.compression) this.start = Buffer.alloc(0);
    return this.compression ? this.probe() : this;
  }

  /** A workbook is a zip archive too, and stays one file. */
  private async members(note: Note): Promise<InputFile[]> {
    const entries = await zipEntries(this.path);
    if (entries.some(({ fileName }) => fileName === 'xl/workbook.xml')) return [this];
    if (entries.some(({ fileName }) => /^(?:mimetype|\[Content_Types\]\.xml)$/.test(fileName)))
      await refuseKind(this.start);
    if (entries.length === 0) throw new ImportError('the archive is empty.');
    const tables = entries.filter(({ fileName }) => formatByName(fileName));
    const members: InputFile[] = [];
    for (const entry of entries) {
      const { fileName, uncompressedSize } = entry;
      const stored = (): Bytes => zipEntryBytes(this.path, entry);
      if (tables.length > 0 && !formatByName(fileName))
        note(`${shown(fileName)} is not named like a table and is left out.`);
      else
        members.push(
          await new InputFile(
            `${this.path}/${fileName.replace(/\p{Cc}/gu, '?')}`,
            uncompressedSize,
            stored,
            false,
          ).probe(),
        );
    }
    return members;
  }
}
