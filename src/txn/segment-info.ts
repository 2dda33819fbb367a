import type { Zone } from '../storage/block.ts';
import type { TableIndexes } from '../storage/index/table-indexes.ts';
import { hasInnerSynopsis } from '../storage/segment/meta.ts';
import type { TableVersion, TabletRows } from '../storage/zones/table-version.ts';

export interface SegmentInfo {
  readonly zone: Zone;
  readonly tablet: number;
  /** It is null in the log zone, as `path` is. */
  readonly partition: number | null;
  readonly path: string | null;
  /** It counts deleted rows too. */
  readonly rows: number;
  readonly deletedRows: number;
  readonly bytes: number;
  /** The size of its columns in memory. */
  readonly decodedBytes: number;
  /** The size of the synopsis and the index runs, with the segment's share of the merged runs. */
  readonly indexBytes: number;
  /** Gives the least and greatest value of the time column. They are null where there is none. */
  times(column: number): readonly [bigint | null, bigint | null];
}

function timesOf(state: TabletRows, column: number): [bigint, bigint] | [null, null] {
  const ends =
    state.kind === 'stored'
      ? Object.values(state.tablet.entry.segment.time ?? {})
      : state.blocks.flatMap((block) => [block.synopsis(column)?.min, block.synopsis(column)?.max]);
  const times = ends.flatMap((end) =>
    end === null || end === undefined ? [] : [BigInt(end as string | number | bigint)],
  );
  if (times.length === 0) return [null, null];
  return [times.reduce((a, b) => (a < b ? a : b)), times.reduce((a, b) => (a > b ? a : b))];
}

function segmentInfo(state: TabletRows, indexes: TableIndexes, mergedBytes: number): SegmentInfo {
  const common = {
    tablet: state.tablet.id,
    rows: state.rows,
    deletedRows: state.deleted.count,
    times: (column: number) => timesOf(state, column),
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
    .reduce(
      (sum, index) => sum + state.tablet.entry.runs[index].bytes,
      (hasInnerSynopsis(state.tablet.entry.segment) ? 0 : synopsis.length) + mergedBytes,
    );
  return { ...common, zone, partition, path: state.tablet.segment.address, bytes, decodedBytes, indexBytes };
}

/** The result is keyed by tablet id. A merged run's bytes are divided by rows among those of its tablets that are left. */
function mergedShares(version: TableVersion): Map<number, number> {
  const shares = new Map<number, number>();
  for (const { entry } of version.indexes.merged) {
    const left = entry.tablets.flatMap((id) => version.find(id) ?? []);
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
