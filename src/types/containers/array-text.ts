/** The text form of arrays: `{1,NULL,"a b"}`, or with bounds `[0:1][1:1]={{1},{2}}`. */
import { SqlError } from '../errors.ts';
import type { SqlArray, Value } from '../value.ts';
import { checkDimensionCount, formatBounds, nest, shapedArray } from './array-shape.ts';

const BOUNDS = /\[([+-]?\d+)(?::([+-]?\d+))?\]/y;

function isSpace(char: string): boolean {
  return char === ' ' || (char >= '\t' && char <= '\r');
}

class ArrayLiteral {
  readonly texts: (string | null)[] = [];
  readonly lengths: number[] = [];
  readonly lowerBounds: number[] = [];
  private itemDepth: number | undefined;
  private at = 0;

  constructor(private readonly text: string) {
    const declared = this.bounds();
    if (declared.length > 0 && !this.accept('=')) throw this.malformed('Missing "=" after array dimensions.');
    if (this.peek() !== '{') throw this.malformed('Array value must start with "{" or dimension information.');
    this.level(0);
    if (this.peek() !== undefined) throw this.malformed('Junk after closing right brace.');
    if (declared.length === 0) this.lowerBounds = this.lengths.map(() => 1);
    else if (declared.join() !== this.lengths.join())
      throw this.malformed('Specified array dimensions do not match array contents.');
  }

  /** Returns the lengths that the bounds imply. */
  private bounds(): number[] {
    const lengths: number[] = [];
    while (this.peek() === '[') {
      checkDimensionCount(lengths.length + 1);
      BOUNDS.lastIndex = this.at;
      const match = BOUNDS.exec(this.text);
      if (!match) throw this.malformed('"[" must introduce explicitly-specified array dimensions.');
      this.at = BOUNDS.lastIndex;
      const [lower, upper] = (match[2] ? [match[1], match[2]] : ['1', match[1]]).map((bound) => Number(bound) | 0);
      if (upper < lower) throw new SqlError('2202E', 'upper bound cannot be less than lower bound');
      this.lowerBounds.push(lower);
      lengths.push(upper - lower + 1);
    }
    return lengths;
  }

  private level(depth: number): void {
    checkDimensionCount(depth + 1);
    this.at++;
    let length = 0;
    if (depth > 0 || !this.accept('}')) {
      do {
        length++;
        if (this.peek() === '{') this.level(depth + 1);
        else this.texts.push(this.item(depth));
      } while (this.accept(','));
      if (!this.accept('}')) throw this.unexpected();
    }
    const ragged =
      (this.lengths[depth] ??= length) !== length || this.lengths.length - 1 > (this.itemDepth ?? Infinity);
    if (ragged) throw this.malformed('Multidimensional arrays must have sub-arrays with matching dimensions.');
  }

  private item(depth: number): string | null {
    if ((this.itemDepth ??= depth) !== depth) throw this.malformed('Unexpected array element.');
    const quoted = this.accept('"');
    const start = this.at;
    let end = start;
    for (; this.at < this.text.length; this.at++) {
      const char = this.text[this.at];
      if (char === '"' || (!quoted && (char === ',' || char === '{' || char === '}'))) break;
      if (char === '\\') this.at++;
      if (quoted || !isSpace(char)) end = this.at + 1;
    }
    if (quoted ? !this.accept('"') : end === start) throw this.unexpected();
    const written = this.text.slice(start, end);
    if (!quoted && written.length === 4 && written.toUpperCase() === 'NULL') return null;
    return written.includes('\\') ? written.replace(/\\([^])/g, '$1') : written;
  }

  /** Skips white space. */
  private peek(): string | undefined {
    while (isSpace(this.text[this.at])) this.at++;
    return this.text[this.at];
  }

  private accept(char: string): boolean {
    if (this.peek() !== char) return false;
    this.at++;
    return true;
  }

  private unexpected(): SqlError {
    const char = this.peek();
    if (char === undefined) return this.malformed('Unexpected end of input.');
    return this.malformed('{},\\'.includes(char) ? `Unexpected "${char}" character.` : 'Unexpected array element.');
  }

  private malformed(detail: string): SqlError {
    return new SqlError('22P02', `malformed array literal: "${this.text}"`, { detail });
  }
}

export function parseArray(text: string, parseItem: (text: string) => Value): SqlArray {
  const { texts, lengths, lowerBounds } = new ArrayLiteral(text);
  const items = texts.map((item) => (item === null ? null : parseItem(item)));
  return shapedArray(items, lengths, lowerBounds);
}

function quoteItem(text: string): string {
  return /^$|^null$|[{},"\\ \t-\r]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
}

export function formatArray(array: SqlArray, formatItem: (item: Value) => string): string {
  const texts = array.items.map((item) => (item === null ? 'NULL' : quoteItem(formatItem(item))));
  const body = nest(texts, array.lengths, (parts) => `{${parts.join(',')}}`);
  return array.lowerBounds.every((lower) => lower === 1) ? body : `${formatBounds(array)}=${body}`;
}
