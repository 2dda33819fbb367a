import type { FunctionDefinition } from '../definition.ts';
import { advisoryLockFunctions } from './advisory-locks.ts';
import { backupFunctions } from './backup.ts';
import { connectionFunctions } from './connection.ts';
import { descriptionFunctions } from './descriptions.ts';
import { hypertableFunctions } from './hypertables.ts';
import { informationFunctions } from './information.ts';
import { lineProtocolFunctions } from './line-protocol.ts';
import { privilegeFunctions } from './privileges.ts';
import { propertyFunctions } from './properties.ts';
import { retentionFunctions } from './retention.ts';
import { rollupFunctions } from './rollups.ts';
import { sequenceFunctions } from './sequences.ts';
import { sizeFunctions } from './sizes.ts';

export const systemFunctions: readonly FunctionDefinition[] = [
  ...connectionFunctions,
  ...sequenceFunctions,
  ...hypertableFunctions,
  ...rollupFunctions,
  ...descriptionFunctions,
  ...propertyFunctions,
  ...informationFunctions,
  ...privilegeFunctions,
  ...lineProtocolFunctions,
  ...sizeFunctions,
  ...retentionFunctions,
  ...backupFunctions,
  ...advisoryLockFunctions,
];
