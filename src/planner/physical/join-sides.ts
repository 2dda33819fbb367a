/** A join seen as the side that is held in memory and the side that streams past it. */
import type { Expr } from '../expr.ts';
import type { Join, Plan } from '../plan.ts';

export interface Side {
  readonly plan: Plan;
  readonly keys: readonly Expr[];
  readonly isLeft: boolean;
  /** Whether the output depends on which of this side's rows found a match. */
  readonly tracked: boolean;
}

export function sidesOf({ type, left, right, keys = [], build }: Join): { build: Side; probe: Side } {
  const leftSide = { plan: left, keys: keys.map((key) => key.left), isLeft: true, tracked: type !== 'inner' };
  const rightSide = { plan: right, keys: keys.map((key) => key.right), isLeft: false, tracked: type === 'full' };
  return build === 'left' ? { build: leftSide, probe: rightSide } : { build: rightSide, probe: leftSide };
}
