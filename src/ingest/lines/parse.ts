/**
 * Parses InfluxDB's line protocol: `measurement,tag=value field=1.5,other=2i 1700000000000000000`.
 *
 * The part before the first space is taken apart once for each series, and only looked up on later lines.
 * A line that cannot be read is set aside with the reason, and leaves nothing in the columns.
 */
import { FLOAT8_EXACT, quickFloat, quickInteger } from '../../formats/copy/quick-text.ts';
import { isCleanText } from '../../formats/copy/syntax.ts';
import { sameRanges, viewOf } from '../../types/byte-ranges.ts';
import { SqlError } from '../../types/errors.ts';
import { toMicros } from '../epochs.ts';
import { BadLine, excerpt, Measurement, type Field, type Points, type RejectedLine } from './points.ts';
import { storeLong } from '../../types/vector.ts';

const MAX_MEASUREMENTS = 10_000;
const MAX_BAD_LINES = 100_000;
/** Points times columns, NULLs included, so that sparse points cannot fill the memory. */
const MAX_CELLS = 16 * 2 ** 20;

/** How many of a timestamp's digits are below a second, and the seconds in a unit of the rest. */
const SCALES = { ns: [9, 1], us: [6, 1], ms: [3, 1], s: [0, 1], m: [0, 60], h: [0, 3600] } as const;
type Unit = keyof typeof SCALES;
/** With `auto`, the size of each timestamp tells its unit. */
export type Precision = Unit | 'auto';
export const PRECISIONS = Object.keys(SCALES) as Precision[];

const [TAB, LF, CR, SPACE, QUOTE, HASH, COMMA, MINUS, EQUALS, BACKSLASH] = Buffer.from('\t\n\r "#,-=\\');
const [LETTER_I, LETTER_U] = Buffer.from('iu');
/** Timestamps are 64-bit nanoseconds whatever their precision, which catches most that have the wrong one. */
const MAX_NANOSECONDS = 2n ** 63n - 2n;
const MAX_SECONDS = Number(MAX_NANOSECONDS / 1_000_000_000n);
const FLOAT = /^-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const BOOLEAN = /^(?:t|T|true|True|TRUE|(f|F|false|False|FALSE))$/;
/** As in InfluxDB, a backslash before any other character is part of the name, even before another backslash. */
const ESCAPES = { tag: /\\([ ,=])/g, name: /\\([ ,="])/g };

/** Microseconds since 1970, for all lines or by the offset at which a line ends. */
type DefaultTime = bigint | ((offset: number) => bigint);

export interface ParsedLines {
  readonly points: Points[];
  readonly rejected: RejectedLine[];
}

interface Series {
  readonly measurement: Measurement;
  readonly index: number;
  /** Where the text first spells it. */
  readonly start: number;
  readonly length: number;
  /** The series that followed it last time, and is likely to again. */
  next: Series | undefined;
}

function unescaped(text: string, escapes: RegExp): string {
  return text.includes('\\') ? text.replace(escapes, '$1') : text;
}

/** The first `separator` from `start` on that no backslash precedes, or the end. */
function findUnescaped(text: string, separator: string, start: number): number {
  let at = text.indexOf(separator, start);
  while (at > 0 && text[at - 1] === '\\') at = text.indexOf(separator, at + 1);
  return at < 0 ? text.length : at;
}

/** InfluxDB 3's rule, which is right for the years 1971 to 2127. */
function unitBySize(timestamp: string): Unit {
  const size = Math.abs(Number(timestamp));
  return size < 5e9 ? 's' : size < 5e12 ? 'ms' : size < 5e15 ? 'us' : 'ns';
}

function endsValue(byte: number | undefined): boolean {
  return byte === undefined || byte <= SPACE || byte === COMMA;
}

class Parser {
  private at = 0;
  private cells = 0;
  private nextSpace = -1;
  private previous: Series | undefined;
  private readonly view: DataView;
  private readonly rejected: RejectedLine[] = [];
  private readonly measurements = new Map<string, Measurement>();
  private readonly series = new Map<string, Series>();
  private readonly isClean: boolean;

  constructor(
    private readonly bytes: Buffer,
    private readonly precision: Precision,
    private readonly now: DefaultTime,
  ) {
    this.view = viewOf(bytes);
    this.isClean = isCleanText(bytes);
    if (bytes.toString('utf8', 0, 3) === '\ufeff') this.at = 3;
  }

  parse(): ParsedLines {
    const { bytes, rejected } = this;
    for (; this.at < bytes.length; this.at++) {
      this.skipBlanks();
      if (bytes[this.at] === HASH) while (!this.atLineEnd()) this.at++;
      if (!this.atLineEnd()) this.line();
    }
    const used = [...this.measurements.values()].filter(({ rows }) => rows > 0);
    return { points: used.map((measurement) => measurement.finish()), rejected };
  }

  private line(): void {
    const start = this.at;
    let measurement: Measurement | undefined;
    try {
      const series = this.readSeries();
      ({ measurement } = series);
      this.point(measurement, measurement.startRow(series.index));
      if (!this.isClean && !isCleanText(this.bytes.subarray(start, this.at)))
        throw new BadLine('the text is not UTF-8, or holds a NUL');
      measurement.endRow(start, this.at);
    } catch (problem) {
      if (!(problem instanceof BadLine)) throw problem;
      measurement?.dropRow();
      this.skipBadLine(start);
      if (this.rejected.push({ start, end: this.at, reason: problem.reason }) > MAX_BAD_LINES)
        throw new SqlError('54000', `more than ${MAX_BAD_LINES} lines are bad. The first: ${this.rejected[0].reason}`);
    }
  }

  /**
   * Moves to the end of the line. What a string holds is never read as a line of its own, but a string that does not
   * end where a value can is taken to lack its quote, so that it does not swallow the lines after it.
   */
  private skipBadLine(start: number): void {
    const { bytes } = this;
    this.at = start;
    for (this.skipName(SPACE); !this.atLineEnd(); this.at++) {
      if (bytes[this.at] !== QUOTE || bytes[this.at - 1] !== EQUALS) continue;
      const end = this.closingQuote(this.at);
      if (end < bytes.length && endsValue(bytes[end + 1])) this.at = end;
    }
  }

  private closingQuote(opening: number): number {
    const { bytes } = this;
    let at = opening + 1;
    while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
    return at;
  }

  private atLineEnd(): boolean {
    return this.at >= this.bytes.length || this.bytes[this.at] === LF;
  }

  private skipBlanks(): void {
    const { bytes } = this;
    while (this.at < bytes.length && (bytes[this.at] === SPACE || bytes[this.at] === TAB || bytes[this.at] === CR))
      this.at++;
  }

  /** Moves to the first line feed, or space or `stop` that no backslash precedes. */
  private skipName(stop: number): void {
    const { bytes } = this;
    let { at } = this;
    for (let byte: number; at < bytes.length && (byte = bytes[at]) !== LF; at++)
      if ((byte === SPACE || byte === stop) && bytes[at - 1] !== BACKSLASH) break;
    this.at = at;
  }

  /** Moves past a number or a boolean. */
  private skipToken(): void {
    const { bytes } = this;
    let { at } = this;
    while (at < bytes.length && bytes[at] > SPACE && bytes[at] !== COMMA) at++;
    this.at = at;
  }

  private textFrom(start: number): string {
    return this.bytes.toString('utf8', start, this.at);
  }

  private point(measurement: Measurement, row: number): void {
    this.skipBlanks();
    if (this.atLineEnd()) throw new BadLine('the line has no fields');
    let place = 0;
    do this.value(this.field(measurement, place++), row);
    while (this.bytes[this.at] === COMMA && ++this.at);
    this.skipBlanks();
    this.time(measurement, row);
    this.skipBlanks();
    if (!this.atLineEnd()) throw new BadLine('there is more text after the timestamp');
  }

  private readSeries(): Series {
    const { bytes, view, at, previous } = this;
    const likely = previous?.next;
    if (likely && bytes[at + likely.length] === SPACE && sameRanges(view, at, view, likely.start, likely.length)) {
      this.at += likely.length;
      return (this.previous = likely);
    }
    this.previous = this.lookUpSeries();
    // A spelling that ends with a backslash would escape the space after it.
    if (previous && bytes[this.at - 1] !== BACKSLASH) previous.next = this.previous;
    return this.previous;
  }

  /** The series are known by their bytes as Latin-1, which is quicker to make than their text. */
  private lookUpSeries(): Series {
    const { bytes, at: start } = this;
    const end = (this.at = this.endOfSeries(start));
    const spelling = bytes.toString('latin1', start, end);
    let series = this.series.get(spelling);
    if (!series) this.series.set(spelling, (series = this.newSeries(start)));
    return series;
  }

  /** As `skipName` would find it, but by the runtime's search. */
  private endOfSeries(start: number): number {
    const { bytes } = this;
    const found = (at: number): number => (at < 0 ? bytes.length : at);
    // Lines without any space must not each search the rest of the text.
    if (this.nextSpace < start) this.nextSpace = found(bytes.indexOf(SPACE, start));
    const lineEnd = found(bytes.indexOf(LF, start));
    while (this.nextSpace < lineEnd && bytes[this.nextSpace - 1] === BACKSLASH)
      this.nextSpace = found(bytes.indexOf(SPACE, this.nextSpace + 1));
    return Math.min(this.nextSpace, lineEnd);
  }

  private newSeries(start: number): Series {
    const key = this.textFrom(start);
    if (!this.isClean && key.includes('\0')) throw new BadLine('the text holds a NUL');
    let end = findUnescaped(key, ',', 0);
    const measurement = this.measurement(unescaped(key.slice(0, end), ESCAPES.name));
    const series = { measurement, index: measurement.addSeries(), start, length: this.at - start, next: undefined };
    while (end < key.length) {
      const pair = key.slice(end + 1, (end = findUnescaped(key, ',', end + 1)));
      const equals = findUnescaped(pair, '=', 0);
      if (equals >= pair.length - 1) throw new BadLine(`the tag ${excerpt(pair)} has no value`);
      const tag = measurement.tag(unescaped(pair.slice(0, equals), ESCAPES.tag));
      tag.set(series.index, unescaped(pair.slice(equals + 1), ESCAPES.tag));
    }
    return series;
  }

  private measurement(name: string): Measurement {
    const { measurements } = this;
    if (measurements.has(name)) return measurements.get(name)!;
    if (name === '') throw new BadLine('the measurement has no name');
    if (measurements.size === MAX_MEASUREMENTS)
      throw new SqlError('54000', `a request may have ${MAX_MEASUREMENTS} measurements`);
    return measurements.set(name, new Measurement(name, (cells) => this.claim(cells))).get(name)!;
  }

  private claim(cells: number): void {
    if ((this.cells += cells) > MAX_CELLS)
      throw new SqlError('54000', `a request may have ${MAX_CELLS} cells (points times columns)`);
  }

  /** Reads a name and its equals sign. */
  private field(measurement: Measurement, place: number): Field {
    const { bytes, at: start } = this;
    const { recentFields } = measurement;
    if (place < recentFields.length) {
      const { spelling } = recentFields[place];
      let same = 0;
      while (same < spelling.length && spelling[same] === bytes[start + same]) same++;
      if (same === spelling.length) return ((this.at += same), recentFields[place]);
    }
    this.skipName(EQUALS);
    const name = this.textFrom(start);
    if (bytes[this.at++] !== EQUALS || findUnescaped(name, ',', 0) < name.length)
      throw new BadLine(name ? `the field ${excerpt(name)} has no value` : 'a field is missing after the comma');
    return (recentFields[place] = measurement.field(unescaped(name, ESCAPES.name), bytes.subarray(start, this.at)));
  }

  private value(field: Field, row: number): void {
    const { bytes, at: start } = this;
    if (bytes[start] === QUOTE) return this.string(field, row);
    this.skipToken();
    const last = bytes[this.at - 1];
    if (last === LETTER_I || last === LETTER_U) return this.integer(field, row, start, last === LETTER_U);
    const quick = quickFloat(bytes, start, this.at, FLOAT8_EXACT);
    if (quick !== quick) return this.otherValue(field, row, this.textFrom(start));
    field.valuesFor('float8', row).floats[row] = quick;
  }

  private otherValue(field: Field, row: number, text: string): void {
    const boolean = BOOLEAN.exec(text);
    if (boolean) field.valuesFor('bool', row).words[2 * row] = Number(!boolean[1]);
    else if (FLOAT.test(text) && Number.isFinite(Number(text)))
      field.valuesFor('float8', row).floats[row] = Number(text);
    else throw this.badValue(field, text);
  }

  private integer(field: Field, row: number, start: number, isUnsigned: boolean): void {
    const { bytes, at: end } = this;
    if (isUnsigned && bytes[start] === MINUS) throw this.badValue(field, this.textFrom(start));
    const quick = quickInteger(bytes, start, end - 1);
    const long = quick === quick ? undefined : this.longInteger(field, this.textFrom(start), isUnsigned);
    const values = field.valuesFor(isUnsigned ? 'numeric' : 'int8', row);
    if (long === undefined) storeLong(values.words, row, quick, 1, 0);
    else values.longs[row] = long;
  }

  private longInteger(field: Field, text: string, isUnsigned: boolean): bigint {
    if (!/^-?\d{1,30}.$/.test(text)) throw this.badValue(field, text);
    const long = BigInt(text.slice(0, -1));
    if ((isUnsigned ? BigInt.asUintN(64, long) : BigInt.asIntN(64, long)) !== long)
      throw new BadLine(`${text} in the field ${excerpt(field.name)} is out of range for 64 bits`);
    return long;
  }

  private badValue({ name }: Field, text: string): BadLine {
    if (text === '') return new BadLine(`the field ${excerpt(name)} has no value`);
    return new BadLine(
      `${excerpt(text)} in the field ${excerpt(name)} is not a number, a boolean or a string in double quotes`,
    );
  }

  private string(field: Field, row: number): void {
    const { bytes } = this;
    const end = this.closingQuote(this.at);
    if (end >= bytes.length || !endsValue(bytes[end + 1]))
      throw new BadLine(`the string in the field ${excerpt(field.name)} does not end with a closing quote`);
    const { words, text } = field.valuesFor('text', row);
    words[2 * row] = text.length;
    for (let at = this.at + 1; at < end; at++) {
      if (bytes[at] === BACKSLASH && (bytes[at + 1] === QUOTE || bytes[at + 1] === BACKSLASH)) at++;
      text.byte(bytes[at]);
    }
    words[2 * row + 1] = text.length;
    this.at = end + 1;
  }

  private time({ times, nanoseconds }: Measurement, row: number): void {
    const { bytes, at: start, precision, now } = this;
    const isAbsent = this.atLineEnd();
    this.skipToken();
    const unit = precision === 'auto' ? unitBySize(this.textFrom(start)) : precision;
    const { 0: subsecondDigits, 1: secondsInUnit } = SCALES[unit];
    const point = this.at - subsecondDigits;
    if (point > start && bytes[start] !== MINUS && bytes[point] !== MINUS) {
      const seconds = quickInteger(bytes, start, point) * secondsInUnit;
      const rest = subsecondDigits > 0 ? quickInteger(bytes, point, this.at) : 0;
      const micros = subsecondDigits === 9 ? Math.floor(rest / 1000) : subsecondDigits === 3 ? rest * 1000 : rest;
      nanoseconds[row] = subsecondDigits === 9 ? rest - 1000 * micros : 0;
      if (seconds < MAX_SECONDS && micros === micros) return storeLong(times, row, seconds, 1_000_000, micros);
    }
    const exact = isAbsent
      ? 1000n * (typeof now === 'bigint' ? now : now(start))
      : this.otherTime(this.textFrom(start), unit);
    const micros = toMicros(exact, 'ns');
    new BigInt64Array(times.buffer)[row] = micros;
    nanoseconds[row] = Number(exact - 1000n * micros);
  }

  /** In nanoseconds. */
  private otherTime(text: string, unit: Unit): bigint {
    const [subsecondDigits, secondsInUnit] = SCALES[unit];
    if (!/^-?\d{1,30}$/.test(text)) throw new BadLine(`the timestamp ${excerpt(text)} is not an integer`);
    const exact = BigInt(text) * BigInt(secondsInUnit * 10 ** (9 - subsecondDigits));
    if (exact > MAX_NANOSECONDS || exact < -MAX_NANOSECONDS)
      throw new BadLine(`the timestamp ${text} is outside the years 1677 to 2262 at the precision "${unit}"`);
    return exact;
  }
}

/** Points without a timestamp get `now`. Only a text that is past a limit fails as a whole. */
export function parseLines(bytes: Buffer, precision: Precision, now: DefaultTime): ParsedLines {
  return new Parser(bytes, precision, now).parse();
}
