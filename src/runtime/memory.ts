import { SqlError } from '../types/errors.ts';

/** Bytes that operators may hold. A statement's budget draws on the server's, and hands all back when it ends. */
export class MemoryBudget {
  private used = 0;

  constructor(
    readonly limit: number,
    private readonly parent?: MemoryBudget,
  ) {}

  get reserved(): number {
    return this.used;
  }

  reserve(bytes: number): void {
    if (this.used + bytes > this.limit) {
      throw new SqlError('53200', 'out of memory', {
        detail: `Queries may use ${Math.round(this.limit / 2 ** 20)} MB.`,
        hint: 'Narrow the query, or start the server with a larger --memory.',
      });
    }
    this.parent?.reserve(bytes);
    this.used += bytes;
  }

  /** Reserves or releases so as to hold exactly this much. */
  resize(bytes: number): void {
    if (bytes > this.used) this.reserve(bytes - this.used);
    else this.release(this.used - bytes);
  }

  /** A budget that draws on this one, for an operator to release in one go. */
  share(): MemoryBudget {
    return new MemoryBudget(Infinity, this);
  }

  release(bytes = this.used): void {
    const held = Math.min(bytes, this.used);
    this.used -= held;
    this.parent?.release(held);
  }
}
