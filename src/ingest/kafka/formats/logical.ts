/** The encodings of times and decimals that Avro, Kafka Connect and Debezium name, rewritten as PostgreSQL's text. */
import { SqlError } from '../../../types/errors.ts';
import { validJson } from '../../../types/json/parse.ts';
import { jsonAsText, jsonField } from '../../../types/json/scan.ts';
import { epochMicros, isoText, type EpochUnit } from '../../epochs.ts';

/** From JSON text to JSON text. Bytes are in base64. */
export type Rewrite = (json: string) => string;

/** Debezium's update has this in place of a large value that it left as it was. */
export const UNAVAILABLE = '__debezium_unavailable_value';
const CONNECT = 'org.apache.kafka.connect.data.';
const DEBEZIUM = 'io.debezium.';
const MAX_DECIMAL_BYTES = 1024;
const MAX_SCALE = 16_383;
const MICROS_A_DAY = 86_400_000_000n;
/** Debezium passes on the numbers that PostgreSQL's JDBC driver has for these. */
const INFINITIES = new Map([
  ['9223372036825200000', '"infinity"'],
  ['-9223372036832400000', '"-infinity"'],
]);

/** No column of times accepts this, and a field that no column wants does no harm. */
function outOfRange(json: string): string {
  return JSON.stringify(`${json} (out of range)`);
}

export function timestamp(unit: EpochUnit, zone = '+00'): Rewrite {
  return (json) => {
    const micros = epochMicros(json, unit);
    return INFINITIES.get(json) ?? (micros === undefined ? outOfRange(json) : `"${isoText(micros)}${zone}"`);
  };
}

export function date(json: string): string {
  const micros = epochMicros(String(Number(json) * 86_400), 's');
  return micros === undefined ? outOfRange(json) : `"${isoText(micros).slice(0, 10)}"`;
}

export function timeOfDay(unit: EpochUnit): Rewrite {
  return (json) => {
    const micros = epochMicros(json, unit) ?? -1n;
    if (micros === MICROS_A_DAY) return '"24:00:00"';
    return micros < 0n || micros > MICROS_A_DAY ? outOfRange(json) : `"${isoText(micros).slice(11)}"`;
  };
}

export function duration(json: string): string {
  return JSON.stringify(`${json} microseconds`);
}

export function bytea(json: string): string {
  return `"\\\\x${Buffer.from(jsonAsText(json)!, 'base64').toString('hex')}"`;
}

/** The bytes are the digits as a signed big-endian integer. Connect can also be set to write a number. */
export function decimal(scale: number): Rewrite {
  return (json) => {
    if (json[0] !== '"') return json;
    const bytes = Buffer.from(jsonAsText(json)!, 'base64');
    if (bytes.length > MAX_DECIMAL_BYTES || !Number.isInteger(scale) || Math.abs(scale) > MAX_SCALE)
      throw new SqlError('22003', 'a decimal has too many digits, or no scale');
    const unscaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));
    if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
    const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
    return `${unscaled < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
  };
}

export function variableDecimal(json: string): string {
  const value = jsonField(json, 'value');
  return value === undefined ? json : decimal(Number(jsonField(json, 'scale')))(value);
}

export function embeddedJson(json: string): string {
  return json === `"${UNAVAILABLE}"` ? json : validJson(jsonAsText(json)!).trim();
}

const BY_NAME = new Map<string, Rewrite>([
  ['date', date],
  ['time-millis', timeOfDay('ms')],
  ['time-micros', timeOfDay('us')],
  ['timestamp-millis', timestamp('ms')],
  ['timestamp-micros', timestamp('us')],
  ['timestamp-nanos', timestamp('ns')],
  ['local-timestamp-millis', timestamp('ms', '')],
  ['local-timestamp-micros', timestamp('us', '')],
  ['local-timestamp-nanos', timestamp('ns', '')],
  [`${CONNECT}Date`, date],
  [`${CONNECT}Time`, timeOfDay('ms')],
  [`${CONNECT}Timestamp`, timestamp('ms')],
  [`${DEBEZIUM}time.Date`, date],
  [`${DEBEZIUM}time.Time`, timeOfDay('ms')],
  [`${DEBEZIUM}time.MicroTime`, timeOfDay('us')],
  [`${DEBEZIUM}time.NanoTime`, timeOfDay('ns')],
  [`${DEBEZIUM}time.Timestamp`, timestamp('ms')],
  [`${DEBEZIUM}time.MicroTimestamp`, timestamp('us')],
  [`${DEBEZIUM}time.NanoTimestamp`, timestamp('ns')],
  [`${DEBEZIUM}time.MicroDuration`, duration],
  [`${DEBEZIUM}data.VariableScaleDecimal`, variableDecimal],
  [`${DEBEZIUM}data.Json`, embeddedJson],
]);

/** Undefined for a name that changes nothing. */
export function logicalType(name: string | undefined, scale: unknown = 0): Rewrite | undefined {
  return name === 'decimal' || name === `${CONNECT}Decimal` ? decimal(Number(scale)) : BY_NAME.get(name ?? '');
}
