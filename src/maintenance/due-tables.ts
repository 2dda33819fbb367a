import type { History } from '../txn/history.ts';

/** The tables that a job has to look at. A table that nothing changes is looked at once, and then costs nothing. */
export class DueTables {
  /** It is keyed by filenode, the `performance.now()` from which each is due. */
  private readonly dueAt = new Map<number, number>();
  /** These have failed, and a change does not bring their next look forward. */
  private readonly resting = new Set<number>();

  constructor(history: History) {
    for (const filenode of history.tables.keys()) this.dueAt.set(filenode, 0);
  }

  changed(filenode: number): void {
    if (!this.resting.has(filenode)) this.dueAt.set(filenode, 0);
  }

  /** Has the table looked at again in so many milliseconds, or sooner if it changes. */
  later(filenode: number, milliseconds: number): void {
    this.dueAt.set(filenode, Math.min(this.dueAt.get(filenode) ?? Infinity, performance.now() + milliseconds));
  }

  /** Leaves the table alone for so many milliseconds. */
  rest(filenode: number, milliseconds: number): void {
    this.dueAt.set(filenode, performance.now() + milliseconds);
    this.resting.add(filenode);
  }

  /** Yields those that are due now. Each is forgotten as it is yielded. */
  *take(): Generator<number> {
    const now = performance.now();
    const due: number[] = [];
    for (const [filenode, at] of this.dueAt) if (at <= now) due.push(filenode);
    for (const filenode of due) {
      this.dueAt.delete(filenode);
      this.resting.delete(filenode);
      yield filenode;
    }
  }
}
