/** The flags of `varve import`. */
import { normalizeEncoding } from '@exodus/bytes/encoding-lite.js';
import { Command, InvalidArgumentError, Option } from 'commander';
import { DATE_ORDERS, EPOCHS } from '../ingest/files/dates.ts';
import type { ImportOptions } from '../ingest/files/import.ts';
import { DECIMAL_MARKS } from '../ingest/files/numbers.ts';
import { CLOCK_CHANGES, FORMATS } from '../ingest/files/source.ts';
import { parseIdent } from '../types/identifiers.ts';

function refuse(advice: string): never {
  throw new InvalidArgumentError(advice);
}

/** As SQL reads it, so `Readings` is `readings`. What SQL cannot read, such as `my table`, is the name itself. */
function tableName(text: string): string[] {
  try {
    return parseIdent(text);
  } catch {
    return text ? [text] : refuse('Give a name.');
  }
}

function encoding(label: string): string {
  return normalizeEncoding(label) ?? refuse('Give a name such as utf-16, windows-1252 or shift_jis.');
}

function delimiter(text: string): string {
  if (text === 'tab' || text === '\\t') return '\t';
  return /^(?:[^"\r\n]|spaces)$/.test(text) ? text : refuse('Give one character, "tab" or "spaces".');
}

function lineNumber(text: string): number {
  return /^\d+$/.test(text) ? Number(text) : refuse('Give the number of a line.');
}

function lineRanges(text: string): [number, number][] {
  return text.split(',').map((range) => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? refuse('Give lines as in 2,10-12.');
    return [Number(first), Number(last)];
  });
}

function columnType(text: string): [string, string][] {
  const [, column, type] = /^(.+)=([^=]+)$/.exec(text) ?? refuse('Give COLUMN=TYPE, as in zip=text.');
  return [[column, type.trim()]];
}

function repeatable<Item>(parse: (text: string) => Item[]): (text: string, before?: Item[]) => Item[] {
  return (text, before = []) => before.concat(parse(text));
}

export function importCommand(): Command {
  const choice = (syntax: string, description: string, choices: readonly string[]): Option =>
    new Option(syntax, description).choices(choices);
  return new Command('import')
    .description(
      'load CSV, JSON, Parquet, Excel or line protocol files, also from .gz, .zst and .zip; all of them or none',
    )
    .argument('<file...>')
    .option('--table <name>', "the table to create or append to (default: each file's name)", tableName)
    .option('--type <column=type>', "a column's type in a new table; may be repeated", repeatable(columnType))
    .option(
      '--ignore <column>',
      'a column to leave out; may be repeated',
      repeatable((text) => [text]),
    )
    .option(
      '--null <text>',
      'a value that stands for NULL; may be repeated',
      repeatable((text) => [text]),
    )
    .option('--timezone <zone>', "the zone of times that state none (default: PGTZ, or the server's)")
    .addOption(choice('--clock-change <choice>', 'how to read a local time that comes twice', CLOCK_CHANGES))
    .addOption(choice('--date-order <order>', 'how to read 01/02/2024', DATE_ORDERS))
    .addOption(choice('--decimal <mark>', 'the decimal mark', DECIMAL_MARKS))
    .addOption(choice('--epoch <unit>', 'what numbers count in a column of times', EPOCHS))
    .addOption(choice('--format <format>', "the kind of file (default: by the file's name)", FORMATS))
    .option('--encoding <name>', 'the encoding of the text (default: utf-8)', encoding)
    .option('--delimiter <character>', 'what separates the cells; also "tab" or "spaces"', delimiter)
    .option('--sheet <name>', 'the sheet of a workbook that has several')
    .option('--rows-at <path>', 'the array that holds the rows of a JSON object, as in result.items')
    .option('--header <line>', 'the line that names the columns, or 0 if none does', lineNumber)
    .option('--skip-lines <lines>', 'lines to leave out, as in 2,10-12', repeatable(lineRanges))
    .option('--short-rows', 'fill rows that have too few cells with NULL')
    .addOption(choice('--totals <action>', 'what to do with a footer or a last row of totals', ['skip', 'keep']))
    .addHelpText(
      'after',
      '\nIt connects as psql does, by PGHOST, PGPORT, PGUSER, PGPASSWORD, PGDATABASE and PGSSLMODE.' +
        '\nWithout them it logs in as postgres at 127.0.0.1:5433.' +
        '\n\nExamples:\n  varve import readings.csv' +
        '\n  varve import 2024-*.csv.gz --table readings --timezone Europe/Berlin --date-order dmy',
    )
    .action(async (files: string[], options: ImportOptions) => (await import('./import.ts')).runImport(files, options));
}
