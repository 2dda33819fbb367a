/**
 * The keys of a GIN index on jsonb. A row has one for each member at the top level of its object: the member's name, and
 * its value as `->>` gives it. Long texts are cut, so a look-up finds more than it wants and its condition decides.
 */
import { jsonAsText, kindOf, membersOf } from '../../types/json/scan.ts';
import { T } from '../../types/sql-type.ts';
import { readerOf, vectorOf, type BytesVector, type Vector } from '../../types/vector.ts';
import { encodeKeys } from './keys.ts';

/** It is part of the stored format. */
const MAX_CHARACTERS = 128;

export const MEMBER_TYPES = [T.text, T.text];

export function memberText(text: string): string {
  return text.length > MAX_CHARACTERS ? text.slice(0, MAX_CHARACTERS).toWellFormed() : text;
}

/** `rows` has the row of each key, and rises. */
export function memberKeys(vector: Vector): { keys: BytesVector; rows: Int32Array } {
  const read = readerOf(vector, T.jsonb);
  const [names, values, rows]: [string[], string[], number[]] = [[], [], []];
  for (let row = 0; row < vector.length; row++) {
    const json = read(row) as string | null;
    if (json === null || kindOf(json) !== 'object') continue;
    for (const [name, value] of membersOf(json)) {
      const text = jsonAsText(value);
      if (text === null) continue;
      names.push(memberText(name));
      values.push(memberText(text));
      rows.push(row);
    }
  }
  return {
    keys: encodeKeys([vectorOf(names, T.text), vectorOf(values, T.text)], MEMBER_TYPES),
    rows: Int32Array.from(rows),
  };
}
