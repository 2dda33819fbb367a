/** Runs a tree on re2js, in time linear in the text. */
import { RE2JS, RE2JSSyntaxException, type Matcher } from 're2js';
import { withinTime } from './time-limit.ts';
import { contains, preferenceOf, prioritize, tooComplex, type Engine, type Node, type Spans } from './tree.ts';
import { WORD_ANCHORS, writeTree, type Dialect } from './write.ts';

const DIALECT: Dialect = {
  anchors: { ...WORD_ANCHORS, textStart: '\\A', textEnd: '\\z', lineStart: '(?m:^)', lineEnd: '(?m:$)' },
  escape: 'x',
  lazy: true,
};

/** A search costs up to the program's size for each character. Where that could be long, it has a time limit. */
const SMALL_PROGRAM = 100;
const UNTIMED_STEPS = 2_000_000;
const BASE_MS = 1000;
const MS_PER_CHAR = 0.001;

export function runsInLinearTime(tree: Node): boolean {
  return !contains(tree, (node) => node.kind === 'reference' || (node.kind === 'look' && !node.behind));
}

class Program {
  readonly compiled: RE2JS;
  private readonly groups: readonly number[];

  constructor(tree: Node, shortest: boolean) {
    const { source, groups } = writeTree(prioritize(tree, shortest ? 'shortest' : undefined), DIALECT);
    this.groups = groups;
    try {
      this.compiled = RE2JS.compile(source, RE2JS.LOOKBEHINDS | (shortest ? 0 : RE2JS.LONGEST_MATCH));
    } catch (error) {
      throw error instanceof RE2JSSyntaxException ? tooComplex() : error;
    }
  }

  spansOf(matcher: Matcher, shift = 0): Spans {
    const spans = new Array<number>(this.groups.length * 2).fill(-1);
    this.groups.forEach((index, written) => {
      if (matcher.start(written) < 0) return;
      spans[2 * index] = matcher.start(written) + shift;
      spans[2 * index + 1] = matcher.end(written) + shift;
    });
    return spans;
  }
}

export function linearEngine(tree: Node): Engine {
  const shortest = preferenceOf(tree) === 'shortest';
  let program = new Program(tree, shortest);
  const size = program.compiled.programSize();
  // The lazy program finds where the shortest match lies; its groups still divide it by their own quantifiers.
  let divider = shortest && contains(tree, ({ kind }) => kind === 'group') ? new Program(tree, false) : undefined;

  function bounded<Result>(length: number, search: () => Result): Result {
    if (size <= SMALL_PROGRAM || size * length <= UNTIMED_STEPS) return search();
    try {
      return withinTime(BASE_MS + MS_PER_CHAR * length, search);
    } catch (error) {
      // A program keeps states between searches, and they may be half built.
      program = new Program(tree, shortest);
      divider &&= new Program(tree, false);
      throw error;
    }
  }

  return {
    test: (text) => bounded(text.length, () => program.compiled.test(text)),
    searcher: (text) => {
      const matcher = program.compiled.matcher(text);
      return (from) =>
        bounded(text.length - from, () => {
          if (!matcher.find(from)) return undefined;
          const divided = divider?.compiled.matcher(text.slice(matcher.start(), matcher.end()));
          return divided?.matches() ? divider!.spansOf(divided, matcher.start()) : program.spansOf(matcher);
        });
    },
  };
}
