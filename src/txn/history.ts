/** The committed state, which only records of the commit log change, and the snapshots of it that are in use. */
import type { Catalog } from '../catalog/catalog.ts';
import { FIRST_USER_OID, type CatalogChange, type Table } from '../catalog/objects.ts';
import { separateProgress, type Progress } from '../catalog/progress.ts';
import type { MergedRun } from '../storage/index/merged-run.ts';
import type { StoredFiles, StoredTablet } from '../storage/zones/stored-tablet.ts';
import { inFiles, memoryBytes, TableVersion, type TableChange } from '../storage/zones/table-version.ts';
import { filesOf, type TabletFile } from '../storage/zones/verify-files.ts';
import type { Commit, Placement, SequenceMark } from './commit.ts';

export interface Snapshot {
  readonly number: number;
  readonly catalog: Catalog;
  /** Its versions of the tables that have changed since, by filenode. */
  readonly superseded: Map<number, TableVersion>;
  pins: number;
}

export class History {
  /** Of the last record applied. */
  number = 0;
  nextOid = FIRST_USER_OID;
  /** Only in a cluster. */
  placement: Placement | undefined;
  /** The memory that the log zone takes. */
  logBytes = 0;
  /** By the subscription's OID. */
  readonly progress = new Map<number, Progress>();
  /** By filenode, as are the next three. */
  readonly sequences = new Map<number, SequenceMark>();
  readonly nextTablets = new Map<number, number>();
  private readonly versions = new Map<number, TableVersion>();
  private definitions = new Map<number, Table>();
  /** Oldest first. */
  private readonly pinned = new Set<Snapshot>();
  private newest: Snapshot | undefined;

  constructor(public catalog: Catalog) {}

  /** The oldest snapshot in use. */
  get horizon(): number {
    const [oldest] = this.pinned;
    return oldest ? oldest.number : Infinity;
  }

  /** Those that have ever had rows. */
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
    return [...this.versions.values()].flatMap(({ tablets }) => inFiles(tablets).map(({ tablet }) => tablet));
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
    this.logBytes += memoryBytes(version.tablets) - memoryBytes(old.tablets);
    this.versions.set(filenode, version);
  }

  /** Applies the next record. Returns the files that only older snapshots need from now on. */
  apply(commit: Commit): StoredFiles[] {
    this.number++;
    this.newest = undefined;
    this.nextOid = Math.max(this.nextOid, commit.nextOid ?? 0);
    this.placement = commit.placement ?? this.placement;
    for (const mark of commit.sequences ?? []) this.sequences.set(mark[0], mark);
    if (commit.catalog) this.changeCatalog(commit.catalog);
    for (const [oid, progress] of commit.progress ?? []) if (this.catalog.get(oid)) this.progress.set(oid, progress);
    const changes = commit.tables ?? [];
    const replaced = changes.flatMap((change) => this.change(change));
    const touched = commit.catalog ? [...this.versions.keys()] : changes.map(({ filenode }) => filenode);
    return replaced.concat(touched.flatMap((filenode) => (this.definitions.has(filenode) ? [] : this.drop(filenode))));
  }

  private newestSnapshot(): Snapshot {
    return (this.newest ??= { number: this.number, catalog: this.catalog, superseded: new Map(), pins: 0 });
  }

  private changeCatalog(changes: readonly CatalogChange[]): void {
    const before = this.catalog;
    this.catalog = before.apply(changes.map((change) => separateProgress(change, this.progress)));
    this.definitions = new Map(this.catalog.all('table').map((table) => [table.filenode, table]));
    for (const change of changes) {
      if ('drop' in change) this.progress.delete(change.drop);
      const old = before.getAs('sequence', 'put' in change ? change.put.oid : change.drop);
      if (old && old.filenode !== this.catalog.getAs('sequence', old.oid)?.filenode)
        this.sequences.delete(old.filenode);
    }
  }

  private change(change: TableChange): StoredFiles[] {
    const { filenode, removed, added = [], appended, merged } = change;
    const old = this.version(filenode);
    const version = old.apply(change, this.number);
    this.setVersion(filenode, version);
    const highest = added.reduce((most, { id }) => Math.max(most, id), appended?.tablet ?? merged?.entry.id ?? 0);
    this.nextTablets.set(filenode, Math.max(this.nextTablets.get(filenode) ?? 1, highest + 1));
    if (!removed && !merged) return [];
    const gone = new Set(removed);
    const tablets = inFiles(old.tablets).flatMap(({ tablet }) => (gone.has(tablet.id) ? [tablet] : []));
    return [...tablets, ...old.indexes.replacedIn(version.indexes)];
  }

  private drop(filenode: number): StoredFiles[] {
    const { tablets, indexes } = this.version(filenode);
    this.setVersion(filenode, TableVersion.EMPTY);
    this.versions.delete(filenode);
    return [...inFiles(tablets).map(({ tablet }) => tablet), ...indexes.merged];
  }
}
