import type { FunctionDefinition } from '../definition.ts';
import { navigationFunctions } from './navigation.ts';
import { rankingFunctions } from './ranking.ts';

export const windowFunctions: readonly FunctionDefinition[] = [...rankingFunctions, ...navigationFunctions];
