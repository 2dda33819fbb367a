import type { Block, Zone } from '../storage/block.ts';
import { blocksOf, type TabletRows } from '../storage/zones/table-version.ts';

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
  /** Of the synopsis and the index runs. */
  readonly indexBytes: number;
  readonly blocks: readonly Block[];
}

export function segmentInfo(state: TabletRows): SegmentInfo {
  const common = {
    tablet: state.tablet.id,
    rows: state.rows,
    deletedRows: state.deleted.count,
    blocks: blocksOf(state),
  };
  if (state.kind === 'memory') {
    return { ...common, zone: 'log', partition: null, path: null, bytes: state.bytes, indexBytes: 0 };
  }
  const { zone, partition, bytes, synopsis } = state.tablet.entry.segment;
  const indexBytes = Object.values(state.tablet.entry.runs).reduce((sum, run) => sum + run.bytes, synopsis.length);
  return { ...common, zone, partition, path: state.tablet.segment.address, bytes, indexBytes };
}
