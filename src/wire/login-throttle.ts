/** Slows the guessing of passwords. */
import { LRUCache } from 'lru-cache';

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 2000;
const FORGET_AFTER_MS = 60_000;
const MAX_REMEMBERED = 10_000;

/**
 * Each failure on one name from one address doubles the wait for the next answer. The right password waits too:
 * otherwise a guesser would hang up on any answer that was slow to come.
 */
export class LoginThrottle {
  private readonly failures = new LRUCache<string, number>({ max: MAX_REMEMBERED, ttl: FORGET_AFTER_MS });

  /** How long, in milliseconds, the answer to this attempt must wait. */
  delay(address: string, user: string, succeeded: boolean): number {
    const key = `${address} ${user}`;
    const count = this.failures.get(key) ?? 0;
    if (succeeded) this.failures.delete(key);
    else this.failures.set(key, count + 1);
    return succeeded && count === 0 ? 0 : Math.min(FIRST_DELAY_MS * 2 ** count, LONGEST_DELAY_MS);
  }
}
