/** Runs at most so many asynchronous jobs at once, starting them in order of arrival. */
export class Semaphore {
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  async run<Result>(job: () => Result | Promise<Result>): Promise<Result> {
    if (this.free > 0) this.free--;
    else await new Promise<void>((resolve) => this.waiting.add(resolve));
    try {
      return await job();
    } finally {
      const [next] = this.waiting;
      if (this.waiting.delete(next)) next();
      else this.free++;
    }
  }
}
