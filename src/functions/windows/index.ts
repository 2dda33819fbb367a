import type { FunctionDefinition } from '../definition.ts';
import { navigationFunctions } from './navigation.ts';
import { rankingFunctions } from './ranking.ts';
import { checkedRowCount } from './row-counts.ts';

export const windowFunctions: readonly FunctionDefinition[] = [
  ...rankingFunctions,
  ...navigationFunctions,
  checkedRowCount,
];
