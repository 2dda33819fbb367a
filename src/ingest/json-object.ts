import { SqlError } from '../types/errors.ts';
import { validJson } from '../types/json/parse.ts';
import { kindOf, membersOf, type JsonMember } from '../types/json/scan.ts';

/** The members of a JSON object. Each value is its JSON text, so that no digit of a number is lost. */
export function readObject(text: string): JsonMember[] {
  const json = validJson(text).trim();
  if (kindOf(json) !== 'object')
    throw new SqlError('22023', `a JSON object is needed, and this is a JSON ${kindOf(json)}`);
  return membersOf(json);
}

/** An error's message together with its detail, as one line. */
export function reasonOf({ message, fields }: SqlError): string {
  return fields.detail ? `${message}: ${fields.detail}` : message;
}
