const BYTE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB'];

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${BYTE_UNITS[power]}`;
}

export function duration(milliseconds: number): string {
  const [amount, unit] = milliseconds < 1000 ? [milliseconds, 'ms'] : [milliseconds / 1000, 's'];
  return `${Number(amount.toPrecision(3))} ${unit}`;
}

/** In UTC, to the second. */
export function instant(epochSeconds: number): string {
  const date = new Date(1000 * epochSeconds);
  return Number.isNaN(date.getTime()) ? '' : date.toISOString().slice(0, -5).replace('T', ' ');
}
