/** Slows the guessing of passwords. */

const FIRST_DELAY_MS = 100;
const LONGEST_DELAY_MS = 2000;
const FORGET_AFTER_MS = 60_000;
const MAX_REMEMBERED = 10_000;

interface Failures {
  count: number;
  nextTurn: number;
}

/**
 * After a failure, attempts on one name from one address take turns, ever further apart. The right password waits
 * for its turn too: otherwise a guesser would hang up on any answer that was slow to come.
 */
export class LoginThrottle {
  private readonly failures = new Map<string, Failures>();

  /** How long, in milliseconds, the answer to this attempt must wait. */
  delay(address: string, user: string, succeeded: boolean, patience: number): number {
    const key = `${address} ${user}`;
    const now = performance.now();
    const known = this.failures.get(key);
    const { count, nextTurn } = known && now < known.nextTurn + FORGET_AFTER_MS ? known : { count: 0, nextTurn: now };
    const wait = Math.max(nextTurn - now, 0);
    // An attempt that will time out unanswered learns nothing, and need not push the others back.
    if (succeeded || wait > patience) return wait;

    const penalty = Math.min(FIRST_DELAY_MS * 2 ** count, LONGEST_DELAY_MS);
    this.failures.delete(key);
    this.failures.set(key, { count: count + 1, nextTurn: now + wait + penalty });
    if (this.failures.size > MAX_REMEMBERED) this.failures.delete(this.failures.keys().next().value!);
    return wait + penalty;
  }
}
