/** Arrow values as SQL spells them. Times and decimals come from the buffers, since Arrow's getters round them. */
import { DataType, DateUnit, Precision, TimeUnit, Vector, type Data } from 'apache-arrow';
import { DAY } from '../../types/datetime/calendar.ts';
import { isoText, toMicros, type EpochUnit } from '../epochs.ts';
import { ImportError } from './source.ts';

type Cells = (row: number) => string | undefined;

const UNITS: Record<TimeUnit, EpochUnit> = {
  [TimeUnit.SECOND]: 's',
  [TimeUnit.MILLISECOND]: 'ms',
  [TimeUnit.MICROSECOND]: 'us',
  [TimeUnit.NANOSECOND]: 'ns',
};

const isList = (type: DataType): boolean =>
  DataType.isList(type) || DataType.isLargeList(type) || DataType.isFixedSizeList(type);
const isText = (type: DataType): boolean =>
  DataType.isUtf8(type) || DataType.isLargeUtf8(type) || DataType.isUtf8View(type);
const isBinary = (type: DataType): boolean =>
  DataType.isBinary(type) ||
  DataType.isLargeBinary(type) ||
  DataType.isBinaryView(type) ||
  DataType.isFixedSizeBinary(type);

/** Undefined for a column that can hold only NULL. */
export function sqlTypeOf(type: DataType): string | undefined {
  if (DataType.isNull(type)) return undefined;
  if (DataType.isDictionary(type)) return sqlTypeOf(type.dictionary);
  if (DataType.isBool(type)) return 'boolean';
  if (DataType.isInt(type)) {
    const bits = type.bitWidth + Number(!type.isSigned);
    return bits <= 16 ? 'smallint' : bits <= 32 ? 'integer' : bits <= 64 ? 'bigint' : 'numeric';
  }
  if (DataType.isFloat(type)) return type.precision === Precision.DOUBLE ? 'double precision' : 'real';
  if (DataType.isDecimal(type)) return 'numeric';
  if (isText(type)) return 'text';
  if (isBinary(type)) return 'bytea';
  if (DataType.isDate(type)) return 'date';
  if (DataType.isTime(type)) return 'time without time zone';
  if (DataType.isTimestamp(type)) return type.timezone ? 'timestamp with time zone' : 'timestamp without time zone';
  if (DataType.isDuration(type)) return 'interval';
  if (isList(type) || DataType.isStruct(type) || DataType.isMap(type)) return 'jsonb';
  throw new ImportError(`columns of the type ${type} are not supported.`);
}

function decimalText(words: Uint32Array, scale: number): string {
  const unsigned = words.reduceRight((sum, word) => (sum << 32n) | BigInt(word >>> 0), 0n);
  const [, sign, digits] = /^(-?)(\d+)$/.exec(String(BigInt.asIntN(32 * words.length, unsigned)))!;
  if (scale <= 0) return `${sign}${digits}e${-scale}`;
  const padded = digits.padStart(scale + 1, '0');
  return `${sign}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
}

function jsonCells(data: Data): (row: number) => string {
  const cells = cellsOf(data);
  const isJson = /^(?:jsonb|boolean)$/.test(sqlTypeOf(data.type) ?? '');
  const isNumber = DataType.isInt(data.type) || DataType.isFloat(data.type) || DataType.isDecimal(data.type);
  return (row) => {
    const text = cells(row);
    if (text === undefined) return 'null';
    return isJson || (isNumber && Number.isFinite(Number(text))) ? text : JSON.stringify(text);
  };
}

function nestedCells({ type, children, valueOffsets, stride }: Data): Cells {
  if (DataType.isStruct(type)) {
    const members = children.map((child, at) => [JSON.stringify(type.children[at].name), jsonCells(child)] as const);
    return (row) => `{${members.map(([key, value]) => `${key}:${value(row)}`).join()}}`;
  }
  const startOf = (row: number): number => (DataType.isFixedSizeList(type) ? row * stride : Number(valueOffsets[row]));
  const items = (row: number, item: (at: number) => string): string =>
    Array.from({ length: startOf(row + 1) - startOf(row) }, (_, at) => item(startOf(row) + at)).join();
  if (DataType.isMap(type)) {
    const [keys, values] = [cellsOf(children[0].children[0]), jsonCells(children[0].children[1])];
    return (row) => `{${items(row, (at) => `${JSON.stringify(keys(at))}:${values(at)}`)}}`;
  }
  const elements = jsonCells(children[0]);
  return (row) => `[${items(row, elements)}]`;
}

function presentCells(data: Data): Cells {
  const { type, values, stride } = data;
  const micros = (row: number, unit: TimeUnit): bigint => toMicros(BigInt(values[row]), UNITS[unit]);
  if (DataType.isTimestamp(type)) {
    const zone = type.timezone ? '+00' : '';
    return (row) => isoText(micros(row, type.unit)).replace(/( BC)?$/, `${zone}$1`);
  }
  if (DataType.isDate(type))
    return (row) => isoText(BigInt(values[row]) * (type.unit === DateUnit.DAY ? DAY : 1000n)).replace(/ [\d:.]+/, '');
  if (DataType.isTime(type)) return (row) => isoText(micros(row, type.unit)).split(' ')[1];
  if (DataType.isDuration(type)) return (row) => `${micros(row, type.unit)} microseconds`;
  if (DataType.isDecimal(type))
    return (row) => decimalText(values.subarray(row * stride, (row + 1) * stride), type.scale);
  if (DataType.isDictionary(type)) {
    const entries = cellsOf(data.dictionary!.data[0]);
    return (row) => entries(Number(values[row]));
  }
  if (sqlTypeOf(type) === 'jsonb') return nestedCells(data);
  const vector = new Vector([data]);
  if (isBinary(type)) return (row) => `\\x${Buffer.from(vector.get(row)).toString('hex')}`;
  return (row) => {
    const value = vector.get(row);
    return Object.is(value, -0) ? '-0' : String(value);
  };
}

export function cellsOf(data: Data): Cells {
  if (DataType.isNull(data.type)) return () => undefined;
  const present = presentCells(data);
  return data.nullCount === 0 ? present : (row) => (data.getValid(row) ? present(row) : undefined);
}
