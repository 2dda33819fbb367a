/** Writes a tree as the source of another engine. */
import type { Anchor, Node } from './tree.ts';

export interface Dialect {
  readonly anchors: Readonly<Record<Anchor, string>>;
  /** The letter of the escape that takes a code point in braces. */
  readonly escape: 'x' | 'u';
  /** Whether a repeat that prefers the shortest match is written so. */
  readonly lazy: boolean;
}

export const WORD_ANCHORS = {
  boundary: '\\b',
  notBoundary: '\\B',
  wordStart: '\\b(?<!\\w)',
  wordEnd: '\\b(?<=\\w)',
} as const;

/** `groups` has the index of each group in the order written, since choices may have been reordered. */
export function writeTree(tree: Node, { anchors, escape, lazy }: Dialect): { source: string; groups: number[] } {
  const groups = [0];
  const char = (code: number): string => `\\${escape}{${code.toString(16)}}`;

  function write(node: Node): string {
    switch (node.kind) {
      case 'set':
        if (node.set.length === 0) return '[^\\s\\S]';
        return `[${node.set.map(([first, last]) => `${char(first)}-${char(last)}`).join('')}]`;
      case 'anchor':
        return anchors[node.anchor];
      case 'sequence':
      case 'choice':
        return `(?:${node.items.map(write).join(node.kind === 'choice' ? '|' : '')})`;
      case 'group':
        groups.push(node.index);
        return `(${write(node.item)})`;
      case 'repeat': {
        const bounds = `{${node.min},${node.max === Infinity ? '' : node.max}}`;
        return `(?:${write(node.item)})${bounds}${lazy && node.prefers === 'shortest' ? '?' : ''}`;
      }
      case 'look':
        return `(?${node.behind ? '<' : ''}${node.negated ? '!' : '='}${write(node.item)})`;
      case 'reference':
        throw new Error('only the backtracking engine takes a back reference');
    }
  }

  return { source: write(tree), groups };
}
