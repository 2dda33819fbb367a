/** Reads the items of a VALUES row or an IN list, and tells the plain literals from the expressions. */
import { Token, type Lexer } from './lexer.ts';

export const enum Cell {
  Null,
  String,
  Number,
  Boolean,
  Default,
  /** Only the parser and the binder can say what such a cell is. */
  Expression,
}

const COLON = 0x3a;

export class CellReader {
  kind = Cell.Expression;
  /** These are byte offsets. The literal ends at `literalEnd`, and a cast may follow it up to `end`. */
  start = 0;
  literalEnd = 0;
  end = 0;
  hasQuotes = false;
  /** Whether any cell so far has had a parameter, has been empty or has been cut short. */
  isIrregular = false;

  constructor(private readonly lexer: Lexer) {}

  /** The text from `::` to the end of the cell, or '' for a bare literal. */
  get cast(): string {
    return this.end === this.literalEnd ? '' : this.lexer.bytes.toString('utf8', this.literalEnd, this.end);
  }

  /** Reads the cell that follows the current token, and stops on the token after it. Says whether that is a comma. */
  next(): boolean {
    const { lexer } = this;
    const { depth } = lexer;
    lexer.next();
    this.start = this.end = lexer.start;
    this.kind = this.literal();
    if (this.kind !== Cell.Expression) {
      this.literalEnd = this.end = lexer.end;
      this.hasQuotes = lexer.hasQuotes;
      if (lexer.next() === Token.Comma) return true;
      const takesCast = this.kind === Cell.String || this.kind === Cell.Null;
      const isCast = takesCast && lexer.startsWith(':') && lexer.bytes[lexer.end] === COLON;
      if (lexer.token !== Token.Close && !isCast) this.kind = Cell.Expression;
    }
    for (; lexer.depth >= depth && !(lexer.token === Token.Comma && lexer.depth === depth); lexer.next()) {
      if (lexer.token === Token.End || lexer.token === Token.Semicolon || lexer.token === Token.Parameter) {
        this.isIrregular = true;
        return false;
      }
      this.end = lexer.end;
    }
    this.isIrregular ||= this.end === this.start || lexer.startsWith(']');
    return lexer.token === Token.Comma;
  }

  private literal(): Cell {
    const { lexer } = this;
    if (lexer.token === Token.String) return Cell.String;
    if (lexer.token === Token.Number) return Cell.Number;
    if (lexer.is('null')) return Cell.Null;
    if (lexer.is('true') || lexer.is('false')) return Cell.Boolean;
    if (lexer.is('default')) return Cell.Default;
    if (!lexer.startsWith('-')) return Cell.Expression;
    const signEnd = (this.end = lexer.end);
    return lexer.next() === Token.Number && lexer.start === signEnd ? Cell.Number : Cell.Expression;
  }
}
