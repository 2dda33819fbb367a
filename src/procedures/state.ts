/** What the routines of one session share. */
import type { Routine } from '../catalog/objects.ts';
import { SqlError } from '../types/errors.ts';

/** Routines and triggers may call one another this many levels deep. */
const MAX_DEPTH = 1000;

export class RoutineState {
  /** This counts the transactions that procedures have ended. */
  transactions = 0;
  triggerDepth = 0;
  /** Each running PL/pgSQL routine has an entry, which says where it is. The innermost is last. */
  readonly stack: (() => string)[] = [];
  private depth = 0;
  private cursors = 0;
  private readonly bodies = new WeakMap<Routine, Map<string, unknown>>();

  /** A body keeps its statements' plans, so it is compiled once for each `variant` of its variables' types. */
  compiled<Body>(routine: Routine, variant: string, compile: () => Body): Body {
    let variants = this.bodies.get(routine);
    if (!variants) this.bodies.set(routine, (variants = new Map<string, unknown>()));
    if (!variants.has(variant)) variants.set(variant, compile());
    return variants.get(variant) as Body;
  }

  async deeper<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.depth >= MAX_DEPTH) {
      const hint = `Functions, procedures and triggers may nest at most ${MAX_DEPTH} levels deep.`;
      throw new SqlError('54001', 'stack depth limit exceeded', { hint });
    }
    this.depth++;
    try {
      // The wait empties the machine's stack, which would otherwise hold every level.
      await Promise.resolve();
      return await work();
    } finally {
      this.depth--;
    }
  }

  newCursorName(): string {
    return `<unnamed portal ${++this.cursors}>`;
  }
}
