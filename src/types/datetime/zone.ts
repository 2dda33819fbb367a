/** Finds time zones by name and converts between instants and clock readings. Offsets are seconds east of UTC. */
import { SqlError } from '../errors.ts';
import { ABBREVIATIONS } from './abbreviations.ts';
import { microsOf, SECONDS_PER_DAY, secondsOf } from './calendar.ts';
import { DatabaseZone, fixedZone, formatOffset, posixZone, type Zone } from './zone-rules.ts';
import { recentResults } from '../memoized.ts';

export type { Zone };

const MAX_NAME_LENGTH = 255;
const MAX_CACHED_ZONES = 1000;
/** `Intl` also knows other three-letter names, which the time zone database does not. */
const SHORT_NAMES = new Set('CET EET EST GMT HST MET MST PRC ROC ROK UCT UTC WET'.split(' '));
const FIXED_NAME = /^(?:ETC\/)?(?:(UTC|UCT|UNIVERSAL|ZULU)|GMT0?|GMT[-+]0|GREENWICH)$/;
const UPPER_CASE_WORD = /^(?:US|GB|NZ|CHAT|SU|W|ACT|NSW|LHI|[A-Z]{3}\d.*|GMT|UTC|UCT)$/;

interface NamedZone {
  readonly name: string;
  readonly zone: Zone;
}

/** False stands for a name that is no zone. */
const zoneFor = recentResults<NamedZone | false>(MAX_CACHED_ZONES);

/** The name that `Intl` files the zone under, which for an alias is another zone's. */
function databaseName(name: string): string | undefined {
  if (!/^[A-Z]/.test(name) || (name.length === 3 && !SHORT_NAMES.has(name))) return undefined;
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone: name }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

function spellAlias(upper: string): string {
  if (SHORT_NAMES.has(upper)) return upper;
  return upper.replace(/[A-Z\d]+/g, (word) =>
    UPPER_CASE_WORD.test(word) ? word : word[0] + word.slice(1).toLowerCase(),
  );
}

function loadZone(upper: string): NamedZone | undefined {
  const fixed = FIXED_NAME.exec(upper);
  if (fixed) return { name: spellAlias(upper), zone: fixedZone(0, fixed[1] ? 'UTC' : 'GMT') };
  const known = databaseName(upper);
  if (!known) {
    const zone = posixZone(upper);
    return zone && { name: upper, zone };
  }
  const zone = new DatabaseZone(known);
  return {
    name: known.toUpperCase() === upper ? known : spellAlias(upper),
    zone: upper.startsWith('ETC/') ? fixedZone(zone.offsetAt(0), formatOffset(zone.offsetAt(0))) : zone,
  };
}

function lookUp(name: string): NamedZone | undefined {
  if (name.length > MAX_NAME_LENGTH) return undefined;
  const find = (): NamedZone | false => {
    const upper = name.toUpperCase();
    return (upper === name ? loadZone(upper) : lookUp(upper)) ?? false;
  };
  return zoneFor(name, find) || undefined;
}

/** A zone of the database or a POSIX rule, in any case. */
export function findZone(name: string): Zone | undefined {
  return lookUp(name)?.zone;
}

/** The TimeZone setting's spelling for a fixed offset. */
export function fixedZoneName(offset: number): string {
  const east = formatOffset(offset);
  return `<${east}>${offset < 0 ? '+' : '-'}${east.slice(1)}`;
}

/** What SHOW prints after `SET TIME ZONE name`, where a bare number is hours east; undefined when there is no such zone. */
export function canonicalZoneName(name: string): string | undefined {
  const isHours = /^\s*[-+]?(?:\d+(?:\.\d*)?|\.\d+)$/.test(name);
  return lookUp(isHours ? fixedZoneName(Math.trunc(Number(name) * 3600)) : name)?.name;
}

export function sessionZone({ timeZone }: { readonly timeZone: string }): Zone {
  return findZone(timeZone)!;
}

const abbreviated = new Map<string, Zone>();

const [MOSCOW_MOVED, MOSCOW_MOVED_BACK] = ['2011-03-26T23:00Z', '2014-10-25T22:00Z'].map((at) => Date.parse(at) / 1000);

/** MSK is never summer time, but for three years it was an hour further east. */
const MOSCOW_STANDARD_TIME: Zone = {
  offsetAt: (at) => (at >= MOSCOW_MOVED && at < MOSCOW_MOVED_BACK ? 4 : 3) * 3600,
  abbreviationAt: () => 'MSK',
  offsetOfLocal: (local) => MOSCOW_STANDARD_TIME.offsetAt(local - 3 * 3600),
};

export function findAbbreviation(name: string): Zone | undefined {
  const upper = name.toUpperCase();
  const meaning = ABBREVIATIONS.get(upper);
  if (meaning === undefined) return undefined;
  if (upper === 'MSK') return MOSCOW_STANDARD_TIME;
  if (typeof meaning === 'string') return findZone(meaning);
  if (!abbreviated.has(upper)) abbreviated.set(upper, fixedZone(meaning, upper));
  return abbreviated.get(upper);
}

export function unknownZone(name: string): SqlError {
  return new SqlError('22023', `time zone "${name}" not recognized`);
}

/** The zone that an argument such as that of AT TIME ZONE names; abbreviations come first. */
export function zoneNamed(name: string): Zone {
  const zone = findAbbreviation(name) ?? findZone(name);
  if (!zone) throw unknownZone(name);
  return zone;
}

/** A skipped reading takes the offset before the change, and a repeated one the offset after it. */
export function offsetOfLocal(zone: Zone, localSeconds: number): number {
  if (zone.fixedOffset !== undefined) return zone.fixedOffset;
  if (zone.offsetOfLocal) return zone.offsetOfLocal(localSeconds);
  const before = zone.offsetAt(localSeconds - SECONDS_PER_DAY);
  const after = zone.offsetAt(localSeconds + SECONDS_PER_DAY);
  return before === after || zone.offsetAt(localSeconds - after) === after ? after : before;
}

export function offsetOfInstant(zone: Zone, instant: bigint): number {
  return zone.fixedOffset ?? zone.offsetAt(secondsOf(instant));
}

/** Neither this nor `instantOf` looks for infinities or checks the range. */
export function localOf(instant: bigint, zone: Zone): bigint {
  return zone.fixedOffset === 0 ? instant : instant + microsOf(offsetOfInstant(zone, instant));
}

export function instantOf(local: bigint, zone: Zone): bigint {
  return zone.fixedOffset === 0 ? local : local - microsOf(offsetOfLocal(zone, secondsOf(local)));
}
