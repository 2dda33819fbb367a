/** The strict JSON grammar. What is made of the input is up to a builder, so numbers never pass through a double. */
import { SqlError } from '../errors.ts';

export const MAX_JSON_DEPTH = 2000;

/** Scalars and keys arrive as they were written. */
export interface JsonBuilder<Node> {
  scalar(token: string): Node;
  array(items: Node[]): Node;
  object(members: [key: string, value: Node][]): Node;
  /** Gives one node that `array` takes in the place of these. A long array then needs few nodes while it is read. */
  condense?(items: Node[]): Node;
}

export function invalidJson(detail: string): SqlError {
  return new SqlError('22P02', 'invalid input syntax for type json', { detail });
}

const BARE_SCALAR = /(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)(?![\w\x80-\uffff])/y;
const BARE_WORD = /-?\d+\.[\w\x80-\uffff]*|-?[\w\x80-\uffff]+|[^]/y;
const ESCAPE = /["\\/bfnrt]|u[\da-fA-F]{4}/y;

const CONDENSED_ITEMS = 1024;

class Parser<Node> {
  private at = 0;

  constructor(
    private readonly text: string,
    private readonly builder: JsonBuilder<Node>,
  ) {}

  document(): Node {
    const node = this.value(0);
    if (this.peek() !== undefined) throw this.expected('end of input');
    return node;
  }

  private value(depth: number): Node {
    const char = this.peek();
    if (char !== '[' && char !== '{') {
      const token = char === '"' ? this.string() : this.match(BARE_SCALAR);
      if (token === undefined) throw this.expected('JSON value');
      return this.builder.scalar(token);
    }
    if (depth === MAX_JSON_DEPTH) {
      const hint = `JSON may be nested ${MAX_JSON_DEPTH} levels deep.`;
      throw new SqlError('54001', 'stack depth limit exceeded', { hint });
    }
    this.at++;
    return char === '[' ? this.array(depth + 1) : this.object(depth + 1);
  }

  private array(depth: number): Node {
    const items: Node[] = [];
    if (!this.accept(']')) {
      let condensed = 0;
      do {
        if (items.push(this.value(depth)) - condensed === CONDENSED_ITEMS && this.builder.condense)
          condensed = items.push(this.builder.condense(items.splice(condensed)));
      } while (this.accept(','));
      if (!this.accept(']')) throw this.expected('"," or "]"');
    }
    return this.builder.array(items);
  }

  private object(depth: number): Node {
    const members: [string, Node][] = [];
    if (!this.accept('}')) {
      do {
        if (this.peek() !== '"') throw this.expected(members.length === 0 ? 'string or "}"' : 'string');
        const key = this.string();
        if (!this.accept(':')) throw this.expected('":"');
        members.push([key, this.value(depth)]);
      } while (this.accept(','));
      if (!this.accept('}')) throw this.expected('"," or "}"');
    }
    return this.builder.object(members);
  }

  private string(): string {
    const { text } = this;
    const start = this.at++;
    while (this.at < text.length) {
      const code = text.charCodeAt(this.at++);
      if (code === 0x22) return text.slice(start, this.at);
      if (code < 0x20)
        throw invalidJson(`Character with value 0x${code.toString(16).padStart(2, '0')} must be escaped.`);
      if (code === 0x5c && this.at < text.length && !this.match(ESCAPE)) {
        if (text[this.at] === 'u') throw invalidJson('"\\u" must be followed by four hexadecimal digits.');
        throw invalidJson(`Escape sequence "\\${String.fromCodePoint(text.codePointAt(this.at)!)}" is invalid.`);
      }
    }
    throw invalidJson(`Token "${text.slice(start)}" is invalid.`);
  }

  /** Skips white space. */
  private peek(): string | undefined {
    let char = this.text[this.at];
    while (char === ' ' || char === '\n' || char === '\t' || char === '\r') char = this.text[++this.at];
    return char;
  }

  private accept(char: string): boolean {
    if (this.peek() !== char) return false;
    this.at++;
    return true;
  }

  private match(pattern: RegExp): string | undefined {
    const start = (pattern.lastIndex = this.at);
    return pattern.test(this.text) ? this.text.slice(start, (this.at = pattern.lastIndex)) : undefined;
  }

  private expected(what: string): SqlError {
    const char = this.peek();
    if (char === undefined) return invalidJson('The input string ended unexpectedly.');
    const token = char === '"' ? this.string() : '[]{},:'.includes(char) ? char : this.match(BARE_SCALAR);
    return invalidJson(
      token ? `Expected ${what}, but found "${token}".` : `Token "${this.match(BARE_WORD)}" is invalid.`,
    );
  }
}

export function parseJson<Node>(text: string, builder: JsonBuilder<Node>): Node {
  return new Parser(text, builder).document();
}

const discard = (): undefined => undefined;

/** A json value is the text as it was written. */
export function validJson(text: string): string {
  parseJson(text, { scalar: discard, array: discard, object: discard, condense: discard });
  return text;
}
