/** Parses PostgreSQL's advanced regular expressions. */
import { SqlError, unsupported } from '../../../types/errors.ts';
import { CLASSES, complement, EVERYTHING, NEWLINE, withBothCases, type CharSet } from './char-sets.ts';
import { invalidRegex, tooComplex, type Anchor, type Node } from './tree.ts';

const MAX_PATTERN_LENGTH = 100_000;
const MAX_NESTING = 100;
const MAX_BOUND = 255;

interface Options {
  caseless?: boolean;
  expanded?: boolean;
  literal?: boolean;
  /** `.` and negated brackets do not match a newline. */
  stopsAtNewline?: boolean;
  /** `^` and `$` match at newlines. */
  anchorsAtNewline?: boolean;
}

const FLAGS = new Map<string, Options>([
  ['c', { caseless: false }],
  ['i', { caseless: true }],
  ['t', { expanded: false }],
  ['x', { expanded: true }],
  ['q', { literal: true }],
  ['s', { stopsAtNewline: false, anchorsAtNewline: false }],
  ['p', { stopsAtNewline: true, anchorsAtNewline: false }],
  ['w', { stopsAtNewline: false, anchorsAtNewline: true }],
  ['n', { stopsAtNewline: true, anchorsAtNewline: true }],
  ['m', { stopsAtNewline: true, anchorsAtNewline: true }],
]);

const CHAR_ESCAPES: Partial<Record<string, number>> = { a: 7, b: 8, B: 92, e: 27, f: 12, n: 10, r: 13, t: 9, v: 11 };
const CLASS_ESCAPES: Partial<Record<string, string>> = { d: 'digit', s: 'space', w: 'word' };
const HEX_ESCAPES: Partial<Record<string, RegExp>> = { u: /[\da-f]{4}/iy, U: /[\da-f]{8}/iy, x: /[\da-f]+/iy };
const ANCHOR_ESCAPES: Partial<Record<string, Anchor>> = {
  A: 'textStart',
  Z: 'textEnd',
  y: 'boundary',
  Y: 'notBoundary',
  m: 'wordStart',
  M: 'wordEnd',
};

const badEscape = (): SqlError => invalidRegex('invalid escape \\ sequence');
const badQuantifier = (): SqlError => invalidRegex('quantifier operand invalid');
const unbalanced = (what: string): SqlError => invalidRegex(`${what} not balanced`);

class Parser {
  groupCount = 0;
  private readonly options: Options = {};
  private readonly closedGroups = new Set<number>();
  private at = 0;
  private depth = 0;
  private lookDepth = 0;

  constructor(private readonly source: string) {}

  parse(flags: string): Node {
    this.applyFlags(flags, (flag) => new SqlError('22023', `invalid regular expression option: "${flag}"`));
    if (!this.options.literal) this.readPrefix();
    if (this.options.literal)
      return {
        kind: 'sequence',
        items: Array.from(this.source.slice(this.at), (char) => this.literal(char.codePointAt(0)!)),
      };
    const tree = this.choice();
    if (this.at < this.source.length) throw unbalanced('parentheses ()');
    return tree;
  }

  private applyFlags(flags: string, invalid: (flag: string) => SqlError): void {
    for (const flag of flags) {
      if (flag === 'b' || flag === 'e') throw unsupported(`regular expression option "${flag}"`);
      if (!FLAGS.has(flag)) throw invalid(flag);
      Object.assign(this.options, FLAGS.get(flag));
    }
  }

  private readPrefix(): void {
    if (this.eat('***=')) {
      this.options.literal = true;
      return;
    }
    this.eat('***:');
    const embedded = this.take(/\(\?([a-z]+)(\)?)/iy);
    if (!embedded) return;
    const invalid = (): SqlError => invalidRegex('invalid embedded option');
    if (!embedded[2]) throw invalid();
    this.applyFlags(embedded[1], invalid);
  }

  private eat(text: string): boolean {
    const found = this.source.startsWith(text, this.at);
    if (found) this.at += text.length;
    return found;
  }

  private take(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.at;
    const match = sticky.exec(this.source);
    if (match) this.at = sticky.lastIndex;
    return match;
  }

  private nextCode(atEnd: () => SqlError): number {
    const code = this.source.codePointAt(this.at);
    if (code === undefined) throw atEnd();
    this.at += code > 0xffff ? 2 : 1;
    return code;
  }

  private skipComments(): void {
    while (this.take(/\(\?#[^)]*\)?/y) || (this.options.expanded && this.take(/[\t-\r ]+|#[^\n]*/y)));
  }

  private choice(): Node {
    const items = [this.sequence()];
    while (this.eat('|')) items.push(this.sequence());
    return items.length === 1 ? items[0] : { kind: 'choice', items };
  }

  private sequence(): Node {
    const items: Node[] = [];
    this.skipComments();
    while (this.at < this.source.length && !'|)'.includes(this.source[this.at])) {
      const atom = this.atom();
      this.skipComments();
      items.push(atom.kind === 'anchor' || atom.kind === 'look' ? atom : this.quantified(atom));
      this.skipComments();
    }
    return { kind: 'sequence', items };
  }

  private quantified(item: Node): Node {
    const symbol = this.take(/[*+?]|\{(?=\d)/y)?.[0];
    if (!symbol) return item;
    let [min, max, exact] = [symbol === '+' ? 1 : 0, symbol === '?' ? 1 : Infinity, false];
    if (symbol === '{') {
      const [, low, high, close] = this.take(/(\d+)(?:,(\d*))?(\}?)/y)!;
      if (!close && this.at === this.source.length) throw unbalanced('braces {}');
      [min, max, exact] = [Number(low), high === '' ? Infinity : Number(high ?? low), high === undefined];
      if (!close || min > max || (high ? max : min) > MAX_BOUND) throw invalidRegex('invalid repetition count(s)');
    }
    const prefers = this.eat('?') ? 'shortest' : 'longest';
    return { kind: 'repeat', item, min, max, prefers: exact ? undefined : prefers };
  }

  private atom(): Node {
    const { anchorsAtNewline, stopsAtNewline } = this.options;
    if (this.take(/[*+?]|\{\d/y)) throw badQuantifier();
    if (this.eat('^')) return { kind: 'anchor', anchor: anchorsAtNewline ? 'lineStart' : 'textStart' };
    if (this.eat('$')) return { kind: 'anchor', anchor: anchorsAtNewline ? 'lineEnd' : 'textEnd' };
    if (this.eat('[[:<:]]')) return { kind: 'anchor', anchor: 'wordStart' };
    if (this.eat('[[:>:]]')) return { kind: 'anchor', anchor: 'wordEnd' };
    if (this.eat('.')) return { kind: 'set', set: stopsAtNewline ? complement(NEWLINE) : EVERYTHING };
    if (this.eat('[')) return { kind: 'set', set: this.bracket() };
    if (this.eat('(')) return this.parenthesized();
    if (!this.eat('\\')) return this.literal(this.nextCode(badEscape));
    const anchor = ANCHOR_ESCAPES[this.source[this.at]];
    if (anchor) {
      this.at++;
      return { kind: 'anchor', anchor };
    }
    const index = this.referenceIndex();
    if (index !== undefined) {
      if (this.lookDepth > 0 || !this.closedGroups.has(index)) throw invalidRegex('invalid backreference number');
      return { kind: 'reference', index, caseless: this.options.caseless ?? false };
    }
    const escaped = this.escape();
    return typeof escaped === 'number' ? this.literal(escaped) : { kind: 'set', set: escaped };
  }

  private literal(code: number): Node {
    return { kind: 'set', set: this.options.caseless ? withBothCases([[code, code]]) : [[code, code]] };
  }

  private parenthesized(): Node {
    if (++this.depth > MAX_NESTING) throw tooComplex();
    const look = this.take(/\?(<?)([=!])/y);
    const captures = !look && !this.eat('?:') && this.lookDepth === 0;
    const index = captures ? ++this.groupCount : 0;
    if (look) this.lookDepth++;
    const item = this.choice();
    if (!this.eat(')')) throw unbalanced('parentheses ()');
    this.depth--;
    if (look) {
      this.lookDepth--;
      return { kind: 'look', item, behind: look[1] === '<', negated: look[2] === '!' };
    }
    this.closedGroups.add(index);
    return captures ? { kind: 'group', index, item } : item;
  }

  /** Several digits are a reference only if there are that many groups; otherwise they are octal. */
  private referenceIndex(): number | undefined {
    const digits = this.take(/[1-9]\d*/y)?.[0];
    if (!digits) return undefined;
    if (digits.length === 1 || Number(digits) <= this.groupCount) return Number(digits);
    this.at -= digits.length;
    return undefined;
  }

  /** What follows a backslash: one character, or a class. */
  private escape(): number | CharSet {
    const octal = this.take(/[0-3][0-7]{0,2}|[4-7][0-7]?/y);
    if (octal) return parseInt(octal[0], 8);
    const code = this.nextCode(badEscape);
    const letter = String.fromCodePoint(code);
    if (!/[a-z\d]/i.test(letter)) return code;
    if (letter === 'c') return this.nextCode(badEscape) & 31;
    const set = CLASSES.get(CLASS_ESCAPES[letter.toLowerCase()] ?? '');
    if (set) return letter >= 'a' ? set : complement(set);
    const hex = HEX_ESCAPES[letter] && this.take(HEX_ESCAPES[letter]);
    const result = hex ? parseInt(hex[0], 16) : CHAR_ESCAPES[letter];
    if (result === undefined || result > 0x10ffff) throw badEscape();
    return result;
  }

  private bracket(): CharSet {
    const negated = this.eat('^');
    const parts: CharSet[] = [];
    const badRange = (): SqlError => invalidRegex('invalid character range');
    while (parts.length === 0 || !this.eat(']')) {
      if (parts.length > 0 && this.take(/-(?=[^\]])/y)) throw badRange();
      const first = this.bracketItem();
      const last = this.take(/-(?!\])/y) ? this.bracketItem() : undefined;
      if (last === undefined) parts.push(typeof first === 'number' ? [[first, first]] : first);
      else if (typeof first === 'number' && typeof last === 'number' && first <= last) parts.push([[first, last]]);
      else throw badRange();
    }
    const set = this.options.caseless ? withBothCases(parts.flat()) : parts.flat();
    return negated ? complement(this.options.stopsAtNewline ? [...set, ...NEWLINE] : set) : set;
  }

  private bracketItem(): number | CharSet {
    if (this.eat('\\')) {
      if (this.referenceIndex() !== undefined) throw badEscape();
      return this.escape();
    }
    const opening = this.take(/\[([:.=])/y);
    if (!opening) return this.nextCode(() => unbalanced('brackets []'));
    const end = this.source.indexOf(`${opening[1]}]`, this.at);
    if (end < 0) throw unbalanced('brackets []');
    const name = this.source.slice(this.at, end);
    this.at = end + 2;
    if (opening[1] === ':') {
      if (!CLASSES.has(name)) throw invalidRegex('invalid character class');
      return CLASSES.get(name)!;
    }
    if (Array.from(name).length !== 1) throw unsupported(`collating element "${name}" in a regular expression`);
    return name.codePointAt(0)!;
  }
}

export function parseRegex(source: string, flags: string): { tree: Node; groupCount: number } {
  if (source.length > MAX_PATTERN_LENGTH) throw tooComplex();
  const parser = new Parser(source);
  return { tree: parser.parse(flags), groupCount: parser.groupCount };
}
