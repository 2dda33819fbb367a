/** What the engine needs of a cluster, beyond its `Database`. */
import type { Table } from '../catalog/objects.ts';
import type { Usage } from '../runtime/role-limits.ts';
import { ClusterDispatcher, type Work } from './dispatcher.ts';
import type { Member } from './members.ts';
import type { ClusterNode } from './node.ts';
import { ownershipOf, type Ownership } from './placement.ts';
import { ClusterUsage } from './role-usage.ts';

export interface NodeReport extends Member, Partial<Work> {
  readonly isCoordinator: boolean;
}

export class Cluster {
  readonly dispatcher: ClusterDispatcher;

  constructor(readonly node: ClusterNode) {
    this.dispatcher = new ClusterDispatcher(node);
  }

  get self(): Member {
    return this.node.current.membership.self;
  }

  get isCoordinator(): boolean {
    return this.node.current.election.office !== undefined;
  }

  nodes(): NodeReport[] {
    const { membership, state } = this.node.current;
    return membership.members.map((member) => ({
      ...member,
      ...this.dispatcher.work.get(member.id),
      isCoordinator: member.address === state.history.placement?.coordinator,
    }));
  }

  ownership({ storage }: Table, partition: number): Ownership {
    return ownershipOf(this.node.current.state.history.placement!, storage, partition);
  }

  /** Those of the leases that have not run out. */
  takenSlots(): Promise<number[]> {
    return this.node.current.lease.takenSlots();
  }

  usageOf(role: number): Usage {
    return new ClusterUsage(this.node, role);
  }
}
