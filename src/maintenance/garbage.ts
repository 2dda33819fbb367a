import { Semaphore } from '../runtime/semaphore.ts';
import type { StoredFiles } from '../storage/zones/stored-tablet.ts';
import type { TabletFiles } from '../storage/zones/tablet-files.ts';
import type { FileDisposal, FileFate } from '../txn/file-disposal.ts';
import type { History } from '../txn/history.ts';

const PARALLEL_DELETES = 8;
/** After so many failures the storage is taken to be away, and the rest waits for the next round. */
const MAX_FAILURES = 16;

/** How far the storage alone can recover, which holds back the files that later records have removed. */
export interface Recoverable {
  readonly number: number;
  /** A full storage cannot catch up until something goes, so it gives up discarded files regardless. */
  readonly isFull: boolean;
}

/** Keeps files for readers outside Varve. */
export interface Holder {
  held(): Promise<(key: string) => boolean>;
}

/** Files that no table names. Each is deleted once no snapshot can read it; after a crash, the next start does it. */
export class Garbage implements FileDisposal {
  /** It is keyed by key, each object with the number of the record from which it is not needed. */
  private readonly waiting = new Map<string, { readonly from: number; readonly fate: FileFate }>();
  private readonly deletes = new Semaphore(PARALLEL_DELETES);

  /** `horizon` gives the oldest snapshot of any node. */
  constructor(
    private readonly history: History,
    private readonly files: TabletFiles,
    private readonly horizon = async (): Promise<number> => history.horizon,
  ) {}

  retire(files: readonly StoredFiles[], fate: FileFate): void {
    this.add(files, this.history.number, fate);
  }

  retireObjects(keys: readonly string[]): void {
    for (const key of keys) this.waiting.set(key, { from: this.history.number, fate: 'replaced' });
  }

  abandon(files: readonly StoredFiles[]): void {
    this.add(files, this.history.number + 1, 'discarded');
  }

  /** An object that cannot be deleted holds up no other. The call then fails, and the next one tries it last. */
  async collect(recoverable: Recoverable = { number: Infinity, isFull: false }, holder?: Holder): Promise<void> {
    const waiting = [...this.waiting];
    const horizon = waiting.length > 0 ? await this.horizon() : 0;
    // The holder pins a snapshot until it holds the files, so it is asked after the horizon is known.
    const isHeld = waiting.length > 0 ? await holder?.held() : undefined;
    const due = waiting.filter(
      ([key, { from, fate }]) =>
        from <= horizon &&
        !isHeld?.(key) &&
        (from <= recoverable.number || (recoverable.isFull && fate === 'discarded')),
    );
    const failures: unknown[] = [];
    const remove = async ([key, entry]: (typeof due)[number]): Promise<void> => {
      if (failures.length >= MAX_FAILURES) return;
      try {
        await this.files.delete(key);
        this.waiting.delete(key);
      } catch (error) {
        failures.push(error);
        if (this.waiting.delete(key)) this.waiting.set(key, entry);
      }
    };
    await Promise.all(due.map((item) => this.deletes.run(() => remove(item))));
    if (failures.length > 0) throw failures[0];
  }

  private add(all: readonly StoredFiles[], from: number, fate: FileFate): void {
    for (const files of all) {
      files.evict();
      for (const key of files.objectKeys) this.waiting.set(key, { from, fate });
    }
  }
}
