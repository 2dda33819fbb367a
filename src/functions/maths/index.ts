import type { FunctionDefinition } from '../definition.ts';
import { floatFunctions } from './floats.ts';
import { integerFunctions } from './integers.ts';
import { nullCountFunctions } from './null-counts.ts';
import { numericFunctions } from './numeric.ts';
import { randomFunctions } from './random.ts';
import { trigonometricFunctions } from './trigonometry.ts';
import { widthBucketFunctions } from './width-bucket.ts';

export const mathFunctions: readonly FunctionDefinition[] = [
  ...integerFunctions,
  ...floatFunctions,
  ...numericFunctions,
  ...trigonometricFunctions,
  ...widthBucketFunctions,
  ...randomFunctions,
  ...nullCountFunctions,
];
