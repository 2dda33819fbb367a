import { SqlError } from '../../../types/errors.ts';
import type { PatternCost } from '../../definition.ts';
import { unitsAt } from '../../strings/characters.ts';
import { backtrackingEngine } from './backtrack.ts';
import { linearEngine, runsInLinearTime } from './linear.ts';
import { nativeEngine } from './native.ts';
import { parseRegex } from './parse.ts';
import { literalsOf, type Engine, type Spans } from './tree.ts';
import { recentResults } from '../../../types/memoized.ts';

export type { Spans };

/** One search is linear, but each may read on to the end of the text, so all of them together have a limit. */
const BASE_MS = 1000;
const MS_PER_CHAR = 0.01;
const SHORT_TEXT = 500;

export class Regex {
  readonly groupCount: number;
  /** The `g` flag, which is for the caller to honour or refuse. */
  readonly global: boolean;
  /** Texts that every match contains, in this order. */
  readonly literals: readonly string[];
  private readonly engine: Engine;

  constructor(source: string, flags: string) {
    const { tree, groupCount } = parseRegex(source, flags.replaceAll('g', ''));
    this.groupCount = groupCount;
    this.literals = literalsOf(tree);
    this.global = flags.includes('g');
    this.engine = runsInLinearTime(tree)
      ? nativeEngine(tree, linearEngine(tree))
      : backtrackingEngine(tree, groupCount);
  }

  test(text: string): boolean {
    return this.engine.test(text);
  }

  first(text: string): Spans | undefined {
    return this.engine.searcher(text)(0);
  }

  /** Matches that do not overlap, from left to right. */
  *all(text: string, from = 0): Generator<Spans> {
    const search = this.engine.searcher(text);
    let allowance = BASE_MS + MS_PER_CHAR * text.length;
    for (let at = from; at <= text.length;) {
      if (allowance < 0) throw new SqlError('54000', 'regular expression takes too long to find every match');
      const began = text.length > SHORT_TEXT ? performance.now() : undefined;
      const spans = search(at);
      if (!spans) return;
      if (began !== undefined) allowance -= performance.now() - began;
      yield spans;
      at = spans[1] > spans[0] ? spans[1] : spans[1] + unitsAt(text, spans[1]);
    }
  }
}

const SHORT_PATTERN = 200;
/** A back reference, look-ahead, or a count of ten or more. */
const COSTLY_SYNTAX = /\\[1-9]|\(\?[=!]|[{,]\s*\d\d/;

export function regexCost(source: string): PatternCost {
  return source.length > SHORT_PATTERN || COSTLY_SYNTAX.test(source) ? 'high' : 'medium';
}

const MAX_CACHED = 32;
const regexFor = recentResults<Regex>(MAX_CACHED);

/** Keeps the latest few, for patterns that come from a column or from one statement after another. */
export function compileRegex(source: string, flags = ''): Regex {
  return regexFor(`${flags}\0${source}`, () => new Regex(source, flags));
}
