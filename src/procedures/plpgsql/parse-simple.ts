/** Reads the PL/pgSQL statements that hold no others. Each reader starts after the statement's first word. */
import { SqlError } from '../../types/errors.ts';
import { codesNamed, isSqlState } from './conditions.ts';
import { readScroll } from './declarations.ts';
import type { Scopes } from './scopes.ts';
import type {
  Action,
  Dynamic,
  Expression,
  Into,
  Opening,
  Query,
  Raise,
  Subscripts,
  Target,
  Variable,
} from './syntax.ts';

const LEVELS = ['debug', 'log', 'info', 'notice', 'warning', 'exception'] as const;
const RAISE_OPTIONS = ['errcode', 'message', 'detail', 'hint', 'column', 'constraint', 'datatype', 'table', 'schema'];
const CURRENT_ITEMS = ['row_count', 'pg_context'];
const STACKED_ITEMS = `returned_sqlstate message_text pg_exception_detail pg_exception_hint pg_exception_context
  column_name constraint_name pg_datatype_name table_name schema_name pg_context`.split(/\s+/);
/** The bounds that a slice has where it names none. */
const OPEN_BOUNDS = ['-2147483648', '2147483647'];

function readInto(scopes: Scopes): Into {
  return { isStrict: scopes.tokens.accept('strict'), targets: scopes.targets() };
}

export function readDynamic(scopes: Scopes, stop: string): Dynamic {
  const text = scopes.expression(stop, 'using');
  return { text, using: scopes.tokens.accept('using') ? scopes.expressions(stop) : [] };
}

export function readQuery(scopes: Scopes, stop: string): Query {
  return scopes.tokens.accept('execute') ? readDynamic(scopes, stop) : scopes.sql(scopes.tokens.textUntil([stop]));
}

function readExecute(scopes: Scopes): Action {
  const { tokens } = scopes;
  const text = scopes.expression(';', 'into', 'using');
  let into: Into | undefined;
  let using: Expression[] | undefined;
  while (!tokens.is(';')) {
    if (!into && tokens.accept('into')) into = readInto(scopes);
    else if (!using && tokens.accept('using')) using = scopes.expressions(';', 'into');
    else throw tokens.error();
  }
  return { kind: 'sql', query: { text, using: using ?? [] }, into };
}

/** Reads a whole statement of SQL, and takes its INTO out. */
export function readSql(scopes: Scopes): Action {
  const { tokens } = scopes;
  let text = tokens.textUntil([';', 'into']);
  let into: Into | undefined;
  while (tokens.accept('into')) {
    const namesTable = ['insert', 'merge', 'as', '.'].includes(tokens.peek(-2).word);
    if (!namesTable && into) throw tokens.error('INTO specified more than once');
    if (!namesTable) into = readInto(scopes);
    text += `${namesTable ? ' INTO' : ''} ${tokens.textUntil([';', 'into'])}`;
  }
  return { kind: 'sql', query: scopes.sql(text), into };
}

function readSubscripts(scopes: Scopes, base: string): Subscripts {
  const { tokens } = scopes;
  const steps: string[][] = [];
  while (tokens.accept('[')) {
    const bounds = [tokens.textUntil([']', ':'])];
    if (tokens.accept(':')) bounds.push(tokens.textUntil([']']));
    tokens.expect(']');
    steps.push(bounds);
  }
  const isSlice = steps.some((bounds) => bounds.length > 1);
  const indices = isSlice
    ? steps.flatMap((bounds) =>
        (bounds.length > 1 ? bounds : ['1', ...bounds]).map((bound, at) => bound || OPEN_BOUNDS[at]),
      )
    : steps.flat();
  const listAs = (type: string): string => indices.map((index) => `(${index})::pg_catalog.${type}`).join(', ');
  const empty = /^\d+$/.test(indices[0]) ? '[]' : '{}';
  return scopes.inner(() => ({
    isSlice,
    value: scopes.declare('new part', undefined).slot,
    ofArray: scopes.sql(
      `SELECT pg_catalog.array_assign${isSlice ? '_slice' : ''}(${base}, "new part", ${listAs('int4')})`,
    ),
    ofJsonb: scopes.sql(
      `SELECT pg_catalog.jsonb_assign(COALESCE(${base}, '${empty}'), ARRAY[${listAs('text')}], "new part")`,
    ),
  }));
}

export function readAssignment(scopes: Scopes): Action {
  const { tokens } = scopes;
  const start = tokens.position;
  const target = scopes.target();
  const subscripts = tokens.is('[') ? readSubscripts(scopes, tokens.textSince(start)) : undefined;
  if (tokens.is('.')) throw new SqlError('0A000', 'assignment to a field of an array element is not supported');
  if (!tokens.acceptOneOf([':=', '='])) throw tokens.error();
  return { kind: 'assign', target, subscripts, value: scopes.expression(';') };
}

/** Reads `SQLSTATE 'code'` or a condition's name. */
export function readCondition({ tokens }: Scopes): { name: string; codes: string[] } {
  if (!tokens.accept('sqlstate')) {
    const name = tokens.name();
    return { name, codes: codesNamed(name) };
  }
  const code = tokens.string();
  if (!isSqlState(code)) throw tokens.error('invalid SQLSTATE code');
  return { name: code, codes: [code] };
}

function readRaise(scopes: Scopes): Raise {
  const { tokens } = scopes;
  const named = tokens.acceptOneOf(LEVELS);
  if (named && tokens.is(';')) throw tokens.error();
  const format = tokens.isString() ? tokens.string() : undefined;
  const condition = format === undefined && !tokens.is('using', ';') ? readCondition(scopes) : undefined;
  const args = format !== undefined && tokens.accept(',') ? scopes.expressions(';', 'using') : [];
  const places = format?.replaceAll('%%', '').split('%').length ?? 1;
  if (places - 1 !== args.length)
    throw new SqlError('42601', `too ${places - 1 > args.length ? 'few' : 'many'} parameters specified for RAISE`);
  const options: [string, Expression][] = [];
  for (let more = tokens.accept('using'); more; more = tokens.accept(',')) {
    const name = tokens.acceptOneOf(RAISE_OPTIONS);
    if (!name) throw tokens.error('unrecognized RAISE statement option');
    if (!tokens.acceptOneOf([':=', '='])) throw tokens.error();
    options.push([name, scopes.expression(';', ',')]);
  }
  const level = named ?? 'exception';
  return {
    kind: 'raise',
    level,
    format,
    args,
    options,
    condition: condition && { name: condition.name, code: condition.codes[0] },
  };
}

function readDiagnostics(scopes: Scopes): Action {
  const { tokens } = scopes;
  const isStacked = tokens.acceptOneOf(['current', 'stacked']) === 'stacked';
  tokens.expect('diagnostics');
  const items: [Target, string][] = [];
  do {
    const target = scopes.target();
    if (!tokens.acceptOneOf([':=', '='])) throw tokens.error();
    const item = tokens.acceptOneOf([...CURRENT_ITEMS, ...STACKED_ITEMS]);
    if (!item) throw tokens.error('unrecognized GET DIAGNOSTICS item');
    if (!(isStacked ? STACKED_ITEMS : CURRENT_ITEMS).includes(item))
      throw new SqlError(
        '42601',
        `diagnostics item ${item.toUpperCase()} is not allowed in GET ${isStacked ? 'STACKED' : 'CURRENT'} DIAGNOSTICS`,
      );
    items.push([target, item]);
  } while (tokens.accept(','));
  return { kind: 'diagnostics', isStacked, items };
}

function readCursorName(scopes: Scopes): Variable {
  const parts = scopes.tokens.dottedName();
  const found = scopes.lookUp(parts);
  if (!found) throw new SqlError('42601', `"${parts.join('.')}" is not a known variable`);
  if (found.fields.length > 0) throw new SqlError('42804', 'cursor variable must be a simple variable');
  return found.variable;
}

/** Reads the arguments of a cursor that was declared with its query. */
export function readBoundOpening(scopes: Scopes, cursor: Variable): Opening {
  const { tokens } = scopes;
  const { parameters, query, scroll } = cursor.cursor!;
  const fail = (problem: string): SqlError => new SqlError('42601', problem.replace('%', `cursor "${cursor.name}"`));
  if (tokens.is('(') !== parameters.length > 0) throw fail(`% has ${parameters.length > 0 ? '' : 'no '}arguments`);
  const args: Expression[] = [];
  for (let at = 0; at < parameters.length; at++) {
    if (!tokens.accept(at === 0 ? '(' : ',')) throw fail('not enough arguments for %');
    const name = tokens.peek(1).word === ':=' ? tokens.name() : undefined;
    const position = name === undefined ? at : parameters.findIndex((parameter) => parameter.name === name);
    if (position < 0) throw fail(`% has no argument named "${name}"`);
    if (position in args)
      throw fail(`value for parameter "${parameters[position].name}" of % specified more than once`);
    tokens.accept(':=');
    args[position] = scopes.expression(',', ')');
  }
  if (parameters.length > 0 && !tokens.accept(')')) throw fail('too many arguments for %');
  return { cursor, query, scroll, args };
}

function readOpen(scopes: Scopes): Action {
  const cursor = readCursorName(scopes);
  if (cursor.cursor) return { kind: 'open', ...readBoundOpening(scopes, cursor) };
  const scroll = readScroll(scopes);
  scopes.tokens.expect('for');
  return { kind: 'open', cursor, scroll, query: readQuery(scopes, ';'), args: [] };
}

function readFetch(scopes: Scopes, isMove: boolean): Action {
  const { tokens } = scopes;
  const single = tokens.acceptOneOf(['next', 'prior', 'first', 'last']);
  const way = single ?? tokens.acceptOneOf(['absolute', 'relative', 'forward', 'backward']) ?? '';
  const all = !single && tokens.accept('all') ? ' all' : '';
  const isCursorNext = tokens.is('from', 'in') || (way === '' && ['into', ';', '.'].includes(tokens.peek(1).word));
  const count = (single ?? all) || isCursorNext ? undefined : scopes.expression('from', 'in');
  tokens.acceptOneOf(['from', 'in']);
  const fetch = { kind: 'fetch', direction: way + all, count, cursor: readCursorName(scopes) } as const;
  if (isMove) return fetch;
  if (all || (count && way !== 'absolute' && way !== 'relative'))
    throw new SqlError('0A000', 'FETCH statement cannot return multiple rows');
  tokens.expect('into');
  return { ...fetch, targets: scopes.targets() };
}

function readEnd({ tokens }: Scopes, kind: 'commit' | 'rollback'): Action {
  return { kind, chain: !tokens.accept('and', 'no', 'chain') && tokens.accept('and', 'chain') };
}

export const SIMPLE_STATEMENTS: ReadonlyMap<string, (scopes: Scopes) => Action> = new Map(
  Object.entries<(scopes: Scopes) => Action>({
    execute: readExecute,
    raise: readRaise,
    get: readDiagnostics,
    open: readOpen,
    fetch: (scopes) => readFetch(scopes, false),
    move: (scopes) => readFetch(scopes, true),
    close: (scopes) => ({ kind: 'close', cursor: readCursorName(scopes) }),
    commit: (scopes) => readEnd(scopes, 'commit'),
    rollback: (scopes) => readEnd(scopes, 'rollback'),
    null: () => ({ kind: 'null' }),
    perform: (scopes) => ({ kind: 'perform', query: scopes.sql(`SELECT ${scopes.tokens.textUntil([';'])}`) }),
    assert: (scopes) => ({
      kind: 'assert',
      test: scopes.expression(';', ','),
      message: scopes.tokens.accept(',') ? scopes.expression(';') : undefined,
    }),
  }),
);
