/**
 * A file that keeps some of a disk from ordinary writes. Work that frees room has to write first, so on a full disk it
 * takes what it needs from here.
 */
import { randomBytes } from 'node:crypto';
import { Semaphore } from '../runtime/semaphore.ts';
import { isMissing, type File, type FileSystem } from './file-system.ts';
import { isDiskFull } from './io-error.ts';

/** The share of the reserve that each kind of work may use up. Upkeep leaves half, so that a table can still be dropped. */
export const RESERVE_SHARES = { none: 0, upkeep: 1 / 2, drop: 1 };

export class Reserve {
  /** It is set whenever the disk is found full. Upkeep clears it as it goes to free what it can. */
  ranOut = false;
  private readonly turn = new Semaphore(1);
  private isWhole = false;
  private spenders = 0;

  constructor(
    private readonly files: FileSystem,
    private readonly path: string,
    private readonly bytes: number,
  ) {}

  /** Runs `work`. If the disk is full, gives up that share of the reserve, runs it again, and takes back what is left. */
  async spend<Result>(share: number, work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      this.ranOut ||= isDiskFull(error);
      if (share === 0 || !isDiskFull(error)) throw error;
    }
    this.spenders++;
    try {
      // Another writer may take the room first, so it is given up in two steps.
      await this.shrinkTo(1 - share / 2);
      return await work().catch(async (error: unknown) => {
        if (!isDiskFull(error)) throw error;
        await this.shrinkTo(1 - share);
        return work();
      });
    } finally {
      this.spenders--;
      await this.refill();
    }
  }

  /** Grows the file as far as the disk allows. It never fails, since the next call tries again. */
  async refill(): Promise<void> {
    if (this.isWhole) return;
    await this.resize(async (file, size) => {
      if (this.spenders > 0) return;
      // A file system that compresses would store zeros in no room at all.
      if (size < this.bytes) await file.write(size, [randomBytes(this.bytes - size)]).then(() => file.sync());
      this.isWhole = true;
    });
  }

  private shrinkTo(share: number): Promise<void> {
    return this.resize(async (file, size) => {
      this.isWhole = false;
      await file.truncate(Math.min(size, Math.floor(share * this.bytes)));
      await file.sync();
    });
  }

  private resize(change: (file: File, size: number) => Promise<void>): Promise<void> {
    const { files, path } = this;
    const resized = this.turn.run(async () => {
      const file = await files
        .open(path, 'update')
        .catch((error: Error) => (isMissing(error) ? files.open(path, 'create') : Promise.reject(error)));
      try {
        await change(file, await file.size());
      } finally {
        await file.close();
      }
    });
    return resized.catch(() => {});
  }
}
