/** Keeps a folder to one process. The kernel holds the lock, so it goes with the process however that ends. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import net from 'node:net';
import { SqlError } from '../types/errors.ts';

export type Unlock = () => Promise<void>;

/** macOS takes a flock when a file is opened with this flag. */
const O_EXLOCK = 0x20;

async function lockByOpening(folder: string): Promise<Unlock> {
  const handle = await fs.open(folder, O_EXLOCK | fs.constants.O_NONBLOCK);
  return () => handle.close();
}

/** Node has no flock on Linux, but only one process can listen on an abstract socket. */
async function lockByListening(folder: string): Promise<Unlock> {
  const digest = createHash('sha256')
    .update(await fs.realpath(folder))
    .digest('hex');
  const server = net.createServer((socket) => socket.destroy()).unref();
  await once(server.listen(`\0varve-${digest}`), 'listening');
  return () => new Promise((resolve) => server.close(() => resolve()));
}

export async function lockFolder(folder: string): Promise<Unlock> {
  try {
    return await (process.platform === 'darwin' ? lockByOpening(folder) : lockByListening(folder));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'EADDRINUSE' && code !== 'EAGAIN') throw error;
    throw new SqlError('F0001', `data folder "${folder}" is in use by another server`);
  }
}
