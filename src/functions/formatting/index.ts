import type { FunctionDefinition } from '../definition.ts';

export const formattingFunctions: readonly FunctionDefinition[] = [];
