/**
 * Each segment has two holders among the historical nodes, which cache it and are sent its scans. A node that joins
 * takes no scans until it has loaded its segments, and meanwhile they go to each segment's other holder.
 */
import type { Table } from '../catalog/objects.ts';
import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import { choose } from './hashing.ts';
import type { Incarnation } from './incarnation.ts';
import { withRole, type Member } from './members.ts';
import type { ClusterNode } from './node.ts';

const HOLDERS = 2;
const CHECK_EVERY_MS = 1000;
/** Loading on a guess stops when less than this share of the cache is free. */
const FREE_SHARE = 0.5;

export function holdersOf(tablet: StoredTablet, historicals: readonly Member[]): Member[] {
  return choose(tablet.name, historicals, HOLDERS);
}

/** Loads the segments that a change of members has given this node, newest first. */
export class Warmer {
  private warmed: { readonly incarnation: Incarnation; readonly historicals: readonly Member[] } | undefined;
  private running: Promise<void> | undefined;

  constructor(private readonly node: ClusterNode) {
    setInterval(() => this.check(), CHECK_EVERY_MS).unref();
    this.check();
  }

  get isWarm(): boolean {
    return this.warmed?.incarnation === this.node.current;
  }

  private check(): void {
    this.running ??= this.warm()
      .catch(this.node.services.report)
      .finally(() => (this.running = undefined));
  }

  private async warm(): Promise<void> {
    const { current: incarnation, services } = this.node;
    const { members, self } = incarnation.membership;
    const [before, historicals] = [this.isWarm ? this.warmed!.historicals : [], withRole(members, 'historical')];
    if (this.isWarm && before.every((member) => historicals.includes(member))) {
      this.warmed = { incarnation, historicals };
      return;
    }
    const holds = (tablet: StoredTablet, among: readonly Member[]): boolean =>
      holdersOf(tablet, among).some(({ id }) => id === self.id);
    const { history } = incarnation.state;
    const gained = history.catalog
      .all('table')
      .flatMap((table) =>
        history
          .version(table.filenode)
          .stored.flatMap(({ tablet }): [Table, StoredTablet][] =>
            holds(tablet, historicals) && !holds(tablet, before) ? [[table, tablet]] : [],
          ),
      );
    const lastTime = ({ entry }: StoredTablet): number => Number(entry.segment.time?.max ?? Number.MAX_VALUE);
    const snapshot = history.pin();
    try {
      for (const [{ columns }, tablet] of gained.sort(([, a], [, b]) => lastTime(b) - lastTime(a))) {
        if (incarnation.ended || !services.cache.hasRoom(services.cache.limit * FREE_SHARE)) break;
        for (const block of tablet.segment.blocks) await block.load(columns);
      }
    } finally {
      history.unpin(snapshot);
      this.warmed = { incarnation, historicals };
    }
  }
}
