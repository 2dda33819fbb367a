/** Finds what separates the cells in the first lines of a text file. */
import { RowCutter, type Delimiter } from './delimited-rows.ts';
import { filled, usualWidth } from './layout.ts';
import type { Row } from './source.ts';
import { isValue } from './survey.ts';

/** Of two that fit equally, the earlier is the less likely to be part of a value. */
const DELIMITERS = ['\t', ';', '|', ','];
export const ANY_GAP = /\s+/;
/** Where columns are this far apart, a single space belongs to a value. */
const WIDE_GAP = /\s{2,}/;
const SAMPLE_LINES = 200;

/**
 * The most rows of one width that no row of a single cell interrupts. A table is such a block, header included, whereas
 * the commas of its numbers or of a preamble make only pieces of one.
 */
function largestBlock(rows: readonly Row[]): number {
  const counts = new Map<number, number>();
  let largest = 0;
  for (const { cells } of rows) {
    if (cells.length === 1) counts.clear();
    else largest = Math.max(largest, counts.set(cells.length, (counts.get(cells.length) ?? 0) + 1).get(cells.length)!);
  }
  return largest;
}

/** Spaces also lie within sentences and timestamps, and beside other delimiters. */
function isAligned(rows: readonly Row[], gap: RegExp): boolean {
  const lower = rows.slice(Math.floor(rows.length / 2));
  const cells = lower.flatMap(filled);
  const words = cells.filter((cell) => !isValue(cell));
  if (lower.some((row) => isValue(filled(row).join(' ')) && row.cells.length > 1)) return false;
  if (2 * words.filter((word) => /[\t;|,]/.test(word)).length >= lower.length) return false;
  if (gap !== WIDE_GAP) return 2 * words.length <= cells.length;
  // Blank cells leave the rows of a table with different widths.
  return 2 * largestBlock(lower) > lower.length || rows.every((row) => row.cells.length > 1);
}

export function findDelimiter(sample: string, usual: string): Delimiter {
  const stated = /^"?sep=(.)"?[\r\n]/i.exec(sample);
  if (stated) return stated[1];
  const lines = sample.replace(/^#.*/gm, '').split(/[\r\n]+/, SAMPLE_LINES);
  const start = `${lines.join('\n')}\n`;
  const fits = [...DELIMITERS, WIDE_GAP, ANY_GAP]
    .map((delimiter) => ({ delimiter, rows: new RowCutter(delimiter).push(start) }))
    .filter(
      ({ delimiter, rows }) => usualWidth(rows) > 1 && (typeof delimiter === 'string' || isAligned(rows, delimiter)),
    )
    .map(({ delimiter, rows }) => ({ delimiter, rows, score: largestBlock(rows) }));
  const separated = fits.filter(({ delimiter }) => typeof delimiter === 'string');
  // Spaces count only where no delimiter fits every row, or where the commas are those of decimals.
  const isSure = ({ delimiter, rows }: (typeof fits)[number]): boolean =>
    delimiter !== ',' || !rows.some((row) => filled(row).some((cell) => WIDE_GAP.test(cell)));
  const [best] = (separated.some(isSure) ? separated : fits).sort((a, b) => b.score - a.score);
  return best?.delimiter ?? usual;
}
