import type { FunctionDefinition } from '../definition.ts';
import { likeFunctions } from './like-functions.ts';

export const patternFunctions: readonly FunctionDefinition[] = [...likeFunctions];
