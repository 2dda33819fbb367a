import type { FunctionDefinition } from '../definition.ts';

export const windowFunctions: readonly FunctionDefinition[] = [];
