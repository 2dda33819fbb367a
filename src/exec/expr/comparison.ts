/** Comparisons of whole vectors. */
import type { Compare, CompareOperator } from '../../planner/expr.ts';
import { holds, TRUTH } from '../../planner/operators.ts';
import { selectRange, type ValueRange } from '../../runtime/kernels.ts';
import { compareByteRanges } from '../../types/byte-ranges.ts';
import { comparatorOf, ordersAsBytes, trimPadding } from '../../types/compare.ts';
import type { DecimalVector } from '../../types/decimal-vector.ts';
import { paddingTrimmer } from '../../types/padding.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { Interval, Value } from '../../types/value.ts';
import { entriesOf } from '../../types/vector-ops.ts';
import {
  constantVector,
  fixedVector,
  readerOf,
  wordsOf,
  type BytesVector,
  type FixedVector,
  type TextVector,
  type Vector,
} from '../../types/vector.ts';
import { differencesOf } from './decimals.ts';
import { overEntries, perEntry } from './dictionary.ts';
import { constantEvaluator, eitherNull, type Evaluator } from './evaluator.ts';
import { secondsIn } from './times.ts';
import { rangeFinder } from './value-range.ts';

function compareFloats(a: Float64Array, b: Float64Array, truth: number, out: Uint8Array): void {
  for (let row = 0; row < out.length; row++) {
    const x = a[row];
    const y = b[row];
    out[row] = (truth >> (x < y ? 0 : x > y ? 2 : 1 + Number(x !== x) - Number(y !== y))) & 1;
  }
}

function compareWithZero(differences: Float64Array, truth: number, out: Uint8Array): void {
  for (let row = 0; row < out.length; row++)
    out[row] = (truth >> (Number(differences[row] >= 0) + Number(differences[row] > 0))) & 1;
}

function compareInts(a: Int32Array | Uint8Array, b: Int32Array | Uint8Array, truth: number, out: Uint8Array): void {
  for (let row = 0; row < out.length; row++)
    out[row] = (truth >> (Number(a[row] >= b[row]) + Number(a[row] > b[row]))) & 1;
}

function compareLongs(a: BigInt64Array, b: BigInt64Array, truth: number, out: Uint8Array): void {
  const [x, y] = [wordsOf(a), wordsOf(b)];
  for (let row = 0; row < out.length; row++) {
    const order = (x[2 * row + 1] - y[2 * row + 1]) * 2 ** 32 + ((x[2 * row] >>> 0) - (y[2 * row] >>> 0));
    out[row] = (truth >> (Number(order >= 0) + Number(order > 0))) & 1;
  }
}

function compareTexts(left: TextVector, right: TextVector, truth: number, out: Uint8Array): void {
  const [[a, aCodes], [b, bCodes]] = [entriesOf(left), entriesOf(right)];
  const onlyEquality = truth === TRUTH['='] || truth === TRUTH['<>'];
  for (let row = 0; row < out.length; row++) {
    const i = aCodes ? aCodes[row] : row;
    const j = bCodes ? bCodes[row] : row;
    const order =
      (onlyEquality && a.offsets[i + 1] - a.offsets[i] - (b.offsets[j + 1] - b.offsets[j])) ||
      compareByteRanges(a.data, a.offsets[i], a.offsets[i + 1], b.data, b.offsets[j], b.offsets[j + 1]);
    out[row] = (truth >> (order < 0 ? 0 : order > 0 ? 2 : 1)) & 1;
  }
}

function compareWithText({ data, offsets, length }: BytesVector, text: Uint8Array, truth: number): Uint8Array {
  const out = new Uint8Array(length);
  for (let row = 0; row < length; row++) {
    const order = compareByteRanges(data, offsets[row], offsets[row + 1], text, 0, text.length);
    out[row] = (truth >> (order < 0 ? 0 : order > 0 ? 2 : 1)) & 1;
  }
  return out;
}

/** From the end, since names and addresses tend to begin alike. */
function equalsText({ data, offsets, length }: BytesVector, text: Uint8Array, truth: number): Uint8Array {
  const ifEqual = Number(truth === TRUTH['=']);
  const out = new Uint8Array(length);
  if (!ifEqual) out.fill(1);
  for (let row = 0; row < length; row++) {
    const start = offsets[row];
    let at = offsets[row + 1] - start;
    if (at !== text.length) continue;
    while (at > 0 && data[start + at - 1] === text[at - 1]) at--;
    if (at === 0) out[row] = ifEqual;
  }
  return out;
}

function compareVectors(
  operator: CompareOperator,
  type: SqlType,
  left: Vector,
  right: Vector,
): FixedVector<Uint8Array> {
  const truth = TRUTH[operator];
  const out = new Uint8Array(left.length);
  const nulls = eitherNull(left.nulls, right.nulls);
  const differences = left.kind === 'decimal' && right.kind === 'decimal' && differencesOf(left, right);
  if (differences) {
    compareWithZero(differences, truth, out);
  } else if (left.kind === 'fixed' && right.kind === 'fixed') {
    const [a, b] = [left.values, right.values];
    if (a instanceof Float64Array) compareFloats(a, b as Float64Array, truth, out);
    else if (a instanceof BigInt64Array) compareLongs(a, b as BigInt64Array, truth, out);
    else compareInts(a, b as Int32Array, truth, out);
  } else if (ordersAsBytes(type)) {
    compareTexts(left as TextVector, right as TextVector, truth, out);
  } else {
    const [compare, a, b] = [comparatorOf(type), readerOf(left, type), readerOf(right, type)];
    for (let row = 0; row < out.length; row++)
      if (!nulls?.[row]) out[row] = Number(holds(operator, compare(a(row), b(row))));
  }
  if (!nulls || (operator !== 'distinct' && operator !== 'notDistinct')) return fixedVector(out, nulls);
  for (let row = 0; row < out.length; row++) {
    if (nulls[row]) out[row] = Number(holds(operator, left.nulls?.[row] && right.nulls?.[row] ? 0 : 1));
  }
  return fixedVector(out);
}

export function compareWithConstant(
  operator: CompareOperator,
  type: SqlType,
  vector: Vector,
  value: Value,
): FixedVector<Uint8Array> {
  return compareVectors(operator, type, vector, constantVector(value, type, vector.length));
}

function flagsInRange({ values, nulls }: FixedVector<Float64Array> | DecimalVector, range: ValueRange): Vector {
  const [rows, flags] = [selectRange(values, range), new Uint8Array(values.length)];
  for (let at = 0; at < rows.length; at++) flags[rows[at]] = 1;
  return fixedVector(flags, nulls);
}

function inSeconds({ constant, seconds }: Evaluator): Evaluator | undefined {
  return constant ? constantEvaluator(constant.value && secondsIn(constant.value as Interval), T.numeric) : seconds;
}

function withoutPadding(evaluate: Evaluator): Evaluator {
  const [trim, { constant }] = [paddingTrimmer(), evaluate];
  if (constant) return constantEvaluator(constant.value && trimPadding(constant.value as string), T.text);
  return (batch, rows) => trim(evaluate(batch, rows));
}

export function compileCompare({ operator, args: [{ type }] }: Compare, left: Evaluator, right: Evaluator): Evaluator {
  if (type.name === 'bpchar') return compileAs(T.text, operator, withoutPadding(left), withoutPadding(right));
  const [leftSeconds, rightSeconds] = type.name === 'interval' ? [left, right].map(inSeconds) : [];
  if (leftSeconds && rightSeconds) return compileAs(T.numeric, operator, leftSeconds, rightSeconds);
  return compileAs(type, operator, left, right);
}

function compileAs(type: SqlType, operator: CompareOperator, left: Evaluator, right: Evaluator): Evaluator {
  const { constant } = right;
  if (!constant) return (batch, rows) => compareVectors(operator, type, left(batch, rows), right(batch, rows));
  const rangeIn = rangeFinder(operator, constant.value, type);
  const compare = (vector: Vector): Vector => compareWithConstant(operator, type, vector, constant.value);
  if (rangeIn) {
    return (batch, rows) => {
      const vector = left(batch, rows);
      const range = rangeIn(vector);
      return range ? flagsInRange(vector as FixedVector<Float64Array>, range) : compare(vector);
    };
  }
  if (!ordersAsBytes(type) || constant.value === null || operator === 'distinct' || operator === 'notDistinct')
    return (batch, rows) => overEntries(left(batch, rows), compare);
  const text = Buffer.from(constant.value as string);
  const withText = operator === '=' || operator === '<>' ? equalsText : compareWithText;
  const test = perEntry((texts) => withText(texts, text, TRUTH[operator]));
  return (batch, rows) => {
    const texts = left(batch, rows) as TextVector;
    return fixedVector(test(texts)!, texts.nulls);
  };
}
