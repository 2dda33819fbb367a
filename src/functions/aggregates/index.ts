import type { FunctionDefinition } from '../definition.ts';
import { collectionFunctions } from './collections.ts';
import { extremeFunctions } from './extremes.ts';
import { histogram } from './histogram.ts';
import { hypotheticalSetFunctions } from './hypothetical-sets.ts';
import { logicFunctions } from './logic.ts';
import { orderedSetFunctions } from './ordered-sets.ts';
import { statisticalFunctions } from './statistics.ts';
import { sumFunctions } from './sums.ts';

export { averageOfIntegers } from './sums.ts';

export const aggregateFunctions: readonly FunctionDefinition[] = [
  ...sumFunctions,
  ...extremeFunctions,
  ...logicFunctions,
  ...collectionFunctions,
  ...statisticalFunctions,
  histogram,
  ...orderedSetFunctions,
  ...hypotheticalSetFunctions,
];
