/** Fills one vector from text or binary forms, row by row. By default its arrays are ones that other threads can read. */
import { copyBytes } from '../../types/byte-ranges.ts';
import { ByteWriter } from '../../types/byte-writer.ts';
import { POSTGRES_EPOCH_DAYS } from '../../types/datetime/calendar.ts';
import { readIsoDate, storeIsoTimestamp } from '../../types/datetime/read-iso.ts';
import { sessionZone, type Zone } from '../../types/datetime/zone.ts';
import { DecimalBuilder } from '../../types/decimal-text.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { binaryParser, textParser } from '../../types/forms.ts';
import { EPOCH_SHIFT_HIGH, EPOCH_SHIFT_LOW, isOrdinaryTime, Quick, quickKind } from '../../types/quick-kind.ts';
import { sharedArray } from '../../types/shared.ts';
import { layoutOf, type Layout, type SqlType } from '../../types/sql-type.ts';
import type { Decimal, Value } from '../../types/value.ts';
import {
  asBuffer,
  boxedVector,
  bytesVector,
  fixedVector,
  wordsOf,
  storeLong,
  type FixedArray,
  type Vector,
} from '../../types/vector.ts';
import { quickJsonb } from './quick-jsonb.ts';
import { FLOAT4_EXACT, FLOAT8_EXACT, quickBool, quickFloat, quickInteger, quickUuid } from './quick-text.ts';
import { isCleanText } from './syntax.ts';

/** Days either side of 2000 that are surely valid dates. */
const ORDINARY_DAYS = 2_000_000;
const VARCHAR_TYPMOD_BASE = 4;

function isPlainText(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) {
    if (bytes[at] === 0 || bytes[at] >= 0x80) return isCleanText(bytes.subarray(at, end));
  }
  return true;
}

/** The types whose stored bytes can be written straight from their text. */
const REWRITERS: Partial<Record<SqlType['name'], typeof quickUuid>> = { jsonb: quickJsonb, uuid: quickUuid };

/** Whether the builder usually reads the type's text without making a value of it. */
export function readsQuickly(type: SqlType): boolean {
  return type.name === 'numeric' || type.name in REWRITERS || quickKind(type) !== Quick.None;
}

/** One class serves all types, so that the loops that call it see one shape. Only its layout's array has rows. */
export class ColumnBuilder {
  private readonly kind: Quick;
  private readonly layout: Layout;
  private readonly flags: Uint8Array;
  private readonly ints: Int32Array;
  private readonly floats: Float64Array;
  private readonly longs: BigInt64Array;
  private readonly words: Int32Array;
  private readonly offsets: Int32Array;
  private readonly data = new ByteWriter();
  private readonly boxed: Value[] = [];
  private readonly decimals: DecimalBuilder | undefined;
  private readonly rewrite: typeof quickUuid | undefined;
  private nulls: Uint8Array | null = null;
  private readonly zone: Zone | undefined;
  /** Text of up to this many bytes surely fits the type's modifier. */
  private readonly fittingBytes: number;
  private readonly parseText: (text: string) => Value;
  private readonly parseBinary: (bytes: Buffer) => Value;

  constructor(
    type: SqlType,
    private readonly rows: number,
    context: FormatContext,
    private readonly allocate = sharedArray,
  ) {
    const kind = quickKind(type);
    const rounds = kind === Quick.Timestamp && type.typmod >= 0 && type.typmod < 6;
    this.kind = rounds ? Quick.None : kind;
    this.layout = layoutOf(type);
    const rowsIf = (layout: Layout): number => (layout === this.layout ? rows : 0);
    this.flags = this.allocate(Uint8Array, rowsIf('bool'));
    this.ints = this.allocate(Int32Array, rowsIf('i32'));
    this.floats = this.allocate(Float64Array, rowsIf('f64'));
    this.longs = this.allocate(BigInt64Array, rowsIf('i64'));
    this.words = wordsOf(this.longs);
    this.offsets = this.allocate(Int32Array, rowsIf('bytes') + 1);
    this.decimals = type.name === 'numeric' ? new DecimalBuilder(type, rows) : undefined;
    this.rewrite = REWRITERS[type.name];
    this.zone = type.name === 'timestamptz' ? sessionZone(context) : undefined;
    this.fittingBytes = type.typmod < 0 ? 2 ** 30 - 1 : type.typmod - VARCHAR_TYPMOD_BASE;
    this.parseText = textParser(type, context);
    this.parseBinary = binaryParser(type, context);
  }

  setNull(row: number): void {
    (this.nulls ??= this.allocate(Uint8Array, this.rows))[row] = 1;
    if (this.layout === 'bytes') this.offsets[row + 1] = this.data.length;
    else if (this.layout === 'boxed') this.boxed.push(null);
  }

  /** The text is valid UTF-8. */
  setText(row: number, bytes: Buffer, start: number, end: number): void {
    if (!this.setQuickText(row, bytes, start, end)) this.set(row, this.parseText(bytes.toString('utf8', start, end)));
  }

  /** `view` covers the same bytes as `bytes`. */
  setBinary(row: number, bytes: Buffer, view: DataView, start: number, length: number): void {
    if (!this.setQuickBinary(row, bytes, view, start, length))
      this.set(row, this.parseBinary(bytes.subarray(start, start + length)));
  }

  finish(): Vector {
    if (this.decimals) return this.decimals.finish(this.nulls);
    if (this.layout === 'boxed') return boxedVector(this.boxed, this.nulls);
    if (this.layout === 'bytes') return bytesVector(this.offsets, this.finishedBytes(), this.nulls);
    return fixedVector(this.fixedArray(), this.nulls);
  }

  private finishedBytes(): Uint8Array {
    const data = this.allocate(Uint8Array, this.data.length);
    copyBytes(this.data.finish(), asBuffer(data), 0);
    return data;
  }

  private fixedArray(): FixedArray {
    const { layout } = this;
    return layout === 'f64' ? this.floats : layout === 'i64' ? this.longs : layout === 'i32' ? this.ints : this.flags;
  }

  private set(row: number, value: Value): void {
    if (this.decimals) {
      this.decimals.set(row, value as Decimal);
    } else if (this.layout === 'boxed') {
      this.boxed.push(value);
    } else if (this.layout === 'bytes') {
      if (typeof value === 'string') this.data.text(value);
      else this.data.copy(value as Uint8Array);
      this.offsets[row + 1] = this.data.length;
    } else {
      this.fixedArray()[row] = value as never;
    }
  }

  private copyText(row: number, bytes: Buffer, start: number, end: number): boolean {
    if (end - start > this.fittingBytes) return false;
    this.data.copy(bytes, start, end);
    this.offsets[row + 1] = this.data.length;
    return true;
  }

  private setQuickText(row: number, bytes: Buffer, start: number, end: number): boolean {
    let value: number;
    switch (this.kind) {
      case Quick.Float8:
        this.floats[row] = value = quickFloat(bytes, start, end, FLOAT8_EXACT);
        break;
      case Quick.Float4:
        this.floats[row] = value = Math.fround(quickFloat(bytes, start, end, FLOAT4_EXACT));
        break;
      case Quick.Int2:
      case Quick.Int4:
        this.ints[row] = value = quickInteger(bytes, start, end);
        return Math.abs(value) < (this.kind === Quick.Int2 ? 2 ** 15 : 2 ** 31);
      case Quick.Int8:
        storeLong(this.words, row, (value = quickInteger(bytes, start, end)), 1, 0);
        break;
      case Quick.Bool:
        this.flags[row] = value = quickBool(bytes, start, end);
        break;
      case Quick.Date:
        this.ints[row] = value = readIsoDate(bytes, start, end);
        break;
      case Quick.Timestamp:
        return storeIsoTimestamp(bytes, start, end, this.zone, this.words, row);
      case Quick.Text:
        return this.copyText(row, bytes, start, end);
      case Quick.None:
        if (!this.rewrite) return this.decimals?.setText(row, bytes, start, end) ?? false;
        if (!this.rewrite(bytes, start, end, this.data)) return false;
        this.offsets[row + 1] = this.data.length;
        return true;
    }
    return value === value;
  }

  private setQuickBinary(row: number, bytes: Buffer, view: DataView, at: number, length: number): boolean {
    switch (this.kind) {
      case Quick.Float8:
        if (length === 8) this.floats[row] = view.getFloat64(at);
        return length === 8;
      case Quick.Float4:
        if (length === 4) this.floats[row] = view.getFloat32(at);
        return length === 4;
      case Quick.Int2:
        if (length === 2) this.ints[row] = view.getInt16(at);
        return length === 2;
      case Quick.Int4:
        if (length === 4) this.ints[row] = view.getInt32(at);
        return length === 4;
      case Quick.Int8:
        if (length === 8) this.setWords(row, view.getInt32(at), view.getInt32(at + 4));
        return length === 8;
      case Quick.Bool:
        if (length === 1) this.flags[row] = Number(bytes[at] !== 0);
        return length === 1;
      case Quick.Date:
        if (length === 4) this.ints[row] = view.getInt32(at) + POSTGRES_EPOCH_DAYS;
        return length === 4 && Math.abs(view.getInt32(at)) < ORDINARY_DAYS;
      case Quick.Timestamp: {
        if (length !== 8 || !isOrdinaryTime(view.getInt32(at))) return false;
        const low = view.getUint32(at + 4) + EPOCH_SHIFT_LOW;
        this.setWords(row, view.getInt32(at) + EPOCH_SHIFT_HIGH + Number(low >= 2 ** 32), low | 0);
        return true;
      }
      case Quick.Text:
        return isPlainText(bytes, at, at + length) && this.copyText(row, bytes, at, at + length);
      case Quick.None:
        return false;
    }
  }

  private setWords(row: number, high: number, low: number): void {
    this.words[2 * row] = low;
    this.words[2 * row + 1] = high;
  }
}
