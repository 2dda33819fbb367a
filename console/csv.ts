/** CSV that a spreadsheet can open without running anything in it. */
import { cellsOf, type Cell, type Result } from './messages.ts';

/** Excel takes the file for UTF-8 only if it starts with this. */
const BYTE_ORDER_MARK = '\ufeff';
const FORMULA = /^(?:[\t\r\n]|\s*[-+=@＝＋－＠])/;
const NUMBER = /^[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?$/i;

/** An apostrophe makes text of what would be a formula. NULL is an empty field, and the empty string is quoted. */
function field(cell: Cell, isText: boolean): string {
  if (cell === null || !isText) return cell ?? '';
  const guard = FORMULA.test(cell) && !NUMBER.test(cell) ? "'" : '';
  return `"${guard}${cell.replaceAll('"', '""')}"`;
}

export function downloadCsv({ columns, rows }: Result): void {
  const isText = columns.map(({ kind }) => kind !== 'number' && kind !== 'time');
  const header = columns.map(({ name }) => field(name, true));
  const records = rows.map((row) => cellsOf(row).map((cell, at) => field(cell, isText[at])));
  const text = [header, ...records].map((fields) => `${fields.join(',')}\r\n`).join('');
  const href = URL.createObjectURL(new Blob([BYTE_ORDER_MARK, text], { type: 'text/csv' }));
  Object.assign(document.createElement('a'), { href, download: 'result.csv' }).click();
  URL.revokeObjectURL(href);
}
