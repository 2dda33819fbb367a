/** Divides the blocks that a scan reads among the fragments of the sites where they are placed. */
import type { Site } from '../dispatcher.ts';
import { loadedRows } from '../scan/load.ts';
import { wantedRows, type BlockRead } from '../scan/prune.ts';

export interface Share {
  readonly site: Site;
  readonly reads: BlockRead[];
}

/** The most rows that a share may want, and the most that its blocks may have. */
export interface ShareLimits {
  readonly rows: number;
  readonly loaded: number;
}

/** A fragment holds all its blocks at once, so a wide or selective scan needs smaller shares than its rows suggest. */
function limitLoad({ site, reads }: Share, mostRows: number): Share[] {
  const size = Math.ceil(reads.length / Math.max(1, Math.ceil(loadedRows(reads) / mostRows)));
  return Array.from({ length: Math.ceil(reads.length / size) }, (_, at) => ({
    site,
    reads: reads.slice(at * size, (at + 1) * size),
  }));
}

/** Shares of about equal size, as many as a multiple of `threads`. */
function divide({ site, reads }: Share, threads: number, most: ShareLimits): Share[] {
  const total = wantedRows(reads) || 1;
  const size = total / (threads * Math.ceil(total / (threads * most.rows)));
  const shares: Share[] = [];
  let before = 0;
  for (const read of reads) {
    (shares[Math.floor((before + read.rows / 2) / size)] ??= { site, reads: [] }).reads.push(read);
    before += read.rows;
  }
  return shares.filter((share) => share.reads.length > 0).flatMap((share) => limitLoad(share, most.loaded));
}

/** Shares that follow the order of the blocks, so a share ends wherever the site changes. */
export function sharesInOrder(reads: readonly BlockRead[], sites: readonly Site[], most: ShareLimits): Share[] {
  const stretches: Share[] = [];
  reads.forEach((read, at) => {
    if (sites[at] !== sites[at - 1]) stretches.push({ site: sites[at], reads: [] });
    stretches.at(-1)!.reads.push(read);
  });
  return stretches.flatMap((stretch) => divide(stretch, stretches.length === 1 ? stretch.site.width : 1, most));
}

/** As few shares as keep every site busy. The sites take turns, and each keeps the order of its own blocks. */
export function sharesBySite(reads: readonly BlockRead[], sites: readonly Site[], most: ShareLimits): Share[] {
  const bySite = new Map(sites.map((site): [Site, Share] => [site, { site, reads: [] }]));
  reads.forEach((read, at) => bySite.get(sites[at])!.reads.push(read));
  return [...bySite.values()]
    .flatMap((all) => divide(all, all.site.width, most).map((share, turn) => ({ share, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ share }) => share);
}
