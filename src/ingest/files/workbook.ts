/** Excel's .xlsx files. The library holds a whole workbook in memory, so its size is limited. */
import readWorkbook, { type Sheet } from 'read-excel-file/node';
import { readGrid } from './grid.ts';
import { SAMPLE_LINES } from './layout.ts';
import { ImportError, shown, type Note, type ReadOptions, type Row, type Source } from './source.ts';
import { damaged, zipEntries, zipEntryBytes } from './unpack.ts';

const MAX_XML_BYTES = 200 * 2 ** 20;
const BATCH_ROWS = 4096;
const DAY = 86_400_000;
/** A cell that holds only a time of day comes as a time on this day. */
const DAY_ZERO = Date.UTC(1899, 11, 30);

/** Reading the parts through also checks their checksums and stated sizes, which the library does not. */
async function checkArchive(path: string): Promise<void> {
  const parts = (await zipEntries(path)).filter(({ fileName }) => /\.(?:xml|rels)$/.test(fileName));
  if (!parts.some(({ fileName }) => fileName === 'xl/workbook.xml'))
    throw new ImportError(
      'it is a zip archive within another, or not an .xlsx workbook. Unpack it, or save it as CSV.',
    );
  if (parts.reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0) > MAX_XML_BYTES)
    throw new ImportError('the workbook unpacks to more than 200 MB. Save the sheet as CSV.');
  for (const part of parts) for await (const chunk of zipEntryBytes(path, part)) void chunk;
}

function chooseSheet(sheets: readonly Sheet[], name: string | undefined): Sheet {
  const used = sheets.filter(({ data }) => data.length > 0);
  const chosen = name === undefined ? used : sheets.filter(({ sheet }) => sheet === name);
  if (chosen.length === 1) return chosen[0];
  if (used.length === 0) throw new ImportError('it is empty.');
  throw new ImportError(
    `it has the sheets ${used.map(({ sheet }) => shown(sheet)).join(', ')}. Choose one with --sheet.`,
  );
}

/** A sheet counts days in floating point and the library rounds down, so a whole second may come a millisecond early. */
function millisOf(date: Date): number {
  return date.getTime() + Number(date.getUTCMilliseconds() === 999);
}

function dateText(millis: number, isTimeOfDay: boolean, hasClock: boolean): string {
  const [day, clock] = new Date(millis)
    .toISOString()
    .replace(/(?:\.000)?Z$/, '')
    .split('T');
  return isTimeOfDay ? clock : hasClock ? `${day} ${clock}` : day;
}

function rowsOf({ data }: Sheet, { decimal = '.' }: ReadOptions): Row[] {
  const textOf = (value: unknown): string | undefined => {
    if (typeof value === 'number') return String(value).replace('.', decimal);
    if (!(value instanceof Date)) return value === null || value === '' ? undefined : String(value);
    const millis = millisOf(value);
    return dateText(millis, millis >= DAY_ZERO && millis < DAY_ZERO + DAY, millis % DAY !== 0);
  };
  return data
    .map((values, at) => ({ line: at + 1, cells: values.map(textOf) }))
    .filter(({ cells }) => cells.some((cell) => cell !== undefined));
}

export async function readWorkbookFile(path: string, options: ReadOptions, note: Note): Promise<Source> {
  await checkArchive(path);
  const sheets = await readWorkbook(path).catch((error) => Promise.reject(damaged('.xlsx', error)));
  const all = rowsOf(chooseSheet(sheets, options.sheet), options);
  function* rows(): Iterable<Row[]> {
    for (let at = 0; at < all.length; at += BATCH_ROWS) yield all.slice(at, at + BATCH_ROWS);
  }
  const sample = all.slice(0, (options.header ?? 0) + SAMPLE_LINES);
  return readGrid({ sample, rows, semicolons: false }, { decimal: '.', ...options }, note);
}
