/** The SQL/JSON path functions. There is no jsonpath type: a path is given as text. */
import { SqlError } from '../../../types/errors.ts';
import { jsonbArray } from '../../../types/json/jsonb.ts';
import type { Value } from '../../../types/value.ts';
import { defineScalar, defineSet, type Body, type FunctionDefinition } from '../../definition.ts';
import { rememberLast } from '../../remember.ts';
import { hasItems, runPath, unlessDataError } from './evaluate.ts';
import { parsePath } from './parse.ts';

type Finish<Result> = (items: Iterable<string>, silent: boolean, strict: boolean) => Result;

/** The operators pass no variables, and are silent. */
function binding<Result>(finish: Finish<Result>, onlyExistence = false): () => Body<Result> {
  return () => {
    const pathOf = rememberLast(parsePath);
    return (target: string, text: string, variables: string = '{}', silent: boolean = true) => {
      const path = pathOf(text);
      return finish(runPath(path, target, variables, onlyExistence), silent, path.strict);
    };
  };
}

function attempt<Result>(silent: boolean, work: () => Result): Result | null {
  return silent ? unlessDataError(work) : work();
}

function collect(items: Iterable<string>, silent: boolean): string[] {
  const found: string[] = [];
  attempt(silent, () => {
    for (const item of items) found.push(item);
  });
  return found;
}

const exists = binding<Value>((items, silent, strict) => attempt(silent, () => hasItems(items, strict)), true);

const match = binding<Value>((items, silent) => {
  const found = collect(items, silent);
  if (found.length === 1 && ['true', 'false', 'null'].includes(found[0])) return JSON.parse(found[0]) as Value;
  if (silent) return null;
  throw new SqlError('22038', 'single boolean result is expected');
});

const signature = {
  args: ['jsonb', 'text', 'jsonb', 'bool'],
  argNames: ['target', 'path', 'vars', 'silent'],
  defaults: ['{}', 'false'],
} as const;
const operator = { args: ['jsonb', 'text'], returns: 'bool' } as const;

export const pathFunctions: readonly FunctionDefinition[] = [
  defineScalar({
    ...operator,
    name: '@?',
    doc: 'Whether the JSON path selects anything; NULL on an error.',
    bind: exists,
  }),
  defineScalar({ ...operator, name: '@@', doc: 'The result of a JSON path predicate; NULL on an error.', bind: match }),
  defineScalar({
    ...signature,
    name: 'jsonb_path_exists',
    returns: 'bool',
    doc: 'Whether the JSON path selects anything.',
    bind: exists,
  }),
  defineScalar({
    ...signature,
    name: 'jsonb_path_match',
    returns: 'bool',
    doc: 'The result of a JSON path predicate.',
    bind: match,
  }),
  defineSet({
    ...signature,
    name: 'jsonb_path_query',
    returns: 'jsonb',
    doc: 'A row for each item that the JSON path selects.',
    bind: binding(collect),
  }),
  defineScalar({
    ...signature,
    name: 'jsonb_path_query_array',
    returns: 'jsonb',
    doc: 'An array of the items that the JSON path selects.',
    bind: binding((items, silent) => jsonbArray(collect(items, silent))),
  }),
  defineScalar({
    ...signature,
    name: 'jsonb_path_query_first',
    returns: 'jsonb',
    doc: 'The first item that the JSON path selects.',
    bind: binding((items, silent) => collect(items, silent)[0] ?? null),
  }),
];
