/** A titled table that is brought up to date in place, so that focus, selection and scrolling stay as they are. */
import { element, emptyNote, fill } from './dom.ts';
import { cellsOf, type Cell, type Result } from './messages.ts';

export interface TableOptions {
  /** Is shown when there are no rows. */
  readonly nothing?: string;
  /** Explains the figures, beside the title. */
  readonly remark?: string;
  /** Columns of SQL or raw data, by name. */
  readonly code?: readonly string[];
  /** Makes the control at the end of a row. `cells` gives the row as it is at the time. */
  readonly action?: (cells: () => Cell[]) => HTMLElement;
}

interface Line {
  readonly element: HTMLTableRowElement;
  cells: Cell[];
}

/** Groups the digits of an amount, and leaves identifiers alone. */
function cellText(cell: Cell, name: string, kind: string): string {
  return cell !== null && kind === 'number' && name !== 'pid'
    ? cell.replace(/(?<!\.\d*)\B(?=(?:\d{3})+\b)/g, ',')
    : (cell ?? '');
}

export class LiveTable {
  readonly element: HTMLElement;
  private readonly head = element('tr', '');
  private readonly body = element('tbody', '');
  private readonly table = element('table', { hidden: true }, element('thead', '', this.head), this.body);
  private readonly note: HTMLElement;
  /** A row is known by its first cell, and by its rank among those with the same one. */
  private lines = new Map<string, Line>();

  constructor(
    title: string,
    private readonly options: TableOptions = {},
  ) {
    this.note = Object.assign(emptyNote(options.nothing ?? ''), { hidden: true });
    const heading = element('div', 'bar heading', element('h2', '', title), element('span', 'muted', options.remark));
    this.element = element('section', { ariaLabel: title }, heading, element('div', 'card', this.table, this.note));
  }

  /** Undefined stands for no rows. */
  show(result: Result | undefined): void {
    const { columns = [], rows = [] } = result ?? {};
    const { action, code = [] } = this.options;
    const classes = columns.map(({ name, kind }) =>
      code.includes(name) ? 'code' : /size$/.test(name) ? 'number' : kind,
    );
    this.note.hidden = !(this.table.hidden = rows.length === 0);
    if (!this.head.hasChildNodes() && result)
      fill(
        this.head,
        columns.map(({ name }, at) => element('th', classes[at], name.replaceAll('_', ' '))),
        action && element('th', 'action'),
      );

    const newLine = (cells: Cell[]): Line => {
      const line = {
        cells,
        element: element(
          'tr',
          '',
          classes.map((name) => element('td', name)),
        ),
      };
      if (action)
        line.element.append(
          element(
            'td',
            'action',
            action(() => line.cells),
          ),
        );
      return line;
    };
    const lines = new Map<string, Line>();
    for (const cells of rows.map(cellsOf)) {
      let key = String(cells[0]);
      while (lines.has(key)) key += '\0';
      const line = Object.assign(this.lines.get(key) ?? newLine(cells), { cells });
      lines.set(key, line);
      columns.forEach(({ name, kind }, at) => {
        const [cell, text] = [line.element.cells[at], cellText(cells[at], name, kind)];
        if (cell.textContent !== text) cell.textContent = text;
      });
    }
    for (const [key, line] of this.lines) if (!lines.has(key)) line.element.remove();
    this.lines = lines;
    this.order([...lines.values()].map((line) => line.element));
  }

  /** A row that is moved loses the focus, so that is given back. */
  private order(rows: readonly HTMLElement[]): void {
    const focused = document.activeElement as HTMLElement | null;
    rows.forEach(
      (row, at) => this.body.children[at] === row || this.body.insertBefore(row, this.body.children[at] ?? null),
    );
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
  }
}
