/** COPY's options, checked as PostgreSQL checks them. */
import { SqlError, unsupported } from '../../types/errors.ts';
import type { Field } from '../../types/sql-type.ts';

export interface CopyOptions {
  readonly format: 'text' | 'csv' | 'binary' | 'parquet';
  readonly header: boolean | 'match';
  /** These three are one ASCII character each. */
  readonly delimiter: string;
  readonly quote: string;
  readonly escape: string;
  readonly null: string;
  /** Positions among the copied columns. */
  readonly forceQuote: readonly number[];
  readonly forceNotNull: readonly number[];
  readonly forceNull: readonly number[];
}

/** What one COPY moves. Plain data. */
export interface CopyTarget {
  /** The table's name, for errors. */
  readonly table: string;
  /** In the order of the data. */
  readonly columns: readonly Field[];
  readonly options: CopyOptions;
}

/** An option as the statement gives it: a word, string or number as text, `*`, a list of names, or nothing. */
export interface GivenOption {
  readonly name: string;
  readonly value?: string | { readonly star: true } | readonly string[];
  readonly location?: number;
}

const OPTION_NAMES = new Set(
  'format freeze delimiter null header quote escape force_quote force_not_null force_null encoding'.split(' '),
);
const BOOLEANS = new Map(Object.entries({ true: true, on: true, 1: true, false: false, off: false, 0: false }));

function refuse(code: string, message: string, location?: number): never {
  throw new SqlError(code, message, { location });
}

class Given {
  private readonly byName = new Map<string, GivenOption>();

  constructor(options: readonly GivenOption[]) {
    for (const option of options) {
      if (!OPTION_NAMES.has(option.name)) refuse('42601', `option "${option.name}" not recognized`, option.location);
      if (this.has(option.name)) refuse('42601', 'conflicting or redundant options', option.location);
      this.byName.set(option.name, option);
    }
  }

  has(name: string): boolean {
    return this.byName.has(name);
  }

  text(name: string): string | undefined {
    if (!this.has(name)) return undefined;
    const { value } = this.byName.get(name)!;
    if (value === undefined) refuse('42601', `${name} requires a parameter`);
    return typeof value === 'string' ? value : 'star' in value ? '*' : value.join('.');
  }

  /** Undefined for a value that is not a boolean. */
  flag(name: string): boolean | undefined {
    if (this.byName.get(name)?.value === undefined) return this.has(name);
    return BOOLEANS.get(this.text(name)!.toLowerCase());
  }

  format(): CopyOptions['format'] {
    const format = this.text('format') ?? 'text';
    if (format === 'text' || format === 'csv' || format === 'binary' || format === 'parquet') return format;
    return refuse('22023', `COPY format "${format}" not recognized`, this.byName.get('format')!.location);
  }

  header(direction: 'from' | 'to'): CopyOptions['header'] {
    const flag = this.flag('header');
    if (flag !== undefined) return flag;
    if (this.text('header')!.toLowerCase() !== 'match') refuse('42601', 'header requires a Boolean value or "match"');
    return direction === 'from' ? 'match' : refuse('0A000', 'cannot use "match" with HEADER in COPY TO');
  }

  positions(name: string, columns: readonly string[], unknown: (column: string) => SqlError | undefined): number[] {
    if (!this.has(name)) return [];
    const { value, location } = this.byName.get(name)!;
    if (name === 'force_quote' && typeof value === 'object' && 'star' in value) return [...columns.keys()];
    if (!Array.isArray(value)) refuse('22023', `argument to option "${name}" must be a list of column names`, location);
    return value.map((column: string) => {
      if (columns.includes(column)) return columns.indexOf(column);
      throw unknown(column) ?? new SqlError('42P10', `${name.toUpperCase()} column "${column}" not referenced by COPY`);
    });
  }
}

function checkCharacters(given: Given, { format, delimiter, quote, escape, null: marker }: CopyOptions): void {
  const csv = format === 'csv';
  if (Buffer.byteLength(delimiter) !== 1) refuse('0A000', 'COPY delimiter must be a single one-byte character');
  if (/[\r\n]/.test(delimiter)) refuse('22023', 'COPY delimiter cannot be newline or carriage return');
  if (/[\r\n]/.test(marker)) refuse('22023', 'COPY null representation cannot use newline or carriage return');
  if (!csv && /[\\.a-z0-9]/.test(delimiter)) refuse('22023', `COPY delimiter cannot be "${delimiter}"`);
  if (!csv && given.has('quote')) refuse('0A000', 'COPY quote available only in CSV mode');
  if (Buffer.byteLength(quote) !== 1) refuse('0A000', 'COPY quote must be a single one-byte character');
  if (csv && delimiter === quote) refuse('22023', 'COPY delimiter and quote must be different');
  if (!csv && given.has('escape')) refuse('0A000', 'COPY escape available only in CSV mode');
  if (Buffer.byteLength(escape) !== 1) refuse('0A000', 'COPY escape must be a single one-byte character');
  if (marker.includes(delimiter)) refuse('0A000', 'COPY delimiter must not appear in the NULL specification');
  if (csv && marker.includes(quote)) refuse('0A000', 'CSV quote character must not appear in the NULL specification');
}

function checkApplicable(given: Given, format: CopyOptions['format'], direction: 'from' | 'to'): void {
  if (format === 'parquet' && direction === 'from')
    throw unsupported('COPY FROM in PARQUET mode').with({ hint: 'Load a Parquet file with "varve import".' });
  if (format === 'binary' || format === 'parquet') {
    const mode = `in ${format.toUpperCase()} mode`;
    if (given.has('delimiter')) refuse('42601', `cannot specify DELIMITER ${mode}`);
    if (given.has('null')) refuse('42601', `cannot specify NULL ${mode}`);
    if (given.header(direction)) refuse('0A000', `cannot specify HEADER ${mode}`);
  }
  for (const name of ['force_quote', 'force_not_null', 'force_null'].filter((option) => given.has(option))) {
    const [words, needed] = [name.replaceAll('_', ' '), name === 'force_quote' ? 'to' : 'from'];
    if (format !== 'csv') refuse('0A000', `COPY ${words} available only in CSV mode`);
    if (direction !== needed) refuse('0A000', `COPY ${words} only available using COPY ${needed.toUpperCase()}`);
  }
  const encoding = given.text('encoding') ?? 'utf8';
  if (!/^(utf-?8|unicode)$/i.test(encoding)) throw unsupported(`COPY in the encoding "${encoding}"`);
  // FREEZE only spares PostgreSQL a later vacuum, which rows here never need.
  if (given.flag('freeze') === undefined) refuse('42601', 'freeze requires a Boolean value');
}

/** `columns` are the names of the copied columns, and `relation` is absent when a query is copied. */
export function resolveCopyOptions(
  options: readonly GivenOption[],
  direction: 'from' | 'to',
  columns: readonly string[],
  relation?: { readonly name: string; readonly columns: readonly { readonly name: string }[] },
): CopyOptions {
  const given = new Given(options);
  const format = given.format();
  const header = given.header(direction);
  const unknown = (column: string): SqlError | undefined =>
    relation?.columns.some(({ name }) => name === column)
      ? undefined
      : new SqlError('42703', `column "${column}"${relation ? ` of relation "${relation.name}"` : ''} does not exist`);
  const quote = given.text('quote') ?? '"';
  const resolved = {
    format,
    header,
    delimiter: given.text('delimiter') ?? (format === 'csv' ? ',' : '\t'),
    quote,
    escape: given.text('escape') ?? quote,
    null: given.text('null') ?? (format === 'csv' ? '' : '\\N'),
    forceQuote: given.positions('force_quote', columns, unknown),
    forceNotNull: given.positions('force_not_null', columns, unknown),
    forceNull: given.positions('force_null', columns, unknown),
  };
  checkApplicable(given, format, direction);
  checkCharacters(given, resolved);
  return resolved;
}
