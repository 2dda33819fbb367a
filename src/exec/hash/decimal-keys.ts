/**
 * Gives each numeric two words that depend on its value alone, and not on its scale or on the form of its vector.
 *
 * Numbers of up to 15 significant digits have different nearest doubles, so such a number's words are that double's.
 * Any other is spelt out and numbered, and its words are that number inside a NaN.
 */
import { equalityKeyOf } from '../../types/compare.ts';
import { decimalToNumber, trimScale, POWERS_OF_TEN } from '../../types/decimal.ts';
import { MAX_FLAT_SCALE } from '../../types/decimal-vector.ts';
import { T } from '../../types/sql-type.ts';
import type { Decimal } from '../../types/value.ts';
import { readerOf, vectorOf, wordsOf, type BytesVector, type Vector } from '../../types/vector.ts';

const SHORT_DIGITS = 1e15;
const NAN_HIGH_WORD = 0x7ff80000;
const spell = equalityKeyOf(T.numeric);

function isShort({ digits, scale, special }: Decimal): boolean {
  return !special && scale <= MAX_FLAT_SCALE && Math.abs(Number(digits)) < SHORT_DIGITS;
}

/** The nearest double of each short value, and NaN for those that may be long. */
function nearestDoubles(vector: Vector): Float64Array {
  const doubles = new Float64Array(vector.length);
  if (vector.kind !== 'decimal') return doubles.fill(NaN);
  const { values, scale } = vector;
  const unit = POWERS_OF_TEN[scale];
  for (let row = 0; row < doubles.length; row++) {
    const value = values[row];
    const short = Math.abs(value) < SHORT_DIGITS || (scale > 0 && Math.floor(value / 10) * 10 === value);
    doubles[row] = short ? value / unit + 0 : NaN;
  }
  return doubles;
}

export function decimalKeys(vector: Vector, numberTexts: (texts: BytesVector) => Int32Array): Int32Array {
  const doubles = nearestDoubles(vector);
  const words = wordsOf(doubles);
  if (vector.kind === 'decimal' && vector.bound < SHORT_DIGITS) return words;
  const read = readerOf(vector, T.numeric);
  const longRows: number[] = [];
  const texts: string[] = [];
  for (let row = 0; row < doubles.length; row++) {
    const value = doubles[row] === doubles[row] ? null : (read(row) as Decimal | null);
    if (value === null) continue;
    const trimmed = isShort(value) ? value : trimScale(value);
    if (isShort(trimmed)) doubles[row] = decimalToNumber(trimmed);
    else texts[longRows.push(row) - 1] = spell(value);
  }
  if (texts.length === 0) return words;
  numberTexts(vectorOf(texts, T.text) as BytesVector).forEach((id, at) => {
    words[2 * longRows[at]] = id;
    words[2 * longRows[at] + 1] = NAN_HIGH_WORD;
  });
  return words;
}
