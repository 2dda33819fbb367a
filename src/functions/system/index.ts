import type { FunctionDefinition } from '../definition.ts';
import { advisoryLockFunctions } from './advisory-locks.ts';
import { backupFunctions } from './backup.ts';
import { connectionFunctions } from './connection.ts';
import { descriptionFunctions } from './descriptions.ts';
import { informationFunctions } from './information.ts';
import { lineProtocolFunctions } from './line-protocol.ts';
import { privilegeFunctions } from './privileges.ts';
import { propertyFunctions } from './properties.ts';
import { sequenceFunctions } from './sequences.ts';
import { sizeFunctions } from './sizes.ts';
import { statisticsFunctions } from './statistics.ts';

export const systemFunctions: readonly FunctionDefinition[] = [
  ...connectionFunctions,
  ...sequenceFunctions,
  ...descriptionFunctions,
  ...propertyFunctions,
  ...informationFunctions,
  ...privilegeFunctions,
  ...lineProtocolFunctions,
  ...sizeFunctions,
  ...statisticsFunctions,
  ...backupFunctions,
  ...advisoryLockFunctions,
];
