/** Finds the table in the first rows of a file: its header, and what stands around that. */
import { ImportError, shown, type Row } from './source.ts';
import { isValue, MISSING } from './survey.ts';

/** How many lines are read to find the table, with any comments above it. */
export const SAMPLE_LINES = 1000;
const SAMPLE_ROWS = 200;
/** How far down a header is looked for. */
const HEADER_ROWS = 50;

/** The commonest number of cells. Titles and notes are rows of one cell, and count for less. */
export function usualWidth(rows: readonly Row[]): number {
  const scores = new Map<number, number>();
  for (const { cells } of rows)
    scores.set(cells.length, (scores.get(cells.length) ?? 0) + (cells.length > 1 ? 1 : 0.25));
  return [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]).at(0)?.[0] ?? 1;
}

export function isComment({ cells }: Row): boolean {
  return cells[0]?.[0] === '#';
}

export function filled({ cells }: Row): string[] {
  return cells.filter((cell) => cell !== undefined);
}

/** What the lower rows of a sample look like. */
class Body {
  readonly width: number;
  private readonly lastRow: Row['cells'];
  private readonly used: number[];
  /** The columns that mostly hold numbers, dates or booleans. */
  readonly typed: number[];

  constructor(rows: readonly Row[]) {
    // Remarks below a short table say nothing of its columns.
    const last = rows.findLastIndex((row) => filled(row).length > 1);
    const table = last > 0 && rows[last].cells.some(isValue) ? rows.slice(0, last + 1) : rows;
    const lower = table.slice(Math.floor(table.length / 2));
    this.lastRow = lower.at(-1)!.cells;
    this.width = usualWidth(lower);
    const columns = Array.from({ length: this.width }, (_, column) =>
      lower.flatMap(({ cells }) => cells[column] ?? []),
    );
    this.used = [...columns.keys()].filter((column) => columns[column].length > 0);
    this.typed = this.used.filter((column) => 2 * columns[column].filter(isValue).length >= columns[column].length);
  }

  isWide({ cells }: Row): boolean {
    const count = this.used.filter((column) => cells[column] !== undefined).length;
    // A table of an unnamed index and one column has half a header.
    return 2 * count > this.used.length || (2 * count === this.used.length && count > 0 && cells[0] === undefined);
  }

  hasValue({ cells }: Row): boolean {
    // Over numbers or dates, `t` is a name and not a boolean.
    const isName = (column: number): boolean => /^[tf]$/.test(cells[column]!) && /\d/.test(this.lastRow[column] ?? '');
    return this.typed.some((column) => isValue(cells[column]) && !isName(column));
  }

  /** Words stand where the body has values. */
  isHeading(row: Row): boolean {
    const isWord = (cell: string | undefined): boolean => cell !== undefined && !MISSING.test(cell);
    return this.isWide(row) && !this.hasValue(row) && this.typed.some((column) => isWord(row.cells[column]));
  }

  /** Such as `,°C,%`: short labels over the values, and nothing over the text. A rule of dashes counts too. */
  isUnits(row: Row): boolean {
    const isUnit = (cell: string | undefined, column: number): boolean =>
      cell === undefined ||
      /^(?:\[.*\]|[-=]{3,})$/.test(cell) ||
      (this.typed.includes(column) && cell.length <= 20 && (cell === '-' || !MISSING.test(cell)));
    return this.typed.length > 0 && !row.cells.some(isValue) && row.cells.every(isUnit);
  }
}

function findHeader(rows: readonly Row[], body: Body): number {
  const top = rows.slice(0, HEADER_ROWS);
  const firstWide = Math.max(
    0,
    top.findIndex((row) => body.isWide(row)),
  );
  if (body.typed.length === 0) return firstWide;
  const headings = [...top.keys()].filter((at) => body.isHeading(top[at]));
  const names = (at: number): number => new Set(filled(top[at])).size;
  // Details of an export may look like a header, but an empty row sets them apart and they have fewer names.
  const isSetApart = (at: number): boolean =>
    at > 0 &&
    top[at].line > top[at - 1].line + 1 &&
    top.slice(0, at).every((row) => !isValue(row.cells[0]) && (!row.cells[2] || 2 * filled(row).length <= names(at)));
  const [first = firstWide] = headings.filter(isSetApart).sort((a, b) => names(b) - names(a));
  if (!headings.includes(first)) {
    const { line } = top[first];
    throw new ImportError(
      `line ${line}: ${shown(filled(top[first]).join(' '))} looks like data, not like the names of columns. ` +
        `Give --header 0 if the file has no names, or --header LINE for the line that has them.`,
    );
  }
  // Names of groups of columns have gaps or repeats, and the columns' own names are below them.
  return headings.includes(first + 1) && names(first + 1) > names(first) ? first + 1 : first;
}

export interface Heading {
  /** Undefined in a file without a header. */
  readonly header?: Row;
  readonly units?: Row;
  /** The number of cells that a row must have. */
  readonly width: number;
  /** The columns that mostly hold numbers, dates or booleans. */
  readonly typed: readonly number[];
  /** Whether the file opens with comments. */
  readonly commented: boolean;
}

/** Takes the `#` off a comment that names the columns. Alone in its cell, it is a name only if the widths then agree. */
function uncommented({ line, cells }: Row, width: number): Row {
  const name = cells[0]!.replace(/^#+\s*/, '');
  if (name) return { line, cells: [name, ...cells.slice(1)] };
  return { line, cells: cells.length > width ? cells.slice(1) : cells };
}

/** The comments that open a file may end with its header, and a row of units. */
function headerInComments(comments: readonly Row[], rows: readonly Row[], body: Body): Row | undefined {
  const fitting = comments
    .map((row) => uncommented(row, body.width))
    .filter((row) => row.cells.length === body.width && body.isWide(row));
  if (body.typed.length === 0)
    return comments.length === 1 && !/^# \w+ /.test(comments[0].cells[0]!) ? fitting[0] : undefined;
  if (!body.hasValue(rows[0])) return undefined;
  const headings = fitting.filter((row) => body.isHeading(row));
  const [names, units] = headings.slice(-2);
  return units?.line === names?.line + 1 && units.cells.some((cell) => /[/%°]/.test(cell ?? ''))
    ? names
    : headings.at(-1);
}

/** `line` is where the user says that the header is, or 0 for nowhere. Only then may a row of units pass for data. */
export function findHeading(sample: readonly Row[], line: number | undefined): Heading {
  const start = sample.findIndex((row) => !isComment(row));
  // Where every row starts with `#`, that is part of a value.
  const comments = sample.slice(0, Math.max(0, start));
  const rows = sample.slice(comments.length, comments.length + SAMPLE_ROWS);
  const body = new Body(rows);
  const under = (header: Row | undefined, units?: Row): Heading => {
    const width = header ? header.cells.findLastIndex((name) => name !== undefined) + 1 : rows[0].cells.length;
    return { header, units, width, typed: body.typed, commented: comments.length > 1 };
  };
  if (line === 0) return under(undefined);
  if (line !== undefined) {
    const header = sample.find((row) => row.line === line);
    if (!header) throw new ImportError(`line ${line} is empty, or too far down to be the header.`);
    return under(isComment(header) ? uncommented(header, body.width) : header);
  }
  const commented = comments.length > 0 && headerInComments(comments, rows, body);
  if (commented) return under(commented);
  const at = findHeader(rows, body);
  const next = rows.at(at + 1);
  return under(rows[at], next && body.isUnits(next) ? next : undefined);
}
