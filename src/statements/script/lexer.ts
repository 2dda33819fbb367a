/**
 * Finds where the tokens of SQL text begin and end, without making an object for any. It judges nothing: the parser
 * sees every kind of token that is found here, and reports what is wrong with it.
 */

export const enum Token {
  End,
  /** A keyword, or a name without quotes. */
  Word,
  Number,
  /** A string in plain quotes. */
  String,
  /** A string with escapes or dollar quotes, or a quoted name. */
  Quoted,
  Parameter,
  /** A parenthesis or a bracket. */
  Open,
  Close,
  Comma,
  Semicolon,
  /** One character of an operator, or anything else. */
  Symbol,
}

const code = (character: string): number => character.charCodeAt(0);
const [QUOTE, DOUBLE_QUOTE, DOLLAR, BACKSLASH, MINUS, PLUS, SLASH, STAR, DOT] = Array.from(`'"$\\-+/*.`, code);
const [NEWLINE, RETURN, LETTER_E] = Array.from('\n\re', code);
const LOWER_CASE = 0x20;

const BLANK = 255;
/** This has the token that each byte starts, as far as that byte tells. */
const STARTS = new Uint8Array(256).fill(Token.Symbol).fill(Token.Word, 0x80);
for (const [characters, token] of [
  ['abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_', Token.Word],
  ['0123456789', Token.Number],
  [' \t\n\r\f\v', BLANK],
  ['([', Token.Open],
  [')]', Token.Close],
  [',', Token.Comma],
  [';', Token.Semicolon],
] as const)
  for (const character of characters) STARTS[code(character)] = token;

export class Lexer {
  token = Token.End;
  /** These are the byte offsets of the current token. */
  start = 0;
  end: number;
  /** So many parentheses and brackets are open after the current token. */
  depth = 0;
  tokens = 0;
  /** Whether the current string has a doubled quote. */
  hasQuotes = false;
  /** A string that continues one with backslash escapes has them too. */
  private continuesEscapes = false;

  constructor(
    readonly bytes: Buffer,
    from = 0,
    private readonly limit = bytes.length,
  ) {
    this.end = from;
  }

  next(): Token {
    this.tokens++;
    this.start = this.end = this.skipBlanks(this.end);
    return (this.token = this.start < this.limit ? this.read(this.end++) : Token.End);
  }

  /** Whether the current token is this word, which is given in lower case. */
  is(word: string): boolean {
    if (this.token !== Token.Word || this.end - this.start !== word.length) return false;
    for (let at = 0; at < word.length; at++)
      if ((this.bytes[this.start + at] | LOWER_CASE) !== word.charCodeAt(at)) return false;
    return true;
  }

  /** Whether the current token starts with this character. */
  startsWith(character: string): boolean {
    return this.token !== Token.End && this.bytes[this.start] === code(character);
  }

  private byteAt(at: number): number {
    return at < this.limit ? this.bytes[at] : 0;
  }

  private skipBlanks(from: number): number {
    for (let at = from; ;) {
      const byte = this.byteAt(at);
      if (STARTS[byte] === BLANK) at++;
      else if (byte === MINUS && this.byteAt(at + 1) === MINUS) at = this.lineEnd(at);
      else if (byte === SLASH && this.byteAt(at + 1) === STAR) {
        const end = this.commentEnd(at);
        if (end < 0) return at;
        at = end;
      } else return at;
    }
  }

  private lineEnd(from: number): number {
    let at = from;
    while (at < this.limit && this.bytes[at] !== NEWLINE && this.bytes[at] !== RETURN) at++;
    return at;
  }

  /** Comments nest. This gives -1 for one that is never closed. */
  private commentEnd(from: number): number {
    for (let at = from, open = 0; at < this.limit; at++) {
      if (this.bytes[at] === SLASH && this.byteAt(at + 1) === STAR) [at, open] = [at + 1, open + 1];
      else if (this.bytes[at] === STAR && this.byteAt(at + 1) === SLASH) [at, open] = [at + 1, open - 1];
      if (open === 0) return at + 1;
    }
    return -1;
  }

  private read(at: number): Token {
    const byte = this.bytes[at];
    const token = STARTS[byte] as Token;
    const escapes = this.continuesEscapes;
    this.continuesEscapes = false;
    if (token === Token.Number) return this.number(at);
    if (token === Token.Word) return this.word(at);
    if (token === Token.Open) this.depth++;
    else if (token === Token.Close) this.depth--;
    else if (byte === QUOTE) return this.quoted(QUOTE, escapes);
    else if (byte === DOUBLE_QUOTE) return this.quoted(DOUBLE_QUOTE, false);
    else if (byte === DOLLAR) return this.dollar(at);
    else if (byte === DOT && this.isDigit(at + 1)) return this.number(at);
    else if (byte === SLASH && this.byteAt(at + 1) === STAR) return this.unclosed();
    return token;
  }

  private isDigit(at: number): boolean {
    return STARTS[this.byteAt(at)] === Token.Number;
  }

  private digitsEnd(from: number): number {
    let at = from;
    while (this.isDigit(at)) at++;
    return at;
  }

  private number(from: number): Token {
    let at = this.digitsEnd(from);
    if (this.byteAt(at) === DOT) at = this.digitsEnd(at + 1);
    if ((this.byteAt(at) | LOWER_CASE) === LETTER_E) {
      const digits = this.byteAt(at + 1) === MINUS || this.byteAt(at + 1) === PLUS ? at + 2 : at + 1;
      if (this.isDigit(digits)) at = this.digitsEnd(digits);
    }
    this.end = at;
    return Token.Number;
  }

  private nameEnd(from: number, takesDollars: boolean): number {
    for (let at = from; ; at++) {
      const byte = this.byteAt(at);
      if (STARTS[byte] !== Token.Word && STARTS[byte] !== Token.Number && !(takesDollars && byte === DOLLAR)) return at;
    }
  }

  private word(from: number): Token {
    if ((this.bytes[from] | LOWER_CASE) === LETTER_E && this.byteAt(from + 1) === QUOTE) {
      this.end++;
      return this.quoted(QUOTE, true);
    }
    this.end = this.nameEnd(from, true);
    return Token.Word;
  }

  private quoted(quote: number, escapes: boolean): Token {
    const { bytes, limit } = this;
    this.hasQuotes = false;
    this.continuesEscapes = escapes;
    for (let at = this.end; at < limit; at++) {
      if (escapes && bytes[at] === BACKSLASH) at++;
      else if (bytes[at] !== quote) continue;
      else if (this.byteAt(at + 1) === quote) [at, this.hasQuotes] = [at + 1, true];
      else {
        this.end = at + 1;
        return quote === QUOTE && !escapes ? Token.String : Token.Quoted;
      }
    }
    return this.unclosed();
  }

  private dollar(from: number): Token {
    if (this.isDigit(from + 1)) {
      this.end = this.digitsEnd(from + 1);
      return Token.Parameter;
    }
    const tagEnd = this.nameEnd(from + 1, false) + 1;
    if (this.byteAt(tagEnd - 1) !== DOLLAR) return Token.Symbol;
    const closing = this.bytes.subarray(0, this.limit).indexOf(this.bytes.subarray(from, tagEnd), tagEnd);
    if (closing < 0) return this.unclosed();
    this.end = closing + tagEnd - from;
    return Token.Quoted;
  }

  /** The rest of the text is one token, which the parser will refuse. */
  private unclosed(): Token {
    this.end = this.limit;
    return Token.Quoted;
  }
}
