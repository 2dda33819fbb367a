/** Turns rows of cells, from delimited text or from a sheet, into a table: its header, its data and its types. */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { Conventions } from './conventions.ts';
import { FOOTER_ROWS, withoutFooter } from './footer.ts';
import { findHeading, isComment, type Heading } from './layout.ts';
import {
  ImportError,
  isSkipped,
  shown,
  type CellReader,
  type Note,
  type ReadOptions,
  type Row,
  type Source,
  type SourceColumn,
} from './source.ts';
import { ColumnSurvey, MISSING } from './survey.ts';

/** This is how PostgreSQL and MySQL write NULL. */
const NULL_MARKER = '\\N';

export interface Grid {
  /** The first rows, among which the header is looked for. */
  readonly sample: readonly Row[];
  /** Whether semicolons separate the cells, which suggests decimal commas. */
  readonly semicolons: boolean;
  rows(): AsyncIterable<readonly Row[]> | Iterable<readonly Row[]>;
}

export interface GridSource extends Source {
  /** Set if line 1 is the header and every row and column is loaded, with no cell missing. */
  readonly wholeRows: number | undefined;
}

/** Neither a code fence around pasted text, nor the line that tells Excel the delimiter, nor one to be skipped. */
function isContent({ line, cells }: Row, options: ReadOptions): boolean {
  if (cells.length <= 2 && (/^```\w*$/.test(cells[0] ?? '') || (line === 1 && /^sep=.?$/i.test(cells[0] ?? ''))))
    return false;
  return !isSkipped(options, line);
}

function readHeading(sample: readonly Row[], options: ReadOptions, note: Note): Heading {
  const rows = sample.filter((row) => isContent(row, options));
  if (rows.length === 0) throw new ImportError('it is empty.');
  if (rows.some(({ cells }) => cells.length > MAX_COLUMNS))
    throw new ImportError(`it has more than ${MAX_COLUMNS} columns.`);
  const heading = findHeading(rows, options.header);
  const { header, units } = heading;
  if (header && header.line > rows[0].line && options.header === undefined)
    note(`the header is on line ${header.line}, and what is above it is left out (see --header).`);
  if (units)
    note(`line ${units.line} holds units or a rule, and is left out. To load it, give --header ${header!.line}.`);
  return heading;
}

function checkWidth({ line, cells }: Row, { header, width }: Heading, options: ReadOptions): void {
  const isShort = cells.length < width && !options.shortRows;
  if (!isShort && cells.slice(header?.cells.length ?? width).every((cell) => cell === undefined)) return;
  const advice = isShort
    ? 'give --short-rows to fill it up with NULL'
    : 'put quotes around a value that holds the delimiter';
  throw new ImportError(
    `line ${line}: ${shown(cells.join(' '))} has ${cells.length} cells, where the table has ${width}. ` +
      `Give --skip-lines ${line} to leave it out, or ${advice}.`,
  );
}

/** Says why a row below the header is no data. A `#` may also start a value, such as a colour or a ticket's number. */
function interruption(row: Row, { header, width, typed, commented }: Heading): string | undefined {
  const { cells } = row;
  if (isComment(row) && !MISSING.test(cells[0]!)) {
    const isAmongValues = typed.includes(0) && (commented || /^#(?: |\d{4}-)/.test(cells[0]!));
    if (cells.length < width || isAmongValues) return 'is a comment';
  }
  if (
    header &&
    cells[0] === header.cells[0] &&
    typed.length > 0 &&
    cells.every((cell, at) => cell === header.cells[at])
  )
    return 'repeats the header';
  return undefined;
}

async function* dataRows(grid: Grid, heading: Heading, options: ReadOptions, note: Note): AsyncIterable<Row[]> {
  const top = (heading.units ?? heading.header)?.line ?? 0;
  const noted = new Set<string>();
  const isData = (row: Row): boolean => {
    if (row.line <= top || !isContent(row, options)) return false;
    const reason = interruption(row, heading);
    if (reason && noted.size < noted.add(reason).size)
      note(`line ${row.line} ${reason} and is left out, as are any more such lines.`);
    return !reason;
  };
  const checked = (rows: Row[]): Row[] => {
    for (const row of rows) if (row.cells.length !== heading.width) checkWidth(row, heading, options);
    return rows;
  };
  let last: Row[] = [];
  for await (const more of grid.rows()) {
    const rows = last.concat(more.filter(isData));
    last = rows.splice(-FOOTER_ROWS);
    yield checked(rows);
  }
  yield checked(withoutFooter(last, heading.width, options, note));
}

function isNull(cell: string, declared: readonly string[] | undefined): boolean {
  return cell === NULL_MARKER || (declared !== undefined && declared.includes(cell));
}

/** Learns the types of columns of text, which may appear as the rows go by. */
export class TextColumns {
  private readonly surveys: ColumnSurvey[] = [];
  private hasNullMarker = false;

  constructor(private readonly options: ReadOptions) {}

  add(rows: readonly Row[], width: number): void {
    const { surveys, options } = this;
    while (surveys.length < width) surveys.push(new ColumnSurvey(options.decimal, options.dateOrder));
    for (const { cells, line } of rows) {
      for (let column = 0; column < width; column++) {
        const cell = cells[column];
        if (cell === undefined) continue;
        if (isNull(cell, options.null)) this.hasNullMarker = true;
        else surveys[column].add(cell, line);
      }
    }
  }

  finish(names: Row['cells'], semicolons: boolean, note: Note): SourceColumn[] {
    const { surveys, options, hasNullMarker } = this;
    const conventions = new Conventions(surveys, semicolons, options, note);
    return surveys.map((survey, position) => {
      const name = names[position] ?? '';
      const readerFor = (type: string): CellReader => {
        const read = conventions.readerFor(name || `${position + 1}`, survey, type);
        return hasNullMarker ? (cell, line) => (isNull(cell, options.null) ? undefined : read(cell, line)) : read;
      };
      return { name, position, type: conventions.typeOf(survey), readerFor };
    });
  }
}

export async function readGrid(grid: Grid, options: ReadOptions, note: Note): Promise<GridSource> {
  const heading = readHeading(grid.sample, options, note);
  const { header } = heading;
  const width = header?.cells.length ?? heading.width;
  const text = new TextColumns(options);
  let [count, allFull] = [0, true];
  for await (const rows of dataRows(grid, heading, options, note)) {
    text.add(rows, width);
    count += rows.length;
    allFull &&= rows.every(({ cells }) => cells.length === width);
  }
  const all = text.finish(header?.cells ?? [], grid.semicolons, note);
  const columns = all.filter(({ name, type }) => !header || name !== '' || type !== undefined);
  return {
    unit: 'line',
    named: header !== undefined,
    columns,
    wholeRows: header?.line === 1 && allFull && columns.length === width ? count : undefined,
    rows: () => dataRows(grid, heading, options, () => {}),
  };
}
