/**
 * Keeps a folder to one process, with flock(2). The kernel ties the lock to the inode, so it holds between containers
 * and while its holder is frozen, and it goes with the process however that ends.
 */
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs, { type FileHandle } from 'node:fs/promises';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { SqlError } from '../types/errors.ts';

export type Unlock = () => Promise<void>;

const LOCK_FILE = 'LOCK';
const { O_CREAT, O_NONBLOCK, O_RDONLY, O_RDWR } = fs.constants;
/** macOS takes a flock when a file is opened with this flag. */
const O_EXLOCK = 0x20;

function inUse(folder: string): SqlError {
  return new SqlError('F0001', `data folder "${folder}" is in use by another server`);
}

/**
 * Node has no flock(2), so the `flock` command of util-linux or BusyBox makes the call. The lock belongs to the open
 * file, which the command shares with this process, and so outlives the command. Says whether the lock was free.
 */
async function flock({ fd }: FileHandle): Promise<boolean> {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}` };
  const child = spawn('flock', ['-x', '-n', '3'], { env, stdio: ['ignore', 'ignore', 'pipe', fd] });
  const [[status], complaint] = await Promise.all([once(child, 'exit'), text(child.stderr!)]).catch(() => {
    throw new SqlError('58P01', 'the command "flock" could not be run. Install util-linux or BusyBox, which have it.');
  });
  if (status === 0 || (status === 1 && !complaint)) return status === 0;
  throw new SqlError('58030', `the file system refused a lock: ${complaint.trim()}`);
}

/** Gives undefined when another process has the lock. */
async function openLocked(name: string, flags: number): Promise<FileHandle | undefined> {
  if (process.platform === 'darwin') {
    return fs
      .open(name, flags | O_EXLOCK | O_NONBLOCK, 0o600)
      .catch((error: NodeJS.ErrnoException) => (error.code === 'EAGAIN' ? undefined : Promise.reject(error)));
  }
  const handle = await fs.open(name, flags, 0o600);
  let isLocked = false;
  try {
    isLocked = await flock(handle);
    return isLocked ? handle : undefined;
  } finally {
    if (!isLocked) await handle.close();
  }
}

/** Release 0.1 takes no flock on Linux. It listens on an abstract socket that is named for the folder. */
async function isHeldByFirstRelease(folder: string): Promise<boolean> {
  const digest = createHash('sha256')
    .update(await fs.realpath(folder))
    .digest('hex');
  return (await fs.readFile('/proc/net/unix', 'latin1').catch(() => '')).includes(`@varve-${digest}`);
}

export async function lockFolder(folder: string): Promise<Unlock> {
  const handles: FileHandle[] = [];
  const unlock = async (): Promise<void> => void (await Promise.all(handles.map((handle) => handle.close())));
  // Nobody can delete the folder's own lock by mistake, but only a file's lock reaches other machines over NFS.
  const targets = [
    [folder, O_RDONLY],
    [path.join(folder, LOCK_FILE), O_RDWR | O_CREAT],
  ] as const;
  try {
    if (await isHeldByFirstRelease(folder)) throw inUse(folder);
    for (const [name, flags] of targets) {
      const handle = await openLocked(name, flags);
      if (!handle) throw inUse(folder);
      handles.push(handle);
    }
    return unlock;
  } catch (error) {
    await unlock();
    throw error;
  }
}
