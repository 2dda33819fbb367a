import type { FunctionDefinition } from '../definition.ts';
import { buildingFunctions } from './building.ts';
import { inspectingFunctions } from './inspecting.ts';
import { searchingFunctions } from './searching.ts';
import { seriesFunctions } from './series.ts';
import { subscriptFunctions } from './subscripts.ts';

export const arrayFunctions: readonly FunctionDefinition[] = [
  ...subscriptFunctions,
  ...buildingFunctions,
  ...searchingFunctions,
  ...inspectingFunctions,
  ...seriesFunctions,
];
