/** Finds the table in the first lines of delimited text: its delimiter, its header, and what stands around that. */
import { RowCutter } from './delimited-rows.ts';
import { ImportError, shown, type Row } from './source.ts';
import { isValue, MISSING } from './survey.ts';

/** Of two that fit equally, the earlier is the less likely to be part of a value. */
const DELIMITERS = ['\t', ';', '|', ','];
const SAMPLE_ROWS = 200;
/** How far down a header is looked for. */
const HEADER_ROWS = 50;

export function sampleRows(sample: string, delimiter: string): Row[] {
  return new RowCutter(delimiter).push(sample).slice(0, SAMPLE_ROWS);
}

/** The commonest number of cells, and how well the rows agree on it. Titles and notes are rows of one cell. */
function usualWidth(rows: readonly Row[]): { width: number; score: number } {
  const scores = new Map<number, number>();
  for (const { cells } of rows)
    scores.set(cells.length, (scores.get(cells.length) ?? 0) + (cells.length > 1 ? 1 : 0.25));
  const [[width, score] = [1, 0]] = [...scores].sort((a, b) => b[1] - a[1] || b[0] - a[0]);
  return { width, score };
}

export function findDelimiter(sample: string, usual: string): string {
  const stated = /^"?sep=(.)"?[\r\n]/i.exec(sample);
  if (stated) return stated[1];
  const fits = DELIMITERS.map((delimiter) => ({ delimiter, ...usualWidth(sampleRows(sample, delimiter)) }))
    .filter(({ width }) => width > 1)
    .sort((a, b) => b.score - a.score);
  return fits[0]?.delimiter ?? usual;
}

function filled({ cells }: Row): string[] {
  return cells.filter((cell) => cell !== undefined);
}

/** What the lower rows of a sample look like. */
class Body {
  private readonly used: number[];
  /** The columns that mostly hold numbers, dates or booleans. */
  readonly typed: number[];

  constructor(rows: readonly Row[]) {
    const lower = rows.slice(Math.floor(rows.length / 2));
    const columns = Array.from({ length: usualWidth(lower).width }, (_, column) =>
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
    return this.typed.some((column) => isValue(cells[column]));
  }

  /** Words stand where the body has values. */
  isHeading(row: Row): boolean {
    const isWord = (cell: string | undefined): boolean => cell !== undefined && !MISSING.test(cell);
    return this.isWide(row) && !this.hasValue(row) && this.typed.some((column) => isWord(row.cells[column]));
  }

  /** Such as `,°C,%`: short labels over the values, and nothing over the text. */
  isUnits(row: Row): boolean {
    const isUnit = (cell: string | undefined, column: number): boolean =>
      cell === undefined ||
      /^\[.*\]$/.test(cell) ||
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
  // Details of an export may be as wide as a narrow table, but an empty row sets them apart.
  const isSetApart = (at: number): boolean =>
    at > 0 &&
    top[at].line > top[at - 1].line + 1 &&
    top.slice(0, at).every(({ cells }) => !isValue(cells[0]) && !cells[2]);
  const first = headings.find(isSetApart) ?? firstWide;
  if (!headings.includes(first)) {
    const { line } = top[first];
    throw new ImportError(
      `line ${line}: ${shown(filled(top[first]).join(' '))} looks like data, not like the names of columns. ` +
        `Give --header 0 if the file has no names, or --header LINE for the line that has them.`,
    );
  }
  // Names of groups of columns have gaps or repeats, and the columns' own names are below them.
  const names = (at: number): number => new Set(filled(top[at])).size;
  return headings.includes(first + 1) && names(first + 1) > names(first) ? first + 1 : first;
}

export interface Heading {
  readonly header: Row;
  /** The rows above the header. */
  readonly titles: readonly Row[];
  readonly units: Row | undefined;
}

/** `line` is where the user says that the header is. Only then may a row of units pass for data. */
export function findHeading(rows: readonly Row[], line: number | undefined): Heading {
  if (line !== undefined) {
    const header = rows.find((row) => row.line === line);
    if (!header) throw new ImportError(`line ${line} is empty, or too far down to be the header.`);
    return { header, titles: [], units: undefined };
  }
  const body = new Body(rows);
  const at = findHeader(rows, body);
  const next = rows.at(at + 1);
  return { header: rows[at], titles: rows.slice(0, at), units: next && body.isUnits(next) ? next : undefined };
}
