/** The points of one measurement, gathered straight into columns. */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import { decimalFromInteger } from '../../types/decimal.ts';
import { sharedArray, shareVector } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import {
  bytesVector,
  dictionaryVector,
  fixedVector,
  vectorOf,
  type BytesVector,
  type Vector,
} from '../../types/vector.ts';
import { grown } from '../growing.ts';

const FIRST_CAPACITY = 16;
/** Below this, room costs less than growing every column does. */
const FEW_ROWS = 16_384;

/** Unsigned integers are numeric. */
export type FieldType = 'float8' | 'int8' | 'numeric' | 'bool' | 'text';

/** The values of one tag, or those of one field that have one type. A point that lacks it has NULL. */
export interface PointColumn {
  readonly name: string;
  readonly type: FieldType;
  readonly vector: Vector;
}

/** Plain data. */
export interface Points {
  readonly measurement: string;
  readonly length: number;
  /** Rounded down to the microsecond. */
  readonly times: Vector;
  /** What that rounding took off. Absent when it took nothing. */
  readonly nanoseconds: Vector | undefined;
  readonly tags: readonly PointColumn[];
  readonly fields: readonly PointColumn[];
  /** For each point, the offsets at which its line starts and ends. */
  readonly spans: Int32Array;
}

/** A line that was not stored, by the offsets at which it starts and ends. */
export interface RejectedLine {
  readonly start: number;
  readonly end: number;
  readonly reason: string;
}

/** Ends the parsing of one line. It is no `Error`, since a stack trace would cost more than the line. */
export class BadLine {
  constructor(readonly reason: string) {}
}

export function excerpt(text: string): string {
  return `"${text.length > 80 ? `${text.slice(0, 80).toWellFormed()}...` : text}"`;
}

/** A field's values of one type. Each takes eight bytes, as a float, an integer or a string's bounds in `text`. */
export class FieldValues {
  present: Uint8Array;
  words: Int32Array;
  floats: Float64Array;
  readonly text = new ByteWriter(0);

  constructor(
    readonly type: FieldType,
    capacity: number,
  ) {
    this.present = new Uint8Array(capacity);
    this.words = new Int32Array(2 * capacity);
    this.floats = new Float64Array(this.words.buffer);
  }

  get longs(): BigInt64Array {
    return new BigInt64Array(this.words.buffer);
  }

  grow(capacity: number): void {
    this.present = grown(this.present, capacity);
    this.words = grown(this.words, 2 * capacity);
    this.floats = new Float64Array(this.words.buffer);
  }

  /** Takes back the value of the last row. */
  remove(row: number): void {
    if (this.present[row] && this.type === 'text') this.text.length = this.words[2 * row];
    this.present[row] = 0;
  }

  finish(rows: number): Vector {
    const present = this.present.subarray(0, rows);
    const nulls = present.includes(0) ? present.map((flag) => flag ^ 1) : null;
    switch (this.type) {
      case 'text':
        return this.strings(rows, nulls);
      case 'bool':
        return fixedVector(
          present.map((_, row) => this.words[2 * row]),
          nulls,
        );
      case 'numeric': {
        const unsigned = new BigUint64Array(this.words.buffer, 0, rows);
        return vectorOf(
          Array.from(unsigned, (value, row) => (present[row] ? decimalFromInteger(value) : null)),
          T.numeric,
        );
      }
      default:
        return fixedVector((this.type === 'int8' ? this.longs : this.floats).subarray(0, rows), nulls);
    }
  }

  private strings(rows: number, nulls: Uint8Array | null): Vector {
    const offsets = new Int32Array(rows + 1);
    for (let row = 0; row < rows; row++) offsets[row + 1] = this.present[row] ? this.words[2 * row + 1] : offsets[row];
    return bytesVector(offsets, this.text.finish(), nulls);
  }
}

export class Field {
  /** One for each type that the field has had, in the order of their first use. */
  readonly byType: FieldValues[] = [];

  /** `spelling` is how a line writes the name, with its escapes and its equals sign. */
  constructor(
    readonly name: string,
    readonly spelling: Uint8Array,
    private readonly measurement: Measurement,
  ) {}

  /** Where the row's value goes. Of two values in one line, the later counts. */
  valuesFor(type: FieldType, row: number): FieldValues {
    const { byType } = this;
    let values: FieldValues | undefined = byType[0];
    if (byType.length !== 1 || values.type !== type || values.present[row] !== 0) {
      for (const other of byType) other.remove(row);
      values = byType.find((other) => other.type === type);
      if (!values) byType.push((values = this.measurement.newValues(type)));
    }
    values.present[row] = 1;
    return values;
  }
}

class Tag {
  private readonly codes = new Map<string, number>();
  /** For each series, its value's code plus 1, or 0. */
  private bySeries = new Int32Array(FIRST_CAPACITY);

  constructor(readonly name: string) {}

  set(series: number, value: string): void {
    if (series >= this.bySeries.length) this.bySeries = grown(this.bySeries, 2 * series);
    if (this.bySeries[series] !== 0) throw new BadLine(`the tag ${excerpt(this.name)} is given twice`);
    let code = this.codes.get(value);
    if (code === undefined) this.codes.set(value, (code = this.codes.size));
    this.bySeries[series] = code + 1;
  }

  finish(seriesOfRow: Int32Array): Vector {
    const codes = sharedArray(Int32Array, seriesOfRow.length);
    const nulls = this.fillCodes(codes, seriesOfRow);
    return dictionaryVector(codes, vectorOf([...this.codes.keys()], T.text) as BytesVector, nulls);
  }

  /** Returns the null flags. */
  private fillCodes(codes: Int32Array, seriesOfRow: Int32Array): Uint8Array | null {
    const { bySeries } = this;
    let nulls: Uint8Array | null = null;
    for (let row = 0; row < codes.length; row++) {
      const series = seriesOfRow[row];
      if (series < bySeries.length && bySeries[series] > 0) codes[row] = bySeries[series] - 1;
      else (nulls ??= new Uint8Array(codes.length))[row] = 1;
    }
    return nulls;
  }
}

/** A column that only rejected lines had is left out. */
function usedColumns(columns: readonly PointColumn[]): PointColumn[] {
  return columns
    .filter(({ vector: { nulls } }) => !nulls || nulls.includes(0))
    .map((column) => ({ ...column, vector: shareVector(column.vector) }));
}

export class Measurement {
  rows = 0;
  /** Two words a row. */
  times = new Int32Array(2 * FIRST_CAPACITY);
  nanoseconds = new Int32Array(FIRST_CAPACITY);
  /** The fields of the last line in its order, which the next line most likely repeats. */
  readonly recentFields: Field[] = [];
  private spans = new Int32Array(2 * FIRST_CAPACITY);
  private seriesOfRow = new Int32Array(FIRST_CAPACITY);
  private seriesCount = 0;
  private readonly tags = new Map<string, Tag>();
  private readonly fields = new Map<string, Field>();
  private readonly values: FieldValues[] = [];

  /** `claim` is told of the cells, a row of a column each, that the columns are about to take. */
  constructor(
    readonly name: string,
    private readonly claim: (cells: number) => void,
  ) {}

  addSeries(): number {
    return this.seriesCount++;
  }

  tag(name: string): Tag {
    if (!this.tags.has(name)) {
      this.checkNewName(name, 'tag');
      this.claim(this.rows);
      this.tags.set(name, new Tag(name));
    }
    return this.tags.get(name)!;
  }

  field(name: string, spelling: Uint8Array): Field {
    if (!this.fields.has(name)) {
      this.checkNewName(name, 'field');
      this.fields.set(name, new Field(name, spelling, this));
    }
    return this.fields.get(name)!;
  }

  newValues(type: FieldType): FieldValues {
    this.claim(this.rows);
    const values = new FieldValues(type, this.seriesOfRow.length);
    this.values.push(values);
    return values;
  }

  /** Makes room for a row, which counts once `endRow` is called. */
  startRow(series: number): number {
    this.claim(1 + this.tags.size + this.values.length);
    if (this.rows === this.seriesOfRow.length) this.grow((this.rows < FEW_ROWS ? 4 : 2) * this.rows);
    this.seriesOfRow[this.rows] = series;
    return this.rows;
  }

  endRow(start: number, end: number): void {
    this.spans[2 * this.rows] = start;
    this.spans[2 * this.rows++ + 1] = end;
  }

  dropRow(): void {
    for (const values of this.values) values.remove(this.rows);
  }

  finish(): Points {
    const { rows } = this;
    const [seriesOfRow, nanoseconds] = [this.seriesOfRow.subarray(0, rows), this.nanoseconds.subarray(0, rows)];
    return {
      measurement: this.name,
      length: rows,
      times: shareVector(fixedVector(new BigInt64Array(this.times.buffer, 0, rows))),
      nanoseconds: nanoseconds.some(Boolean) ? shareVector(fixedVector(nanoseconds)) : undefined,
      tags: usedColumns(
        Array.from(this.tags, ([name, tag]) => ({ name, type: 'text', vector: tag.finish(seriesOfRow) })),
      ),
      fields: usedColumns(
        [...this.fields].flatMap(([name, { byType }]) =>
          byType.map((values) => ({ name, type: values.type, vector: values.finish(rows) })),
        ),
      ),
      spans: this.spans.slice(0, 2 * rows),
    };
  }

  private checkNewName(name: string, kind: 'tag' | 'field'): void {
    if (name === '') throw new BadLine(`a ${kind} has no name`);
    if (this.tags.size + this.fields.size === MAX_COLUMNS)
      throw new BadLine(`${excerpt(this.name)} has more than ${MAX_COLUMNS} columns`);
  }

  private grow(capacity: number): void {
    this.times = grown(this.times, 2 * capacity);
    this.spans = grown(this.spans, 2 * capacity);
    this.nanoseconds = grown(this.nanoseconds, capacity);
    this.seriesOfRow = grown(this.seriesOfRow, capacity);
    for (const values of this.values) values.grow(capacity);
  }
}
