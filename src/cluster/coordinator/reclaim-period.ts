/**
 * The start of a term, in which nodes bring back the claims that the term before had granted, and nothing else is served.
 *
 * Invariant: a transaction that resumes has held its claims without a break. The last term took none away without a
 * record, which the transaction's node has applied by now, and this term has granted none yet.
 */
import type { Member } from '../members.ts';

export class ReclaimPeriod {
  readonly ended: Promise<void>;
  private isOver = false;
  private markEnded!: () => void;
  private timer: NodeJS.Timeout | undefined;
  /** The incarnations that may yet come. */
  private readonly awaited: Set<string>;

  constructor(
    private readonly previousTerm: number | undefined,
    members: readonly Member[],
  ) {
    this.awaited = new Set(members.map(({ incarnation }) => incarnation));
    this.ended = new Promise((resolve) => (this.markEnded = resolve));
  }

  /** It is called when the term's record is made. Those that take longer than `milliseconds` lose their claims. */
  start(milliseconds: number): void {
    this.timer = setTimeout(() => this.end(), this.previousTerm === undefined ? 0 : milliseconds);
    this.endIfAllCame();
  }

  admits(term: number): boolean {
    return !this.isOver && term === this.previousTerm;
  }

  came(node: string): void {
    this.awaited.delete(node);
    this.endIfAllCame();
  }

  waitOnlyFor(members: readonly Member[]): void {
    const present = new Set(members.map(({ incarnation }) => incarnation));
    for (const node of this.awaited) if (!present.has(node)) this.came(node);
  }

  end(): void {
    this.isOver = true;
    clearTimeout(this.timer);
    this.markEnded();
  }

  private endIfAllCame(): void {
    if (this.timer && this.awaited.size === 0) this.end();
  }
}
