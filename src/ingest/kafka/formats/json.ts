/** Reads a JSON message, and takes it out of the `{"schema", "payload"}` wrapper that Kafka Connect may put around it. */
import { validJson } from '../../../types/json/parse.ts';
import { elementsOf, kindOf, membersOf } from '../../../types/json/scan.ts';
import { decodeUtf8 } from '../../../types/utf8.ts';
import { bytea, logicalType, type Rewrite } from './logical.ts';

/** A message or its key, whatever its encoding was. */
export interface Document {
  readonly json: string;
  /** Whether a schema has said what its numbers and bytes mean, so that they are now as PostgreSQL writes them. */
  readonly isTyped: boolean;
}

interface ConnectSchema {
  readonly type?: string;
  readonly name?: string;
  readonly field?: string;
  readonly fields?: readonly (ConnectSchema | null)[];
  readonly items?: ConnectSchema;
  readonly parameters?: { readonly scale?: string };
}

function rewritten(json: string, rewrite: Rewrite | undefined): string {
  return rewrite && json !== 'null' ? rewrite(json) : json;
}

/** Undefined where nothing needs to change. */
function rewriteOf(schema: ConnectSchema | null | undefined): Rewrite | undefined {
  if (!schema) return undefined;
  const logical = logicalType(schema.name, schema.parameters?.scale);
  if (logical || schema.type === 'bytes') return logical ?? bytea;
  const item = rewriteOf(schema.items);
  if (item)
    return (json) => (kindOf(json) === 'array' ? `[${elementsOf(json).map((at) => rewritten(at, item))}]` : json);
  if (!Array.isArray(schema.fields)) return undefined;
  const fields = new Map(schema.fields.map((field: ConnectSchema | null) => [field?.field, rewriteOf(field)]));
  if (![...fields.values()].some(Boolean)) return undefined;
  return (json) =>
    kindOf(json) === 'object'
      ? `{${membersOf(json).map(([key, value]) => `${JSON.stringify(key)}:${rewritten(value, fields.get(key))}`)}}`
      : json;
}

export function jsonDecoder(): (bytes: Buffer) => Document {
  const schemas = new Map<string, Rewrite | undefined>();
  return (bytes) => {
    const json = validJson(decodeUtf8(bytes)).trim();
    if (!/^\{\s*"(?:schema|payload)"/.test(json)) return { json, isTyped: false };
    const members = new Map(membersOf(json));
    const [schema, payload] = [members.get('schema'), members.get('payload')];
    if (members.size !== 2 || !payload || !/^[{n]/.test(schema ?? '')) return { json, isTyped: false };
    if (!schemas.has(schema!)) schemas.set(schema!, rewriteOf(JSON.parse(schema!)));
    return { json: rewritten(payload, schemas.get(schema!)), isTyped: schema !== 'null' };
  };
}
