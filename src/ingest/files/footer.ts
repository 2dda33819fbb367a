/** Finds the rows at the end of a table that are not data: totals, and remarks such as who exported it. */
import { readDate } from './dates.ts';
import { lineBreaksIn } from './delimited-rows.ts';
import { filled } from './layout.ts';
import { ImportError, shown, type Note, type ReadOptions, type Row } from './source.ts';
import { isValue, MISSING } from './survey.ts';

/** How many rows from the end a footer is looked for. */
export const FOOTER_ROWS = 50;
const TOTALS = /^(?:grand )?(?:totals?|sum):?$/i;
/** A file that was cut off may end within a date or a time, which is no remark. */
const PART_OF_A_TIME = /^\d[\d\s:./+TZ-]*$/;

function firstColumn({ cells }: Row): number {
  return cells.findIndex((cell) => cell !== undefined);
}

function follows(row: Row, before: Row): boolean {
  return row.line === before.line + lineBreaksIn(before.cells) + 1;
}

/** Whether the rows from `start` on are surely a footer, may be one, or are data. */
function verdict(rows: readonly Row[], start: number, width: number): 'sure' | 'maybe' | undefined {
  const [before, first, footer] = [rows[start - 1], rows[start], rows.slice(start)];
  const label = first.cells[firstColumn(first)]!;
  const above = before.cells[firstColumn(first)];
  if (isValue(label) || MISSING.test(label) || label === '\\N' || label === above) return undefined;
  if (PART_OF_A_TIME.test(label)) return undefined;
  if (TOTALS.test(label) && footer.slice(1).every((row) => filled(row).length === 1))
    return isValue(above) ? 'sure' : 'maybe';
  if (width === 1 || footer.some(({ cells }) => isValue(cells[firstColumn(before)]))) return undefined;
  const isSetApart = !follows(first, before) && (start === 1 || follows(before, rows[start - 2]));
  const areRemarks = footer.every((row) => filled(row).length === 1) && filled(before).length > 1;
  if (firstColumn(first) !== firstColumn(before)) return undefined;
  if (!isValue(above)) {
    // Under words, a sentence stands out only in a table whose other rows all have values.
    const standsOut = label.includes(' ') && rows.slice(0, start).every(({ cells }) => cells.some(isValue));
    return areRemarks && (isSetApart || standsOut) ? 'maybe' : undefined;
  }
  const isUnderDate = readDate(above!) !== undefined;
  if (areRemarks && (isSetApart || isUnderDate || label.includes(' '))) return 'sure';
  return isSetApart || isUnderDate ? 'maybe' : undefined;
}

/** Takes the last rows of a table, and returns those that are data. */
export function withoutFooter(rows: Row[], width: number, { totals }: ReadOptions, note: Note): Row[] {
  if (totals === 'keep') return rows;
  for (let start = 1; start < rows.length; start++) {
    const found = verdict(rows, start, width);
    if (!found) continue;
    const { line } = rows[start];
    const label = shown(filled(rows[start])[0]);
    if (found === 'maybe' && !totals)
      throw new ImportError(
        `line ${line}: ${label} may start a footer or a row of totals. Give --totals skip or --totals keep.`,
      );
    note(
      `line ${line}: ${label} starts a footer or a row of totals, which is left out. To load it, give --totals keep.`,
    );
    return rows.slice(0, start);
  }
  return rows;
}
