/** Files of JSON objects. Each key is a column, and each cell is the JSON text of a value. */
import { MAX_COLUMNS } from '../../catalog/objects.ts';
import { kindOf, unquote, type JsonKind, type JsonMember } from '../../types/json/scan.ts';
import { Conventions } from './conventions.ts';
import type { InputFile } from './input.ts';
import { findRows, rowsAt } from './json-envelope.ts';
import { badJson, ObjectCutter, type JsonObject } from './json-objects.ts';
import {
  ImportError,
  isSkipped,
  shown,
  type CellReader,
  type Note,
  type ReadOptions,
  type Row,
  type Source,
  type SourceColumn,
} from './source.ts';
import { ColumnSurvey } from './survey.ts';

function contentOf(json: string, line: number): string {
  try {
    return unquote(json);
  } catch (error) {
    throw badJson(line, json, error);
  }
}

async function* objectsOf(file: InputFile, options: ReadOptions): AsyncIterable<JsonObject[]> {
  const cutter = new ObjectCutter();
  let line = 0;
  for await (const lines of file.lines(options.encoding)) {
    const objects: JsonObject[] = [];
    for (const text of lines) if (!isSkipped(options, ++line)) cutter.push(text, line, objects);
    yield objects;
  }
  cutter.finish();
}

/** Gives the object of a file that is one JSON document and no array. */
async function soleObject(file: InputFile, options: ReadOptions): Promise<JsonObject | undefined> {
  if (/^\.(?:jsonl|ndjson)$/.test(file.extension)) return undefined;
  for await (const text of file.text(options.encoding))
    if (/^\s*\[/.test(text)) return undefined;
    else break;
  let found: JsonObject[] = [];
  for await (const objects of objectsOf(file, options))
    if ((found = found.concat(objects)).length > 1) return undefined;
  return found.at(0);
}

/** Adds the keys that it meets to `positions`. */
async function* records(file: InputFile, options: ReadOptions, positions: Map<string, number>): AsyncIterable<Row[]> {
  const cellsOf = (members: readonly JsonMember[]): Row['cells'] => {
    const cells = new Array<string | undefined>(positions.size);
    for (const [key, value] of members) {
      if (!positions.has(key) && positions.set(key, positions.size).size > MAX_COLUMNS)
        throw new ImportError(`it has more than ${MAX_COLUMNS} different keys.`);
      cells[positions.get(key)!] = value === 'null' ? undefined : value;
    }
    return cells;
  };
  for await (const objects of objectsOf(file, options))
    yield rowsAt(options.rowsAt, objects).map(({ line, members }) => ({ line, cells: cellsOf(members) }));
}

class Key {
  readonly kinds = new Set<JsonKind>();
  readonly survey: ColumnSurvey;

  constructor(private readonly options: ReadOptions) {
    this.survey = new ColumnSurvey(options.decimal ?? '.', options.dateOrder);
  }

  /** Undefined for what the user has declared to be NULL. */
  textOf(json: string, line: number): string | undefined {
    const text = json[0] === '"' ? contentOf(json, line) : json;
    return this.options.null?.includes(text) ? undefined : text;
  }

  add(json: string, line: number): void {
    const kind = kindOf(json);
    const text = this.textOf(json, line);
    if (text === undefined) return;
    this.kinds.add(kind);
    if (kind !== 'object' && kind !== 'array') this.survey.add(text, line);
  }
}

/** JSON tells numbers from strings, so a column of nothing but strings is text, unless they are dates. */
function columnOf(name: string, position: number, key: Key, conventions: Conventions, note: Note): SourceColumn {
  const { kinds, survey } = key;
  const isQuoted =
    kinds.size === 1 && kinds.has('string') && !survey.oddOne && /number|boolean/.test(survey.valueKind ?? '');
  const readerFor = (type: string): CellReader => {
    if (type === 'json' || type === 'jsonb') return (json) => json;
    if (isQuoted && type === 'text')
      note(`the ${survey.valueKind}s of ${shown(name)} are written as JSON strings, and stay text. See --type.`);
    const read = conventions.readerFor(name, survey, type);
    return (json, line) => {
      const text = key.textOf(json, line);
      return text === undefined ? undefined : read(text, line);
    };
  };
  const isNested = kinds.has('object') || kinds.has('array');
  return { name, position, type: isNested ? 'jsonb' : isQuoted ? 'text' : conventions.typeOf(survey), readerFor };
}

export async function readJsonLines(file: InputFile, stated: ReadOptions, note: Note): Promise<Source> {
  const sole = stated.rowsAt === undefined && (await soleObject(file, stated));
  const options = sole ? { ...stated, rowsAt: findRows(sole, note) } : stated;
  const positions = new Map<string, number>();
  const keys: Key[] = [];
  for await (const rows of records(file, options, positions)) {
    while (keys.length < positions.size) keys.push(new Key(options));
    for (const { cells, line } of rows) cells.forEach((json, position) => json && keys[position].add(json, line));
  }
  if (keys.length === 0) throw new ImportError('it is empty.');
  const conventions = new Conventions(
    keys.map(({ survey }) => survey),
    false,
    options,
    note,
  );
  return {
    unit: 'line',
    named: true,
    columns: [...positions].map(([name, position]) => columnOf(name, position, keys[position], conventions, note)),
    rows: () => records(file, options, positions),
  };
}
