/** An API's answer wraps its rows in an object, as in `{"page": 1, "data": [{...}, {...}]}`. */
import { elementsOf, kindOf, membersOf, type JsonMember } from '../../types/json/scan.ts';
import type { JsonObject } from './json-objects.ts';
import { ImportError, shown, type Note } from './source.ts';

/** The path that takes each outer object as a row. */
const TOP = '.';
const MAX_DEPTH = 8;

/** The arrays within an object and the objects in it, by their dotted paths. */
function arraysIn(members: readonly JsonMember[], path: readonly string[] = []): [path: string, items: string[]][] {
  return members.flatMap(([key, json]): [string, string[]][] => {
    if (kindOf(json) === 'array') return [[[...path, key].join('.'), elementsOf(json)]];
    return kindOf(json) === 'object' && path.length < MAX_DEPTH ? arraysIn(membersOf(json), [...path, key]) : [];
  });
}

function areObjects(items: readonly string[]): boolean {
  return items.every((item) => kindOf(item) === 'object');
}

/** Finds where the rows are in a document that is one object. Undefined if that object is itself the row. */
export function findRows({ members }: JsonObject, note: Note): string | undefined {
  const arrays = arraysIn(members).filter(([, items]) => items.length > 0);
  const tables = arrays.filter(([, items]) => areObjects(items)).map(([path]) => path);
  const whole = `give --rows-at ${TOP} to load the whole object as one row`;
  if (tables.length > 1)
    throw new ImportError(
      `its rows may be in any of ${tables.map(shown).join(', ')}. Choose one with --rows-at, or ${whole}.`,
    );
  if (tables.length === 1) note(`the rows are those in ${shown(tables[0])}, and the rest is left out. Or ${whole}.`);
  const [path] =
    arrays.find(
      ([, items], at) =>
        kindOf(items[0]) === 'array' || (items.length > 1 && items.length === arrays[at + 1]?.[1].length),
    ) ?? [];
  if (tables.length === 0 && path !== undefined)
    throw new ImportError(
      `it is one object, and ${shown(path)} holds plain arrays, not an object for each row. Reshape it, or ${whole}.`,
    );
  return tables.at(0);
}

export function rowsAt(path: string | undefined, objects: JsonObject[]): JsonObject[] {
  if (path === undefined || path === TOP) return objects;
  return objects.flatMap(({ line, members }) => {
    const [, items] = arraysIn(members).find(([found]) => found === path) ?? [];
    if (!items || !areObjects(items))
      throw new ImportError(`line ${line}: there is no array of objects at ${shown(path)}.`);
    return items.map((item) => ({ line, members: membersOf(item) }));
  });
}
