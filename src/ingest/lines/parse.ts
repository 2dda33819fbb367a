/**
 * Parses InfluxDB's line protocol: `measurement,tag=value field=1.5,other=2i 1700000000000000000`.
 *
 * The part before the first space is taken apart once for each series, and only looked up on later lines.
 */
import { FLOAT8_EXACT, quickFloat, quickInteger, storeLong } from '../../formats/copy/quick-text.ts';
import { isCleanText } from '../../formats/copy/syntax.ts';
import { SqlError } from '../../types/errors.ts';
import { toMicros } from '../epochs.ts';
import { badLine, excerpt, Measurement, type Field, type Points } from './points.ts';

const MAX_MEASUREMENTS = 1000;
/** Points times columns, NULLs included, so that sparse points cannot fill the memory. */
const MAX_CELLS = 16 * 2 ** 20;

/** How many of a timestamp's digits are below a second, and the seconds in a unit of the rest. */
const SCALES = { ns: [9, 1], us: [6, 1], ms: [3, 1], s: [0, 1], m: [0, 60], h: [0, 3600] } as const;
export type Precision = keyof typeof SCALES;
export const PRECISIONS = Object.keys(SCALES) as Precision[];

const [TAB, LF, CR, SPACE, QUOTE, HASH, COMMA, MINUS, EQUALS, BACKSLASH] = Buffer.from('\t\n\r "#,-=\\');
const [LETTER_I, LETTER_U] = Buffer.from('iu');
/** Timestamps are 64-bit nanoseconds whatever their precision, which catches most that have the wrong one. */
const MAX_SECONDS = 9_223_372_035;
const FLOAT = /^-?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?$/;
const BOOLEAN = /^(?:t|T|true|True|TRUE|(f|F|false|False|FALSE))$/;

interface Series {
  readonly measurement: Measurement;
  readonly index: number;
}

function unescaped(text: string): string {
  return text.includes('\\') ? text.replace(/\\([ ,=\\])/g, '$1') : text;
}

/** The first `separator` from `start` on that no backslash protects, or the end. */
function findUnescaped(text: string, separator: string, start: number): number {
  while (start < text.length && text[start] !== separator) start += text[start] === '\\' ? 2 : 1;
  return Math.min(start, text.length);
}

class Parser {
  line = 1;
  private at = 0;
  private cells = 0;
  private readonly measurements = new Map<string, Measurement>();
  private readonly series = new Map<string, Series>();
  private readonly subsecondDigits: number;
  private readonly secondsInUnit: number;

  constructor(
    private readonly bytes: Buffer,
    private readonly precision: Precision,
    private readonly now: bigint,
  ) {
    [this.subsecondDigits, this.secondsInUnit] = SCALES[precision];
    if (bytes.toString('utf8', 0, 3) === '\ufeff') this.at = 3;
  }

  parse(): Map<string, Measurement> {
    const { bytes, measurements } = this;
    for (; this.at < bytes.length; this.at++, this.line++) {
      this.skipBlanks();
      if (bytes[this.at] === HASH) while (!this.atLineEnd()) this.at++;
      if (!this.atLineEnd()) this.point();
    }
    return measurements;
  }

  private atLineEnd(): boolean {
    return this.at >= this.bytes.length || this.bytes[this.at] === LF;
  }

  private skipBlanks(): void {
    const { bytes } = this;
    while (this.at < bytes.length && (bytes[this.at] === SPACE || bytes[this.at] === TAB || bytes[this.at] === CR))
      this.at++;
  }

  /** Moves to the first space, line feed or `stop` that no backslash protects. */
  private skipName(stop: number): void {
    const { bytes } = this;
    let { at } = this;
    for (let byte: number; at < bytes.length && (byte = bytes[at]) !== SPACE && byte !== LF && byte !== stop; at++)
      if (byte === BACKSLASH && at + 1 < bytes.length && bytes[at + 1] !== LF) at++;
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

  private point(): void {
    const start = this.at;
    const { measurement, index } = this.readSeries();
    const row = measurement.addRow(index, this.line);
    this.skipBlanks();
    if (this.atLineEnd()) throw badLine(`${excerpt(this.textFrom(start))} has no fields`);
    let place = 0;
    do this.value(this.field(measurement, place++), row);
    while (this.bytes[this.at] === COMMA && ++this.at);
    this.skipBlanks();
    this.time(measurement.times, row);
    this.skipBlanks();
    if (!this.atLineEnd()) throw badLine('there is more text after the timestamp');
  }

  /** The first space nearly always ends the key, and surely does if what precedes it is a known key. */
  private readSeries(): Series {
    const { bytes, at: start } = this;
    this.at = Math.max(start, bytes.indexOf(SPACE, start));
    const known = this.series.get(this.textFrom(start));
    if (known) return known;
    this.at = start;
    this.skipName(SPACE);
    const key = this.textFrom(start);
    return this.series.get(key) ?? this.newSeries(key);
  }

  private newSeries(key: string): Series {
    let end = findUnescaped(key, ',', 0);
    const measurement = this.measurement(unescaped(key.slice(0, end)));
    const series = { measurement, index: measurement.addSeries() };
    while (end < key.length) {
      const pair = key.slice(end + 1, (end = findUnescaped(key, ',', end + 1)));
      const equals = findUnescaped(pair, '=', 0);
      if (equals >= pair.length - 1) throw badLine(`the tag ${excerpt(pair)} has no value`);
      measurement.tag(unescaped(pair.slice(0, equals))).set(series.index, unescaped(pair.slice(equals + 1)));
    }
    this.series.set(key, series);
    return series;
  }

  private measurement(name: string): Measurement {
    const { measurements } = this;
    if (measurements.has(name)) return measurements.get(name)!;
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
      throw badLine(name ? `the field ${excerpt(name)} has no value` : 'a field is missing after the comma');
    return (recentFields[place] = measurement.field(unescaped(name), bytes.subarray(start, this.at)));
  }

  private value(field: Field, row: number): void {
    const { bytes, at: start } = this;
    if (field.present[row]) throw badLine(`the field "${field.name}" is given twice`);
    if (bytes[start] === QUOTE) return this.string(field, row);
    this.skipToken();
    const last = bytes[this.at - 1];
    if (last === LETTER_I || last === LETTER_U) return this.integer(field, row, start);
    const quick = quickFloat(bytes, start, this.at, FLOAT8_EXACT);
    if (quick !== quick) return this.otherValue(field, row, this.textFrom(start));
    field.admit('float8', row);
    field.floats[row] = quick;
  }

  private otherValue(field: Field, row: number, text: string): void {
    const boolean = BOOLEAN.exec(text);
    if (!boolean && !(FLOAT.test(text) && Number.isFinite(Number(text)))) throw this.badValue(field, text);
    field.admit(boolean ? 'bool' : 'float8', row);
    if (boolean) field.words[2 * row] = Number(!boolean[1]);
    else field.floats[row] = Number(text);
  }

  private integer(field: Field, row: number, start: number): void {
    const { bytes, at: end } = this;
    if (bytes[end - 1] === LETTER_U && bytes[start] === MINUS) throw this.badValue(field, this.textFrom(start));
    const quick = quickInteger(bytes, start, end - 1);
    const long = quick === quick ? undefined : this.longInteger(field, this.textFrom(start));
    field.admit('int8', row);
    if (field.type === 'float8') field.floats[row] = long === undefined ? quick : Number(long);
    else if (long === undefined) storeLong(field.words, row, quick, 1, 0);
    else field.longs[row] = long;
  }

  private longInteger(field: Field, text: string): bigint {
    if (!/^-?\d{1,30}.$/.test(text)) throw this.badValue(field, text);
    const long = BigInt(text.slice(0, -1));
    if (BigInt.asIntN(64, long) !== long)
      throw badLine(`${text} in the field "${field.name}" is out of range for bigint`);
    return long;
  }

  private badValue({ name }: Field, text: string): SqlError {
    if (text === '') return badLine(`the field "${name}" has no value`);
    return badLine(`${excerpt(text)} in the field "${name}" is not a number, a boolean or a string in double quotes`);
  }

  private string(field: Field, row: number): void {
    const { bytes } = this;
    let at = this.at + 1;
    let lineFeeds = 0;
    field.admit('text', row);
    for (; bytes[at] !== QUOTE; at++) {
      if (at >= bytes.length) throw badLine(`the string in the field "${field.name}" has no closing quote`);
      if (bytes[at] === BACKSLASH && (bytes[at + 1] === QUOTE || bytes[at + 1] === BACKSLASH)) at++;
      if (bytes[at] === LF) lineFeeds++;
      field.text.byte(bytes[at]);
    }
    field.words[2 * row + 1] = field.text.length;
    this.line += lineFeeds;
    this.at = at + 1;
    if (bytes[this.at] > SPACE && bytes[this.at] !== COMMA)
      throw badLine(`there is text after the string in the field "${field.name}"`);
  }

  private time(words: Int32Array, row: number): void {
    const { bytes, at: start, subsecondDigits } = this;
    const isAbsent = this.atLineEnd();
    this.skipToken();
    const point = this.at - subsecondDigits;
    if (point > start && bytes[start] !== MINUS && bytes[point] !== MINUS) {
      const seconds = quickInteger(bytes, start, point) * this.secondsInUnit;
      const rest = subsecondDigits > 0 ? quickInteger(bytes, point, this.at) : 0;
      const micros = subsecondDigits === 9 ? Math.floor(rest / 1000) : subsecondDigits === 3 ? rest * 1000 : rest;
      if (seconds <= MAX_SECONDS && micros === micros) return storeLong(words, row, seconds, 1_000_000, micros);
    }
    new BigInt64Array(words.buffer)[row] = isAbsent ? this.now : this.otherTime(this.textFrom(start));
  }

  private otherTime(text: string): bigint {
    if (!/^-?\d{1,30}$/.test(text)) throw badLine(`the timestamp ${excerpt(text)} is not an integer`);
    const micros = toMicros(BigInt(text) * BigInt(this.secondsInUnit), 's', -this.subsecondDigits);
    if (Math.abs(Number(micros / 1_000_000n)) > MAX_SECONDS)
      throw badLine(`the timestamp ${text} is outside the years 1677 to 2262 at the precision "${this.precision}"`);
    return micros;
  }
}

function checkText(bytes: Buffer): void {
  if (isCleanText(bytes)) return;
  for (let start = 0, line = 1; ; line++) {
    const end = bytes.indexOf(LF, start) + 1 || bytes.length;
    if (!isCleanText(bytes.subarray(start, end)))
      throw new SqlError('22021', `line ${line}: the text is not UTF-8, or holds a NUL`);
    start = end;
  }
}

/** Points without a timestamp get `now`. An error's message starts with the number of the line. */
export function parseLines(bytes: Buffer, precision: Precision, now: bigint): Points[] {
  checkText(bytes);
  const parser = new Parser(bytes, precision, now);
  try {
    return Array.from(parser.parse().values(), (measurement) => measurement.finish());
  } catch (error) {
    throw error instanceof SqlError ? new SqlError(error.code, `line ${parser.line}: ${error.message}`) : error;
  }
}
