/**
 * Cuts delimited text into rows and cells. Any of LF, CRLF and CR ends a line. A quote is special only at the start of
 * a cell, and spaces around a cell count only inside quotes. Rows without any value are dropped.
 *
 * csv-parse implements those rules. Papa Parse is five times as fast but knows neither padding nor mixed line ends, so
 * its answer is taken only for a piece of text that has none.
 */
import { CsvError, parse } from 'csv-parse/sync';
import Papa from 'papaparse';
import { MAX_ROW_CHARACTERS } from './input.ts';
import { ImportError, type Row } from './source.ts';

/** A regular expression stands for the gaps between aligned columns, where quotes mean nothing. */
export type Delimiter = string | RegExp;
type Cells = (string | undefined)[];

export const LINE_END = /\r\n?|\n/g;
/** For each kind of line end, finds one of another kind. */
const OTHER_LINE_END = { '\n': /\r/, '\r': /\n/, '\r\n': /\r(?!\n)|(?<!\r)\n/ };
const SPACE = 0x20;

export function lineBreaksIn(cells: Readonly<Cells>): number {
  return cells.reduce((count, cell) => count + (cell?.match(LINE_END)?.length ?? 0), 0);
}

export class RowCutter {
  /** So far there is no backslash, padding or unusual quote, and one kind of line end: COPY finds these very cells. */
  tidy = true;
  rowCount = 0;
  private lineEnd: keyof typeof OTHER_LINE_END | undefined;
  private rest = '';
  private tried = 0;
  private line = 1;

  constructor(private readonly delimiter: Delimiter) {}

  /** Returns the rows that `more` completes. */
  push(more: string): Row[] {
    // Unlike `+`, this gives a string in one piece, which is quicker to scan.
    this.rest = [this.rest, more].join('');
    this.tidy &&= !more.includes('\\');
    // A long row is tried again only once its text has doubled.
    if (this.rest.length < 2 * this.tried) return [];
    const { rest } = this;
    // A CR at the very end may be half of a CRLF.
    const rows = this.cut(1 + Math.max(rest.lastIndexOf('\n'), rest.slice(0, -1).lastIndexOf('\r')));
    if (this.rest.length > MAX_ROW_CHARACTERS)
      throw new ImportError(`line ${this.line}: the row is longer than 16 MB. Is a quote left open?`);
    return rows;
  }

  finish(): Row[] {
    if (/[^\r\n]/.test(this.rest.slice(-1))) this.rest += this.lineEnd ?? '\n';
    const rows = this.cut(this.rest.length);
    if (this.rest) throw new ImportError(`line ${this.line}: a quote is opened and never closed.`);
    return rows;
  }

  /** Takes the whole rows before `end`, which is the end of a line. */
  private cut(end: number): Row[] {
    const { delimiter } = this;
    const text = this.rest.slice(0, end);
    const rows: Row[] = [];
    let open = '';
    if (typeof delimiter !== 'string') {
      for (const line of text.split(LINE_END).slice(0, -1)) this.add(line.trim().split(delimiter), rows);
    } else if (text) {
      const quick = this.cutQuickly(text, delimiter);
      if (quick) for (const cells of quick) this.add(cells, rows);
      else open = this.cutCarefully(text, delimiter, rows);
    }
    this.rest = open + this.rest.slice(end);
    this.tried = this.rest.length;
    this.rowCount += rows.length;
    return rows;
  }

  private add(cells: Cells, rows: Row[]): void {
    let filled = cells.length;
    for (let at = 0; at < cells.length; at++) {
      if (cells[at] !== '') continue;
      cells[at] = undefined;
      filled--;
    }
    if (filled > 0) rows.push({ line: this.line, cells });
    else this.tidy = false;
    this.line++;
  }

  private cutQuickly(text: string, delimiter: string): string[][] | undefined {
    const newline = (this.lineEnd ??= text.match(/\r\n?|\n/)![0] as '\n');
    if (OTHER_LINE_END[newline].test(text)) return undefined;
    const parser = new Papa.Parser({ delimiter, newline, fastMode: false });
    const { data, errors, meta } = parser.parse(text, 0, true) as Papa.ParseResult<string[]>;
    if (errors.length > 0 || meta.cursor < text.length) return undefined;
    const hasQuotes = text.includes('"');
    if (hasQuotes && data.length !== text.split(newline).length - 1) return undefined;
    for (const cells of data)
      for (const cell of cells)
        if (cell !== '' && (cell.charCodeAt(0) <= SPACE || cell.charCodeAt(cell.length - 1) <= SPACE)) return undefined;
    // To COPY, `""` is no NULL, and neither is a quote within a cell or a space after one what it is here.
    if (hasQuotes)
      this.tidy &&= !/""|"[^\S\r\n]/.test(text) && !data.some((cells) => cells.some((cell) => cell.includes('"')));
    return data;
  }

  /** Returns the text of a last row whose quote is still open. */
  private cutCarefully(text: string, delimiter: string, rows: Row[]): string {
    this.tidy = false;
    const rules = {
      delimiter,
      record_delimiter: ['\r\n', '\n', '\r'],
      trim: true,
      relax_quotes: true,
      relax_column_count: true,
    };
    for (let bytes = Buffer.from(text); ;) {
      let done = 0;
      try {
        parse(bytes, {
          ...rules,
          on_record: (cells: string[], read) => {
            this.add(cells, rows);
            this.line += lineBreaksIn(cells);
            done = read.bytes;
            return null;
          },
        });
        return '';
      } catch (error) {
        if (!(error instanceof CsvError)) throw error;
        const rest = bytes.toString('utf8', done);
        if (error.code === 'CSV_QUOTE_NOT_CLOSED') return rest;
        // A cell goes on after its closing quote, as in `"5" pipe`, so the quotes of this line are ordinary characters.
        const [line] = /^.*?(?:\r\n?|\n)/s.exec(rest)!;
        this.add(
          parse(line, { ...rules, quote: false })[0].map((cell) => cell.replace(/^"([^"]*)"$/, '$1')),
          rows,
        );
        bytes = bytes.subarray(done + Buffer.byteLength(line));
      }
    }
  }
}
