/** CSV, TSV and text with aligned columns. */
import { isAnnotated, readAnnotated } from './annotated-csv.ts';
import { LINE_END, RowCutter } from './delimited-rows.ts';
import { ANY_GAP, findDelimiter } from './delimiter.ts';
import { readGrid } from './grid.ts';
import { MAX_ROW_CHARACTERS, type InputFile } from './input.ts';
import { SAMPLE_LINES } from './layout.ts';
import { ImportError, type Note, type ReadOptions, type Row, type Source } from './source.ts';

const PLAIN_DELIMITER = /^[,;|\t]$/;

async function readSample(file: InputFile, { encoding, header = 0 }: ReadOptions): Promise<string> {
  let sample = '';
  let lines = 0;
  for await (const text of file.text(encoding)) {
    sample += text;
    lines += text.match(LINE_END)?.length ?? 0;
    if (lines > header + SAMPLE_LINES || sample.length > MAX_ROW_CHARACTERS / 2) return sample;
  }
  return `${sample}\n`;
}

export async function readDelimited(file: InputFile, usual: string, options: ReadOptions, note: Note): Promise<Source> {
  const text = await readSample(file, options);
  const delimiter = options.delimiter === 'spaces' ? ANY_GAP : (options.delimiter ?? findDelimiter(text, usual));
  const sample = new RowCutter(delimiter).push(text);
  if (sample.length === 0 && text.includes('"')) throw new ImportError('a quote is opened and never closed.');
  let cutter = new RowCutter(delimiter);
  async function* rows(): AsyncIterable<Row[]> {
    const current = (cutter = new RowCutter(delimiter));
    for await (const piece of file.text(options.encoding)) yield current.push(piece);
    yield current.finish();
  }
  if (options.header === undefined && isAnnotated(sample)) return readAnnotated(rows, options, note);
  const source = await readGrid({ sample, rows, semicolons: delimiter === ';' }, options, note);
  const isWhole =
    cutter.tidy && source.wholeRows === cutter.rowCount - 1 && file.encoding(options.encoding) === 'utf-8';
  if (!isWhole || typeof delimiter !== 'string' || !PLAIN_DELIMITER.test(delimiter)) return source;
  return { ...source, verbatim: { delimiter, bytes: () => file.bytes() } };
}
