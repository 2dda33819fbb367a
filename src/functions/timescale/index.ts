import type { FunctionDefinition } from '../definition.ts';
import { chunkFunctions } from './chunks.ts';
import { hypertableFunctions } from './hypertables.ts';
import { jobFunctions } from './jobs.ts';
import { policyFunctions } from './policies.ts';
import { sizeFunctions } from './sizes.ts';

export const timescaleFunctions: readonly FunctionDefinition[] = [
  ...hypertableFunctions,
  ...chunkFunctions,
  ...sizeFunctions,
  ...policyFunctions,
  ...jobFunctions,
];

/** TimescaleDB has these as procedures. They are declared as functions here, and CALL takes them too. */
export const TIMESCALE_PROCEDURES: readonly string[] = [
  'add_columnstore_policy',
  'convert_to_columnstore',
  'convert_to_rowstore',
  'recompress_chunk',
  'refresh_continuous_aggregate',
  'remove_columnstore_policy',
  'run_job',
];
