import type { StoredFiles } from '../storage/zones/stored-tablet.ts';
import type { TabletFiles } from '../storage/zones/tablet-files.ts';
import type { History } from './history.ts';

/** Files that no table names. Each is deleted once no snapshot can read it; after a crash, the next start does it. */
export class Garbage {
  /** Each object's key, and the horizon from which it can go. */
  private readonly waiting = new Map<string, number>();

  /** `horizon` takes in every node's snapshots. */
  constructor(
    private readonly history: History,
    private readonly files: TabletFiles,
    private readonly horizon = async (): Promise<number> => history.horizon,
  ) {}

  /** For files that the last record took out of their table. */
  retire(files: readonly StoredFiles[]): void {
    this.add(files, this.history.number);
  }

  /** For objects that the state after the last record does not need. */
  retireObjects(keys: readonly string[]): void {
    for (const key of keys) this.waiting.set(key, this.history.number);
  }

  /** For files that no record will name. Another writer may still be looking for keys in them. */
  abandon(files: readonly StoredFiles[]): void {
    this.add(files, this.history.number + 1);
  }

  async collect(): Promise<void> {
    const waiting = [...this.waiting];
    const horizon = waiting.length > 0 ? await this.horizon() : 0;
    for (const [key, from] of waiting) {
      if (from > horizon) continue;
      await this.files.delete(key);
      this.waiting.delete(key);
    }
  }

  private add(all: readonly StoredFiles[], from: number): void {
    for (const files of all) {
      files.evict();
      for (const key of files.objectKeys) this.waiting.set(key, from);
    }
  }
}
