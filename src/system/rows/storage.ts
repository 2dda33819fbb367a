/** What is stored, and where. The varve schema shows a role only the tables that it may read. */
import type { Table } from '../../catalog/objects.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { knownTimeColumn } from '../../catalog/time-column.ts';
import type { NodeReport } from '../../cluster/cluster.ts';
import { ROLES } from '../../cluster/members.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { CacheReport } from '../../storage/cache-tier.ts';
import type { SegmentInfo } from '../../txn/segment-info.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { T } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { nameOf, relationsOf, type Producers, type Row } from './shared.ts';
import { subscriptionRows } from './subscriptions.ts';

/** A single process is a cluster of one node, which has every role and has owned every partition from the start. */
const NODE = { id: 'local', roles: ROLES };

export function tableUsage(
  { store }: StatementContext,
  table: Table,
): { bytes: number; liveRows: number; deadRows: number } {
  const usage = { bytes: 0, liveRows: 0, deadRows: 0 };
  for (const { bytes, indexBytes, rows, deletedRows } of store.segments(table)) {
    usage.bytes += bytes + indexBytes;
    usage.liveRows += rows - deletedRows;
    usage.deadRows += deletedRows;
  }
  return usage;
}

function perReadableTable(context: StatementContext, rowsOf: (table: Table) => Row[]): Row[] {
  return relationsOf(context, 'table')
    .filter((table) => hasPrivilege(context.session, table, 'SELECT'))
    .flatMap((table) =>
      rowsOf(table).map((row) => ({ ...row, table_name: table.name, schema_name: nameOf(context, table.parent) })),
    );
}

function layoutRow(table: Table): Row {
  const { columns, layout, options } = table;
  const named = (wanted?: number): string | null => columns.find(({ id }) => id === wanted)?.name ?? null;
  return {
    time_column: named(knownTimeColumn(table)?.id ?? layout.timeColumn),
    series_key: sqlArray(layout.seriesKey.map(named)),
    partitions: layout.partitions,
    retention: options.retention && textParser(T.interval, DEFAULT_FORMAT)(options.retention),
    on_duplicate: options.on_duplicate ?? 'error',
  };
}

function segmentRow({ layout }: Table, { zone, path, partition, rows, bytes, deletedRows, times }: SegmentInfo): Row {
  const time = (end: number): bigint | null => (layout.timeColumn === undefined ? null : times(layout.timeColumn)[end]);
  const counts = { rows: BigInt(rows), bytes: BigInt(bytes), deleted_rows: BigInt(deletedRows) };
  return { zone, path, partition, ...counts, min_time: () => time(0), max_time: () => time(1) };
}

function cacheRow({ tier, contents, bytes, softLimit, limit, hits, misses, evictions }: CacheReport): Row {
  const counts = { bytes, soft_limit_bytes: softLimit, limit_bytes: limit, hits, misses, evictions };
  return {
    tier,
    contents,
    hit_rate: hits + misses === 0 ? null : hits / (hits + misses),
    ...Object.fromEntries(Object.entries(counts).map(([name, count]) => [name, BigInt(Math.round(count))])),
  };
}

function nodeRow({
  id,
  roles,
  startedAt,
  address,
  isCoordinator,
  rowsScanned = 0,
  bytesGathered = 0,
}: NodeReport): Row {
  return {
    node_id: id,
    roles: sqlArray([...roles]),
    started_at: BigInt(startedAt) * 1000n,
    address,
    is_coordinator: isCoordinator,
    rows_scanned: BigInt(Math.round(rowsScanned)),
    bytes_gathered: BigInt(bytesGathered),
  };
}

export const VARVE_ROWS: Producers = {
  tables: (context) =>
    perReadableTable(context, (table) => [
      { ...layoutRow(table), iceberg_metadata: context.store.published(table)?.address ?? null },
    ]),
  segments: (context) =>
    perReadableTable(context, (table) => context.store.segments(table).map((segment) => segmentRow(table, segment))),
  partitions: (context) =>
    perReadableTable(context, (table) =>
      Array.from({ length: table.layout.partitions }, (_, partition) => {
        const { owner, epoch } = context.cluster?.ownership(table, partition) ?? { owner: NODE.id, epoch: 1 };
        return { partition, owner, epoch: BigInt(epoch) };
      }),
    ),
  subscriptions: subscriptionRows,
  nodes: ({ cluster, serverStart }) =>
    cluster?.nodes().map(nodeRow) ?? [
      { node_id: NODE.id, roles: sqlArray([...NODE.roles]), started_at: serverStart, is_coordinator: true },
    ],
  cache: ({ store, cluster, resultCache }) =>
    [...store.caches(), resultCache.report()].map((cache) => ({
      ...cacheRow(cache),
      node_id: cluster?.self.id ?? NODE.id,
    })),
};
