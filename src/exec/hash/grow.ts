import type { FixedArray } from '../../types/vector.ts';

/** `array` if it has `size` elements, or else a copy at least twice as long whose new elements are `filler`. */
export function grown<Values extends Exclude<FixedArray, BigInt64Array>>(
  array: Values,
  size: number,
  filler = 0,
): Values {
  if (size <= array.length) return array;
  const larger = new (array.constructor as new (length: number) => Values)(Math.max(size, 2 * array.length));
  larger.set(array);
  if (!Object.is(filler, 0)) larger.fill(filler, array.length);
  return larger;
}
