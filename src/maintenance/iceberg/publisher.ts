/**
 * Publishes the tables that have the option `iceberg`, each snapshot from one committed state.
 *
 * Invariant: a version's files are durable before a record of the commit log names its ledger, and no file that a
 * named ledger lists is deleted. A crash therefore leaves the last version whole, beside orphans that are swept later.
 */
import { randomUUID } from 'node:crypto';
import type { Catalog } from '../../catalog/catalog.ts';
import { isPublished } from '../../catalog/iceberg-options.ts';
import type { Table } from '../../catalog/objects.ts';
import type { Pool } from '../../runtime/pool.ts';
import { Semaphore } from '../../runtime/semaphore.ts';
import { ioError } from '../../storage/io-error.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { Publication } from '../../txn/commit.ts';
import type { Committer } from '../../txn/committer.ts';
import type { History } from '../../txn/history.ts';
import type { Garbage } from '../garbage.ts';
import { allKeys, encodeLedger, ICEBERG_PREFIX, readLedger, type Ledger } from './ledger.ts';
import { folderOf, hasExpiredSnapshot, writeNextVersion } from './next-version.ts';

/** A table whose rows keep changing gets a snapshot this often. */
const PUBLISH_EVERY_MS = 60_000;

export interface PublisherServices {
  readonly history: History;
  readonly garbage: Garbage;
  readonly objects: ObjectStore;
  readonly pool: Pool;
}

interface Loaded {
  readonly ledger: Ledger | undefined;
  /** The ledger's own key, and all that it lists. */
  readonly keys: ReadonlySet<string>;
}

/** The last try to publish a table. It holds no version, which would keep flushed rows in memory. */
interface Attempt {
  readonly at: number;
  readonly table: Table;
  /** It is absent if the try failed. */
  readonly version?: WeakRef<object>;
}

function loaded(key: string, ledger: Ledger | undefined): Loaded {
  return { ledger, keys: new Set([key, ...(ledger ? allKeys(ledger) : [])]) };
}

export class Publisher {
  private readonly turn = new Semaphore(1);
  /** It is keyed by the ledger's key. */
  private readonly ledgers = new Map<string, Loaded>();
  private readonly attempts = new Map<number, Attempt>();
  private published: { readonly catalog: Catalog; readonly oids: readonly number[] } | undefined;
  private isSwept = false;

  constructor(
    private readonly services: PublisherServices,
    private readonly committer: Committer,
  ) {}

  /** Gives a test for the objects that a published version needs. Segments that no table has any more are among them. */
  async held(): Promise<(key: string) => boolean> {
    for (const { ledger } of this.services.history.publications.values()) await this.load(ledger);
    const all = [...this.ledgers.values()];
    return (key) => all.some(({ keys }) => keys.has(key));
  }

  /** Resolves when every published table's newest snapshot has the rows that were committed before the call. */
  async publishAll(): Promise<void> {
    await this.each(this.oids());
  }

  async publishDue(stopped: () => boolean): Promise<void> {
    if (!this.isSwept) await this.turn.run(() => this.sweep());
    await this.each(
      this.oids().filter((oid) => this.isDue(oid)),
      stopped,
    );
  }

  /** The tables that are published, or were until now. */
  private oids(): number[] {
    const { catalog, publications } = this.services.history;
    if (this.published?.catalog !== catalog) {
      const tables = catalog.all('table').filter(({ options }) => isPublished(options));
      this.published = { catalog, oids: tables.map(({ oid }) => oid) };
    }
    return [...new Set([...this.published.oids, ...publications.keys()])];
  }

  /** A table that fails holds up no other. */
  private async each(oids: readonly number[], stopped = (): boolean => false): Promise<void> {
    const failures: unknown[] = [];
    for (const oid of oids) {
      if (stopped()) break;
      await this.turn.run(() => this.publish(oid)).catch((error: unknown) => failures.push(error));
    }
    if (failures.length > 0) throw ioError('publish an Iceberg table', failures[0]);
  }

  private isDue(oid: number): boolean {
    const { history } = this.services;
    const [table, attempt] = [history.catalog.getAs('table', oid), this.attempts.get(oid)];
    if (!table || attempt?.table !== table) return true;
    if (performance.now() - attempt.at < PUBLISH_EVERY_MS) return false;
    const ledger = this.ledgers.get(history.publications.get(oid)?.ledger ?? '')?.ledger;
    if (!ledger || attempt.version?.deref() !== history.version(table.filenode)) return true;
    return hasExpiredSnapshot(ledger, table, Date.now());
  }

  private async load(key: string): Promise<Loaded> {
    if (this.ledgers.has(key)) return this.ledgers.get(key)!;
    const read = loaded(key, await readLedger(this.services.objects, key));
    // A later version may have taken its place meanwhile.
    if ([...this.services.history.publications.values()].some(({ ledger }) => ledger === key))
      this.ledgers.set(key, read);
    return read;
  }

  /** Gives up the files of versions that were never named, and those that a crash kept from being deleted. */
  private async sweep(): Promise<void> {
    const { objects, garbage } = this.services;
    const isHeld = await this.held();
    const orphans = (await objects.list(ICEBERG_PREFIX)).filter((key) => !isHeld(key));
    // Only the log's present writer can add a record, so these are not the new files of a later one.
    if (orphans.length > 0) await this.committer.sync();
    garbage.retireObjects(orphans);
    this.isSwept = true;
  }

  private async publish(oid: number): Promise<void> {
    const { history, objects } = this.services;
    const lastKey = history.publications.get(oid)?.ledger;
    const last = lastKey === undefined ? undefined : await this.load(lastKey);
    const snapshot = history.pin();
    try {
      const table = snapshot.catalog.getAs('table', oid);
      if (!table || !isPublished(table.options)) {
        this.attempts.delete(oid);
        return last && (await this.commit(oid, null));
      }
      const [version, attempt] = [history.version(table.filenode, snapshot), { at: performance.now(), table }];
      this.attempts.set(oid, attempt);
      const ledger = await writeNextVersion(this.services, table, version, last?.ledger);
      if (ledger) {
        const key = `${folderOf(table)}/ledger/${randomUUID()}`;
        await objects.put(key, encodeLedger(ledger));
        await this.commit(oid, { ledger: key, metadata: ledger.metadataKey }, ledger);
      }
      this.attempts.set(oid, { ...attempt, version: new WeakRef(version) });
    } catch (error) {
      this.isSwept = false;
      throw error;
    } finally {
      history.unpin(snapshot);
    }
  }

  /** Names the table's new version, or none, and gives up the files that only the last one listed. */
  private async commit(oid: number, publication: Publication | null, ledger?: Ledger): Promise<void> {
    const { history, garbage } = this.services;
    const lastKey = history.publications.get(oid)?.ledger ?? '';
    const next = publication && loaded(publication.ledger, ledger);
    const applied = (): void => {
      const table = history.catalog.getAs('table', oid);
      const live = new Set(table && history.version(table.filenode).stored.flatMap(({ tablet }) => tablet.objectKeys));
      const listed = [...(this.ledgers.get(lastKey)?.keys ?? [])];
      garbage.retireObjects(listed.filter((key) => !next?.keys.has(key) && !live.has(key)));
      this.ledgers.delete(lastKey);
      if (next) this.ledgers.set(publication.ledger, next);
    };
    await this.committer.propose({ prepare: () => ({ publications: [[oid, publication]] }), applied });
  }
}
