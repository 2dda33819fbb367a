/** A merge rests this many times as long as it has worked. */
const REST_RATIO = 3;
const LONGEST_REST_MS = 250;

/** Lets merges give way to queries. Most queries then find no merge running, and the others one short task. */
export class Pace {
  private reads = 0;
  private refusal: Error | undefined;

  /** Fails every merge at its next step. */
  stop(reason: Error): void {
    this.refusal = reason;
  }

  noteRead(): void {
    this.reads++;
  }

  /** Runs one step of a merge, and rests afterwards if any table was read meanwhile. `work` can ask whether one was. */
  async step(work: (givingWay: () => boolean) => Promise<unknown>, isUrgent = false): Promise<void> {
    if (this.refusal) throw this.refusal;
    const [start, reads] = [performance.now(), this.reads];
    const givingWay = (): boolean => !isUrgent && this.reads !== reads;
    await work(givingWay);
    if (!givingWay()) return;
    const rest = Math.min(REST_RATIO * (performance.now() - start), LONGEST_REST_MS);
    await new Promise((resolve) => setTimeout(resolve, rest));
  }
}
