/** Brings a table's Iceberg metadata up to one committed state, and lets old snapshots expire. */
import { randomUUID } from 'node:crypto';
import { icebergHistoryMs } from '../../catalog/iceberg-options.ts';
import type { Table } from '../../catalog/objects.ts';
import type { Pool } from '../../runtime/pool.ts';
import type { ObjectStore } from '../../storage/object-store.ts';
import type { TableVersion } from '../../storage/zones/table-version.ts';
import { currentKeys, encodeMetadata, ICEBERG_PREFIX, uriOf, type Ledger, type Superseded } from './ledger.ts';
import { fieldOf, mayEvolve, publishedColumnsOf, type IcebergField, type IcebergSchema } from './schema.ts';
import { wantedFiles, type WantedFile } from './wanted-files.ts';

export function folderOf({ oid }: Table): string {
  return `${ICEBERG_PREFIX}${oid}`;
}

function hasExpired({ at }: Superseded, table: Table, now: number): boolean {
  return now - at >= icebergHistoryMs(table.options);
}

export function hasExpiredSnapshot({ superseded }: Ledger, table: Table, now: number): boolean {
  return superseded.some((each) => each.snapshotId !== undefined && hasExpired(each, table, now));
}

function schemasWith(schemas: readonly IcebergSchema[], fields: readonly IcebergField[]): readonly IcebergSchema[] {
  const last = schemas.at(-1);
  if (JSON.stringify(last?.fields) === JSON.stringify(fields)) return schemas;
  return [...schemas, { type: 'struct', 'schema-id': last ? last['schema-id'] + 1 : 0, fields }];
}

function listsExactly({ manifests }: Ledger, wanted: readonly WantedFile[]): boolean {
  const listed = new Set(manifests.flatMap(({ files }) => files.map(({ identity }) => identity)));
  return listed.size === wanted.length && wanted.every(({ identity }) => listed.has(identity));
}

/** Notes what only `last` needed, and forgets what has been superseded for long enough. */
function withHistory(next: Ledger, last: Ledger, table: Table, now: number): Ledger {
  const needed = new Set(currentKeys(next));
  const [before, after] = [last, next].map(({ snapshots }) => snapshots.at(-1)!['snapshot-id']);
  const keys = currentKeys(last).filter((key) => !needed.has(key));
  const superseded = [...last.superseded, { at: now, keys, snapshotId: before === after ? undefined : before }];
  // Versions expire in their order even if the clock is set back, since an earlier one may need a later one's files.
  const first = superseded.findIndex((each) => !hasExpired(each, table, now));
  const kept = first < 0 ? [] : superseded.slice(first);
  const ids = new Set([after, ...kept.map(({ snapshotId }) => snapshotId)]);
  return {
    ...next,
    superseded: kept,
    snapshots: next.snapshots.filter((snapshot) => ids.has(snapshot['snapshot-id'])),
  };
}

/** Writes the files of the next version, and gives its ledger. It gives undefined if `last` is up to date. */
export async function writeNextVersion(
  { objects, pool }: { readonly objects: ObjectStore; readonly pool: Pool },
  table: Table,
  version: TableVersion,
  last: Ledger | undefined,
): Promise<Ledger | undefined> {
  const [now, folder, columns] = [Date.now(), folderOf(table), publishedColumnsOf(table)];
  const [location, fields] = [uriOf(objects.address(folder)), columns.map(fieldOf)];
  // Iceberg allows few changes of type, and its paths are absolute. After anything else the table starts anew.
  const base = last?.location === location && mayEvolve(last.schemas.at(-1)!, fields) ? last : undefined;
  const schemas = schemasWith(base?.schemas ?? [], fields);
  const wanted = wantedFiles(table.filenode, version, columns);
  let contents: Pick<Ledger, 'manifests' | 'manifestListKey' | 'snapshots'>;
  if (base && schemas === base.schemas && listsExactly(base, wanted.flat())) {
    if (!hasExpiredSnapshot(base, table, now)) return undefined;
    contents = base;
  } else {
    // Most servers publish nothing, and need not load the Avro library.
    const { SnapshotWriter } = await import('./snapshot-writer.ts');
    const { snapshot, ...files } = await new SnapshotWriter(objects, pool, folder, schemas.at(-1)!, base).write(
      wanted,
      now,
    );
    contents = { ...files, snapshots: [...(base?.snapshots ?? []), snapshot] };
  }
  const number = String(contents.snapshots.at(-1)!['sequence-number']).padStart(5, '0');
  const fresh = {
    ...contents,
    uuid: base?.uuid ?? randomUUID(),
    location,
    lastColumnId: table.nextColumnId - 1,
    schemas,
    metadataKey: `${folder}/metadata/${number}-${randomUUID()}.metadata.json`,
    superseded: [],
  };
  const ledger = last ? withHistory(fresh, last, table, Date.now()) : fresh;
  await objects.put(ledger.metadataKey, encodeMetadata(ledger, now));
  return ledger;
}
