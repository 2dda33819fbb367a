import type { Block, Zone } from '../storage/block.ts';
import type { TableIndexes } from '../storage/index/table-indexes.ts';
import { blocksOf, type TableVersion, type TabletRows } from '../storage/zones/table-version.ts';

export interface SegmentInfo {
  readonly zone: Zone;
  readonly tablet: number;
  /** Null in the log zone, as `path` is. */
  readonly partition: number | null;
  readonly path: string | null;
  /** Deleted rows included. */
  readonly rows: number;
  readonly deletedRows: number;
  readonly bytes: number;
  /** The size of its columns in memory. */
  readonly decodedBytes: number;
  /** Of the synopsis and the index runs, with its share of those that are merged. */
  readonly indexBytes: number;
  readonly blocks: readonly Block[];
}

function segmentInfo(state: TabletRows, indexes: TableIndexes, mergedBytes: number): SegmentInfo {
  const common = {
    tablet: state.tablet.id,
    rows: state.rows,
    deletedRows: state.deleted.count,
    blocks: blocksOf(state),
  };
  if (state.kind === 'memory') {
    return {
      ...common,
      zone: 'log',
      partition: null,
      path: null,
      bytes: state.bytes,
      decodedBytes: state.bytes,
      indexBytes: 0,
    };
  }
  const { zone, partition, bytes, decodedBytes, synopsis } = state.tablet.entry.segment;
  const indexBytes = indexes
    .ownRunsOf(state.tablet)
    .reduce((sum, index) => sum + state.tablet.entry.runs[index].bytes, synopsis.length + mergedBytes);
  return { ...common, zone, partition, path: state.tablet.segment.address, bytes, decodedBytes, indexBytes };
}

/** By tablet id. A merged run's bytes are divided by rows among those of its tablets that are left. */
function mergedShares(version: TableVersion): Map<number, number> {
  const shares = new Map<number, number>();
  for (const { entry } of version.indexes.merged) {
    const left = entry.tablets.flatMap((id) => version.byId().get(id) ?? []);
    const bytesPerRow =
      entry.files.reduce((sum, { bytes }) => sum + bytes, 0) / left.reduce((sum, { rows }) => sum + rows, 0);
    for (const { tablet, rows } of left)
      shares.set(tablet.id, (shares.get(tablet.id) ?? 0) + Math.round(rows * bytesPerRow));
  }
  return shares;
}

export function segmentsOf(version: TableVersion): SegmentInfo[] {
  const shares = mergedShares(version);
  return version.tablets.map((state) => segmentInfo(state, version.indexes, shares.get(state.tablet.id) ?? 0));
}
