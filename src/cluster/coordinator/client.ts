/** Reaches the coordinator that the history names. */
import type { Interrupt } from '../../runtime/interrupt.ts';
import type { Placement } from '../../txn/commit.ts';
import type { History } from '../../txn/history.ts';
import type { Follower } from '../follower.ts';
import type { Member } from '../members.ts';
import type { Rpc } from '../net/rpc.ts';
import { retryUnavailable, Unavailable } from '../retry.ts';
import type { CoordinatorCall } from './calls.ts';

export type Office = Pick<Placement, 'term' | 'coordinator'>;

export interface ClientServices {
  readonly rpc: Rpc;
  readonly history: History;
  readonly follower: Follower;
  readonly members: () => readonly Member[];
  /** Fails once this node's lease has ended. */
  readonly checkLease: () => void;
}

export class CoordinatorClient {
  constructor(private readonly services: ClientServices) {}

  /** Tries each coordinator that takes office, until one answers or waitOptions runs out. */
  withOffice<Result>(use: (office: Office) => Promise<Result>, interrupt?: Interrupt): Promise<Result> {
    return retryUnavailable(async () => {
      interrupt?.check();
      return use(this.office());
    });
  }

  office(): Office {
    return this.staffed(this.services.history.placement);
  }

  /** It is for a call that may be made twice. */
  ask<Input, Output>(call: CoordinatorCall<Input, Output>, input: Input): Promise<Output> {
    return this.withOffice((office) => this.askAt(office, call, input));
  }

  /** Resolves once this node has applied what the coordinator had. */
  async askAt<Input, Output>(
    office: Office,
    call: CoordinatorCall<Input, Output>,
    input: Input,
    interrupt?: Interrupt,
  ): Promise<Output> {
    const { rpc, follower } = this.services;
    const { term, coordinator } = this.staffed(office);
    const { number, output } = await rpc.call(coordinator, call, { term, input }, interrupt);
    await follower.reach(number);
    return output;
  }

  tell<Input>({ term, coordinator }: Office, call: CoordinatorCall<Input, unknown>, input: Input): void {
    this.services.rpc.tell(coordinator, call as CoordinatorCall<Input, never>, { term, input });
  }

  /** A call to a node that has been struck off could wait for a whole lease. */
  private staffed(office: Office | undefined): Office {
    const { members, checkLease } = this.services;
    checkLease();
    if (office && members().some(({ address }) => address === office.coordinator)) return office;
    throw new Unavailable('the cluster has no coordinator now');
  }
}
