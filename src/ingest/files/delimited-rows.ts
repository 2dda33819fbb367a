/**
 * Cuts delimited text into rows and cells. Any of LF, CRLF and CR ends a line. A quote is special only at the start of
 * a cell, and spaces around a cell count only inside quotes. Rows without any value are dropped.
 */
import { MAX_ROW_CHARACTERS } from './input.ts';
import { ImportError, type Row } from './source.ts';

const [LF, CR, SPACE, QUOTE] = [0x0a, 0x0d, 0x20, 0x22];
const INCOMPLETE = -1;
const NOT_QUOTED = -2;

export class RowCutter {
  /** So far there is no quote, backslash or padding, and one kind of line end: any reader of CSV finds these cells. */
  tidy = true;
  rowCount = 0;
  private lineEnd = 0;
  private readonly delimiter: number;
  private rest = '';
  private tried = 0;
  private line = 1;
  /** Inside the quoted cells of the row being read. */
  private lineBreaks = 0;

  constructor(delimiter: string) {
    this.delimiter = delimiter.charCodeAt(0);
  }

  /** The rows that `more` completes. */
  push(more: string): Row[] {
    // Unlike `+`, this gives a string in one piece, which is quicker to scan.
    this.rest = [this.rest, more].join('');
    this.tidy &&= !more.includes('"') && !more.includes('\\');
    // A long row is tried again only once its text has doubled.
    if (this.rest.length < 2 * this.tried) return [];
    const rows = this.cut();
    if (this.rest.length > MAX_ROW_CHARACTERS)
      throw new ImportError(`line ${this.line}: the row is longer than 16 MB. Is a quote left open?`);
    return rows;
  }

  finish(): Row[] {
    const rows = this.cut();
    if (this.rest) this.rest += this.lineEnd === CR + LF ? '\r\n' : '\n';
    rows.push(...this.cut());
    if (this.rest) throw new ImportError(`line ${this.line}: a quote is opened and never closed.`);
    return rows;
  }

  private cut(): Row[] {
    const text = this.rest;
    const rows: Row[] = [];
    let start = 0;
    for (let end: number; (end = this.readRow(text, start, rows)) !== INCOMPLETE;) start = end;
    this.rest = text.slice(start);
    this.tried = this.rest.length;
    this.rowCount += rows.length;
    return rows;
  }

  /** Returns where the next row starts. */
  private readRow(text: string, start: number, rows: Row[]): number {
    const { delimiter } = this;
    const { length } = text;
    const cells: (string | undefined)[] = [];
    let at = start;
    let code = 0;
    this.lineBreaks = 0;
    do {
      while (at < length && (code = text.charCodeAt(at)) === SPACE && code !== delimiter) {
        at++;
        this.tidy = false;
      }
      const afterQuotes = at < length && code === QUOTE ? this.readQuoted(text, at, cells) : NOT_QUOTED;
      if (afterQuotes === INCOMPLETE) return INCOMPLETE;
      if (afterQuotes === NOT_QUOTED) {
        const first = at;
        while (at < length && (code = text.charCodeAt(at)) !== delimiter && code !== LF && code !== CR) at++;
        if (at === length) return INCOMPLETE;
        let end = at;
        while (end > first && text.charCodeAt(end - 1) === SPACE) end--;
        if (end < at) this.tidy = false;
        cells.push(end > first ? text.slice(first, end) : undefined);
      } else {
        code = text.charCodeAt((at = afterQuotes));
      }
      at++;
    } while (code === delimiter);
    if (code === CR && at === length) return INCOMPLETE;
    if (cells[0] !== undefined || cells.some((cell) => cell !== undefined)) rows.push({ line: this.line, cells });
    else this.tidy = false;
    this.line += this.lineBreaks + 1;
    const lineEnd = code === CR && text.charCodeAt(at) === LF ? CR + LF : code;
    if (lineEnd !== (this.lineEnd ||= lineEnd)) this.tidy = false;
    return lineEnd === CR + LF ? at + 1 : at;
  }

  /** Returns where the cell ends. One that goes on after its closing quote is taken as it stands. */
  private readQuoted(text: string, open: number, cells: (string | undefined)[]): number {
    let close = text.indexOf('"', open + 1);
    while (close >= 0 && text[close + 1] === '"') close = text.indexOf('"', close + 2);
    if (close < 0) return INCOMPLETE;
    let end = close + 1;
    while (text[end] === ' ' && this.delimiter !== SPACE) end++;
    if (end === text.length) return INCOMPLETE;
    const code = text.charCodeAt(end);
    if (code !== this.delimiter && code !== LF && code !== CR) return NOT_QUOTED;
    let cell = text.slice(open + 1, close);
    if (/["\r\n]/.test(cell)) {
      this.lineBreaks += cell.match(/\r\n?|\n/g)?.length ?? 0;
      cell = cell.replaceAll('""', '"');
    }
    cells.push(cell || undefined);
    return end;
  }
}
