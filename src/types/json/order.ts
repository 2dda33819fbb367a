/** The ordering and equality of jsonb. */
import { compareDecimals, compareText } from '../compare-primitives.ts';
import { parseDecimal } from '../decimal.ts';
import { treeOf, type JsonTree } from './jsonb.ts';
import { elementsOf, isContainer, kindOf, STRING_PATTERN, unquote, type JsonKind } from './scan.ts';

const RANKS: Record<JsonKind, number> = { null: 0, string: 1, number: 2, boolean: 3, array: 4, object: 5 };

function rankOf(node: JsonTree): number {
  return RANKS[typeof node === 'string' ? kindOf(node) : Array.isArray(node) ? 'array' : 'object'];
}

function compareScalars(a: string, b: string): number {
  if (a === b) return 0;
  // Numbers of up to 15 digits have different nearest doubles.
  if (kindOf(a) === 'number' && a.length <= 15 && b.length <= 15) return Number(a) - Number(b);
  if (kindOf(a) === 'number') return compareDecimals(parseDecimal(a), parseDecimal(b));
  return kindOf(a) === 'string' ? compareText(unquote(a), unquote(b)) : compareText(a, b);
}

/** An object's keys and values take turns. */
function partsOf(node: Exclude<JsonTree, string>): JsonTree[] {
  return Array.isArray(node) ? node : Array.from(node).flat(1);
}

function compareTrees(a: JsonTree, b: JsonTree): number {
  const byKind = rankOf(a) - rankOf(b);
  if (byKind !== 0) return byKind;
  if (typeof a === 'string' || typeof b === 'string') return compareScalars(a as string, b as string);
  const left = partsOf(a);
  const right = partsOf(b);
  let order = left.length - right.length;
  for (let i = 0; order === 0 && i < left.length; i++) order = compareTrees(left[i], right[i]);
  return order;
}

/** Scanning a part again for each level around it is quicker than making a tree, as long as the levels are few. */
const SCANNED_LEVELS = 4;

function compareTexts(a: string, b: string, level: number): number {
  if (a === b) return 0;
  const byKind = RANKS[kindOf(a)] - RANKS[kindOf(b)];
  if (byKind !== 0 || !isContainer(a)) return byKind || compareScalars(a, b);
  if (level === SCANNED_LEVELS) return compareTrees(treeOf(a), treeOf(b));
  const left = elementsOf(a);
  const right = elementsOf(b);
  let order = left.length - right.length;
  for (let i = 0; order === 0 && i < left.length; i++) order = compareTexts(left[i], right[i], level + 1);
  return order;
}

export function compareJsonb(a: string, b: string): number {
  if (a === b) return 0;
  // At the top level only, PostgreSQL puts the empty array before every scalar.
  if (a === '[]' || b === '[]') return a === '[]' ? -1 : 1;
  return compareTexts(a, b, 0);
}

const STRING_OR_FRACTION = new RegExp(`${STRING_PATTERN}|\\.\\d+`, 'g');

function trimFraction(token: string): string {
  let end = token.length;
  while (token[end - 1] === '0') end--;
  return end === 1 ? '' : token.slice(0, end);
}

/** Equal exactly when the values are: canonical texts can differ only by zeros at the end of a fraction. */
export function jsonbKey(text: string): string {
  return text.includes('.') ? text.replace(STRING_OR_FRACTION, trimFraction) : text;
}
