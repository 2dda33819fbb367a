import type { FunctionDefinition } from '../definition.ts';
import { bucketEdges } from './bucket-edge.ts';
import { buckets } from './buckets.ts';
import { clockFunctions } from './clock.ts';
import { constructors } from './constructors.ts';
import { extractors } from './extract.ts';
import { gapFilling } from './gap-filling.ts';
import { operators } from './operators.ts';
import { periodFunctions } from './periods.ts';
import { truncators } from './truncate.ts';

export const dateFunctions: readonly FunctionDefinition[] = [
  ...operators,
  ...extractors,
  ...truncators,
  ...buckets,
  ...bucketEdges,
  ...gapFilling,
  ...constructors,
  ...periodFunctions,
  ...clockFunctions,
];
