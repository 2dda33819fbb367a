/** PostgreSQL's pg_cast, for the types that we have. */
import { trimPadding } from '../../types/compare.ts';
import {
  dateToTimestamp,
  dateToTimestamptz,
  intervalToTime,
  timestampToDate,
  timestampToTime,
  timestampToTimestamptz,
  timestamptzToDate,
  timestamptzToTime,
  timestamptzToTimestamp,
  timeToInterval,
} from '../../types/datetime/conversions.ts';
import { sessionZone, type Zone } from '../../types/datetime/zone.ts';
import { parseDecimal } from '../../types/decimal.ts';
import { outOfRange, SqlError } from '../../types/errors.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { parseJsonb } from '../../types/json/jsonb.ts';
import { kindOf, type JsonKind } from '../../types/json/scan.ts';
import { byteOfChar, charFromByte, truncateName } from '../../types/scalars/bytes.ts';
import { BASE_TYPES, T, type BaseTypeName } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { NUMBER_CONVERSIONS, NUMBER_TYPES, type Conversion } from './numbers.ts';

export type CastContext = 'implicit' | 'assignment' | 'explicit';

export interface CastEntry {
  readonly from: BaseTypeName;
  readonly to: BaseTypeName;
  readonly context: CastContext;
  /** Depends on the time zone or on the catalog. */
  readonly stable: boolean;
  readonly bind: (context: FormatContext) => Conversion;
}

const unchanged = (value: Value): Value => value;

function cast(from: BaseTypeName, to: BaseTypeName, context: CastContext, convert: Conversion = unchanged): CastEntry {
  return { from, to, context, stable: false, bind: () => convert };
}

function zoned(
  from: BaseTypeName,
  to: BaseTypeName,
  context: CastContext,
  convert: (value: never, zone: Zone) => Value,
): CastEntry {
  const bind = (settings: FormatContext): Conversion => {
    const zone = sessionZone(settings);
    return (value) => convert(value, zone);
  };
  return { from, to, context, stable: true, bind };
}

const numberCasts = NUMBER_TYPES.flatMap((from, rank) =>
  NUMBER_TYPES.filter((to) => to !== from).map((to) =>
    cast(from, to, NUMBER_TYPES.indexOf(to) > rank ? 'implicit' : 'assignment', NUMBER_CONVERSIONS[from][to]),
  ),
);

function oidFromInt8(value: bigint): number {
  if (BigInt.asUintN(32, value) !== value) throw outOfRange('OID');
  return Number(value);
}

const REG_TYPES = (Object.keys(BASE_TYPES) as BaseTypeName[]).filter((name) => name.startsWith('reg'));

const identifierCasts = [
  ...(['oid', ...REG_TYPES] as const).flatMap((type) => [
    cast('int2', type, 'implicit', (value: number) => value >>> 0),
    cast('int4', type, 'implicit', (value: number) => value >>> 0),
    cast('int8', type, 'implicit', oidFromInt8),
    cast(type, 'int4', 'assignment', (value: number) => value | 0),
    cast(type, 'int8', 'assignment', BigInt),
  ]),
  ...REG_TYPES.flatMap((type) => [cast('oid', type, 'implicit'), cast(type, 'oid', 'implicit')]),
  cast('regproc', 'regprocedure', 'implicit'),
  cast('regprocedure', 'regproc', 'implicit'),
  cast('regoper', 'regoperator', 'implicit'),
  cast('regoperator', 'regoper', 'implicit'),
  ...(['text', 'varchar'] as const).map((from): CastEntry => ({
    from,
    to: 'regclass',
    context: 'implicit',
    stable: true,
    bind: (context) => textParser(T.regclass, context),
  })),
];

function charFromInt4(value: number): string {
  if (value < -128 || value > 127) throw outOfRange('"char"');
  return charFromByte(value & 0xff);
}

const stringCasts = [
  ...(['text', 'varchar', 'bpchar'] as const).flatMap((type) => [
    cast('bool', type, 'assignment', String),
    cast('name', type, type === 'text' ? 'implicit' : 'assignment'),
    cast('char', type, type === 'text' ? 'implicit' : 'assignment'),
    cast(type, 'char', 'assignment', (text: string) => charFromByte(byteOfChar(text))),
  ]),
  ...(['text', 'varchar'] as const).flatMap((type) => [
    cast(type, 'bpchar', 'implicit'),
    cast('bpchar', type, 'implicit', trimPadding),
    cast(type, 'name', 'implicit', truncateName),
  ]),
  cast('text', 'varchar', 'implicit'),
  cast('varchar', 'text', 'implicit'),
  cast('bpchar', 'name', 'implicit', (text: string) => trimPadding(truncateName(text))),
  cast('pg_node_tree', 'text', 'implicit'),
  cast('char', 'int4', 'explicit', (text: string) => (byteOfChar(text) << 24) >> 24),
  cast('int4', 'char', 'explicit', charFromInt4),
];

const temporalCasts = [
  cast('date', 'timestamp', 'implicit', dateToTimestamp),
  cast('timestamp', 'date', 'assignment', timestampToDate),
  cast('timestamp', 'time', 'assignment', timestampToTime),
  cast('time', 'interval', 'implicit', timeToInterval),
  cast('interval', 'time', 'assignment', intervalToTime),
  zoned('date', 'timestamptz', 'implicit', dateToTimestamptz),
  zoned('timestamp', 'timestamptz', 'implicit', timestampToTimestamptz),
  zoned('timestamptz', 'date', 'assignment', timestamptzToDate),
  zoned('timestamptz', 'time', 'assignment', timestamptzToTime),
  zoned('timestamptz', 'timestamp', 'assignment', timestamptzToTimestamp),
];

function fromJsonb(to: BaseTypeName, expected: JsonKind, convert: (jsonb: string) => Value): CastEntry {
  return cast('jsonb', to, 'explicit', (jsonb: string) => {
    const kind = kindOf(jsonb);
    if (kind === expected) return convert(jsonb);
    throw new SqlError(
      '22023',
      `cannot cast jsonb ${kind === 'number' ? 'numeric' : kind} to type ${BASE_TYPES[to].sqlName}`,
    );
  });
}

const jsonCasts = [
  cast('json', 'jsonb', 'assignment', parseJsonb),
  cast('jsonb', 'json', 'assignment'),
  fromJsonb('bool', 'boolean', (jsonb) => jsonb === 'true'),
  ...NUMBER_TYPES.map((to) => {
    const convert: Conversion = NUMBER_CONVERSIONS.numeric[to] ?? unchanged;
    return fromJsonb(to, 'number', (jsonb) => convert(parseDecimal(jsonb) as never));
  }),
];

export const CASTS: readonly CastEntry[] = [
  ...numberCasts,
  ...identifierCasts,
  ...stringCasts,
  ...temporalCasts,
  ...jsonCasts,
  cast('bool', 'int4', 'explicit', Number),
  cast('int4', 'bool', 'explicit', Boolean),
];
