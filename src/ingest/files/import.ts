/** Loads files through a client's connection, all in one transaction. */
import type { ClientBase, DatabaseError } from 'pg';
import { sessionZone } from '../../types/datetime/zone.ts';
import { quoteIdent } from '../../types/identifiers.ts';
import { copyRows } from './copy.ts';
import { readDelimited } from './delimited.ts';
import { InputFile } from './input.ts';
import { readJsonLines } from './json-lines.ts';
import { loadLineProtocol } from './line-protocol.ts';
import { plainName } from './names.ts';
import { ImportError, shown, type Note, type ReadOptions, type Source } from './source.ts';
import { createTable, existingColumns, matchColumns, type ColumnChoices, type TargetColumn } from './target.ts';

export interface ImportOptions extends ReadOptions {
  /** The parts of a name that may have a schema. Without it, each file names its own table. */
  readonly table?: readonly string[];
  readonly type?: readonly (readonly [column: string, type: string])[];
  readonly ignore?: readonly string[];
  readonly timezone?: string;
}

export interface Surroundings {
  readonly client: ClientBase;
  /** A new path, whose file is removed after the import. */
  scratchFile(): string;
  note(file: string, message: string): void;
  /** A pass over the file begins; `file.progress` follows it. */
  begin(step: 'reading' | 'loading', file: InputFile): void;
}

export interface Loaded {
  /** Undefined for line protocol, where each point names its table. */
  readonly table?: string;
  readonly rows: number;
  /** Set if the table was created. */
  readonly columns?: readonly TargetColumn[];
}

const FILE_FAULTS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file.',
  EACCES: 'there is no permission to read it.',
};

/** Puts the file's name on whatever fault `work` finds. */
async function about<Result>(path: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    const { code = '', message, severity, detail } = error as DatabaseError;
    const reason = FILE_FAULTS[code] ?? (error instanceof ImportError || severity ? message : undefined);
    throw reason ? new ImportError(`${path}: ${reason}${detail ? `. ${detail}` : ''}`) : error;
  }
}

async function survey(file: InputFile, options: ReadOptions, surroundings: Surroundings): Promise<Source> {
  const note: Note = (message) => surroundings.note(file.path, message);
  const format = await file.format(options.format, options.encoding);
  surroundings.begin('reading', file);
  if (format === 'jsonl') return readJsonLines(file, options, note);
  if (format === 'csv' || format === 'tsv') return readDelimited(file, format === 'tsv' ? '\t' : ',', options, note);
  const path = await file.onDisk(surroundings.scratchFile);
  if (format === 'xlsx') return (await import('./workbook.ts')).readWorkbookFile(path, options, note);
  return (await import('./parquet.ts')).readParquetFile(file, path, options);
}

function tableFor(file: InputFile, { table = [plainName(file.stem)] }: ImportOptions): string {
  if (table[0] === '') throw new ImportError(`${file.path}: its name gives no name for a table. Give --table.`);
  return table.map(quoteIdent).join('.');
}

/** The server spells each type, so that nothing but a type's name gets into a statement. */
async function columnChoices(client: ClientBase, { type = [], ignore = [] }: ImportOptions): Promise<ColumnChoices> {
  const types = new Map<string, string>();
  for (const [column, given] of type) {
    const [, name, modifier = ''] = /^(.*?)(\(\d+(?:, ?\d+)?\))?$/s.exec(given)!;
    const { rows } = await about(`--type ${shown(given)}`, () =>
      client.query('SELECT format_type($1::regtype, NULL) AS type', [name]),
    );
    types.set(plainName(column), rows[0].type.replace(/(?= with)|$/, modifier));
  }
  return { types, ignored: ignore.map(plainName) };
}

async function loadTable(
  table: string,
  files: readonly InputFile[],
  options: ImportOptions,
  choices: ColumnChoices,
  surroundings: Surroundings,
): Promise<Loaded> {
  const { client } = surroundings;
  const sources: Source[] = [];
  for (const file of files) sources.push(await about(file.path, () => survey(file, options, surroundings)));
  const existing = await existingColumns(client, table);
  if (existing && choices.types.size > 0)
    throw new ImportError(`the table ${table} exists, and --type is only for a new one.`);
  const columns = existing ?? (await createTable(client, table, sources, choices));
  const stray = [...choices.types.keys()].find((name) => !columns.some((column) => column.name === name));
  if (stray !== undefined)
    throw new ImportError(`--type names the column ${shown(stray)}, which ${table} does not have.`);
  const zone = sessionZone({ timeZone: (await client.query('SHOW TimeZone')).rows[0].TimeZone });
  let rows = 0;
  for (const [at, file] of files.entries()) {
    surroundings.begin('loading', file);
    rows += await about(file.path, () =>
      copyRows(client, table, sources[at], matchColumns(sources[at], columns, choices), zone, options),
    );
  }
  if (!existing && rows === 0) surroundings.note(files[0].path, 'it has no rows to learn types from. See --type.');
  return { table, rows, columns: existing ? undefined : columns };
}

/** Leaves the transaction open for the caller to commit. Closing the connection undoes it. */
export async function stageFiles(
  paths: readonly string[],
  options: ImportOptions,
  surroundings: Surroundings,
): Promise<Loaded[]> {
  const { client } = surroundings;
  const byTable = new Map<string, InputFile[]>();
  const ofPoints: InputFile[] = [];
  for (const path of paths) {
    for (const file of await about(path, () => InputFile.open(path, (message) => surroundings.note(path, message)))) {
      if ((await about(file.path, () => file.format(options.format, options.encoding))) === 'lp') {
        ofPoints.push(file);
        continue;
      }
      const table = tableFor(file, options);
      if (!byTable.get(table)?.push(file)) byTable.set(table, [file]);
    }
  }
  if (ofPoints.length > 0 && (options.table || options.type || options.ignore))
    throw new ImportError(
      `${ofPoints[0].path}: line protocol names its own tables and columns, so --table, --type and --ignore do not apply.`,
    );
  if (options.timezone) await client.query(`SELECT set_config('TimeZone', $1, false)`, [options.timezone]);
  const choices = await columnChoices(client, options);
  await client.query('BEGIN');
  const loaded: Loaded[] = [];
  for (const [table, files] of byTable) loaded.push(await loadTable(table, files, options, choices, surroundings));
  for (const file of ofPoints) {
    surroundings.begin('loading', file);
    loaded.push({ rows: await about(file.path, () => loadLineProtocol(client, file, options)) });
  }
  return loaded;
}
