/** What the engine needs of a cluster, beyond its `Database`. */
import type { Table } from '../catalog/objects.ts';
import type { Usage } from '../runtime/role-limits.ts';
import { ClusterDispatcher, type Work } from './dispatcher.ts';
import { withRole, type Member } from './members.ts';
import type { Call, Rpc } from './net/rpc.ts';
import type { ClusterNode } from './node.ts';
import { within } from './retry.ts';
import { ownershipOf, type Ownership } from './placement.ts';
import { ClusterUsage } from './role-usage.ts';

const GATEWAY_WAIT_MS = 2000;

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

  get rpc(): Rpc {
    return this.node.services.rpc;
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

  ownership({ filenode }: Table, partition: number): Ownership {
    return ownershipOf(this.node.current.state.history.placement!, filenode, partition);
  }

  /** It takes in only the leases that have not run out. */
  takenSlots(): Promise<number[]> {
    return this.node.current.lease.takenSlots();
  }

  /** The answers of those that give one soon. */
  async askOtherGateways<Input, Output>(call: Call<Input, Output>, input: Input): Promise<Output[]> {
    const others = withRole(this.node.current.membership.members, 'gateway').filter(({ id }) => id !== this.self.id);
    const answers: Output[] = [];
    const asked = others.map(async ({ address }) => answers.push(await this.rpc.call(address, call, input)));
    await within(GATEWAY_WAIT_MS, Promise.allSettled(asked));
    return answers.slice();
  }

  tellSlot<Input>(slot: number, call: Call<Input, unknown>, input: Input): void {
    const member = this.node.current.membership.members.find((each) => each.slot === slot);
    if (member) this.rpc.tell(member.address, call, input);
  }

  usageOf(role: number): Usage {
    return new ClusterUsage(this.node, role);
  }
}
