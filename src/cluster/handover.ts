/** Brings this node's open transactions, with what they hold, from one coordinator to the next. */
import { RESUME, type Survivor } from './coordinator/calls.ts';
import type { CoordinatorClient, Office } from './coordinator/client.ts';
import { inRounds, Unavailable } from './retry.ts';

export interface OpenTransaction {
  /** From now on it deals only with `office`. Gives undefined if it has nothing to bring there. */
  moveTo(office: Office): Survivor | undefined;
  /** Its claims can no longer be counted on, so it brings them nowhere. */
  forfeit(): void;
}

export class Handover {
  readonly claimants = new Set<OpenTransaction>();
  /** Resolves once the transactions have gone to the term that the history named at the call, or a later one. */
  readonly follow = inRounds(() => this.report());
  private term: number | undefined;

  constructor(
    private readonly node: string,
    private readonly client: CoordinatorClient,
  ) {}

  /** It is sent once, in the tick in which the claims are listed, so every later call of theirs arrives behind it. */
  private async report(): Promise<void> {
    const office = this.client.office();
    if (office.term === this.term) return;
    this.term = office.term;
    const moved = [...this.claimants].flatMap((claimant) => {
      const survivor = claimant.moveTo(office);
      return survivor ? [{ claimant, survivor }] : [];
    });
    let resumed: readonly boolean[] = [];
    try {
      resumed = await this.client.askAt(office, RESUME, {
        node: this.node,
        survivors: moved.map(({ survivor }) => survivor),
      });
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
    } finally {
      moved.forEach(({ claimant }, at) => resumed[at] || claimant.forfeit());
    }
  }
}
