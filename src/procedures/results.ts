import type { MemoryBudget } from '../runtime/memory.ts';
import type { Value } from '../types/value.ts';
import { valueBytes } from '../types/vector-ops.ts';

/** Rows that a routine holds until they are read. They count against the calling statement's memory. */
export class HeldRows implements Iterable<Value> {
  readonly rows: Value[] = [];
  private readonly memory: MemoryBudget;

  constructor(budget: MemoryBudget) {
    this.memory = budget.share();
  }

  add(row: Value): void {
    this.memory.reserve(valueBytes(row));
    this.rows.push(row);
  }

  release(): void {
    this.memory.release();
  }

  *[Symbol.iterator](): Iterator<Value> {
    try {
      yield* this.rows;
    } finally {
      this.release();
    }
  }
}
