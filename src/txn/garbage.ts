import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import type { TabletFiles } from '../storage/zones/tablet-files.ts';
import type { History } from './history.ts';

/** Files that no table names. Each is deleted once no snapshot can read it; after a crash, the next start does it. */
export class Garbage {
  /** Each object's key, and the horizon from which it can go. */
  private readonly waiting = new Map<string, number>();

  constructor(
    private readonly history: History,
    private readonly files: TabletFiles,
  ) {}

  /** For tablets that the last record took out of their table. */
  retire(tablets: readonly StoredTablet[]): void {
    this.add(tablets, this.history.number);
  }

  /** For tablets that no record will name. Another writer may still be looking for keys in them. */
  abandon(tablets: readonly StoredTablet[]): void {
    this.add(tablets, this.history.number + 1);
  }

  async collect(): Promise<void> {
    const { horizon } = this.history;
    for (const [key, from] of [...this.waiting]) {
      if (from > horizon) continue;
      await this.files.delete(key);
      this.waiting.delete(key);
    }
  }

  private add(tablets: readonly StoredTablet[], from: number): void {
    for (const tablet of tablets) {
      tablet.evict();
      for (const key of tablet.objectKeys) this.waiting.set(key, from);
    }
  }
}
