/**
 * A tag names the rows that a snapshot sees in one segment: its table's filenode, its tablet and how many rows are hidden.
 *
 * A segment never changes and its deletes only grow, so a snapshot that finds the same tag as an earlier one finds
 * the same rows. That does not hold in the log zone, where tablets grow too, so its parts have no tags.
 */
import type { Part, TableSnapshot } from './block.ts';

export function isSegment({ tag }: Part): boolean {
  return tag !== undefined;
}

export function tagOf({ tag }: Part): string {
  return tag!;
}

export function segmentTags({ parts }: TableSnapshot): string[] {
  return parts.filter(isSegment).map(tagOf);
}

/** The part of a tag that names the segment, whatever rows it has lost. */
export function segmentOf(tag: string): string {
  return tag.slice(0, tag.lastIndexOf('-'));
}

/** What a rollup's stored rows for the tag may be filed under. Release 0.1 used the whole tag. */
export function storedUnder(tag: string): string[] {
  return [segmentOf(tag), tag];
}
