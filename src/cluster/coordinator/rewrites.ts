/** Hands each flush and compaction to the owner of its micro-partition. */
import type { Table } from '../../catalog/objects.ts';
import type { SegmentMeta } from '../../storage/segment/meta.ts';
import { StoredTablet } from '../../storage/zones/stored-tablet.ts';
import type { TabletRows } from '../../storage/zones/table-version.ts';
import type { Rewriter, Rewrite } from '../../maintenance/move-rows.ts';
import type { Member } from '../members.ts';
import { loadMoves } from '../move-maps.ts';
import type { Rpc } from '../net/rpc.ts';
import { REWRITE, type RewriteDone, type RewriteOrder } from '../owner.ts';
import { Unavailable } from '../retry.ts';
import { ownershipOf } from '../placement.ts';
import type { State } from '../state.ts';

export class OwnersRewriter implements Rewriter {
  private orders = 0;

  constructor(
    private readonly term: { readonly number: number; check(): void },
    private readonly state: State,
    private readonly rpc: Rpc,
    private readonly members: () => readonly Member[],
  ) {}

  /** A tablet of the log zone has rows of every partition, so their owners take turns. */
  async rewrite(
    { filenode, layout }: Table,
    states: readonly TabletRows[],
    zone: SegmentMeta['zone'],
  ): Promise<Rewrite> {
    this.term.check();
    const [first] = states;
    const partition =
      first.kind === 'stored' ? first.tablet.entry.segment.partition : first.tablet.id % layout.partitions;
    const sources = states.map(({ tablet }) => tablet.id);
    const order = (): RewriteOrder => {
      const name = `${filenode}-move${++this.orders}.t${this.term.number}`;
      return { number: this.state.history.number, filenode, sources, zone, name };
    };
    // Rows must leave the log zone even while their owner is away.
    const done = (await this.byOwner(order(), partition)) ?? (await this.rpc.call(this.rpc.address, REWRITE, order()));
    const tablets = await this.state.openTablets(done.entries.map((entry) => new StoredTablet(filenode, entry)));
    return { tablets, moves: await loadMoves(this.state.objects, done.moves, tablets), stored: done.moves };
  }

  /** Gives undefined when the owner cannot be reached, or its epoch ended while it worked. */
  private async byOwner(order: RewriteOrder, partition: number): Promise<RewriteDone | undefined> {
    const { history } = this.state;
    const { owner, epoch } = ownershipOf(history.placement!, order.filenode, partition);
    const address = this.members().find(({ id }) => id === owner)?.address;
    if (address === undefined) return undefined;
    try {
      const done = await this.rpc.call(address, REWRITE, order);
      return ownershipOf(history.placement!, order.filenode, partition).epoch === epoch ? done : undefined;
    } catch (error) {
      if (error instanceof Unavailable) return undefined;
      throw error;
    }
  }
}
