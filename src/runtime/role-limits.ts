/** Limits on what all the connections of one role may do together. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Interrupt } from './interrupt.ts';
import { SqlError } from '../types/errors.ts';

/** 0 is no limit. */
export interface Limits {
  readonly concurrentStatements: number;
  readonly statementsPerSecond: number;
  readonly rowsPerSecond: number;
}

/** Holds at most a second's worth of tokens. A taker may overdraw it, and then waits until the debt is paid. */
class TokenBucket {
  private paidUntil = -Infinity;

  async take(tokens: number, perSecond: number, interrupt: Interrupt): Promise<void> {
    if (perSecond === 0) return;
    const now = performance.now();
    const cost = (tokens / perSecond) * 1000;
    this.paidUntil = Math.max(this.paidUntil, now - 1000) + cost;
    if (this.paidUntil <= now) return;
    await sleep(this.paidUntil - now, undefined, { signal: interrupt.signal }).catch(() => {
      this.paidUntil -= cost;
      interrupt.check();
    });
  }
}

export interface Usage {
  /** Admits a statement. Resolves with the function to call when it has ended. */
  enter(limits: Limits, interrupt: Interrupt): Promise<() => void>;
  wrote(rows: number, limits: Limits, interrupt: Interrupt): Promise<void>;
}

export class RoleUsage implements Usage {
  private running = 0;
  private readonly statements = new TokenBucket();
  private readonly rows = new TokenBucket();

  /** One statement too many is refused: if it waited, it could be waiting for a statement that waits for its locks. */
  async enter(limits: Limits, interrupt: Interrupt): Promise<() => void> {
    await this.statements.take(1, limits.statementsPerSecond, interrupt);
    if (limits.concurrentStatements > 0 && this.running >= limits.concurrentStatements) {
      const detail = `varve.max_concurrent_statements is ${limits.concurrentStatements}.`;
      throw new SqlError('53400', 'too many concurrent statements for this role', { detail });
    }
    this.running++;
    return () => this.running--;
  }

  wrote(rows: number, limits: Limits, interrupt: Interrupt): Promise<void> {
    return this.rows.take(rows, limits.rowsPerSecond, interrupt);
  }
}
