import { SqlError } from '../../types/errors.ts';
import { isInfinite } from '../../types/scalars/floats.ts';
import { defineScalar, type ScalarFunction } from '../definition.ts';
import { float8Function } from './declare.ts';
import { acos, asin, atan2, cos, sin, tan } from './elementary.ts';
import { RADIANS_PER_DEGREE } from './floats.ts';

type Unary = (x: number) => number;

function refusing(isOutside: (x: number) => boolean, body: Unary): Unary {
  return (x) => {
    if (isOutside(x)) throw new SqlError('22003', 'input is out of range');
    return body(x);
  };
}

const ofAngle = (body: Unary): Unary => refusing(isInfinite, body);
const ofRatio = (body: Unary): Unary => refusing((x) => Math.abs(x) > 1, body);

// Functions of degrees are scaled by these, so that 30, 45 and 60 degrees give exact answers.
const SINE_30 = sin(30 * RADIANS_PER_DEGREE);
const VERSINE_60 = 1 - cos(60 * RADIANS_PER_DEGREE);
const ASIN_HALF = asin(0.5);
const ACOS_HALF = acos(0.5);

const sineTo30: Unary = (degrees) => sin(degrees * RADIANS_PER_DEGREE) / SINE_30 / 2;
const cosineTo60: Unary = (degrees) => 1 - (1 - cos(degrees * RADIANS_PER_DEGREE)) / VERSINE_60 / 2;

/** Folds the angle into the first quadrant. */
function unitCircle(degrees: number): { sine: number; cosine: number } {
  const turn = degrees % 360;
  if (turn === 0) return { sine: turn, cosine: 1 };
  const half = Math.abs(turn) > 180 ? 360 - Math.abs(turn) : Math.abs(turn);
  const angle = half > 90 ? 180 - half : half;
  const sine = angle <= 30 ? sineTo30(angle) : cosineTo60(90 - angle);
  const cosine = angle <= 60 ? cosineTo60(angle) : sineTo30(90 - angle);
  return { sine: turn < 0 !== Math.abs(turn) > 180 ? -sine : sine, cosine: half > 90 ? -cosine : cosine };
}

/** Adding zero turns a negative zero into zero. */
function tand(degrees: number): number {
  const { sine, cosine } = unitCircle(degrees);
  return sine / cosine + 0;
}

function cotd(degrees: number): number {
  const { sine, cosine } = unitCircle(degrees);
  return cosine / sine + 0;
}

function asind(x: number): number {
  if (x < 0) return -asind(-x);
  return x <= 0.5 ? (asin(x) / ASIN_HALF) * 30 : 90 - (acos(x) / ACOS_HALF) * 60;
}

function acosd(x: number): number {
  return x <= 0.5 ? 90 - asind(x) : (acos(x) / ACOS_HALF) * 60;
}

function atan2d(y: number, x: number): number {
  return (atan2(y, x) / (Math.PI / 4)) * 45;
}

const ofPoint = { args: ['float8', 'float8'], returns: 'float8' } as const;

export const trigonometricFunctions: readonly ScalarFunction[] = [
  float8Function('sin', 'The sine of an angle in radians.', ofAngle(sin)),
  float8Function('cos', 'The cosine of an angle in radians.', ofAngle(cos)),
  float8Function('tan', 'The tangent of an angle in radians.', ofAngle(tan)),
  float8Function(
    'cot',
    'The cotangent of an angle in radians.',
    ofAngle((x) => 1 / tan(x)),
  ),
  float8Function('asin', 'The inverse sine, in radians.', ofRatio(asin)),
  float8Function('acos', 'The inverse cosine, in radians.', ofRatio(acos)),
  float8Function('atan', 'The inverse tangent, in radians.', (x) => atan2(x, 1)),
  defineScalar({ ...ofPoint, name: 'atan2', doc: 'The angle of a point given as y and x, in radians.', body: atan2 }),
  float8Function(
    'sind',
    'The sine of an angle in degrees.',
    ofAngle((x) => unitCircle(x).sine),
  ),
  float8Function(
    'cosd',
    'The cosine of an angle in degrees.',
    ofAngle((x) => unitCircle(x).cosine),
  ),
  float8Function('tand', 'The tangent of an angle in degrees.', ofAngle(tand)),
  float8Function('cotd', 'The cotangent of an angle in degrees.', ofAngle(cotd)),
  float8Function('asind', 'The inverse sine, in degrees.', ofRatio(asind)),
  float8Function('acosd', 'The inverse cosine, in degrees.', ofRatio(acosd)),
  float8Function('atand', 'The inverse tangent, in degrees.', (x) => atan2d(x, 1)),
  defineScalar({ ...ofPoint, name: 'atan2d', doc: 'The angle of a point given as y and x, in degrees.', body: atan2d }),
  float8Function('sinh', 'The hyperbolic sine.', Math.sinh),
  float8Function('cosh', 'The hyperbolic cosine.', Math.cosh),
  float8Function('tanh', 'The hyperbolic tangent.', Math.tanh),
  float8Function('asinh', 'The inverse hyperbolic sine.', Math.asinh),
  float8Function(
    'acosh',
    'The inverse hyperbolic cosine.',
    refusing((x) => x < 1, Math.acosh),
  ),
  float8Function('atanh', 'The inverse hyperbolic tangent.', ofRatio(Math.atanh)),
];
