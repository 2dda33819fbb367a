/** The points of one measurement, gathered straight into columns. */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import { SqlError } from '../../types/errors.ts';
import { MAX_NAME_BYTES } from '../../types/scalars/bytes.ts';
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

export const TIME_COLUMN = 'time';
const FIRST_CAPACITY = 16;

export type FieldType = 'float8' | 'int8' | 'bool' | 'text';
const FIELD_WORDS = { float8: 'a float', int8: 'an integer', bool: 'a boolean', text: 'a string' };

export interface PointColumn {
  readonly name: string;
  readonly type: FieldType | 'timestamptz';
  readonly isTag: boolean;
  readonly vector: Vector;
}

/** Plain data. The time comes first, then the tags, then the fields. */
export interface Points {
  readonly measurement: string;
  readonly columns: readonly PointColumn[];
  /** For each point, its line in the request. */
  readonly lines: Int32Array;
}

export function badLine(problem: string): SqlError {
  return new SqlError('22P02', problem);
}

export function excerpt(text: string): string {
  return `"${text.length > 80 ? `${text.slice(0, 80).toWellFormed()}...` : text}"`;
}

function checkName(name: string, what: string): string {
  if (name === '') throw badLine(`a ${what} has no name`);
  if (Buffer.byteLength(name) > MAX_NAME_BYTES)
    throw badLine(`the ${what} ${excerpt(name)} is longer than ${MAX_NAME_BYTES} bytes`);
  return name;
}

function grown<Values extends Uint8Array | Int32Array>(values: Values, length: number): Values {
  const larger = new (values.constructor as new (length: number) => Values)(length);
  larger.set(values);
  return larger;
}

/** Eight bytes a row, as a float, an integer or the place of a string in `text`. */
export class Field {
  type: FieldType | undefined;
  present: Uint8Array;
  words: Int32Array;
  floats: Float64Array;
  readonly text = new ByteWriter(0);

  /** `spelling` is how a line writes the name, with its escapes and its equals sign. */
  constructor(
    readonly name: string,
    readonly spelling: Uint8Array,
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

  /** Integers among floats become floats; no other types mix. */
  admit(type: FieldType, row: number): void {
    this.present[row] = 1;
    if (type === (this.type ??= type) || (type === 'int8' && this.type === 'float8')) return;
    if (type !== 'float8' || this.type !== 'int8')
      throw badLine(`the field "${this.name}" is ${FIELD_WORDS[type]} here, and ${FIELD_WORDS[this.type]} before`);
    this.longs.subarray(0, row).forEach((value, at) => (this.floats[at] = Number(value)));
    this.type = type;
  }

  finish(rows: number): Vector {
    const present = this.present.subarray(0, rows);
    const nulls = present.includes(0) ? present.map((flag) => flag ^ 1) : null;
    if (this.type === 'text') return this.strings(rows, nulls);
    if (this.type === 'bool')
      return fixedVector(
        present.map((_, row) => this.words[2 * row]),
        nulls,
      );
    return fixedVector((this.type === 'int8' ? this.longs : this.floats).subarray(0, rows), nulls);
  }

  private strings(rows: number, nulls: Uint8Array | null): Vector {
    const offsets = new Int32Array(rows + 1);
    for (let row = 0; row < rows; row++) offsets[row + 1] = this.present[row] ? this.words[2 * row + 1] : offsets[row];
    return bytesVector(offsets, this.text.finish(), nulls);
  }
}

class Tag {
  private readonly codes = new Map<string, number>();
  /** For each series, its value's code plus 1, or 0. */
  private bySeries = new Int32Array(FIRST_CAPACITY);

  constructor(readonly name: string) {}

  set(series: number, value: string): void {
    if (series >= this.bySeries.length) this.bySeries = grown(this.bySeries, 2 * series);
    if (this.bySeries[series] !== 0) throw badLine(`the tag "${this.name}" is given twice`);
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

export class Measurement {
  rows = 0;
  /** Two words a row. */
  times = new Int32Array(2 * FIRST_CAPACITY);
  /** The fields of the last line in its order, which the next line most likely repeats. */
  readonly recentFields: Field[] = [];
  private lines = new Int32Array(FIRST_CAPACITY);
  private seriesOfRow = new Int32Array(FIRST_CAPACITY);
  private seriesCount = 0;
  private readonly tags = new Map<string, Tag>();
  private readonly fields = new Map<string, Field>();

  /** `claim` is told of the cells, a row of a column each, that the columns are about to take. */
  constructor(
    readonly name: string,
    private readonly claim: (cells: number) => void,
  ) {
    checkName(name, 'measurement');
  }

  addSeries(): number {
    return this.seriesCount++;
  }

  tag(name: string): Tag {
    return this.tags.get(name) ?? this.tags.set(this.newColumn(name, 'tag'), new Tag(name)).get(name)!;
  }

  field(name: string, spelling: Uint8Array): Field {
    if (!this.fields.has(name))
      this.fields.set(this.newColumn(name, 'field'), new Field(name, spelling, this.lines.length));
    return this.fields.get(name)!;
  }

  addRow(series: number, line: number): number {
    this.claim(this.width);
    if (this.rows === this.lines.length) this.grow(2 * this.rows);
    this.seriesOfRow[this.rows] = series;
    this.lines[this.rows] = line;
    return this.rows++;
  }

  finish(): Points {
    const { rows } = this;
    const seriesOfRow = this.seriesOfRow.subarray(0, rows);
    const columns: PointColumn[] = [
      {
        name: TIME_COLUMN,
        type: 'timestamptz',
        isTag: false,
        vector: fixedVector(new BigInt64Array(this.times.buffer, 0, rows)),
      },
      ...Array.from(this.tags, ([name, tag]) => ({
        name,
        type: 'text' as const,
        isTag: true,
        vector: tag.finish(seriesOfRow),
      })),
      ...Array.from(this.fields, ([name, field]) => ({
        name,
        type: field.type!,
        isTag: false,
        vector: field.finish(rows),
      })),
    ];
    return {
      measurement: this.name,
      columns: columns.map((column) => ({ ...column, vector: shareVector(column.vector) })),
      lines: this.lines.slice(0, rows),
    };
  }

  private get width(): number {
    return 1 + this.tags.size + this.fields.size;
  }

  private newColumn(name: string, kind: 'tag' | 'field'): string {
    if (name === TIME_COLUMN) throw badLine(`a ${kind} cannot be named "${name}"`);
    if (this.tags.has(name) || this.fields.has(name)) throw badLine(`"${name}" is both a tag and a field`);
    if (this.width === MAX_COLUMNS) throw badLine(`"${this.name}" has more than ${MAX_COLUMNS} columns`);
    this.claim(this.rows);
    return checkName(name, kind);
  }

  private grow(capacity: number): void {
    this.times = grown(this.times, 2 * capacity);
    this.lines = grown(this.lines, capacity);
    this.seriesOfRow = grown(this.seriesOfRow, capacity);
    for (const field of this.fields.values()) field.grow(capacity);
  }
}
