/** Makes this node the coordinator while the membership elects it. A wrong guess costs time, but never safety. */
import { Term, type TermServices } from './coordinator/term.ts';
import { Superseded } from './log/shared-log.ts';
import { elected } from './members.ts';

export class Election {
  private term: Term | undefined;
  private closed = false;

  constructor(private readonly services: TermServices) {}

  get office(): Term | undefined {
    return this.term?.over ? undefined : this.term;
  }

  /** It must not be called again until it has settled. */
  async follow(): Promise<void> {
    const { membership } = this.services;
    if (elected(membership.members)?.incarnation !== membership.self.incarnation) return this.term?.end();
    if (!membership.reachesMost) return membership.stepBack();
    if (this.office) return this.office.followMembers();
    try {
      await this.takeOffice();
    } catch (error) {
      this.term?.end();
      if (error instanceof Superseded || this.closed) return;
      await membership.stepBack();
      throw error;
    }
  }

  close(): void {
    this.closed = true;
    this.term?.end();
  }

  private async takeOffice(): Promise<void> {
    const { follower, lease } = this.services;
    await follower.advanceTo(await lease.renew());
    this.term = await follower.handOver(() => new Term(this.services));
    if (this.closed) this.term.end();
    await this.term.start();
  }
}
