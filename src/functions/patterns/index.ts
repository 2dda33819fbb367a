import type { FunctionDefinition } from '../definition.ts';
import { likeFunctions } from './like-functions.ts';
import { regexFunctions } from './regex-functions.ts';

export const patternFunctions: readonly FunctionDefinition[] = [...likeFunctions, ...regexFunctions];
