import type { FunctionDefinition } from '../definition.ts';

export const aggregateFunctions: readonly FunctionDefinition[] = [];
