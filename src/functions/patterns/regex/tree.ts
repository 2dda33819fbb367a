/** A parsed regular expression. Flags are already applied, so a tree means the same to every engine. */
import { SqlError } from '../../../types/errors.ts';
import type { CharSet } from './char-sets.ts';

export type Anchor =
  'textStart' | 'textEnd' | 'lineStart' | 'lineEnd' | 'boundary' | 'notBoundary' | 'wordStart' | 'wordEnd';

export type Preference = 'longest' | 'shortest';

export type Node =
  | { readonly kind: 'set'; readonly set: CharSet }
  | { readonly kind: 'anchor'; readonly anchor: Anchor }
  | { readonly kind: 'sequence' | 'choice'; readonly items: readonly Node[] }
  | { readonly kind: 'group'; readonly index: number; readonly item: Node }
  | {
      readonly kind: 'repeat';
      readonly item: Node;
      readonly min: number;
      readonly max: number;
      readonly prefers?: Preference;
    }
  | { readonly kind: 'look'; readonly item: Node; readonly behind: boolean; readonly negated: boolean }
  | { readonly kind: 'reference'; readonly index: number; readonly caseless: boolean };

/** The start and end index of the whole match and then of each group; -1 for a group that took no part. */
export type Spans = readonly number[];

export interface Engine {
  test(text: string): boolean;
  /** Returns a function that finds the first match at or after an index. */
  searcher(text: string): (from: number) => Spans | undefined;
}

export function invalidRegex(reason: string): SqlError {
  return new SqlError('2201B', `invalid regular expression: ${reason}`);
}

export function tooComplex(): SqlError {
  return invalidRegex('regular expression is too complex');
}

export function contains(node: Node, test: (node: Node) => boolean): boolean {
  if (test(node)) return true;
  return 'items' in node
    ? node.items.some((item) => contains(item, test))
    : 'item' in node && contains(node.item, test);
}

/** Texts that every match contains, in this order. */
export function literalsOf(tree: Node): string[] {
  const literals = [''];
  const visit = (node: Node): void => {
    const [low, high] = node.kind === 'set' && node.set.length === 1 ? node.set[0] : [0, -1];
    if (node.kind === 'sequence') node.items.forEach(visit);
    else if (node.kind === 'group') visit(node.item);
    else if (low === high && (low < 0xd800 || low > 0xdfff)) literals[literals.length - 1] += String.fromCodePoint(low);
    else literals.push('');
  };
  visit(tree);
  return literals.filter((literal) => literal !== '');
}

/** In PostgreSQL the first quantifier or choice decides whether a whole expression matches as much or as little as it can. */
export function preferenceOf(node: Node): Preference | undefined {
  switch (node.kind) {
    case 'choice':
      return 'longest';
    case 'group':
      return preferenceOf(node.item);
    case 'repeat':
      return node.prefers ?? preferenceOf(node.item);
    case 'sequence':
      for (const item of node.items) {
        const preference = preferenceOf(item);
        if (preference) return preference;
      }
      return undefined;
    default:
      return undefined;
  }
}

function fewestChars(node: Node): number {
  switch (node.kind) {
    case 'set':
      return 1;
    case 'group':
      return fewestChars(node.item);
    case 'repeat':
      return node.min * fewestChars(node.item);
    case 'sequence':
      return node.items.reduce((sum, item) => sum + fewestChars(item), 0);
    case 'choice':
      return node.items.reduce((least, item) => Math.min(least, fewestChars(item)), Infinity);
    default:
      return 0;
  }
}

/**
 * Our engines try alternatives in order, where PostgreSQL compares their lengths. This orders them by length, and
 * inside a part that has a preference of its own, such as `(...){1,1}?`, it gives that to every quantifier.
 */
export function prioritize(node: Node, imposed?: Preference): Node {
  switch (node.kind) {
    case 'group':
      return { ...node, item: prioritize(node.item, imposed) };
    case 'repeat':
      return {
        ...node,
        prefers: imposed ?? node.prefers,
        item: prioritize(node.item, imposed ?? (node.min === node.max ? node.prefers : undefined)),
      };
    case 'sequence': {
      // The groups in a part that is to be longest still divide it by their own quantifiers, so only its end stretches.
      const isDivided = imposed === 'longest' && contains(node, ({ kind }) => kind === 'group');
      const last = node.items.length - 1;
      return {
        ...node,
        items: node.items.map((item, at) => prioritize(item, isDivided && at < last ? undefined : imposed)),
      };
    }
    case 'choice': {
      const ranked = node.items.map((item) => ({ item: prioritize(item, imposed), length: fewestChars(item) }));
      ranked.sort((a, b) => (imposed === 'shortest' ? a.length - b.length : b.length - a.length));
      return { ...node, items: ranked.map(({ item }) => item) };
    }
    default:
      return node;
  }
}

/** Returns the tree with each back reference replaced by what its group could match, wherever it stood. */
export function withoutReferences(tree: Node): Node {
  const groups = new Map<number, Node>();
  const rewrite = (node: Node, isCopy: boolean): Node => {
    if (node.kind === 'reference') return groups.get(node.index)!;
    if (isCopy && (node.kind === 'anchor' || node.kind === 'look')) return { kind: 'sequence', items: [] };
    if ('items' in node) return { ...node, items: node.items.map((item) => rewrite(item, isCopy)) };
    if (node.kind !== 'group') return 'item' in node ? { ...node, item: rewrite(node.item, isCopy) } : node;
    if (!isCopy) groups.set(node.index, rewrite(node.item, true));
    return rewrite(node.item, isCopy);
  };
  return rewrite(tree, false);
}
