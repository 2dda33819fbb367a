/** Changed copies of jsonb. */
import { SqlError } from '../../types/errors.ts';
import { jsonbArray, jsonbObject } from '../../types/json/jsonb.ts';
import { elementsOf, isContainer, membersOf } from '../../types/json/scan.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { defineScalar, type Body, type ScalarFunction } from '../definition.ts';
import { rememberLast } from '../remember.ts';
import { stepIndex } from './access.ts';

type Edit =
  | { readonly action: 'delete' }
  /** 'replace' changes only what exists; 'set' also adds what is missing. */
  | { readonly action: 'replace' | 'set' | 'insertBefore' | 'insertAfter'; readonly value: string };

/** Of an assignment: its subscripts, and the nulls that each may add. */
const MAX_SUBSCRIPTS = 100;
const MAX_PADDING = 10_000;

function editObject(object: string, path: readonly Value[], level: number, edit: Edit): string {
  const members = new Map(membersOf(object));
  const key = path[level] as string;
  const current = members.get(key);
  if (level < path.length - 1) {
    if (current !== undefined) members.set(key, editAt(current, path, level + 1, edit));
  } else if (edit.action === 'delete') members.delete(key);
  else if (current !== undefined && edit.action.startsWith('insert'))
    throw new SqlError('22023', 'cannot replace existing key', {
      hint: 'Try using the function jsonb_set to replace key value.',
    });
  else if (current !== undefined || edit.action !== 'replace') members.set(key, edit.value);
  return jsonbObject(Array.from(members));
}

function elementIndex(path: readonly Value[], level: number, length: number): number {
  const written = stepIndex(path[level] as string);
  if (written === undefined)
    throw new SqlError('22P02', `path element at position ${level + 1} is not an integer: "${path[level]}"`);
  return written < 0 ? written + length : written;
}

function editArray(array: string, path: readonly Value[], level: number, edit: Edit): string {
  const elements = elementsOf(array);
  const index = elementIndex(path, level, elements.length);
  const exists = index >= 0 && index < elements.length;
  if (level < path.length - 1) {
    if (exists) elements[index] = editAt(elements[index], path, level + 1, edit);
  } else if (edit.action === 'delete') elements.splice(index, Number(exists));
  else if (!exists) {
    if (edit.action !== 'replace') elements.splice(Math.max(index, 0), 0, edit.value);
  } else if (edit.action.startsWith('insert'))
    elements.splice(index + Number(edit.action === 'insertAfter'), 0, edit.value);
  else elements[index] = edit.value;
  return jsonbArray(elements);
}

function editAt(jsonb: string, path: readonly Value[], level: number, edit: Edit): string {
  if (path[level] === null) throw new SqlError('22004', `path element at position ${level + 1} is null`);
  if (!isContainer(jsonb)) return jsonb;
  return (jsonb[0] === '{' ? editObject : editArray)(jsonb, path, level, edit);
}

function flatItems({ items, lengths }: SqlArray): readonly Value[] {
  if (lengths.length > 1) throw new SqlError('2202E', 'wrong number of array subscripts');
  return items;
}

function editPath(jsonb: string, steps: SqlArray, edit: Edit): string {
  const path = flatItems(steps);
  if (!isContainer(jsonb))
    throw new SqlError('22023', `cannot ${edit.action === 'delete' ? 'delete' : 'set'} path in scalar`);
  const nothingToChange = jsonb.length === 2 && (edit.action === 'delete' || edit.action === 'replace');
  return path.length === 0 || nothingToChange ? jsonb : editAt(jsonb, path, 0, edit);
}

function deletePath(jsonb: string, path: SqlArray): string {
  return editPath(jsonb, path, { action: 'delete' });
}

function setPath(jsonb: string, path: SqlArray, value: string, create: boolean): string {
  return editPath(jsonb, path, { action: create ? 'set' : 'replace', value });
}

function setPathLax(
  jsonb: string | null,
  path: SqlArray | null,
  value: string | null,
  create: boolean | null,
  treatment: string | null,
): string | null {
  if (jsonb === null || path === null || create === null) return null;
  if (treatment !== null && (value !== null || treatment === 'use_json_null'))
    return setPath(jsonb, path, value ?? 'null', create);
  if (treatment === 'delete_key') return deletePath(jsonb, path);
  if (treatment === 'return_target') return jsonb;
  if (treatment === 'raise_exception') throw new SqlError('22004', 'JSON value must not be null');
  throw new SqlError(
    '22023',
    'null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"',
  );
}

/** Unlike jsonb_set, this makes the containers that are missing, and fills an array with nulls up to the index. */
function assign(jsonb: string | undefined, path: readonly Value[], level: number, value: string): string {
  if (path.length > MAX_SUBSCRIPTS)
    throw new SqlError('54000', `an assignment may have at most ${MAX_SUBSCRIPTS} subscripts`);
  if (level === path.length) return value;
  const step = path[level] as string | null;
  if (step === null) throw new SqlError('22004', 'jsonb subscript in assignment must not be null');
  const written = stepIndex(step);
  jsonb ??= written === undefined ? '{}' : '[]';
  if (!isContainer(jsonb)) throw new SqlError('22023', 'cannot replace existing key');
  if (jsonb[0] === '{') {
    const members = new Map(membersOf(jsonb));
    return jsonbObject([...members.set(step, assign(members.get(step), path, level + 1, value))]);
  }
  const elements = elementsOf(jsonb);
  const index = elementIndex(path, level, elements.length);
  if (index < 0) throw new SqlError('22023', `path element at position ${level + 1} is out of range: ${written}`);
  if (index - elements.length > MAX_PADDING)
    throw new SqlError('54000', `a subscript may add at most ${MAX_PADDING} nulls to an array`);
  const element = assign(elements.at(index), path, level + 1, value);
  while (elements.length < index) elements.push('null');
  elements[index] = element;
  return jsonbArray(elements);
}

function concatenate(a: string, b: string): string {
  if (a[0] === '{' && b[0] === '{') return jsonbObject(membersOf(a).concat(membersOf(b)));
  return jsonbArray([a, b].flatMap((jsonb) => (jsonb[0] === '[' ? elementsOf(jsonb) : jsonb)));
}

function checkDeletable(jsonb: string): void {
  if (!isContainer(jsonb)) throw new SqlError('22023', 'cannot delete from scalar');
}

function tokensOf(keys: readonly Value[]): Set<string> {
  return new Set(keys.filter((key) => key !== null).map((key) => JSON.stringify(key)));
}

/** Makes a body that quotes its keys once, for as long as they stay the same. */
function keyDeleter<Keys>(listOf: (keys: Keys) => readonly Value[]): Body {
  const quoted = rememberLast((keys: Keys) => tokensOf(listOf(keys)));
  return (jsonb: string, keys: Keys) => deleteKeys(jsonb, quoted(keys));
}

function deleteKeys(jsonb: string, tokens: ReadonlySet<string>): string {
  checkDeletable(jsonb);
  if (jsonb[0] === '[') return jsonbArray(elementsOf(jsonb).filter((element) => !tokens.has(element)));
  const parts = elementsOf(jsonb);
  const kept: string[] = [];
  for (let at = 0; at < parts.length; at += 2) if (!tokens.has(parts[at])) kept.push(`${parts[at]}: ${parts[at + 1]}`);
  return `{${kept.join(', ')}}`;
}

function deleteIndex(jsonb: string, index: number): string {
  checkDeletable(jsonb);
  if (jsonb[0] === '{') throw new SqlError('22023', 'cannot delete from object using integer index');
  return editArray(jsonb, [String(index)], 0, { action: 'delete' });
}

const returns = 'jsonb';
const PATH_ARGS = ['jsonb', 'text[]', 'jsonb', 'bool'] as const;
const PATH_NAMES = ['jsonb_in', 'path', 'replacement'];

export const editingFunctions: readonly ScalarFunction[] = [
  ...['||', 'jsonb_concat'].map((name) =>
    defineScalar({
      name,
      args: ['jsonb', 'jsonb'],
      returns,
      doc: 'Merges two objects, the second winning; joins anything else into an array.',
      body: concatenate,
    }),
  ),
  ...['-', 'jsonb_delete'].flatMap((name) => [
    defineScalar({
      name,
      args: ['jsonb', 'text'],
      returns,
      doc: 'Removes a key, or the elements equal to the text.',
      bind: () => keyDeleter((key: string) => [key]),
    }),
    defineScalar({
      name,
      args: ['jsonb', 'int4'],
      returns,
      doc: 'Removes the element at an index, counted from 0 or back from -1.',
      body: deleteIndex,
    }),
  ]),
  defineScalar({
    name: '-',
    args: ['jsonb', 'text[]'],
    returns,
    doc: 'Removes the keys, or the elements equal to any of the texts.',
    bind: () => keyDeleter(flatItems),
  }),
  ...['#-', 'jsonb_delete_path'].map((name) =>
    defineScalar({ name, args: ['jsonb', 'text[]'], returns, doc: 'Removes what lies at a path.', body: deletePath }),
  ),
  defineScalar({
    name: 'jsonb_set',
    args: PATH_ARGS,
    argNames: [...PATH_NAMES, 'create_if_missing'],
    defaults: ['true'],
    returns,
    doc: 'Puts a value at a path, adding its last step unless told not to.',
    body: setPath,
  }),
  defineScalar({
    name: 'jsonb_set_lax',
    args: [...PATH_ARGS, 'text'],
    argNames: [...PATH_NAMES, 'create_if_missing', 'null_value_treatment'],
    defaults: ['true', 'use_json_null'],
    returns,
    strict: false,
    doc: 'As jsonb_set; a NULL value means use_json_null, delete_key, return_target or raise_exception.',
    body: setPathLax,
  }),
  defineScalar({
    name: 'jsonb_assign',
    args: ['jsonb', 'text[]', 'jsonb'],
    returns,
    strict: false,
    doc: "Written SET j['a'][0] = x: puts a value at a path, making whatever leads to it.",
    body: (jsonb: string | null, path: SqlArray | null, value: string | null) =>
      path && assign(jsonb ?? undefined, flatItems(path), 0, value ?? 'null'),
  }),
  defineScalar({
    name: 'jsonb_insert',
    args: PATH_ARGS,
    argNames: [...PATH_NAMES, 'insert_after'],
    defaults: ['false'],
    returns,
    doc: 'Adds a new key, or an element before or after the one at a path.',
    body: (jsonb: string, path: SqlArray, value: string, after: boolean) =>
      editPath(jsonb, path, { action: after ? 'insertAfter' : 'insertBefore', value }),
  }),
];
