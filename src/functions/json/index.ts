import type { FunctionDefinition } from '../definition.ts';
import { accessFunctions } from './access.ts';
import { constructionFunctions, containerFunctions } from './construction.ts';
import { containmentFunctions } from './containment.ts';
import { editingFunctions } from './editing.ts';
import { JSON_FLAVOUR, JSONB_FLAVOUR } from './flavours.ts';
import { pathFunctions } from './path/functions.ts';
import { recordFunctions } from './records.ts';
import { rewritingFunctions } from './rewriting.ts';

export const jsonFunctions: readonly FunctionDefinition[] = [
  ...[JSON_FLAVOUR, JSONB_FLAVOUR].flatMap((flavour) => [
    ...accessFunctions(flavour),
    ...constructionFunctions(flavour),
    ...recordFunctions(flavour),
  ]),
  ...containerFunctions,
  ...containmentFunctions,
  ...editingFunctions,
  ...rewritingFunctions,
  ...pathFunctions,
];
