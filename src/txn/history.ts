/**
 * The committed state, which only records of the commit log change, and the snapshots of it that are in use.
 *
 * A snapshot costs nothing until something changes. Say that a reader pins one after record 10, when tables A and B have
 * the versions A1 and B1:
 *
 *   record 11 appends to A     A2 becomes the newest version, and the snapshot is given A1 to keep
 *   the reader scans A and B   it finds A1 in its snapshot, and B1 is still the newest
 *   record 12 compacts A       the snapshot keeps A1, and the old files are retired as of record 12
 *   the reader unpins          the horizon passes 12, so those files are deleted
 */
import type { Catalog } from '../catalog/catalog.ts';
import { FIRST_USER_OID, type CatalogChange, type Table } from '../catalog/objects.ts';
import { separateProgress, type Progress } from '../catalog/progress.ts';
import type { MergedRun } from '../storage/index/merged-run.ts';
import type { StoredFiles, StoredTablet } from '../storage/zones/stored-tablet.ts';
import { inFiles, memoryBytes, TableVersion, type TableChange } from '../storage/zones/table-version.ts';
import { filesOf, type TabletFile } from '../storage/zones/verify-files.ts';
import type { Commit, Placement, Publication, SequenceMark } from './commit.ts';

export interface Snapshot {
  readonly number: number;
  readonly catalog: Catalog;
  /** Its versions of the tables that have changed since, by filenode. */
  readonly superseded: Map<number, TableVersion>;
  pins: number;
}

export class History {
  /** The number of the last record applied. */
  number = 0;
  nextOid = FIRST_USER_OID;
  /** Only a cluster has one. */
  placement: Placement | undefined;
  /** The memory that the log zone takes. */
  logBytes = 0;
  /** How many bytes of rows this process has seen appended to the log. */
  appendedBytes = 0;
  /** The filenodes of the tables that have rows in the log zone. */
  readonly unflushed = new Set<number>();
  /** Each is told of every record, just after it has been applied. */
  readonly followers = new Set<(commit: Commit) => void>();
  /** Is told of each table whose segments have come, gone or lost rows. */
  onSegmentsChanged: ((filenode: number) => void) | undefined;
  /** It is keyed by the subscription's OID. */
  readonly progress = new Map<number, Progress>();
  /** It is keyed by the table's OID. An entry outlives its table, until the publisher has given up its files. */
  readonly publications = new Map<number, Publication>();
  /** It is keyed by filenode, as are the next three. */
  readonly sequences = new Map<number, SequenceMark>();
  readonly nextTablets = new Map<number, number>();
  private readonly versions = new Map<number, TableVersion>();
  private readonly definitions = new Map<number, Table>();
  /** The oldest comes first. */
  private readonly pinned = new Set<Snapshot>();
  private newest: Snapshot | undefined;

  constructor(public catalog: Catalog) {}

  /** The oldest snapshot in use. */
  get horizon(): number {
    const [oldest] = this.pinned;
    return oldest ? oldest.number : Infinity;
  }

  /** The tables that have ever had rows, by filenode. */
  get tables(): ReadonlyMap<number, TableVersion> {
    return this.versions;
  }

  definition(filenode: number): Table | undefined {
    return this.definitions.get(filenode);
  }

  version(filenode: number, snapshot?: Snapshot): TableVersion {
    return snapshot?.superseded.get(filenode) ?? this.versions.get(filenode) ?? TableVersion.EMPTY;
  }

  /** The newest snapshot, or one that is pinned already. */
  pin(snapshot = this.newestSnapshot()): Snapshot {
    if (snapshot.pins++ === 0) this.pinned.add(snapshot);
    return snapshot;
  }

  unpin(snapshot: Snapshot): void {
    if (--snapshot.pins === 0) this.pinned.delete(snapshot);
  }

  /** Returns the first of so many ids. */
  allocateTablets(filenode: number, count: number): number {
    const first = this.nextTablets.get(filenode) ?? 1;
    this.nextTablets.set(filenode, first + count);
    return first;
  }

  storedTablets(): StoredTablet[] {
    return [...this.versions.values()].flatMap(({ stored }) => stored.map(({ tablet }) => tablet));
  }

  mergedRuns(): MergedRun[] {
    return [...this.versions.values()].flatMap(({ indexes }) => indexes.merged);
  }

  /** Every file that a table needs. */
  files(): TabletFile[] {
    return [...this.versions.values()].flatMap(filesOf);
  }

  setVersion(filenode: number, version: TableVersion): void {
    const old = this.version(filenode);
    for (const { superseded } of this.pinned) if (!superseded.has(filenode)) superseded.set(filenode, old);
    this.logBytes += memoryBytes(version.memory) - memoryBytes(old.memory);
    if (version.memory.length > 0) this.unflushed.add(filenode);
    else this.unflushed.delete(filenode);
    this.versions.set(filenode, version);
  }

  /** Applies the next record. Returns the files that only older snapshots need from now on. */
  apply(commit: Commit): StoredFiles[] {
    this.number++;
    this.newest = undefined;
    this.nextOid = Math.max(this.nextOid, commit.nextOid ?? 0);
    this.placement = commit.placement ?? this.placement;
    for (const mark of commit.sequences ?? []) this.sequences.set(mark[0], mark);
    const former = commit.catalog ? this.changeCatalog(commit.catalog) : [];
    for (const [oid, progress] of commit.progress ?? []) if (this.catalog.get(oid)) this.progress.set(oid, progress);
    for (const [oid, publication] of commit.publications ?? []) {
      if (publication) this.publications.set(oid, publication);
      else this.publications.delete(oid);
    }
    const changes = commit.tables ?? [];
    const replaced = changes.flatMap((change) => this.change(change));
    const touched = former.concat(changes.map(({ filenode }) => filenode));
    for (const follower of this.followers) follower(commit);
    return replaced.concat(touched.flatMap((filenode) => (this.definitions.has(filenode) ? [] : this.drop(filenode))));
  }

  private newestSnapshot(): Snapshot {
    return (this.newest ??= { number: this.number, catalog: this.catalog, superseded: new Map(), pins: 0 });
  }

  /** Returns the filenodes that the changed tables had before. */
  private changeCatalog(changes: readonly CatalogChange[]): number[] {
    const before = this.catalog;
    this.catalog = before.apply(changes.map((change) => separateProgress(change, this.progress)));
    const oids = changes.map((change) => ('put' in change ? change.put.oid : change.drop));
    const former = oids.flatMap((oid) => before.getAs('table', oid)?.filenode ?? []);
    for (const filenode of former) this.definitions.delete(filenode);
    for (const oid of oids) {
      const now = this.catalog.get(oid);
      if (!now) this.progress.delete(oid);
      if (now?.kind === 'table') this.definitions.set(now.filenode, now);
      const old = before.getAs('sequence', oid);
      if (old && old.filenode !== this.catalog.getAs('sequence', oid)?.filenode) this.sequences.delete(old.filenode);
    }
    return former;
  }

  private change(change: TableChange): StoredFiles[] {
    const { filenode, removed, added = [], appended, merged } = change;
    const old = this.version(filenode);
    const version = old.apply(change, this.number);
    const newest = version.memory.at(-1)?.tablet;
    if (newest?.firstCommit === this.number) newest.logPosition = this.appendedBytes;
    if (appended) this.appendedBytes += memoryBytes(version.memory) - memoryBytes(old.memory);
    this.setVersion(filenode, version);
    const highest = added.reduce((most, { id }) => Math.max(most, id), appended?.tablet ?? merged?.entry.id ?? 0);
    this.nextTablets.set(filenode, Math.max(this.nextTablets.get(filenode) ?? 1, highest + 1));
    if (version.stored !== old.stored) this.onSegmentsChanged?.(filenode);
    if (!removed && !merged) return [];
    const gone = (removed ?? []).flatMap((id) => old.find(id) ?? []);
    return [...inFiles(gone).map(({ tablet }) => tablet), ...old.indexes.replacedIn(version.indexes)];
  }

  private drop(filenode: number): StoredFiles[] {
    const { stored, indexes } = this.version(filenode);
    this.setVersion(filenode, TableVersion.EMPTY);
    this.versions.delete(filenode);
    return [...stored.map(({ tablet }) => tablet), ...indexes.merged];
  }
}
