/** The registry's functions and operators, and the types' conversion functions, under the OIDs that pg_proc gives them. */
import { PSEUDO_TYPES } from '../catalog/names.ts';
import { INFORMATION_SCHEMA, PG_CATALOG_SCHEMA } from '../catalog/objects.ts';
import type { RoutineSignature } from '../functions/context.ts';
import { keyOf, type FunctionDefinition, type Signature } from '../functions/definition.ts';
import { CHAPTERS } from '../functions/registry.ts';
import { quoteIdent, quoteLiteral } from '../types/identifiers.ts';
import { BASE_TYPES, type BaseTypeName } from '../types/sql-type.ts';

/** A `TypeSpec`, or one of the other `PSEUDO_TYPES`. */
type TypeWord = string;

export interface Routine extends Omit<Signature, 'args' | 'returns' | 'schema'> {
  readonly oid: number;
  readonly schema: number;
  readonly kind: FunctionDefinition['kind'];
  readonly args: readonly TypeWord[];
  readonly returns: TypeWord;
  readonly columns?: readonly { readonly name: string; readonly type: TypeWord }[];
  readonly directArgs?: number;
}

/** Above the OIDs of built-in types and roles, and below those of system views. */
const FIRST_ROUTINE_OID = 6300;

/** The input functions of these types are also given an element type and a modifier. */
const TAKING_MODIFIERS = /^(array|record|bpchar|varchar|numeric|time|timestamp|timestamptz|interval)$/;
const SEPARATED = /^(array|json|jsonb|pg_node_tree|date|time|timestamp|timestamptz|interval|numeric|record|void|uuid)$/;

export function conversionName(type: string, direction: 'in' | 'out' | 'recv' | 'send'): string {
  return `${type}${SEPARATED.test(type) ? '_' : ''}${direction}`;
}

/** Drivers learn how a type travels from the names of these. SQL cannot call them. */
function conversions(type: string): Omit<Routine, 'oid'>[] {
  const value = type === 'array' ? 'anyarray' : type;
  const shared = { schema: PG_CATALOG_SCHEMA, kind: 'scalar', doc: 'I/O' } as const;
  const modifier = TAKING_MODIFIERS.test(type) ? ['oid', 'int4'] : [];
  return [
    { ...shared, name: conversionName(type, 'in'), args: ['cstring', ...modifier], returns: value },
    { ...shared, name: conversionName(type, 'out'), args: [value], returns: 'cstring' },
    { ...shared, name: conversionName(type, 'recv'), args: ['internal', ...modifier], returns: value },
    { ...shared, name: conversionName(type, 'send'), args: [value], returns: 'bytea' },
  ];
}

export const ROUTINES: readonly Routine[] = [
  ...['array', ...Object.keys(BASE_TYPES)].flatMap(conversions),
  ...Object.values(CHAPTERS)
    .flat()
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
    .map((definition) => ({
      ...definition,
      schema: definition.schema === 'information_schema' ? INFORMATION_SCHEMA : PG_CATALOG_SCHEMA,
    })),
].map((routine, position) => ({ ...routine, oid: FIRST_ROUTINE_OID + position }));

export function routineByOid(oid: number): Routine | undefined {
  return ROUTINES[oid - FIRST_ROUTINE_OID];
}

export function routinesNamed(name: string): Routine[] {
  return ROUTINES.filter((routine) => routine.name === name);
}

export function isOperator({ name }: Routine): boolean {
  return !/^\w/.test(name);
}

export function typeWordOid(word: TypeWord): number {
  if (word in PSEUDO_TYPES) return PSEUDO_TYPES[word as keyof typeof PSEUDO_TYPES];
  const { oid, arrayOid } = BASE_TYPES[word.replace('[]', '') as BaseTypeName];
  return word.endsWith('[]') ? arrayOid : oid;
}

export function spellTypeWord(word: TypeWord): string {
  return word in PSEUDO_TYPES
    ? quoteIdent(word)
    : word.replace(/\w+/, (name) => BASE_TYPES[name as BaseTypeName].sqlName);
}

export function defaultExpressions({ args, defaults = [] }: Routine): string[] {
  return defaults.map((text, position) => {
    const type = args[args.length - defaults.length + position];
    if (text !== null && (type === 'bool' || type === 'int4')) return text;
    return `${text === null ? 'NULL' : quoteLiteral(text)}::${spellTypeWord(type)}`;
  });
}

export function signatureOf(routine: Routine): RoutineSignature {
  const { args, argNames, variadic, columns = [] } = routine;
  const inputs = args.map((type, position) => {
    const name = argNames?.[position];
    const words = [
      variadic && position === args.length - 1 && 'VARIADIC',
      name && quoteIdent(name),
      spellTypeWord(type),
    ];
    return words.filter(Boolean).join(' ');
  });
  const defaults = defaultExpressions(routine);
  const required = args.length - defaults.length;
  const withDefaults = inputs.map((input, i) => (i < required ? input : `${input} DEFAULT ${defaults[i - required]}`));
  const outputs = columns.map(({ name, type }) => `OUT ${quoteIdent(name)} ${spellTypeWord(type)}`);
  return {
    schema: routine.schema,
    arguments: [...withDefaults, ...outputs].join(', '),
    identityArguments: [...inputs, ...outputs].join(', '),
    result: `${routine.kind === 'set' ? 'SETOF ' : ''}${spellTypeWord(routine.returns)}`,
    comment: routine.doc,
  };
}
