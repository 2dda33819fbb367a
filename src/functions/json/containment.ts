/** Whether jsonb holds a key, or other jsonb. */
import { treeOf, type JsonTree } from '../../types/json/jsonb.ts';
import { jsonbKey } from '../../types/json/order.ts';
import { elementsOf, isContainer, jsonbField } from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, type Body, type ScalarFunction, type TypeSpec } from '../definition.ts';
import { rememberLast } from '../remember.ts';

function matches(jsonb: string | undefined, pattern: JsonTree): boolean {
  if (jsonb === undefined) return false;
  if (typeof pattern === 'string')
    return jsonb === pattern || (!isContainer(jsonb) && jsonbKey(jsonb) === jsonbKey(pattern));
  if (Array.isArray(pattern)) return jsonb[0] === '[' && holdsAll(elementsOf(jsonb), pattern);
  if (jsonb[0] !== '{') return false;
  const field = fieldFinder(jsonb, pattern.size);
  for (const [key, value] of pattern) if (!matches(field(key), value)) return false;
  return true;
}

function holdsAll(elements: readonly string[], patterns: readonly JsonTree[]): boolean {
  const scalars = new Set(elements.filter((element) => !isContainer(element)).map(jsonbKey));
  return patterns.every((pattern) =>
    typeof pattern === 'string'
      ? scalars.has(jsonbKey(pattern))
      : elements.some((element) => matches(element, pattern)),
  );
}

/** Up to this many look-ups, scanning the text for each is quicker than indexing it. */
const FEW_LOOKUPS = 4;

function fieldFinder(object: string, lookups: number): (token: string) => string | undefined {
  if (lookups <= FEW_LOOKUPS) return (token) => jsonbField(object, token);
  const parts = elementsOf(object);
  const fields = new Map<string, string>();
  for (let i = 0; i < parts.length; i += 2) fields.set(parts[i], parts[i + 1]);
  return (token) => fields.get(token);
}

function containment(): (jsonb: string, other: string) => boolean {
  const patternOf = rememberLast(treeOf);
  return (jsonb, other) => {
    const pattern = patternOf(other);
    // At the top level only, an array also contains a bare scalar.
    return matches(jsonb, jsonb[0] === '[' && typeof pattern === 'string' ? [pattern] : pattern);
  };
}

function containmentReversed(): Body {
  const contains = containment();
  return (jsonb: string, other: string) => contains(other, jsonb);
}

function quote(key: Value): string {
  return JSON.stringify(key);
}

/** The test is given a key as jsonb spells it. */
function keyTest(jsonb: string, lookups: number): (token: string) => boolean {
  if (jsonb[0] === '{') {
    const field = fieldFinder(jsonb, lookups);
    return (token) => field(token) !== undefined;
  }
  const elements = new Set(jsonb[0] === '[' ? elementsOf(jsonb) : [jsonb]);
  return (token) => elements.has(token);
}

function keysTest(quantifier: 'some' | 'every'): Body {
  const quoted = rememberLast(({ items }: SqlArray) => items.filter((key) => key !== null).map(quote));
  return (jsonb: string, keys: SqlArray) => {
    const tokens = quoted(keys);
    return tokens[quantifier](keyTest(jsonb, tokens.length));
  };
}

function test(names: readonly string[], operand: TypeSpec, doc: string, bind: () => Body): ScalarFunction[] {
  return names.map((name) => defineScalar({ name, args: ['jsonb', operand], returns: 'bool', doc, bind }));
}

export const containmentFunctions: readonly ScalarFunction[] = [
  ...test(['@>', 'jsonb_contains'], 'jsonb', 'Whether the first holds all that the second does.', containment),
  ...test(['<@', 'jsonb_contained'], 'jsonb', 'Whether the second holds all that the first does.', containmentReversed),
  ...test(['?', 'jsonb_exists'], 'text', 'Whether the text is a key or an element at the top level.', () => {
    const quoted = rememberLast(quote);
    return (jsonb: string, key: string) => keyTest(jsonb, 1)(quoted(key));
  }),
  ...test(
    ['?|', 'jsonb_exists_any'],
    'text[]',
    'Whether any of the texts is a key or an element at the top level.',
    () => keysTest('some'),
  ),
  ...test(
    ['?&', 'jsonb_exists_all'],
    'text[]',
    'Whether each of the texts is a key or an element at the top level.',
    () => keysTest('every'),
  ),
];
