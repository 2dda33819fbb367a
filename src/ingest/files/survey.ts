/** Learns from every cell of a column which type holds them all, and which conventions they could follow. */
import { isIPv4 } from 'node:net';
import { DATE_LENGTH, DATE_ORDERS, DOUBTFUL_CLOCK, PLAIN_DATE, readClock, readDate, type DateOrder } from './dates.ts';
import { DECIMAL_MARKS, NumberRange, Plain, plainNumber, readNumber, type DecimalMark } from './numbers.ts';
import type { Example } from './source.ts';

/** What stands for a missing value among numbers, dates or booleans. Among text, `NA` is Namibia. */
export const MISSING = /^(?:#?n\/a|na|null|none|nil|--?|[–—]|#(?:div\/0!|value!|ref!|num!|null!|name\?))$/i;
/** A capital F alone is more often a sex or a scale of temperature. */
const BOOLEAN = /^(?:true|True|TRUE|false|False|FALSE|t|f)$/;
const EITHER_MARK = /^-?[1-9]\d{0,2}\.\d{3}$/;
/** With this many cells of plain text, and more of them than of anything else, the rest need no look. */
const ENOUGH_TEXT = 100;

export type Kind = 'number' | 'date' | 'clock' | 'boolean' | 'missing' | 'text';

export function isValue(cell: string | undefined): boolean {
  if (cell === undefined) return false;
  const isNumber = DECIMAL_MARKS.some((mark) => readNumber(cell, mark) !== undefined);
  return isNumber || BOOLEAN.test(cell) || readDate(cell) !== undefined || readClock(cell) !== undefined;
}

/** Narrows down a convention, such as the decimal mark, that all of a column's values must share. */
export class Convention<Choice extends string> {
  /** A value that the choices still possible read differently. */
  doubt: (Example & { readonly readings: Readonly<Record<Choice, string | undefined>> }) | undefined;
  /** A value that fits none of the choices that the values before it left. */
  conflict: Example | undefined;

  constructor(public possible: readonly Choice[]) {}

  add(readings: Readonly<Record<Choice, string | undefined>>, text: string, line: number): void {
    const fitting = this.possible.filter((choice) => readings[choice] !== undefined);
    if (fitting.length === 0) return void (this.conflict ??= { text, line });
    this.possible = fitting;
    const differ = (all: typeof readings): boolean => fitting.some((choice) => all[choice] !== all[fitting[0]]);
    if (!this.doubt || !differ(this.doubt.readings))
      this.doubt = differ(readings) ? { text, line, readings } : undefined;
  }
}

export class ColumnSurvey {
  readonly counts: Record<Kind, number> = { number: 0, date: 0, clock: 0, boolean: 0, missing: 0, text: 0 };
  readonly first: Partial<Record<Kind, Example>> = {};
  readonly marks: Convention<DecimalMark>;
  readonly orders: Convention<DateOrder>;
  readonly ranges = { '.': new NumberRange(), ',': new NumberRange() };
  hasClock = false;
  hasSureClock = false;
  /** Whether the server reads every cell as it stands. */
  plain = true;

  constructor(mark: DecimalMark | undefined, order: DateOrder | undefined) {
    this.marks = new Convention(mark ? [mark] : DECIMAL_MARKS);
    this.orders = new Convention(order ? [order] : DATE_ORDERS);
  }

  /** The commonest kind of value, if the column has any but text. */
  get valueKind(): Kind | undefined {
    const { counts } = this;
    const kinds = (['number', 'date', 'clock', 'boolean'] as const).filter((kind) => counts[kind] > 0);
    return kinds.sort((a, b) => counts[b] - counts[a])[0];
  }

  /** The first cell that keeps the column from being of `valueKind`. */
  get oddOne(): Example | undefined {
    const { valueKind, first } = this;
    const others = Object.entries(first).filter(([kind]) => kind !== valueKind && kind !== 'missing');
    return others.map(([, example]) => example).sort((a, b) => a.line - b.line)[0];
  }

  add(cell: string, line: number): void {
    const { counts, marks } = this;
    if (counts.number > 0) {
      const plain = plainNumber(cell);
      const isKnown =
        plain === Plain.Decimal &&
        (marks.possible.length === 1 ? marks.possible[0] === '.' : marks.doubt && EITHER_MARK.test(cell));
      if (isKnown) this.ranges['.'].fractional = true;
      if (isKnown || plain === Plain.Integer) return void counts.number++;
    }
    if (counts.text > ENOUGH_TEXT && counts.text > counts.number + counts.date) return void counts.text++;
    const kind = this.classify(cell, line);
    if (counts[kind]++ === 0) this.first[kind] = { text: cell, line };
  }

  private classify(cell: string, line: number): Kind {
    if (PLAIN_DATE.test(cell)) {
      this.hasClock ||= cell.length > DATE_LENGTH;
      return 'date';
    }
    const text = cell.trim();
    this.plain &&= text === cell;
    if (this.addNumber(text, line)) return 'number';
    if (BOOLEAN.test(text)) return 'boolean';
    if (this.addDate(text, line)) return 'date';
    this.plain = false;
    if (readClock(text)) {
      this.hasSureClock ||= !DOUBTFUL_CLOCK.test(text);
      return 'clock';
    }
    return text === '' || MISSING.test(text) ? 'missing' : 'text';
  }

  private addNumber(text: string, line: number): boolean {
    const readings = { '.': readNumber(text, '.'), ',': readNumber(text, ',') };
    if ((readings['.'] ?? readings[',']) === undefined) return false;
    if (this.marks.possible.length > 1 && isIPv4(text)) return false;
    this.plain &&= readings['.'] === text;
    this.marks.add(readings, text, line);
    for (const mark of DECIMAL_MARKS) if (readings[mark] !== undefined) this.ranges[mark].add(readings[mark]);
    return true;
  }

  private addDate(text: string, line: number): boolean {
    const readings = readDate(text);
    if (!readings) return false;
    this.plain &&= readings.ymd === text.replace('T', ' ');
    this.hasClock ||= text.includes(':');
    this.orders.add(readings, text, line);
    return true;
  }
}
