/** CSV and TSV files. */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { Conventions } from './conventions.ts';
import { RowCutter } from './delimited-rows.ts';
import { MAX_ROW_CHARACTERS, type InputFile } from './input.ts';
import { findDelimiter, findHeading, sampleRows } from './layout.ts';
import {
  ImportError,
  isSkipped,
  shown,
  type CellReader,
  type Note,
  type ReadOptions,
  type Row,
  type Source,
} from './source.ts';
import { ColumnSurvey, isValue } from './survey.ts';

const SAMPLE_LINES = 300;
const TOTALS = /^(?:grand )?(?:totals?|sum):?$/i;
/** As PostgreSQL and MySQL write NULL. */
const NULL_MARKER = '\\N';
const PLAIN_DELIMITER = /^[,;|\t]$/;

interface Layout {
  readonly delimiter: string;
  /** Undefined in a file without a header. */
  readonly names: readonly (string | undefined)[] | undefined;
  readonly width: number;
  /** The last line that is not data. */
  readonly top: number;
}

async function readSample(file: InputFile, { encoding, header = 0 }: ReadOptions): Promise<string> {
  let sample = '';
  let lines = 0;
  for await (const text of file.text(encoding)) {
    sample += text;
    lines += text.match(/\r\n?|\n/g)?.length ?? 0;
    if (lines > header + SAMPLE_LINES || sample.length > MAX_ROW_CHARACTERS / 2) return sample;
  }
  return `${sample}\n`;
}

/** Neither a code fence around pasted text, nor the line that tells Excel the delimiter, nor one to be skipped. */
function isContent({ line, cells }: Row, options: ReadOptions): boolean {
  if (cells.length <= 2 && (/^```\w*$/.test(cells[0] ?? '') || (line === 1 && /^sep=.?$/i.test(cells[0] ?? ''))))
    return false;
  return !isSkipped(options, line);
}

async function readLayout(file: InputFile, usual: string, options: ReadOptions, note: Note): Promise<Layout> {
  const sample = await readSample(file, options);
  const delimiter = options.delimiter ?? findDelimiter(sample, usual);
  const rows = sampleRows(sample, delimiter).filter((row) => isContent(row, options));
  if (rows.length === 0)
    throw new ImportError(sample.includes('"') ? 'a quote is opened and never closed.' : 'it is empty.');
  if (rows.some(({ cells }) => cells.length > MAX_COLUMNS))
    throw new ImportError(`it has more than ${MAX_COLUMNS} columns.`);
  if (options.header === 0) return { delimiter, names: undefined, width: rows[0].cells.length, top: 0 };
  const { header, titles, units } = findHeading(rows, options.header);
  if (titles.length > 0) note(`the header is on line ${header.line}, and what is above it is left out (see --header).`);
  if (units) note(`line ${units.line} gives units and is left out. To load it, give --header ${header.line}.`);
  const width = header.cells.findLastIndex((name) => name !== undefined) + 1;
  return { delimiter, names: header.cells, width, top: (units ?? header).line };
}

function isNull(cell: string, declared: readonly string[] | undefined): boolean {
  return cell === NULL_MARKER || (declared !== undefined && declared.includes(cell));
}

function checkWidth({ line, cells }: Row, { names, width }: Layout, options: ReadOptions): void {
  const isShort = cells.length < width && !options.shortRows;
  if (!isShort && cells.slice(names?.length ?? width).every((cell) => cell === undefined)) return;
  const advice = isShort
    ? 'give --short-rows to fill it up with NULL'
    : 'put quotes around a value that holds the delimiter';
  throw new ImportError(
    `line ${line}: ${shown(cells.join(' '))} has ${cells.length} cells, where the table has ${width}. ` +
      `Give --skip-lines ${line} to leave it out, or ${advice}.`,
  );
}

/** A last row that starts with "Total" under a date or a number is surely no data. Under a word, it may be. */
function isTotals(last: Row, before: Row | undefined, { totals }: ReadOptions, note: Note): boolean {
  const column = last.cells.findIndex((cell) => cell !== undefined);
  const label = last.cells[column]!;
  if (totals === 'keep' || !before || !TOTALS.test(label) || before.cells[column] === label) return false;
  if (!totals && !isValue(before.cells[column]))
    throw new ImportError(
      `line ${last.line}: ${shown(label)} may start a row of totals. Give --totals skip or --totals keep.`,
    );
  note(`line ${last.line} gives totals and is left out. To load it, give --totals keep.`);
  return true;
}

async function* dataRows(
  file: InputFile,
  cutter: RowCutter,
  layout: Layout,
  options: ReadOptions,
  note: Note,
): AsyncIterable<Row[]> {
  const isData = (row: Row): boolean => row.line > layout.top && isContent(row, options);
  const checked = (rows: Row[]): Row[] => {
    for (const row of rows) if (row.cells.length !== layout.width) checkWidth(row, layout, options);
    return rows;
  };
  let lastTwo: Row[] = [];
  for await (const text of file.text(options.encoding)) {
    const rows = lastTwo.concat(cutter.push(text).filter(isData));
    lastTwo = rows.splice(-2);
    yield checked(rows);
  }
  const rows = lastTwo.concat(cutter.finish().filter(isData));
  if (rows.length > 0 && isTotals(rows.at(-1)!, rows.at(-2), options, note)) rows.pop();
  yield checked(rows);
}

function surveyRows(
  rows: readonly Row[],
  surveys: readonly ColumnSurvey[],
  nulls: readonly string[] | undefined,
): void {
  for (const { cells, line } of rows) {
    for (let column = 0; column < surveys.length; column++) {
      const cell = cells[column];
      if (cell !== undefined && !isNull(cell, nulls)) surveys[column].add(cell, line);
    }
  }
}

export async function readDelimited(file: InputFile, usual: string, options: ReadOptions, note: Note): Promise<Source> {
  const layout = await readLayout(file, usual, options, note);
  const { names, width, delimiter, top } = layout;
  const surveys = Array.from(
    { length: names?.length ?? width },
    () => new ColumnSurvey(options.decimal, options.dateOrder),
  );
  const cutter = new RowCutter(delimiter);
  let [count, allFull] = [0, true];
  for await (const rows of dataRows(file, cutter, layout, options, note)) {
    surveyRows(rows, surveys, options.null);
    count += rows.length;
    allFull &&= rows.every(({ cells }) => cells.length === surveys.length);
  }
  const isTidy = cutter.tidy && !options.null;
  const conventions = new Conventions(surveys, delimiter === ';', options, note);
  const all = surveys.map((survey, position) => {
    const name = names?.[position] ?? '';
    const readerFor = (type: string): CellReader => {
      const read = conventions.readerFor(name || `${position + 1}`, survey, type);
      return isTidy ? read : (cell, line) => (isNull(cell, options.null) ? undefined : read(cell, line));
    };
    return { name, position, type: conventions.typeOf(survey), readerFor };
  });
  const columns = all.filter(({ name, type }) => !names || name !== '' || type !== undefined);
  const isWhole = top === 1 && count === cutter.rowCount - 1 && allFull && columns.length === all.length;
  const isVerbatim = isTidy && isWhole && !options.encoding && PLAIN_DELIMITER.test(delimiter);
  return {
    unit: 'line',
    named: names !== undefined,
    columns,
    verbatim: isVerbatim ? { delimiter, bytes: () => file.bytes() } : undefined,
    rows: () => dataRows(file, new RowCutter(delimiter), layout, options, () => {}),
  };
}
