/**
 * Names the rows that a snapshot sees in one part of a table: its storage, its tablet and how many rows are hidden.
 *
 * A segment never changes and its deletes only grow, so a snapshot that finds the same tag as an earlier one finds
 * the same rows. That does not hold in the log zone, where tablets grow too.
 */
import type { Table } from '../catalog/objects.ts';
import type { Part, TableSnapshot, VisibleBlock } from './block.ts';

const tags = new WeakMap<Part, string>();
const hiddenCounts = new WeakMap<Uint8Array, number>();

function hiddenRows({ hidden }: VisibleBlock): number {
  if (!hidden) return 0;
  if (!hiddenCounts.has(hidden))
    hiddenCounts.set(
      hidden,
      hidden.reduce((sum, flag) => sum + flag, 0),
    );
  return hiddenCounts.get(hidden)!;
}

export function isSegment({ zone, blocks }: Part): boolean {
  return zone !== 'log' && blocks.length > 0;
}

export function tagOf({ filenode }: Table, segment: Part): string {
  if (!tags.has(segment)) {
    const hidden = segment.blocks.reduce((sum, block) => sum + hiddenRows(block), 0);
    tags.set(segment, `${filenode}-${segment.blocks[0].block.firstRowId >> 32n}-${hidden}`);
  }
  return tags.get(segment)!;
}

export function segmentTags(table: Table, { parts }: TableSnapshot): string[] {
  return parts.filter(isSegment).map((segment) => tagOf(table, segment));
}

/** The part of a tag that names the segment, whatever rows it has lost. */
export function segmentOf(tag: string): string {
  return tag.slice(0, tag.lastIndexOf('-'));
}

/** What a rollup's stored rows for the tag may be filed under. Release 0.1 used the whole tag. */
export function storedUnder(tag: string): string[] {
  return [segmentOf(tag), tag];
}
