/** The limits on an array's dimensions, and walks over them. */
import { SqlError } from '../errors.ts';
import { sqlArray, type SqlArray, type Value } from '../value.ts';

const MAX_DIMENSIONS = 6;
const MAX_ITEMS = 2 ** 25 - 1;

export function checkDimensionCount(count: number): void {
  if (count > MAX_DIMENSIONS)
    throw new SqlError(
      '54000',
      `number of array dimensions (${count}) exceeds the maximum allowed (${MAX_DIMENSIONS})`,
    );
}

/** Checks the shape, so call this before allocating for it. */
export function itemCount(lengths: readonly number[], lowerBounds: readonly number[]): number {
  checkDimensionCount(lengths.length);
  const count = lengths.reduce((product, length) => product * length, Math.sign(lengths.length));
  if (count > MAX_ITEMS || lengths.some((length) => length < 0))
    throw new SqlError('54000', `array size exceeds the maximum allowed (${MAX_ITEMS})`);
  const excessive = lowerBounds.find((lower, dimension) => lower + lengths[dimension] > 0x7fffffff);
  if (excessive !== undefined) throw new SqlError('54000', `array lower bound is too large: ${excessive}`);
  return count;
}

export function shapedArray(
  items: readonly Value[],
  lengths: readonly number[],
  lowerBounds: readonly number[] = lengths.map(() => 1),
): SqlArray {
  return itemCount(lengths, lowerBounds) === 0 ? sqlArray([]) : { items, lengths, lowerBounds };
}

/** NULL items stay NULL. */
export function mapArray(array: SqlArray, convert: (item: Value) => Value): SqlArray {
  return { ...array, items: array.items.map((item) => (item === null ? null : convert(item))) };
}

/** As in `[1:2][0:3]`. */
export function formatBounds({ lengths, lowerBounds }: SqlArray): string {
  return lowerBounds.map((lower, dimension) => `[${lower}:${lower + lengths[dimension] - 1}]`).join('');
}

/** Groups the texts of the items from the innermost dimension outwards. */
export function nest(
  texts: readonly string[],
  lengths: readonly number[],
  group: (parts: readonly string[], dimension: number) => string,
): string {
  let parts = texts;
  for (let dimension = lengths.length - 1; dimension > 0; dimension--) {
    const length = lengths[dimension];
    const inner = parts;
    parts = Array.from({ length: inner.length / length }, (_, i) =>
      group(inner.slice(i * length, (i + 1) * length), dimension),
    );
  }
  return group(parts, 0);
}
