/** Runs a path over jsonb. Items are produced lazily, so those before an error still count. */
import { SqlError } from '../../../types/errors.ts';
import { elementsOf, isContainer, jsonbField, kindOf, membersOf, unquote } from '../../../types/json/scan.ts';
import { applySign, calculate, compareItems, doubleItem, roundItem, subscriptOf, type Truth } from './items.ts';
import type { Expression, JsonPath, Method, Predicate, Step } from './tree.ts';

interface Scope {
  readonly root: string;
  readonly variables: string;
  readonly strict: boolean;
  /** Whether a step that does not fit its item gives nothing, and not an error. */
  readonly forgiving: boolean;
  readonly current: string;
  readonly last: number;
  /** Numbers the objects that `.keyvalue()` takes apart. */
  readonly objects: { count: number };
}

/** Errors in the data are of class 22; a predicate or a silent call swallows only those. */
export function unlessDataError<Result>(attempt: () => Result): Result | null {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof SqlError && error.code.startsWith('22')) return null;
    throw error;
  }
}

function misfit(scope: Scope, code: string, message: string): [] {
  if (!scope.forgiving) throw new SqlError(code, message);
  return [];
}

function unwrapped(item: string, scope: Scope): string[] {
  return !scope.strict && item[0] === '[' ? elementsOf(item) : [item];
}

function childrenOf(item: string): string[] {
  return item[0] === '{' ? membersOf(item).map(([, value]) => value) : item[0] === '[' ? elementsOf(item) : [];
}

function* descendants(item: string, from: number, to: number): Iterable<string> {
  const pending = [{ item, depth: 0 }];
  for (let next; (next = pending.pop());) {
    const depth = next.depth;
    const isWantedLeaf = from === Infinity && to === Infinity && depth > 0 && !isContainer(next.item);
    if (depth >= from || isWantedLeaf) yield next.item;
    if (depth < to)
      for (const child of childrenOf(next.item).reverse()) pending.push({ item: child, depth: depth + 1 });
  }
}

function* elementsIn(
  ranges: Extract<Step, { kind: 'elements' }>['ranges'],
  elements: string[],
  scope: Scope,
): Iterable<string> {
  const last = elements.length - 1;
  for (const range of ranges) {
    const [from, to] = range.map((bound) => subscriptOf(Array.from(evaluate(bound, { ...scope, last }))));
    if (from < 0 || from > to || to > last) misfit(scope, '22033', 'jsonpath array subscript is out of bounds');
    yield* elements.slice(Math.max(from, 0), Math.max(to + 1, 0));
  }
}

function applyMethod(method: Method, item: string, scope: Scope): string[] {
  switch (method) {
    case 'type':
      return [`"${kindOf(item)}"`];
    case 'size':
      if (item[0] === '[') return [String(elementsOf(item).length)];
      return scope.strict
        ? misfit(scope, '22039', 'jsonpath item method .size() can only be applied to an array')
        : ['1'];
    case 'double':
      return [doubleItem(item)];
    case 'keyvalue': {
      if (item[0] !== '{')
        throw new SqlError('2203C', 'jsonpath item method .keyvalue() can only be applied to an object');
      const id = scope.objects.count++;
      return membersOf(item).map(([key, value]) => `{"id": ${id}, "key": ${JSON.stringify(key)}, "value": ${value}}`);
    }
    default:
      return [roundItem(method, item)];
  }
}

function applyStep(step: Step, item: string, scope: Scope): Iterable<string> {
  switch (step.kind) {
    case 'key': {
      if (item[0] !== '{') return misfit(scope, '2203A', 'jsonpath member accessor can only be applied to an object');
      const token = JSON.stringify(step.key);
      const value = jsonbField(item, token);
      return value === undefined ? misfit(scope, '2203A', `JSON object does not contain key ${token}`) : [value];
    }
    case 'anyKey':
      return item[0] === '{'
        ? childrenOf(item)
        : misfit(scope, '2203C', 'jsonpath wildcard member accessor can only be applied to an object');
    case 'anyElement':
    case 'elements': {
      const accessor = step.kind === 'elements' ? 'array accessor' : 'wildcard array accessor';
      if (item[0] !== '[' && scope.strict)
        return misfit(scope, '22039', `jsonpath ${accessor} can only be applied to an array`);
      const elements = item[0] === '[' ? elementsOf(item) : [item];
      return step.kind === 'elements' ? elementsIn(step.ranges, elements, scope) : elements;
    }
    case 'descendants':
      return descendants(item, step.from, step.to);
    case 'filter':
      return decide(step.test, { ...scope, current: item }) ? [item] : [];
    case 'method':
      return applyMethod(step.method, item, scope);
  }
}

function takesWholeArrays(step: Step): boolean {
  if (step.kind === 'method') return step.method === 'type' || step.method === 'size';
  return step.kind === 'anyElement' || step.kind === 'elements' || step.kind === 'descendants';
}

function* stepOver(items: Iterable<string>, step: Step, scope: Scope): Iterable<string> {
  for (const item of items) {
    for (const part of takesWholeArrays(step) ? [item] : unwrapped(item, scope)) yield* applyStep(step, part, scope);
  }
}

function operand(expression: Expression, scope: Scope): string[] {
  return Array.from(evaluate(expression, scope)).flatMap((item) => unwrapped(item, scope));
}

/** When only the existence of an item is asked for, a lax sign passes over what is not a number. */
function* evaluate(expression: Expression, scope: Scope, onlyExistence = false): Iterable<string> {
  switch (expression.kind) {
    case 'root':
    case 'current':
    case 'last':
      return yield String(scope[expression.kind]);
    case 'literal':
      return yield expression.jsonb;
    case 'variable': {
      const value = jsonbField(scope.variables, JSON.stringify(expression.name));
      if (value === undefined) throw new SqlError('42704', `could not find jsonpath variable "${expression.name}"`);
      return yield value;
    }
    case 'steps': {
      let items = evaluate(expression.input, scope);
      for (const step of expression.steps) {
        items = stepOver(items, step, scope);
        if (step.kind === 'descendants') scope = { ...scope, forgiving: true };
      }
      return yield* items;
    }
    case 'sign':
      for (const item of operand(expression.input, scope))
        if (!onlyExistence || scope.strict || kindOf(item) === 'number') yield applySign(expression.operator, item);
      return;
    case 'arithmetic':
      return yield calculate(expression.operator, operand(expression.left, scope), operand(expression.right, scope));
    case 'truth':
      return yield String(decide(expression.test, scope));
  }
}

/** A lax path is content with the first success; a strict one is unknown if any test is. */
function anyOf(items: readonly string[] | null, scope: Scope, test: (item: string) => Truth): Truth {
  const results = items?.map(test) ?? [null];
  if (results.includes(true) && !scope.strict) return true;
  return results.includes(null) ? null : results.includes(true);
}

/** A strict path runs to its end, in case an error is waiting there. */
export function hasItems(items: Iterable<string>, strict: boolean): boolean {
  return strict ? Array.from(items).length > 0 : !items[Symbol.iterator]().next().done;
}

function decide(predicate: Predicate, scope: Scope): Truth {
  const itemsOf = (expression: Expression): string[] | null => unlessDataError(() => operand(expression, scope));
  switch (predicate.kind) {
    case 'and':
    case 'or': {
      const decisive = predicate.kind === 'or';
      const left = decide(predicate.left, scope);
      if (left === decisive) return left;
      const right = decide(predicate.right, scope);
      return right === !decisive ? left : right;
    }
    case 'not': {
      const truth = decide(predicate.test, scope);
      return truth === null ? null : !truth;
    }
    case 'isUnknown':
      return decide(predicate.test, scope) === null;
    case 'exists':
      return unlessDataError(() => hasItems(evaluate(predicate.input, scope, true), scope.strict));
    case 'compare': {
      const left = itemsOf(predicate.left);
      const right = left && itemsOf(predicate.right);
      return right && anyOf(left, scope, (a) => anyOf(right, scope, (b) => compareItems(predicate.operator, a, b)));
    }
    case 'startsWith': {
      const [prefix] = evaluate(predicate.right, scope);
      return anyOf(itemsOf(predicate.left), scope, (item) =>
        item[0] === '"' && prefix[0] === '"' ? unquote(item).startsWith(unquote(prefix)) : null,
      );
    }
    case 'matches':
      return anyOf(itemsOf(predicate.input), scope, (item) => (item[0] === '"' ? predicate.test(unquote(item)) : null));
  }
}

export function runPath(
  { strict, expression }: JsonPath,
  root: string,
  variables: string,
  onlyExistence: boolean,
): Iterable<string> {
  if (variables[0] !== '{') throw new SqlError('22023', '"vars" argument is not an object');
  return evaluate(
    expression,
    {
      root,
      variables,
      strict,
      forgiving: !strict,
      current: root,
      last: 0,
      objects: { count: 0 },
    },
    onlyExistence,
  );
}
