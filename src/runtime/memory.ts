import { SqlError } from '../types/errors.ts';

/** Holding less than this is never a reason to spill. */
const NEGLIGIBLE_BYTES = 2 ** 20;

/** The statement would have had room, but for what others hold. It may succeed if it starts again alone. */
export class MemoryContention extends SqlError {}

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

  get available(): number {
    return Math.min(this.limit - this.used, this.parent?.available ?? Infinity);
  }

  /** Fails with 53200 if this is more than the whole budget. */
  refuseAbove(bytes: number): void {
    if (bytes > this.limit) throw this.exhausted(SqlError);
  }

  reserve(bytes: number): void {
    this.take(bytes, false);
  }

  /** `fitsAlone` says that a budget which draws on this one, and is as large, has had room. */
  private take(bytes: number, fitsAlone: boolean): void {
    if (this.used + bytes > this.limit) throw this.exhausted(fitsAlone ? MemoryContention : SqlError);
    this.parent?.take(bytes, fitsAlone || this.limit <= this.parent.limit);
    this.used += bytes;
  }

  private exhausted(Class: typeof SqlError): SqlError {
    return new Class('53200', 'out of memory', {
      detail: `Queries may use ${Math.round(this.limit / 2 ** 20)} MB.`,
      hint: 'Narrow the query, or start the server with a larger --memory.',
    });
  }

  /** Reserves or releases so as to hold exactly this much. */
  resize(bytes: number): void {
    if (bytes > this.used) this.reserve(bytes - this.used);
    else this.release(this.used - bytes);
  }

  /** An operator that can spill calls this. It resizes only if that leaves as much for others as it takes. */
  tryResize(bytes: number): boolean {
    if (bytes > this.used && bytes > NEGLIGIBLE_BYTES && 2 * bytes > this.used + this.available) return false;
    this.resize(bytes);
    return true;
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
