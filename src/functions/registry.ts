import { aggregateFunctions } from './aggregates/index.ts';
import { arrayFunctions } from './arrays/index.ts';
import { dateFunctions } from './dates/index.ts';
import { keyOf, type FunctionDefinition } from './definition.ts';
import { formattingFunctions } from './formatting/index.ts';
import { jsonFunctions } from './json/index.ts';
import { mathFunctions } from './maths/index.ts';
import { patternFunctions } from './patterns/index.ts';
import { routineByKey } from './routine-keys.ts';
import { sketchFunctions } from './sketches/index.ts';
import { stringFunctions } from './strings/index.ts';
import { summaryFunctions } from './summaries/index.ts';
import { systemFunctions } from './system/index.ts';
import { timescaleFunctions } from './timescale/index.ts';
import { windowFunctions } from './windows/index.ts';

/** Every function, under the heading that the manual gives it. */
export const CHAPTERS: Readonly<Record<string, readonly FunctionDefinition[]>> = {
  Mathematics: mathFunctions,
  Strings: stringFunctions,
  Patterns: patternFunctions,
  Formatting: formattingFunctions,
  'Dates and times': dateFunctions,
  JSON: jsonFunctions,
  Arrays: arrayFunctions,
  Aggregates: aggregateFunctions,
  'Approximate aggregates': sketchFunctions,
  Summaries: summaryFunctions,
  Hypertables: timescaleFunctions,
  Windows: windowFunctions,
  System: systemFunctions,
};

const byKey = new Map<string, FunctionDefinition>();
const byName = new Map<string, FunctionDefinition[]>();
for (const definition of Object.values(CHAPTERS).flat()) {
  const key = keyOf(definition);
  if (byKey.has(key)) throw new Error(`${key} is declared twice`);
  byKey.set(key, definition);
  byName.set(definition.name, [...overloadsOf(definition.name), definition]);
}

const OF_TIMESCALE = new Set([...sketchFunctions, ...summaryFunctions, ...timescaleFunctions].map(({ name }) => name));
for (const name of 'time_bucket time_bucket_gapfill locf interpolate first last histogram'.split(' '))
  OF_TIMESCALE.add(name);

/** Whether TimescaleDB or its toolkit has a function of this name. */
export function isTimescaleFunction(name: string): boolean {
  return OF_TIMESCALE.has(name);
}

export function overloadsOf(name: string): readonly FunctionDefinition[] {
  return byName.get(name) ?? [];
}

/** `key` comes from a plan, so the function exists and has the kind that its place in the plan implies. */
export function functionByKey<Definition extends FunctionDefinition = FunctionDefinition>(key: string): Definition {
  return (byKey.get(key) ?? routineByKey(key)) as Definition;
}
