/**
 * Elementary functions that are almost always correctly rounded, as those of PostgreSQL's C library are.
 * JavaScript's own are often one unit off in the last place, and that digit is printed.
 *
 * The work is done on pairs of doubles, whose sum carries about 32 digits. Arguments so extreme that a
 * pair would overflow or underflow go to `Math` instead.
 */
interface Pair {
  readonly high: number;
  readonly low: number;
}

function pair(high: number, low = 0): Pair {
  return { high, low };
}

function exactSum(a: number, b: number): Pair {
  const high = a + b;
  const taken = high - a;
  return pair(high, a - (high - taken) + (b - taken));
}

/** The first 26 bits, so that products of halves are exact. */
function upperHalf(x: number): number {
  const spread = x * 134217729;
  return spread - (spread - x);
}

function add(a: Pair, b: Pair): Pair {
  const { high, low } = exactSum(a.high, b.high);
  return exactSum(high, low + a.low + b.low);
}

function multiply(a: Pair, b: Pair): Pair {
  const high = a.high * b.high;
  const a1 = upperHalf(a.high);
  const b1 = upperHalf(b.high);
  const a2 = a.high - a1;
  const b2 = b.high - b1;
  return exactSum(high, a1 * b1 - high + a1 * b2 + a2 * b1 + a2 * b2 + (a.high * b.low + a.low * b.high));
}

function divide(a: Pair, b: Pair): Pair {
  const high = a.high / b.high;
  return exactSum(high, add(a, multiply(b, pair(-high))).high / b.high);
}

const ONE = pair(1);
const INVERSE_FACTORIALS = [ONE];
for (let n = 1; n < 26; n++) INVERSE_FACTORIALS.push(divide(INVERSE_FACTORIALS[n - 1], pair(n)));

/** The sum of x^i / (first + i × step)! over i. */
function series(x: Pair, first: number, step: number): Pair {
  let sum = pair(0);
  for (let n = first + 24; n >= first; n -= step) sum = add(multiply(sum, x), INVERSE_FACTORIALS[n]);
  return sum;
}

const STEPS = 128;
const LN2_STEP = pair(Math.LN2 / STEPS, 2.3190468138462996e-17 / STEPS);
const POWERS_OF_STEP = Array.from({ length: STEPS }, (_, step) => series(multiply(LN2_STEP, pair(step)), 0, 1));
const MAX_EXPONENT = 680;
const MOST_DOUBLINGS = 1000;
const POWERS_OF_TWO = Float64Array.from({ length: 2 * MOST_DOUBLINGS }, (_, at) => 2 ** (at - MOST_DOUBLINGS));

function expPair(x: Pair): Pair {
  const steps = Math.round(x.high / LN2_STEP.high);
  const rest = add(x, multiply(LN2_STEP, pair(-steps)));
  const r = rest.high;
  const tail = r * r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040)))));
  const { high, low } = multiply(POWERS_OF_STEP[steps & (STEPS - 1)], add(add(ONE, rest), pair(tail)));
  const scale = POWERS_OF_TWO[Math.floor(steps / STEPS) + MOST_DOUBLINGS];
  return pair(high * scale, low * scale);
}

/** One step of Newton's method from an estimate. */
function logPair(x: number, estimate: number): Pair {
  return exactSum(estimate, add(multiply(pair(x), expPair(pair(-estimate))), pair(-1)).high);
}

export function exp(x: number): number {
  return Math.abs(x) < MAX_EXPONENT ? expPair(pair(x)).high : Math.exp(x);
}

export function log(x: number): number {
  const estimate = Math.log(x);
  return Math.abs(estimate) < MAX_EXPONENT ? logPair(x, estimate).high : estimate;
}

/** Both are finite, and a negative base has an integer exponent. */
export function pow(base: number, exponent: number): number {
  if (exponent === 2) return base * base;
  const estimate = Math.log(Math.abs(base));
  if (estimate === 0 || !(Math.abs(estimate) * Math.max(Math.abs(exponent), 1) < MAX_EXPONENT)) return base ** exponent;
  const size = expPair(multiply(logPair(Math.abs(base), estimate), pair(exponent))).high;
  return base < 0 && exponent % 2 !== 0 ? -size : size;
}

const HALF_PI = pair(Math.PI / 2, 6.123233995736766e-17);

function isOrdinary(x: number): boolean {
  return Math.abs(x) > 1e-100 && Math.abs(x) < 1e12;
}

/** A right angle has this many steps. */
const QUARTER = 256;
const ANGLE_STEP = pair(HALF_PI.high / QUARTER, HALF_PI.low / QUARTER);
const FIRST_SINES = Array.from({ length: QUARTER + 1 }, (_, step) => {
  const angle = multiply(ANGLE_STEP, pair(Math.min(step, QUARTER - step)));
  const minusSquare = multiply(angle, pair(-angle.high, -angle.low));
  return 2 * step > QUARTER ? series(minusSquare, 0, 2) : multiply(angle, series(minusSquare, 1, 2));
});
/** The sine of each step of a whole turn. */
const SINES = Array.from({ length: 4 * QUARTER }, (_, step) => {
  const { high, low } = FIRST_SINES[QUARTER - Math.abs((step % (2 * QUARTER)) - QUARTER)];
  return step < 2 * QUARTER ? pair(high, low) : pair(-high, -low);
});

/** The sine of x plus `quarters` right angles, from that of the nearest step and the small angle that is left. */
function sinePair(x: number, quarters: number): Pair {
  const steps = Math.round(x / ANGLE_STEP.high);
  const coarse = add(pair(x), multiply(pair(ANGLE_STEP.high), pair(-steps)));
  const rest = add(coarse, multiply(pair(ANGLE_STEP.low), pair(-steps)));
  const sine = SINES[(steps + quarters * QUARTER) & (4 * QUARTER - 1)];
  const cosine = SINES[(steps + (quarters + 1) * QUARTER) & (4 * QUARTER - 1)];
  const square = rest.high * rest.high;
  const cosineTail = square * (-1 / 2 + square * (1 / 24 - square / 720)) - rest.high * rest.low;
  const sineTail = rest.high * square * (-1 / 6 + square * (1 / 120 - square / 5040));
  return add(add(sine, multiply(cosine, rest)), pair(sine.high * cosineTail + cosine.high * sineTail));
}

export function sin(x: number): number {
  return isOrdinary(x) ? sinePair(x, 0).high : Math.sin(x);
}

export function cos(x: number): number {
  return isOrdinary(x) ? sinePair(x, 1).high : Math.cos(x);
}

export function tan(x: number): number {
  return isOrdinary(x) ? divide(sinePair(x, 0), sinePair(x, 1)).high : Math.tan(x);
}

export function asin(x: number): number {
  const angle = Math.asin(x);
  if (!isOrdinary(x) || Math.abs(x) === 1) return angle;
  return angle - add(sinePair(angle, 0), pair(-x)).high / Math.cos(angle);
}

export function acos(x: number): number {
  const angle = Math.acos(x);
  if (!isOrdinary(x) || Math.abs(x) === 1) return angle;
  return angle + add(sinePair(angle, 1), pair(-x)).high / Math.sin(angle);
}

export function atan2(y: number, x: number): number {
  const angle = Math.atan2(y, x);
  if (!isOrdinary(x) || !isOrdinary(y)) return angle;
  const across = add(multiply(pair(y), sinePair(angle, 1)), multiply(pair(-x), sinePair(angle, 0)));
  return angle + across.high / Math.sqrt(x * x + y * y);
}
