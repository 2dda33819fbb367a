/** A cursor over the tokens of a PL/pgSQL body, which PostgreSQL's own scanner finds. */
import { scanSync } from 'libpg-query';
import { unwrap, unwrapAll } from '../../planner/binder/nodes.ts';
import { parse } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import { lowerAscii, parseIdent } from '../../types/identifiers.ts';

interface Token {
  readonly text: string;
  /** This is the text in lower case, so a quoted name never equals a keyword. */
  readonly word: string;
  /** These count bytes. */
  readonly start: number;
  readonly end: number;
  readonly line: number;
}

const NAME = /^(?:"|\$\d|[a-z_\x80-\uffff][^']*$)/i;
const STRING = /^(?:(?:e|u&)?'|\$(?!\d))/i;
const NEWLINE = 10;

function scan(source: string): { start: number; end: number; tokenName: string }[] {
  try {
    // The scanner's interface fails on control characters. A space takes as many bytes as one of these.
    return scanSync(`${source.replace(/(?![\r\n\x80-\x9f])\p{Cc}/gu, ' ')} `).tokens;
  } catch {
    throw new SqlError('42601', 'unterminated quoted string, quoted identifier or comment');
  }
}

export class Tokens {
  position = 0;
  private readonly bytes: Buffer;
  private readonly tokens: Token[];
  private readonly last: Token;

  constructor(source: string) {
    const bytes = (this.bytes = Buffer.from(source));
    let [line, counted] = [1, 0];
    this.tokens = scan(source)
      .filter(({ tokenName }) => !tokenName.endsWith('COMMENT'))
      .map(({ start, end }) => {
        for (; counted < start; counted++) if (bytes[counted] === NEWLINE) line++;
        const text = bytes.toString('utf8', start, end);
        return { text, word: lowerAscii(text), start, end, line };
      });
    this.last = { text: '', word: '', start: bytes.length, end: bytes.length, line };
  }

  /** Past the end there is a token with no text. */
  peek(ahead = 0): Token {
    return this.tokens[this.position + ahead] ?? this.last;
  }

  next(): Token {
    const token = this.peek();
    if (token === this.last) throw this.error();
    this.position++;
    return token;
  }

  error(problem = 'syntax error'): SqlError {
    const { text } = this.peek();
    return new SqlError('42601', `${problem} at ${text ? `or near "${text}"` : 'end of input'}`);
  }

  is(...words: string[]): boolean {
    return words.includes(this.peek().word);
  }

  /** Tells whether one of the words is anywhere in the text. */
  has(...words: string[]): boolean {
    return this.tokens.some(({ word }) => words.includes(word));
  }

  /** Takes these words if they all come next. */
  accept(...words: string[]): boolean {
    if (!words.every((word, at) => this.peek(at).word === word)) return false;
    this.position += words.length;
    return true;
  }

  acceptOneOf<Word extends string>(words: readonly Word[]): Word | undefined {
    return words.find((word) => this.accept(word));
  }

  expect(...words: string[]): void {
    for (const word of words) if (!this.accept(word)) throw this.error();
  }

  isName(ahead = 0): boolean {
    return NAME.test(this.peek(ahead).text);
  }

  name(): string {
    if (!this.isName()) throw this.error();
    const { text } = this.next();
    return text.startsWith('$') ? text : parseIdent(text)[0];
  }

  dottedName(): string[] {
    const parts = [this.name()];
    while (this.accept('.')) parts.push(this.name());
    return parts;
  }

  isString(): boolean {
    return STRING.test(this.peek().text);
  }

  /** Takes a string constant, and returns its value. */
  string(): string {
    if (!this.isString()) throw this.error();
    const [{ val }] = unwrapAll(
      unwrap(parse(`SELECT ${this.next().text}`)[0].node, 'SelectStmt').targetList,
      'ResTarget',
    );
    return unwrap(val, 'A_Const').sval?.sval ?? '';
  }

  /** Returns the source from the token at `from` up to the current one. */
  textSince(from: number): string {
    return from === this.position ? '' : this.bytes.toString('utf8', this.tokens[from].start, this.peek(-1).end);
  }

  /** Takes the tokens before the first of `stops` that is outside all brackets, and returns their source. */
  textUntil(stops: readonly string[]): string {
    const from = this.position;
    for (let depth = 0; depth > 0 || !stops.includes(this.peek().word);) {
      if (this.is(';') && depth === 0) throw this.error(`missing "${stops[0].toUpperCase()}" at end of SQL expression`);
      if (this.is(')', ']') && --depth < 0) throw this.error('mismatched parentheses');
      if (this.is('(', '[')) depth++;
      this.next();
    }
    return this.textSince(from);
  }
}
