/** Users' functions and procedures as the SQL that would create them. */
import { displaySql } from '../catalog/definitions.ts';
import { qualifiedName, type NameScope } from '../catalog/names.ts';
import type { Routine, RoutineParameter } from '../catalog/objects.ts';
import { asView, routineNoun, spellRoutineType } from '../catalog/routines.ts';
import type { RoutineSignature } from '../functions/context.ts';
import { SETTINGS } from '../statements/settings/definitions.ts';
import { quoteIdent, quoteLiteral, splitNames } from '../types/identifiers.ts';
import { viewDefinition } from './view-definition.ts';

export const DEFAULT_COST = 100;
export const DEFAULT_ROWS = 1000;

function parameterText(scope: NameScope, { isProcedure }: Routine, { mode, name, type }: RoutineParameter): string {
  const isModeShown = mode !== 'table' && (mode !== 'in' || isProcedure);
  return [isModeShown && mode.toUpperCase(), name && quoteIdent(name), spellRoutineType(scope, type)]
    .filter(Boolean)
    .join(' ');
}

function argumentsText(scope: NameScope, routine: Routine, withDefaults: boolean): string {
  return routine.parameters
    .filter(({ mode }) => mode !== 'table')
    .map((parameter) => {
      const value =
        withDefaults && parameter.default !== undefined ? ` DEFAULT ${displaySql(scope, parameter.default)}` : '';
      return parameterText(scope, routine, parameter) + value;
    })
    .join(', ');
}

function resultText(scope: NameScope, routine: Routine): string | null {
  if (routine.isProcedure) return null;
  const columns = routine.parameters.filter(({ mode }) => mode === 'table');
  if (columns.length > 0) return `TABLE(${columns.map((column) => parameterText(scope, routine, column)).join(', ')})`;
  return `${routine.returnsSet ? 'SETOF ' : ''}${spellRoutineType(scope, routine.returns)}`;
}

/** Returns a RETURN or BEGIN ATOMIC body, spelled for the current names and search path. */
export function standardBody(scope: NameScope, routine: Routine): string | null {
  const texts = routine.queries?.map((query) => viewDefinition(scope, asView(routine, query)));
  if (!texts) return null;
  if (routine.isReturnBody) return `RETURN ${texts[0].slice(' SELECT '.length, -1)}`;
  return `BEGIN ATOMIC\n${texts.map((text) => `${text}\n`).join('')}END`;
}

function settingLine([name, value]: [string, string]): string {
  const items = SETTINGS.get(name.toLowerCase())?.list === 'names' ? splitNames(value)! : [value];
  return ` SET ${quoteIdent(name)} TO ${(items.length > 0 ? items : ['']).map(quoteLiteral).join(', ')}`;
}

function quotedSource(routine: Routine): string {
  let tag = `$${routineNoun(routine)}`;
  while (routine.source.includes(tag)) tag += 'x';
  return `AS ${tag}$${routine.source}${tag}$`;
}

function definitionText(scope: NameScope, routine: Routine): string {
  const { volatility, parallel = 'unsafe', cost = DEFAULT_COST, rows = DEFAULT_ROWS } = routine;
  const options = [
    volatility !== 'volatile' && volatility.toUpperCase(),
    parallel !== 'unsafe' && `PARALLEL ${parallel.toUpperCase()}`,
    routine.strict && 'STRICT',
    routine.securityDefiner && 'SECURITY DEFINER',
    routine.leakproof && 'LEAKPROOF',
    cost !== DEFAULT_COST && `COST ${cost}`,
    rows !== DEFAULT_ROWS && `ROWS ${rows}`,
  ].filter(Boolean);
  const name = qualifiedName(scope.catalog, routine);
  const lines = [
    `CREATE OR REPLACE ${routineNoun(routine).toUpperCase()} ${name}(${argumentsText(scope, routine, true)})`,
    !routine.isProcedure && ` RETURNS ${resultText(scope, routine)}`,
    ` LANGUAGE ${routine.language}`,
    options.length > 0 && ` ${options.join(' ')}`,
    ...Object.entries(routine.settings).map(settingLine),
    standardBody(scope, routine) ?? quotedSource(routine),
  ];
  return `${lines.filter(Boolean).join('\n')}\n`;
}

export function describeRoutine(scope: NameScope, routine: Routine): RoutineSignature {
  return {
    schema: routine.parent,
    arguments: argumentsText(scope, routine, true),
    identityArguments: argumentsText(scope, routine, false),
    result: resultText(scope, routine),
    comment: routine.comment,
    get definition() {
      return definitionText(scope, routine);
    },
    get body() {
      return standardBody(scope, routine);
    },
  };
}
