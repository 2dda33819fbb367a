/** Running sums of squared deviations by the Youngs-Cramer method, which does not cancel large numbers. */
import { floatOverflow, isInfinite } from '../../types/scalars/floats.ts';
import { addFloats } from './sums.ts';

export interface Moments {
  count: number;
  sum: number;
  /** Of the deviations from the mean. NaN once a value has been infinite or NaN. */
  squares: number;
}

export interface JointMoments {
  readonly x: Moments;
  readonly y: Moments;
  /** Of the deviations from the two means. */
  products: number;
}

export function noMoments(): Moments {
  return { count: 0, sum: 0, squares: 0 };
}

/** Infinite or NaN values give NaN, so an infinite result has overflowed. */
function checked(result: number, inputsAreFinite: boolean): number {
  if (!inputsAreFinite) return NaN;
  if (isInfinite(result)) throw floatOverflow();
  return result;
}

export function addMoment(moments: Moments, value: number): Moments {
  const count = ++moments.count;
  const sum = (moments.sum = addFloats(moments.sum, value));
  const deviation = value * count - sum;
  const growth = count > 1 ? (deviation * deviation) / (count * (count - 1)) : 0;
  moments.squares = checked(moments.squares + growth, Number.isFinite(sum));
  return moments;
}

export function addJointMoment(moments: JointMoments, y: number, x: number): JointMoments {
  const count = moments.x.count + 1;
  const scale = count > 1 ? 1 / (count * (count - 1)) : 0;
  const dx = advance(moments.x, x, scale);
  const dy = advance(moments.y, y, scale);
  moments.products = checked(moments.products + dx * dy * scale, areFinite(moments));
  return moments;
}

/** Multiplies by a reciprocal where `addMoment` divides, as PostgreSQL does: the last digit depends on it. */
function advance(moments: Moments, value: number, scale: number): number {
  moments.sum = addFloats(moments.sum, value);
  const deviation = value * ++moments.count - moments.sum;
  moments.squares = checked(moments.squares + deviation * deviation * scale, Number.isFinite(moments.sum));
  return deviation;
}

function areFinite({ x, y }: JointMoments): boolean {
  return Number.isFinite(x.sum) && Number.isFinite(y.sum);
}

/** What joining two sets adds to their sums of products, from the gaps between their means. */
function between([a, otherA]: readonly Moments[], [b, otherB]: readonly Moments[]): number {
  if (a.count === 0 || otherA.count === 0) return 0;
  const gapA = a.sum / a.count - otherA.sum / otherA.count;
  const gapB = b.sum / b.count - otherB.sum / otherB.count;
  return (a.count * otherA.count * gapA * gapB) / (a.count + otherA.count);
}

export function mergeMoments(moments: Moments, other: Moments): Moments {
  const squares = moments.squares + other.squares + between([moments, other], [moments, other]);
  moments.count += other.count;
  moments.sum = addFloats(moments.sum, other.sum);
  moments.squares = checked(squares, Number.isFinite(moments.sum));
  return moments;
}

export function mergeJointMoments(moments: JointMoments, other: JointMoments): JointMoments {
  const products = moments.products + other.products + between([moments.x, other.x], [moments.y, other.y]);
  mergeMoments(moments.x, other.x);
  mergeMoments(moments.y, other.y);
  moments.products = checked(products, areFinite(moments));
  return moments;
}
