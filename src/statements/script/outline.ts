/**
 * Divides a text into statements, and finds the lists of rows that can be lifted out of them.
 *
 * A parse tree takes some fifty times the memory of its text, so the parser gets a skeleton in which a few rows stand
 * for the list. The rows themselves become vectors when the statement runs (`lifted-rows.ts`):
 *
 *     INSERT INTO t VALUES (1, 'a', DEFAULT), (2, 'b', DEFAULT), ... RETURNING id
 *     INSERT INTO t VALUES (NULL,NULL,DEFAULT) RETURNING id
 */
import { Cell, CellReader } from './cells.ts';
import { Lexer, Token } from './lexer.ts';

/** A list is converted in slices of about this size, between which other connections get their turns. */
const SLICE_BYTES = 16 * 1024;
/**
 * A list is lifted from these sizes on. A shorter one stays in the plan, where the optimizer can use its values, and
 * where the statement's template can hold its expressions. An INSERT's list of plain literals is always lifted.
 */
const LIFTED_FROM_BYTES = { insert: 8 * 1024, values: 64 * 1024, in: 256 * 1024 };
/** A column may have this many different expressions and casts, and still be represented in a skeleton. */
const MAX_SAMPLES = 200;
const QUERY_WORDS = ['insert', 'select', 'with', 'update', 'delete', 'values'];

export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface Slice extends Span {
  readonly rows: number;
}

export interface RowList extends Slice {
  /** The rows of an INSERT take their types from its columns. An IN list has one bare item for each row. */
  readonly kind: keyof typeof LIFTED_FROM_BYTES;
  readonly slices: readonly Slice[];
  /** These are some of the casts that follow its literals, such as `::timestamptz`. */
  readonly casts: readonly string[];
  /** This text takes its place in the skeleton. It has an item of each type that any column has. */
  readonly standIn: string;
}

/** This is one statement with its semicolon, or the rest of the text from a function whose body has semicolons. */
export interface StatementSpan extends Span {
  readonly lists: readonly RowList[];
  /** The number of tokens that the skeleton has, or more. */
  readonly tokens: number;
}

function sampleOf(cells: CellReader, bytes: Buffer): string {
  const { kind, start, end } = cells;
  if (kind === Cell.Null || kind === Cell.String) return end === cells.literalEnd ? 'NULL' : `NULL${cells.cast}`;
  const text = bytes.toString('utf8', start, end);
  if (kind !== Cell.Number) return text;
  if (!/^-?\d{1,30}$/.test(text)) return '0.5';
  const fits = (bits: number): boolean => BigInt.asIntN(bits, BigInt(text)) === BigInt(text);
  return text.length < 10 || fits(32) ? '0' : fits(64) ? `${2 ** 32}` : '0.5';
}

class ListReader {
  private readonly cells: CellReader;
  private readonly samples: Set<string>[] = [];
  /** For each column of an INSERT, this says whether any row gives it a value. */
  private readonly given: boolean[] = [];
  private readonly casts = new Set<string>();
  private hasExpressions = false;
  private isTooVaried = false;

  constructor(
    private readonly lexer: Lexer,
    private readonly kind: RowList['kind'],
  ) {
    this.cells = new CellReader(lexer);
  }

  /** Starts on the list's first parenthesis, and stops on the token after its last row. */
  read(): RowList | undefined {
    const { lexer, cells, kind } = this;
    const slices: Slice[] = [];
    let [start, rows, total, more] = [-1, 0, 0, true];
    while (more) {
      const opening = lexer.start;
      more = kind === 'in' ? this.cell(0) : this.row();
      if (cells.isIrregular || this.isTooVaried) return undefined;
      const end = kind === 'in' ? cells.end : lexer.end;
      if (start < 0) start = kind === 'in' ? cells.start : opening;
      if (kind !== 'in') more = lexer.next() === Token.Comma && lexer.next() === Token.Open && lexer.startsWith('(');
      [rows, total] = [rows + 1, total + 1];
      if (more && end - start < SLICE_BYTES) continue;
      slices.push({ start, end, rows });
      [start, rows] = [-1, 0];
    }
    const span = { start: slices[0].start, end: slices.at(-1)!.end };
    const isPlainInsert = kind === 'insert' && !this.hasExpressions;
    if (!isPlainInsert && span.end - span.start < LIFTED_FROM_BYTES[kind]) return undefined;
    return { ...span, kind, rows: total, slices, casts: [...this.casts], standIn: this.standIn() };
  }

  private row(): boolean {
    const last = this.given.length === 0 ? Infinity : this.given.length - 1;
    // The binder refuses a row that is longer than the first.
    for (let column = 0; this.cell(Math.min(column, last)); column++);
    return true;
  }

  private cell(column: number): boolean {
    const { cells } = this;
    const more = cells.next();
    this.hasExpressions ||= cells.kind === Cell.Expression;
    this.given[column] ||= cells.kind !== Cell.Default;
    if (cells.kind !== Cell.Expression && cells.end > cells.literalEnd && this.casts.size < MAX_SAMPLES)
      this.casts.add(cells.cast);
    if (this.kind !== 'insert')
      this.isTooVaried ||=
        (this.samples[column] ??= new Set()).add(sampleOf(cells, this.lexer.bytes)).size > MAX_SAMPLES;
    return more;
  }

  private standIn(): string {
    if (this.kind === 'insert') return `(${this.given.map((isGiven) => (isGiven ? 'NULL' : 'DEFAULT')).join()})`;
    const columns = this.samples.map((samples) => [...samples]);
    // The binder treats a list of one item, or of one row, in a way of its own.
    const length = Math.max(2, ...columns.map((samples) => samples.length));
    const rows = Array.from({ length }, (_, row) => columns.map((samples) => samples[row] ?? samples[0]).join());
    return this.kind === 'in' ? rows.join() : rows.map((row) => `(${row})`).join();
  }
}

function opensQuery({ bytes, end }: Lexer): boolean {
  const ahead = new Lexer(bytes, end);
  ahead.next();
  return ahead.is('select') || ahead.is('with') || ahead.is('values');
}

/** Starts on the part's first token, and stops on its semicolon or at the end. */
function readPart(lexer: Lexer, start: number, lifts: boolean): StatementSpan {
  const lists: RowList[] = [];
  const isQuery = lifts && QUERY_WORDS.some((word) => lexer.is(word));
  let [mayInsert, splits, firstToken] = [lexer.is('insert'), true, lexer.tokens];
  while (lexer.token !== Token.End && !(lexer.token === Token.Semicolon && splits && lexer.depth <= 0)) {
    const word = lexer.is('values') ? 'values' : lexer.is('in') ? 'in' : undefined;
    mayInsert &&= !lexer.is('select');
    splits &&= !lexer.is('atomic');
    const { depth } = lexer;
    lexer.next();
    if (!word || !isQuery || !splits || !lexer.startsWith('(') || opensQuery(lexer)) continue;
    const before = lexer.tokens;
    const list = new ListReader(lexer, word === 'values' && mayInsert && depth === 0 ? 'insert' : word).read();
    mayInsert = false;
    if (!list) continue;
    lists.push(list);
    firstToken += lexer.tokens - before - list.standIn.length;
  }
  return { start, end: lexer.end, lists, tokens: lexer.tokens - firstToken };
}

/** Without `lifts`, no part has lists. */
export function* outline(bytes: Buffer, { start, end }: Span, lifts = true): Generator<StatementSpan> {
  const lexer = new Lexer(bytes, start, end);
  for (let from = start; lexer.next() !== Token.End; from = lexer.end) yield readPart(lexer, from, lifts);
}

export function countStatements(text: string): number {
  const bytes = Buffer.from(text);
  // An empty statement is a semicolon alone.
  return [...outline(bytes, { start: 0, end: bytes.length }, false)].filter(({ tokens }) => tokens > 0).length;
}
