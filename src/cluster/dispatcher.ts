/**
 * Sends a scan's fragments to the historical nodes. A fragment names its blocks and brings what is hidden in them, so
 * any node that has the segments open gives the same answer. One that fails is run on the segments' other holder, and
 * then here.
 */
import type { Table } from '../catalog/objects.ts';
import { localDispatcher, localSite, type Dispatcher, type ShareOfScan, type Site } from '../exec/dispatcher.ts';
import type { FragmentResult, ScanFragment } from '../exec/exchange/fragment.ts';
import type { Chunk } from '../exec/partition/split.ts';
import { wantedRows, type BlockRead } from '../exec/scan/prune.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { Block } from '../storage/block.ts';
import type { StoredTablet } from '../storage/zones/stored-tablet.ts';
import { firstOffset, tabletOf } from '../storage/zones/tablet.ts';
import { SqlError } from '../types/errors.ts';
import type { Batch } from '../types/vector.ts';
import { holdersOf, Warmer } from './historical.ts';
import { withRole, type Member } from './members.ts';
import { pack, unpack, type Packed } from './net/packed.ts';
import { defineCall } from './net/rpc.ts';
import type { ClusterNode } from './node.ts';
import { Unavailable } from './retry.ts';

/** Errors of these classes are about a node or its storage, and not about the query. */
const NODE_FAULTS = ['53100', '57P', '58', '72', 'XX'];

interface NamedRead extends Omit<BlockRead, 'block'> {
  readonly tablet: number;
  readonly block: number;
}

interface Order extends Omit<ShareOfScan, 'reads'> {
  /** A record at which the segments were in the table. */
  readonly number: number;
  readonly fragment: Omit<ScanFragment, 'buffers'> & {
    readonly buffers: ReadonlyMap<number, readonly Packed<Batch>[]>;
  };
  readonly reads: readonly NamedRead[];
}

interface Answer extends Omit<FragmentResult, 'batches' | 'state'> {
  readonly batches?: readonly Packed<Batch>[];
  readonly state?: readonly (readonly Packed<Chunk>[])[];
}

const FRAGMENT = defineCall<Order, Answer>('fragment');

/** What one node has done for this one's queries. */
export interface Work {
  rowsScanned: number;
  bytesGathered: number;
}

function answerOf({ batches, state, ...rest }: FragmentResult): Answer {
  return { ...rest, batches: batches?.map(pack), state: state?.map((chunks) => chunks.map(pack)) };
}

function resultOf({ batches, state, ...rest }: Answer): FragmentResult {
  return { ...rest, batches: batches?.map(unpack), state: state?.map((chunks) => chunks.map(unpack)) };
}

export class ClusterDispatcher implements Dispatcher {
  readonly pool: Dispatcher['pool'];
  /** Partitions are worked on by this node's own workers. */
  readonly run: Dispatcher['run'];
  /** It is keyed by node id. */
  readonly work = new Map<string, Work>();
  /** Counts the fragments that are running here for other nodes. */
  serving = 0;
  private readonly local: Site;
  private readonly warmer: Warmer;

  constructor(private readonly node: ClusterNode) {
    this.pool = node.services.pool;
    this.run = localDispatcher(this.pool).run;
    this.local = localSite(this.pool);
    this.warmer = new Warmer(node);
    node.services.rpc.serve(FRAGMENT, (order, { interrupt }) => {
      this.serving++;
      return this.serve(order, interrupt).finally(() => this.serving--);
    });
  }

  /**
   * Each block goes to whichever of its segment's two holders has less of this scan, counting an equal share of the
   * blocks still to be placed, so a node that holds few segments takes all of theirs. The log zone is read here.
   */
  place(table: Table, reads: readonly BlockRead[]): Site[] {
    const { members, self } = this.node.current.membership;
    const historicals = withRole(members, 'historical');
    const sites = new Map<string, Site & { rows: number }>();
    const siteOf = (member: Member): Site & { rows: number } => {
      if (!sites.has(member.id)) {
        sites.set(member.id, { rows: 0, width: member.workers, run: (...share) => this.runAt(member, ...share) });
      }
      return sites.get(member.id)!;
    };
    let [last, holders]: [StoredTablet | undefined, Member[]] = [undefined, [self]];
    const choices = reads.map(({ block, rows }) => {
      const tablet = historicals.length > 0 ? this.segmentOf(table, block) : undefined;
      if (tablet !== last) [last, holders] = [tablet, tablet ? holdersOf(tablet, historicals) : [self]];
      const candidates = holders.map(siteOf);
      for (const site of candidates) site.rows += rows / candidates.length;
      return candidates;
    });
    return choices.map((candidates, at) => {
      const { rows } = reads[at];
      for (const site of candidates) site.rows -= rows / candidates.length;
      const chosen = candidates.reduce((best, other) => (other.rows < best.rows ? other : best));
      chosen.rows += rows;
      return chosen;
    });
  }

  /** Gives undefined for rows in memory, rows that are only staged, and a segment that has been replaced. */
  private segmentOf({ filenode }: Table, block: Block): StoredTablet | undefined {
    const state = this.node.current.state.history.version(filenode).find(tabletOf(block));
    return state?.kind === 'stored' && state.tablet.segment.blocks[blockIn(state.tablet, block)] === block
      ? state.tablet
      : undefined;
  }

  private async runAt(
    first: Member,
    fragment: ScanFragment,
    share: ShareOfScan,
    interrupt: Interrupt,
  ): Promise<FragmentResult> {
    const { members, self } = this.node.current.membership;
    const tablet = this.segmentOf(fragment.scan.table, share.reads[0].block);
    const others = tablet ? holdersOf(tablet, withRole(members, 'historical')).filter(({ id }) => id !== first.id) : [];
    // A call to one that has been struck off since the scan began could wait for a whole lease.
    const isMember = members.some(({ incarnation }) => incarnation === first.incarnation);
    for (const member of isMember ? [first, ...others] : others) {
      if (member.id === self.id) break;
      try {
        let replyBytes = 0;
        const answer = await this.node.services.rpc.call(
          member.address,
          FRAGMENT,
          this.orderFor(fragment, share),
          interrupt,
          (bytes) => (replyBytes = bytes),
        );
        this.count(member, share, replyBytes);
        return resultOf(answer);
      } catch (error) {
        interrupt.check();
        if (!(error instanceof SqlError && NODE_FAULTS.some((prefix) => error.code.startsWith(prefix)))) throw error;
      }
    }
    const result = await this.local.run(fragment, share, interrupt);
    this.count(self, share, 0);
    return result;
  }

  private orderFor(fragment: ScanFragment, { reads, ...share }: ShareOfScan): Order {
    const named = reads.map((read): NamedRead => {
      const tablet = this.segmentOf(fragment.scan.table, read.block);
      if (!tablet) throw new Unavailable('a segment has been replaced');
      return { ...read, tablet: tablet.id, block: blockIn(tablet, read.block) };
    });
    const buffers = new Map(Array.from(fragment.buffers, ([id, batches]) => [id, batches.map(pack)]));
    return {
      number: this.node.current.state.history.number,
      fragment: { ...fragment, buffers },
      reads: named,
      ...share,
    };
  }

  private count({ id }: Member, { reads }: ShareOfScan, bytes: number): void {
    const { rowsScanned = 0, bytesGathered = 0 } = this.work.get(id) ?? {};
    this.work.set(id, { rowsScanned: rowsScanned + wantedRows(reads), bytesGathered: bytesGathered + bytes });
  }

  /** The gateway's lease keeps the files. */
  private async serve({ number, fragment, reads, ...share }: Order, interrupt: Interrupt): Promise<Answer> {
    const { current } = this.node;
    if (!this.warmer.isWarm) throw new Unavailable('this node is still loading its segments');
    if (current.state.history.number < number) await current.follower.advanceTo(number);
    const present = current.state.history.version(fragment.scan.table.filenode);
    const found = reads.map((read): BlockRead => {
      const state = present.find(read.tablet);
      if (state?.kind !== 'stored') throw new Unavailable('a segment has been replaced');
      return { ...read, block: state.tablet.segment.blocks[read.block] };
    });
    const buffers = new Map(Array.from(fragment.buffers, ([id, batches]) => [id, batches.map(unpack)]));
    return answerOf(await this.local.run({ ...fragment, buffers }, { reads: found, ...share }, interrupt));
  }
}

function blockIn({ entry }: StoredTablet, block: Block): number {
  return firstOffset(block) / entry.segment.blockRows;
}
