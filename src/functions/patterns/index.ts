import type { FunctionDefinition } from '../definition.ts';

export const patternFunctions: readonly FunctionDefinition[] = [];
