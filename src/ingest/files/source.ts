/** What every kind of file gives the importer. A file is read twice: once to learn its columns, once to load it. */
import type { DateOrder, Epoch } from './dates.ts';
import type { DecimalMark } from './numbers.ts';

export const FORMATS = ['csv', 'tsv', 'jsonl', 'parquet', 'xlsx', 'lp'] as const;
export type Format = (typeof FORMATS)[number];

export const CLOCK_CHANGES = ['in-order', 'earlier', 'later'] as const;

/** What the user may say outright. Whatever is absent is worked out from the file. */
export interface ReadOptions {
  readonly format?: Format;
  readonly encoding?: string;
  /** One character, or `spaces` for any run of them. */
  readonly delimiter?: string;
  readonly sheet?: string;
  /** The dotted path of the array that holds the rows of a JSON object. */
  readonly rowsAt?: string;
  /** The line of the column names, or 0 for none. */
  readonly header?: number;
  readonly skipLines?: readonly (readonly [first: number, last: number])[];
  readonly shortRows?: boolean;
  readonly totals?: 'skip' | 'keep';
  readonly null?: readonly string[];
  readonly decimal?: DecimalMark;
  readonly dateOrder?: DateOrder;
  readonly epoch?: Epoch;
  readonly clockChange?: (typeof CLOCK_CHANGES)[number];
}

/** A fault in a file or in the request, which the user can put right. */
export class ImportError extends Error {}

export interface Row {
  readonly line: number;
  /** A cell is undefined where the row has no value in that column. */
  readonly cells: readonly (string | undefined)[];
}

/** One value and where it stands, for a message. */
export interface Example {
  readonly line: number;
  readonly text: string;
}

/** Respells a cell as the server reads it. Undefined is NULL. */
export type CellReader = (cell: string, line: number) => string | undefined;

export const asItStands: CellReader = (cell) => cell;

export interface SourceColumn {
  /** As the file spells it; empty if the file gives none. */
  readonly name: string;
  /** Its place in `Row.cells`. */
  readonly position: number;
  /** The SQL type that holds all its values, as `format_type` prints it. Undefined when it has no values. */
  readonly type: string | undefined;
  /** Fails when the file does not settle how to read the values as this type. */
  readerFor(type: string): CellReader;
}

export interface Source {
  /** What `Row.line` counts. */
  readonly unit: 'line' | 'row';
  /** False when the columns are known only by their order. */
  readonly named: boolean;
  readonly columns: readonly SourceColumn[];
  /** Set when the file is plain CSV in UTF-8 that holds a header line and then exactly these columns and rows. */
  readonly verbatim?: { readonly delimiter: string; bytes(): AsyncIterable<Buffer> };
  rows(): AsyncIterable<readonly Row[]>;
}

/** Tells the user of something that was left out or decided for them. */
export type Note = (message: string) => void;

const MAX_SHOWN = 60;

/** Quotes and shortens a user's text, and removes anything that a terminal would act on. */
export function shown(text: string): string {
  const short = text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}...` : text;
  return JSON.stringify(short).replace(/\p{Cc}/gu, '?');
}

export function isSkipped({ skipLines }: ReadOptions, line: number): boolean {
  return skipLines !== undefined && skipLines.some(([first, last]) => line >= first && line <= last);
}
