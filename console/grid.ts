/** A table of any length, of which only the rows in view are in the page. */
import { element, fill, styled, watchSize } from './dom.ts';
import { cellsOf, type Cell, type Column, type Result } from './messages.ts';

const ROW_PIXELS = 26;
const SPARE_ROWS = 10;
/** Widths are judged by the first rows and the last. */
const SAMPLED_ROWS = 500;
const MAX_COLUMN_CHARACTERS = 60;
const MAX_SHOWN_CHARACTERS = 10_000;

function columnWidths({ columns, rows }: Result): string {
  const widths = columns.map(({ name }) => Math.max(name.length, 'NULL'.length));
  for (const row of new Set([...rows.slice(0, SAMPLED_ROWS), ...rows.slice(-SAMPLED_ROWS)]))
    cellsOf(row).forEach((cell, at) => (widths[at] = Math.max(widths[at], cell?.length ?? 0)));
  const limit = columns.length === 1 ? MAX_SHOWN_CHARACTERS : MAX_COLUMN_CHARACTERS;
  return [String(rows.length).length, ...widths].map((width) => `${Math.min(width, limit) + 4}ch`).join(' ');
}

function cellView(cell: Cell, { kind }: Column): HTMLElement {
  const text = cell?.slice(0, MAX_SHOWN_CHARACTERS) ?? 'NULL';
  const line = text.replace(/\r\n?|\n/g, '↵');
  return element('div', { className: cell === null ? `${kind} null` : kind, role: 'cell', title: text }, line);
}

/** The table starts at `scrolled`, and keeps it up to date. */
export function grid(result: Result, scrolled: ScrollToOptions): HTMLElement {
  const { columns, rows } = result;
  const gridTemplateColumns = columnWidths(result);
  const line = (label: string, cells: HTMLElement[], className = 'line'): HTMLElement =>
    styled(element('div', { className, role: 'row' }, element('div', 'ordinal', label), cells), {
      gridTemplateColumns,
      height: `${ROW_PIXELS}px`,
    });
  const names = columns.map(({ name, kind }) => element('div', { className: kind, role: 'columnheader' }, name));
  const body = styled(element('div', { role: 'rowgroup' }), { height: `${rows.length * ROW_PIXELS}px` });
  const view = element('div', { className: 'grid', role: 'table', tabIndex: 0 }, line('', names, 'line head'), body);
  const draw = (): void => {
    const first = Math.max(0, Math.floor(view.scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const shown = rows.slice(first, first + Math.ceil(view.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS);
    const cells = (row: Uint8Array): HTMLElement[] => cellsOf(row).map((cell, at) => cellView(cell, columns[at]));
    body.style.paddingTop = `${first * ROW_PIXELS}px`;
    fill(
      body,
      shown.map((row, at) => line(String(first + at + 1), cells(row))),
    );
  };
  view.onscroll = (): void => {
    Object.assign(scrolled, { left: view.scrollLeft, top: view.scrollTop });
    draw();
  };
  watchSize(view, () => {
    view.scrollTo(scrolled);
    draw();
  });
  return view;
}
