/** Turns the surveys of one file's columns into types and readers. What the file leaves open is asked, not guessed. */
import { DATE_ORDERS, readClock, readDate, readEpoch, type DateOrder } from './dates.ts';
import { Plain, plainNumber, readNumber, type DecimalMark } from './numbers.ts';
import {
  asItStands,
  ImportError,
  shown,
  type CellReader,
  type Example,
  type Note,
  type ReadOptions,
} from './source.ts';
import { MISSING, type ColumnSurvey, type Convention } from './survey.ts';

const INTEGER_TYPE = /^(?:smallint|integer|bigint)$/;
const NUMBER_TYPE = /^(?:smallint|integer|bigint|real|double precision|numeric)\b/;
const DATE_TYPE = /^(?:date$|timestamp)/;
const PLURALS = { number: 'numbers', date: 'dates', clock: 'times', boolean: 'booleans', missing: '', text: '' };
const NAMES_A_TIME = /^(?:time|timestamp|ts|date|datetime|day|epoch)$|_(?:at|date|timestamp)$/i;

export function isDateType(type: string): boolean {
  return DATE_TYPE.test(type);
}

function at(name: string, { line, text }: Example): string {
  return `line ${line}, column ${shown(name)}: ${shown(text)}`;
}

/** The choices that some column of the file has come down to. */
function settledChoices<Choice extends string>(conventions: readonly Convention<Choice>[]): Choice[] {
  return [...new Set(conventions.flatMap(({ possible }) => (possible.length === 1 ? possible : [])))];
}

export class Conventions {
  private readonly marks: DecimalMark[];
  private readonly orders: DateOrder[];

  /** `semicolons` says that they separate the cells, which is the custom where a comma is the decimal mark. */
  constructor(
    surveys: readonly ColumnSurvey[],
    private readonly semicolons: boolean,
    private readonly options: ReadOptions,
    private readonly note: Note,
  ) {
    const pure = surveys.filter(({ oddOne }) => !oddOne);
    this.marks = settledChoices(pure.map(({ marks }) => marks));
    this.orders = settledChoices(pure.map(({ orders }) => orders));
  }

  typeOf(survey: ColumnSurvey): string | undefined {
    const { valueKind, counts, marks } = survey;
    if (!valueKind) return counts.text + counts.missing > 0 ? 'text' : undefined;
    if (survey.oddOne || (marks.conflict && !this.options.decimal)) return 'text';
    if (valueKind === 'number') return survey.ranges[this.likelyMark(survey) ?? '.'].type;
    if (valueKind === 'date') return survey.hasClock ? 'timestamp with time zone' : 'date';
    if (valueKind === 'clock') return survey.hasSureClock ? 'time without time zone' : 'text';
    return 'boolean';
  }

  readerFor(name: string, survey: ColumnSurvey, type: string): CellReader {
    const respell = this.respeller(name, survey, type);
    this.explain(name, survey, type, respell !== undefined);
    if (!respell || (respell === asItStands && survey.plain)) return asItStands;
    return (cell, line) => {
      const text = cell.trim();
      return text === '' || MISSING.test(text) ? undefined : respell(text, line);
    };
  }

  /** Undefined for text and the like. What cannot be respelled is passed on, for the server to read or refuse. */
  private respeller(name: string, survey: ColumnSurvey, type: string): CellReader | undefined {
    if (NUMBER_TYPE.test(type)) return this.numberReader(name, survey, INTEGER_TYPE.test(type));
    if (isDateType(type)) return this.dateReader(name, survey);
    if (/^time\b/.test(type)) return (text) => readClock(text) ?? text;
    return type === 'boolean' ? asItStands : undefined;
  }

  private numberReader(name: string, survey: ColumnSurvey, whole: boolean): CellReader {
    const mark = this.markOf(name, survey);
    if (mark === '.' && survey.plain && !(whole && survey.ranges[mark].fractional)) return asItStands;
    return (text) => {
      if (plainNumber(text) === Plain.Integer) return text;
      const number = readNumber(text, mark) ?? text;
      return whole && /e|\.0+$/i.test(number) && Number.isSafeInteger(Number(number)) ? `${Number(number)}` : number;
    };
  }

  private dateReader(name: string, survey: ColumnSurvey): CellReader {
    const order = this.orderOf(name, survey);
    if (survey.counts.number === 0) return survey.plain ? asItStands : (text) => readDate(text)?.[order] ?? text;
    const { epoch } = this.options;
    const mark = this.markOf(name, survey);
    return (text, line) => {
      const number = readNumber(text, mark);
      if (number === undefined) return readDate(text)?.[order] ?? text;
      if (epoch) return readEpoch(number, epoch) ?? text;
      if (/^(?:(?:19|20)\d{6}|-?infinity)$/i.test(text)) return text;
      const advice =
        "Say what it counts with --epoch s, ms, us or ns (since 1970), or --epoch excel (a spreadsheet's days).";
      throw new ImportError(`${at(name, { line, text })} is a number where a time is needed. ${advice}`);
    };
  }

  private likelyMark({ marks: { possible, doubt } }: ColumnSurvey): DecimalMark | undefined {
    if (!doubt) return possible[0];
    const hasPoint = doubt.text.includes('.');
    if (hasPoint && !this.semicolons) return this.marks.includes(',') ? undefined : '.';
    return this.marks.length === 1 ? this.marks[0] : undefined;
  }

  private markOf(name: string, survey: ColumnSurvey): DecimalMark {
    const { conflict, doubt, possible } = survey.marks;
    if (conflict)
      throw new ImportError(`${at(name, conflict)} does not have the column's decimal mark, "${possible[0]}".`);
    const mark = this.likelyMark(survey);
    if (mark) return mark;
    const [point, comma] = [doubt!.readings['.'], doubt!.readings[',']];
    throw new ImportError(
      `${at(name, doubt!)} is ambiguous. Give --decimal . for ${point}, or --decimal , for ${comma}.`,
    );
  }

  private orderOf(name: string, { orders: { possible, doubt, conflict } }: ColumnSurvey): DateOrder {
    if (conflict) {
      const advice = 'Correct it, or give another --date-order.';
      throw new ImportError(`${at(name, conflict)} is not a date in the column's order, ${possible[0]}. ${advice}`);
    }
    if (!doubt) return possible[0];
    if (this.orders.length === 1 && possible.includes(this.orders[0])) return this.orders[0];
    const choices = DATE_ORDERS.filter((order) => possible.includes(order)).map(
      (order) => `--date-order ${order} for ${doubt.readings[order]!.split(' ')[0]}`,
    );
    throw new ImportError(
      `${at(name, doubt)} is ambiguous: which is the day and which the month? Give ${choices.join(', or ')}.`,
    );
  }

  private explain(name: string, survey: ColumnSurvey, type: string, isTyped: boolean): void {
    const { valueKind, counts, first } = survey;
    if (isTyped && first.missing)
      this.note(
        `${at(name, first.missing)} is read as NULL${counts.missing > 1 ? `, as are ${counts.missing - 1} more` : ''}.`,
      );
    if (valueKind === 'number' && NUMBER_TYPE.test(type) && NAMES_A_TIME.test(name))
      this.note(
        `${at(name, first.number!)} is loaded as a number. For times, give --type COLUMN=timestamptz and --epoch.`,
      );
    const odd = survey.oddOne ?? survey.marks.conflict;
    if (type !== 'text' || !valueKind || !odd || counts[valueKind] < counts.text || /^0\d+$/.test(odd.text)) return;
    const advice = 'To have NULL there instead, give the value to --null.';
    this.note(`${at(name, odd)} is not like the column's ${PLURALS[valueKind]}, so the column is text. ${advice}`);
  }
}
