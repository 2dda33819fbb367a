import { SqlError } from '../types/errors.ts';

/** Holding less than this is never a reason to spill. */
const NEGLIGIBLE_BYTES = 2 ** 20;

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
    if (bytes <= this.limit) return;
    throw new SqlError('53200', 'out of memory', {
      detail: `Queries may use ${Math.round(this.limit / 2 ** 20)} MB.`,
      hint: 'Narrow the query, or start the server with a larger --memory.',
    });
  }

  reserve(bytes: number): void {
    this.refuseAbove(this.used + bytes);
    this.parent?.reserve(bytes);
    this.used += bytes;
  }

  /** Reserves or releases so as to hold exactly this much. */
  resize(bytes: number): void {
    if (bytes > this.used) this.reserve(bytes - this.used);
    else this.release(this.used - bytes);
  }

  /** For an operator that can spill: resizes only if that leaves as much for others as it takes. */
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
