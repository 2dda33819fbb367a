/**
 * Runs a tree on the runtime's own engine, which compiles to machine code but backtracks. So it gets only texts for
 * which the shape of the tree bounds the steps, and its match is used only when it is known to be the longest.
 */
import type { CharSet } from './char-sets.ts';
import { contains, preferenceOf, prioritize, type Engine, type Node, type Spans } from './tree.ts';
import { WORD_ANCHORS, writeTree, type Dialect } from './write.ts';

const MOST_STEPS = 2_000_000;
/** The analysis is quadratic in the size of the tree. */
const MOST_NODES = 200;

/** From one start, a text of n characters can be matched in at most `factor × n^degree` ways. */
interface Ways {
  readonly factor: number;
  readonly degree: number;
}

const ONE_WAY: Ways = { factor: 1, degree: 0 };
const UNBOUNDED: Ways = { factor: Infinity, degree: 0 };

const DIALECT: Dialect = {
  anchors: { ...WORD_ANCHORS, textStart: '^', textEnd: '$', lineStart: '(?<![^\\n])', lineEnd: '(?![^\\n])' },
  escape: 'u',
  lazy: false,
};

function isOptional(node: Node): boolean {
  if (node.kind === 'sequence') return node.items.every(isOptional);
  if (node.kind === 'choice') return node.items.some(isOptional);
  if (node.kind === 'repeat' && node.min === 0) return true;
  return 'item' in node ? isOptional(node.item) : node.kind !== 'set';
}

/** The characters that the node can start with, when `follow` can come after it. */
function firstOf(node: Node, follow: CharSet = []): CharSet {
  if (node.kind === 'set') return node.set;
  if (node.kind === 'sequence') return node.items.reduceRight((after, item) => firstOf(item, after), follow);
  const own = 'items' in node ? node.items.flatMap((item) => firstOf(item)) : 'item' in node ? firstOf(node.item) : [];
  return isOptional(node) ? [...own, ...follow] : own;
}

function overlap(a: CharSet, b: CharSet): boolean {
  return a.some(([first, last]) => b.some(([low, high]) => first <= high && low <= last));
}

function isOneWay({ factor, degree }: Ways): boolean {
  return factor === 1 && degree === 0;
}

function waysOfRepeat({ item, min, max }: Extract<Node, { kind: 'repeat' }>, follow: CharSet): Ways {
  const first = firstOf(item);
  const inner = waysOf(item, max > 1 ? [...first, ...follow] : follow);
  // The engines differ on rounds that match nothing, and on groups that the last round passes over.
  const hasInnerGroup = contains(item, (node) => node !== item && node.kind === 'group');
  if (isOptional(item) || (max > 1 && (!isOneWay(inner) || hasInnerGroup))) return UNBOUNDED;
  if (min === max || !overlap(first, follow)) return inner;
  return max === Infinity ? { factor: 1, degree: 1 } : { ...inner, factor: inner.factor * (max - min + 1) };
}

function waysOf(node: Node, follow: CharSet): Ways {
  switch (node.kind) {
    case 'set':
    case 'anchor':
      return ONE_WAY;
    case 'group':
      return waysOf(node.item, follow);
    case 'repeat':
      return waysOfRepeat(node, follow);
    case 'sequence':
      return node.items.reduceRight((after, item) => {
        const { factor, degree } = waysOf(item, follow);
        follow = firstOf(item, follow);
        return { factor: factor * after.factor, degree: degree + after.degree };
      }, ONE_WAY);
    case 'choice': {
      const all = node.items.map((item) => waysOf(item, follow));
      const firsts = node.items.map((item) => firstOf(item));
      const apart = !isOptional(node) && !firsts.some((first, at) => overlap(first, firsts.slice(0, at).flat()));
      return {
        factor: all.reduce((total, { factor }) => (apart ? Math.max(total, factor) : total + factor), 0),
        degree: Math.max(...all.map(({ degree }) => degree)),
      };
    }
    default:
      return UNBOUNDED;
  }
}

function isAnchored(node: Node | undefined): boolean {
  if (node?.kind === 'sequence') return isAnchored(node.items[0]);
  return node?.kind === 'group' ? isAnchored(node.item) : node?.kind === 'anchor' && node.anchor === 'textStart';
}

function spansOf({ indices }: RegExpExecArray, groups: readonly number[]): Spans {
  const spans = new Array<number>(2 * groups.length);
  for (let written = 0; written < groups.length; written++) {
    spans[2 * groups[written]] = indices![written]?.[0] ?? -1;
    spans[2 * groups[written] + 1] = indices![written]?.[1] ?? -1;
  }
  return spans;
}

/** `careful` takes the other texts. */
export function nativeEngine(tree: Node, careful: Engine): Engine {
  let nodes = 0;
  if (contains(tree, (node) => (nodes += node.kind === 'set' ? node.set.length : 1) > MOST_NODES)) return careful;
  const ways = waysOf(tree, []);
  const longestText = (MOST_STEPS / ways.factor) ** (1 / (ways.degree + (isAnchored(tree) ? 1 : 2)));
  if (longestText < 1) return careful;
  const { source, groups } = writeTree(prioritize(tree), DIALECT);
  const [tester, finder] = [new RegExp(source, 'u'), new RegExp(source, 'dgu')];
  const isGreedy = !contains(tree, (node) => preferenceOf(node) === 'shortest');
  // The runtime's engine can find an empty match between the halves of a character.
  const suits = (text: string): boolean => text.length <= longestText && !(canBeEmpty && /[\ud800-\udfff]/.test(text));
  const canBeEmpty = isOptional(tree);
  return {
    test: (text) => (suits(text) ? tester.test(text) : careful.test(text)),
    searcher(text) {
      if (!isGreedy || !suits(text)) return careful.searcher(text);
      return (from) => {
        finder.lastIndex = from;
        const match = finder.exec(text);
        if (!match) return undefined;
        const isLongest = isOneWay(ways) || finder.lastIndex === text.length;
        return isLongest ? spansOf(match, groups) : careful.searcher(text)(from);
      };
    },
  };
}
