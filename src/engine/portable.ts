/** What it takes to read or print values on a worker. */
import type { FormatContext, FormatSettings } from '../types/format-context.ts';
import type { SqlType } from '../types/sql-type.ts';

/** The reg* types look names up in the catalog, which only the main thread has. */
export function needsCatalog({ name, element, fields = [] }: SqlType): boolean {
  return (
    name.startsWith('reg') ||
    (element !== undefined && needsCatalog(element)) ||
    fields.some(({ type }) => needsCatalog(type))
  );
}

export function plainSettings(context: FormatContext): FormatSettings {
  const { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now } = context;
  return { timeZone, dateStyle, dateOrder, intervalStyle, extraFloatDigits, byteaOutput, now };
}
