/** The DECLARE section of a block: how it is read, and how its types are found. */
import { columnType, relationRowType } from '../../ddl/routine-names.ts';
import { unwrap, unwrapAll } from '../../planner/binder/nodes.ts';
import { relationAsType, resolveTypeName } from '../../planner/binder/type-names.ts';
import { rowTypeOf } from '../../catalog/routines.ts';
import { parse } from '../../planner/parse.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { Tracked } from '../../statements/plan-cache/dependencies.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { arrayOf, type SqlType } from '../../types/sql-type.ts';
import type { Scopes } from './scopes.ts';
import type { Program, TypeSource, Variable } from './syntax.ts';

const AFTER_TYPE = [';', 'collate', 'not', '=', ':=', 'default', ',', ')'];
const BYTE_COLLATIONS = ['C', 'POSIX', 'default', 'ucs_basic'];

function namedType(text: string): TypeSource {
  const [name] = unwrapAll(unwrap(parse(`DROP TYPE ${text}`)[0].node, 'DropStmt').objects, 'TypeName');
  return { kind: 'named', name };
}

function readType(scopes: Scopes): TypeSource {
  const { tokens } = scopes;
  const start = tokens.position;
  const parts = tokens.dottedName();
  if (tokens.accept('%', 'rowtype')) return { kind: 'row', relation: parts };
  if (tokens.accept('%', 'type')) {
    const known = scopes.lookUp(parts);
    return known ? { kind: 'variable', slot: known.variable.slot, fields: known.fields } : { kind: 'column', parts };
  }
  tokens.position = start;
  return namedType(tokens.textUntil(AFTER_TYPE));
}

export function readScroll({ tokens }: Scopes): boolean | undefined {
  return tokens.accept('no', 'scroll') ? false : tokens.accept('scroll') || undefined;
}

function readCursor(scopes: Scopes, name: string, label: string | undefined): Variable[] {
  const { tokens } = scopes;
  const scroll = readScroll(scopes);
  tokens.expect('cursor');
  const cursor = scopes.inner(() => {
    const parameters: Variable[] = [];
    if (tokens.accept('(')) {
      do parameters.push(scopes.declare(tokens.name(), name, { type: readType(scopes) }));
      while (tokens.accept(','));
      tokens.expect(')');
    }
    if (!tokens.acceptOneOf(['for', 'is'])) throw tokens.error();
    return { parameters, scroll, query: scopes.sql(tokens.textUntil([';'])) };
  });
  return [...cursor.parameters, scopes.declare(name, label, { type: namedType('pg_catalog.refcursor'), cursor })];
}

function readDeclaration(scopes: Scopes, name: string, label: string | undefined): Variable[] {
  const { tokens } = scopes;
  if (tokens.accept('alias', 'for')) {
    const parts = tokens.dottedName();
    const known = scopes.lookUp(parts);
    if (!known || known.fields.length > 0) throw new SqlError('42704', `variable "${parts.join('.')}" does not exist`);
    scopes.alias(name, label, known.variable);
    return [];
  }
  if (tokens.is('no', 'scroll', 'cursor')) return readCursor(scopes, name, label);
  const isConstant = tokens.accept('constant');
  const type = readType(scopes);
  const collation = tokens.accept('collate') && tokens.dottedName().at(-1)!;
  if (collation && !BYTE_COLLATIONS.includes(collation)) throw unsupported(`collation "${collation}"`);
  const isNotNull = tokens.accept('not', 'null');
  const initial = tokens.acceptOneOf([':=', '=', 'default']) && scopes.expression(';');
  if (isNotNull && !initial)
    throw new SqlError('22004', `variable "${name}" must have a default value, since it's declared NOT NULL`);
  return [scopes.declare(name, label, { isConstant, isNotNull, type, initial })];
}

export function readDeclarations(scopes: Scopes, label: string | undefined): Variable[] {
  const { tokens } = scopes;
  const variables: Variable[] = [];
  const names = new Set<string>();
  while (!tokens.is('begin')) {
    if (tokens.accept('declare')) continue;
    const name = tokens.name();
    if (names.has(name)) throw new SqlError('42601', `duplicate declaration at or near "${name}"`);
    names.add(name);
    variables.push(...readDeclaration(scopes, name, label));
    tokens.expect(';');
  }
  return variables;
}

export function fieldIndex(type: SqlType, variable: string, field: string): number {
  if (type.name === 'record' && !type.fields) throw new SqlError('55000', `record "${variable}" is not assigned yet`);
  if (!type.fields) throw new SqlError('42601', `"${variable}.${field}" is not a known variable`);
  const index = type.fields.findIndex(({ name }) => name === field);
  if (index < 0) throw new SqlError('42703', `record "${variable}" has no field "${field}"`);
  return index;
}

export function typeOfField(type: SqlType, variable: string, fields: readonly string[]): SqlType {
  return fields.reduce((record, field) => {
    const index = fieldIndex(record, variable, field);
    return record.fields![index].type;
  }, type);
}

type InCatalog = Exclude<TypeSource, { kind: 'variable' }>;

function lookUpType(source: InCatalog, context: StatementContext): SqlType {
  if (source.kind === 'row') return relationRowType(context, source.relation);
  if (source.kind === 'column') return columnType(context, source.parts);
  const relation = relationAsType(source.name, context.bindContext);
  if (!relation) return resolveTypeName(source.name, context.bindContext);
  return source.name.arrayBounds ? arrayOf(rowTypeOf(relation)) : rowTypeOf(relation);
}

const knownTypes = new WeakMap<TypeSource, Tracked<SqlType>>();

/** `types` are those of the variables declared so far. */
export function declaredType({ name, type }: Variable, types: readonly SqlType[], context: StatementContext): SqlType {
  const source = type!;
  if (source.kind === 'variable') return typeOfField(types[source.slot], name, source.fields);
  if (!knownTypes.get(source)?.dependencies.holdIn(context.nameScope))
    knownTypes.set(
      source,
      context.track(() => lookUpType(source, context)),
    );
  return knownTypes.get(source)!.result;
}

export function checkDeclarations({ variables }: Program, context: StatementContext): void {
  for (const { type } of variables) if (type && type.kind !== 'variable') lookUpType(type, context);
}
