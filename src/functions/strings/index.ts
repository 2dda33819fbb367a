import type { FunctionDefinition } from '../definition.ts';
import { byteFunctions } from './bytes.ts';
import { composeFunctions } from './compose.ts';
import { encodingFunctions } from './encodings.ts';
import { hashFunctions } from './hash.ts';
import { splitFunctions } from './split.ts';
import { textFunctions } from './text.ts';

export const stringFunctions: readonly FunctionDefinition[] = [
  ...composeFunctions,
  ...textFunctions,
  ...splitFunctions,
  ...byteFunctions,
  ...encodingFunctions,
  ...hashFunctions,
];
