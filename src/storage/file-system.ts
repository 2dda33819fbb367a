/**
 * All disk access goes through this interface, so that tests can drop unsynced writes and inject errors.
 *
 * Written bytes are durable after `sync`; a new, renamed or removed name after `syncDirectory` of its folder.
 * Failures are Node's errors, with `code` set (ENOENT, ENOSPC).
 */
import fs, { constants, type FileHandle } from 'node:fs/promises';
import { lockFolder, type Unlock } from './folder-lock.ts';

/** One system call takes no more buffers than this, and under O_DSYNC each call waits for the disk. */
const MAX_BUFFERS = 1024;

export interface File {
  size(): Promise<number>;
  /** Fewer than `length` bytes only at the end of the file. The result has a buffer of its own. */
  read(position: number, length: number): Promise<Uint8Array>;
  /** Writes all of `parts`, one after another. */
  write(position: number, parts: readonly Uint8Array[]): Promise<void>;
  /** Where this is given, it does what `write` and then `sync` do, in less time. */
  writeAndSync?(position: number, parts: readonly Uint8Array[]): Promise<void>;
  truncate(size: number): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

interface DirectoryEntry {
  readonly name: string;
  readonly directory: boolean;
}

/** `create` makes an empty file, replacing any other; `update` reads and writes one that exists. */
export type OpenMode = 'read' | 'update' | 'create';

export interface FileSystem {
  open(path: string, mode: OpenMode): Promise<File>;
  /** Replaces `to` atomically. */
  rename(from: string, to: string): Promise<void>;
  /** Removes a file or a whole folder, if it is there. */
  remove(path: string): Promise<void>;
  list(directory: string): Promise<DirectoryEntry[]>;
  /** Makes missing parents too. */
  makeDirectory(path: string): Promise<void>;
  syncDirectory(path: string): Promise<void>;
  /** Fails while another process has the folder locked. */
  lock(directory: string): Promise<Unlock>;
}

export function isMissing(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code === 'ENOENT';
}

/** Makes these bytes durable. Others that were written earlier and not synced may not be. */
export async function writeDurably(file: File, position: number, parts: readonly Uint8Array[]): Promise<void> {
  if (file.writeAndSync) return file.writeAndSync(position, parts);
  await file.write(position, parts);
  await file.sync();
}

/** Opens a file for the length of `use`. */
export async function withFile<Result>(
  files: FileSystem,
  path: string,
  mode: OpenMode,
  use: (file: File) => Promise<Result>,
): Promise<Result> {
  const file = await files.open(path, mode);
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

async function readFully(handle: FileHandle, position: number, length: number): Promise<Uint8Array> {
  const bytes = Buffer.allocUnsafeSlow(length);
  let filled = 0;
  while (filled < length) {
    const { bytesRead } = await handle.read(bytes, filled, length - filled, position + filled);
    if (bytesRead === 0) break;
    filled += bytesRead;
  }
  return bytes.subarray(0, filled);
}

/** A write that meets a full disk first comes back short; only the next one fails. */
async function writeFully(handle: FileHandle, position: number, parts: readonly Uint8Array[]): Promise<void> {
  let rest = parts.filter((part) => part.length > 0);
  while (rest.length > 0) {
    let { bytesWritten } = await handle.writev(rest, position);
    position += bytesWritten;
    let whole = 0;
    while (whole < rest.length && rest[whole].length <= bytesWritten) bytesWritten -= rest[whole++].length;
    rest = rest.slice(whole);
    if (bytesWritten > 0) rest[0] = rest[0].subarray(bytesWritten);
  }
}

const OPEN_FLAGS = { read: 'r', update: 'r+', create: 'w+' };

export const nodeFileSystem: FileSystem = {
  async open(path, mode) {
    const handle = await fs.open(path, OPEN_FLAGS[mode], 0o600);
    let syncing: FileHandle | undefined;
    const writeAndSync: File['writeAndSync'] = async (position, parts) =>
      writeFully(
        (syncing ??= await fs.open(path, constants.O_WRONLY | constants.O_DSYNC)),
        position,
        parts.length > MAX_BUFFERS ? [Buffer.concat(parts)] : parts,
      );
    return {
      size: async () => (await handle.stat()).size,
      read: (position, length) => readFully(handle, position, length),
      write: (position, parts) => writeFully(handle, position, parts),
      // Elsewhere O_DSYNC may leave the bytes in the drive's cache.
      writeAndSync: process.platform === 'linux' ? writeAndSync : undefined,
      truncate: (size) => handle.truncate(size),
      sync: () => handle.datasync(),
      close: () => handle.close().finally(() => syncing?.close()),
    };
  },
  lock: lockFolder,
  rename: (from, to) => fs.rename(from, to),
  remove: (path) => fs.rm(path, { force: true, recursive: true }),
  async list(directory) {
    const entries = await fs.readdir(directory, { withFileTypes: true });
    return entries.map((entry) => ({ name: entry.name, directory: entry.isDirectory() }));
  },
  async makeDirectory(path) {
    await fs.mkdir(path, { recursive: true, mode: 0o700 });
  },
  async syncDirectory(path) {
    const handle = await fs.open(path, 'r');
    try {
      await handle.sync();
    } finally {
      await handle.close();
    }
  },
};
