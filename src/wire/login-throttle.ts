/** Slows the guessing of passwords. */

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 2000;
const FORGET_AFTER_MS = 60_000;
const MAX_REMEMBERED = 10_000;

/**
 * Each failure on one name from one address doubles the wait for the next answer. The right password waits too:
 * otherwise a guesser would hang up on any answer that was slow to come.
 */
export class LoginThrottle {
  /** The least recent first. */
  private readonly failures = new Map<string, { count: number; at: number }>();

  /** How long, in milliseconds, the answer to this attempt must wait. */
  delay(address: string, user: string, succeeded: boolean): number {
    const key = `${address} ${user}`;
    const now = performance.now();
    const known = this.failures.get(key);
    const count = known && now - known.at < FORGET_AFTER_MS ? known.count : 0;
    this.failures.delete(key);
    if (!succeeded) this.failures.set(key, { count: count + 1, at: now });
    if (this.failures.size > MAX_REMEMBERED) this.failures.delete(this.failures.keys().next().value!);
    return succeeded && count === 0 ? 0 : Math.min(FIRST_DELAY_MS * 2 ** count, LONGEST_DELAY_MS);
  }
}
