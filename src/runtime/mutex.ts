/** Runs asynchronous jobs one at a time, in order of arrival. */
export class Mutex {
  private last: Promise<unknown> = Promise.resolve();

  run<Result>(job: () => Result | Promise<Result>): Promise<Result> {
    const result = this.last.then(job);
    this.last = result.then(
      () => {},
      () => {},
    );
    return result;
  }
}
