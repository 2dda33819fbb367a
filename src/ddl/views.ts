import type { AlterTableCmd, Node, ViewStmt } from '@pgsql/types';
import { scanSync } from 'libpg-query';
import { isTemporary } from '../catalog/lookup.ts';
import { MAX_COLUMNS, type View, type ViewColumn } from '../catalog/objects.ts';
import { VIEW_OPTIONS } from '../catalog/views.ts';
import { bindStatement, type BoundStatement } from '../planner/binder/index.ts';
import { stringsOf, unwrap } from '../planner/binder/nodes.ts';
import { parse } from '../planner/parse.ts';
import { checkAccess } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { formatType } from '../types/modifiers.ts';
import { parseBoolean } from '../types/scalars/boolean.ts';
import { checkColumnType } from './columns.ts';
import { initialGrants } from './default-privileges.ts';
import { readOptions } from './layout.ts';
import { claimName, creationSchema, findLocked, owned, put, requireKind } from './objects.ts';

/** The text after the first AS, without the comments around it or a closing WITH [NO] DATA. */
export function queryText({ view, aliases }: ViewStmt, { source, range }: StatementContext): string {
  const bytes = Buffer.from(source).subarray(range.start, range.end);
  const tokens = scanSync(bytes.toString()).tokens.filter(({ text }) => !/^(--|\/\*)/.test(text));
  const words = tokens.map(({ text }) => text.toLowerCase());
  const closing = /(?:^| )(with (?:no )?data)$/.exec(words.slice(-3).join(' '))?.[1].split(' ').length ?? 0;
  const text = bytes.toString('utf8', tokens[words.indexOf('as') + 1].start, tokens.at(-1 - closing)!.end);
  if (words[words.indexOf('view') - 1] !== 'recursive') return text;
  const name = quoteIdent(view!.relname!);
  const columns = stringsOf(aliases).map(quoteIdent).join(', ');
  return `WITH RECURSIVE ${name} (${columns}) AS (${text}) SELECT ${columns} FROM ${name}`;
}

/** Binds the text with what it reads locked, so that none of that is dropped or changed under the new view. */
export async function bindLocked(context: StatementContext, sql: string): Promise<BoundStatement> {
  const [{ node }] = parse(sql);
  const locked = new Set<number>();
  for (;;) {
    const bound = bindStatement(node, context.bindContext);
    if (bound.namesRowType) throw unsupported('a row type in a view');
    const schemaUses = bound.accesses.filter(({ oid }) => context.transaction.catalog.getAs('schema', oid));
    checkAccess(schemaUses, context.session);
    const fresh = [...bound.viewSources, ...bound.routines].filter(({ oid }) => !locked.has(oid));
    if (fresh.length === 0) return bound;
    for (const { oid } of fresh) {
      await context.lock(oid, 'shared');
      locked.add(oid);
    }
  }
}

export function columnsOf({ aliases }: ViewStmt, bound: BoundStatement): ViewColumn[] {
  const names = stringsOf(aliases);
  const outputs = bound.columns!;
  if (names.length > outputs.length)
    throw new SqlError('42601', 'CREATE VIEW specifies more column names than columns');
  if (outputs.length > MAX_COLUMNS) throw new SqlError('54011', `tables can have at most ${MAX_COLUMNS} columns`);
  const seen = new Set<string>();
  return outputs.map(({ name: own, type, collation }, position) => {
    const name = names[position] ?? own;
    if (seen.has(name)) throw new SqlError('42701', `column "${name}" specified more than once`);
    seen.add(name);
    checkColumnType(name, type);
    return { name, type, collation: collation === 'default' ? undefined : collation };
  });
}

/** A replacement may only add columns at the end, so whatever reads the view keeps working. */
function replacementColumns(old: View, columns: readonly ViewColumn[]): ViewColumn[] {
  if (columns.length < old.columns.length) throw new SqlError('42P16', 'cannot drop columns from view');
  old.columns.forEach(({ name, type, collation = 'default' }, position) => {
    const next = columns[position];
    if (next.name !== name) {
      const hint = 'Use ALTER VIEW ... RENAME COLUMN ... to change name of view column instead.';
      throw new SqlError('42P16', `cannot change name of view column "${name}" to "${next.name}"`, { hint });
    }
    const [from, to] = [formatType(type), formatType(next.type)];
    if (from !== to)
      throw new SqlError('42P16', `cannot change data type of view column "${name}" from ${from} to ${to}`);
    const { collation: wanted = 'default' } = next;
    if (wanted !== collation)
      throw new SqlError(
        '42P16',
        `cannot change collation of view column "${name}" from "${collation}" to "${wanted}"`,
      );
  });
  return [...old.columns, ...columns.slice(old.columns.length)];
}

export function newView(
  context: StatementContext,
  schema: number,
  name: string,
  sql: string,
  bound: BoundStatement,
  columns: readonly ViewColumn[],
): View {
  const owner = context.session.currentRole;
  return {
    kind: 'view',
    oid: context.store.allocateOid(),
    name,
    parent: schema,
    owner,
    grants: initialGrants(context, 'table', owner, schema),
    sql,
    sources: bound.viewSources,
    routines: bound.routines,
    aliased: columns.some((column, position) => column.name !== bound.columns![position].name),
    columns,
  };
}

function readViewOptions(nodes: readonly Node[] | undefined): NonNullable<View['options']> {
  const options = readOptions(nodes);
  for (const [name, value] of Object.entries(options)) {
    if (name === 'check_option') throw unsupported('WITH CHECK OPTION');
    if (!VIEW_OPTIONS.some((known) => known === name)) throw new SqlError('22023', `unrecognized parameter "${name}"`);
    if (parseBoolean(value) === undefined)
      throw new SqlError('22023', `invalid value for boolean option "${name}": ${value}`);
  }
  return options;
}

/** Carries out SET (...) or RESET (...) on a view that is locked. */
export function alterViewOptions(context: StatementContext, oid: number, { subtype, def }: AlterTableCmd): void {
  const view = context.transaction.catalog.getAs('view', oid)!;
  const { items } = unwrap(def, 'List');
  const named = readOptions(items);
  const kept = Object.fromEntries(Object.entries(view.options ?? {}).filter(([name]) => !(name in named)));
  put(context, { ...view, options: { ...kept, ...(subtype === 'AT_SetRelOptions' && readViewOptions(items)) } });
}

export async function createView(statement: ViewStmt, context: StatementContext): Promise<void> {
  const { session, transaction } = context;
  const name = statement.view!.relname!;
  const options = readViewOptions(statement.options);
  if (statement.withCheckOption !== 'NO_CHECK_OPTION') throw unsupported('WITH CHECK OPTION');
  if (statement.view!.relpersistence === 'u')
    throw new SqlError('42601', 'views cannot be unlogged because they do not have storage');
  if (unwrap(statement.query, 'SelectStmt').intoClause)
    throw new SqlError('0A000', 'views must not contain SELECT INTO');
  // Errors from this first binding point into the client's text.
  if (bindStatement(statement.query!, context.bindContext).writes)
    throw new SqlError('0A000', 'views must not contain data-modifying statements in WITH', {
      hint: 'Nor may they lock rows with FOR UPDATE or FOR SHARE.',
    });

  const sql = queryText(statement, context);
  const bound = await bindLocked(context, sql);
  const columns = columnsOf(statement, bound);
  const sources = bound.viewSources;
  const readsTemporary = [...sources, ...bound.routines].some(({ oid }) => isTemporary(session.catalog, oid));
  if (readsTemporary && statement.view!.relpersistence !== 't')
    context.notice({ message: `view "${name}" will be a temporary view` });
  const schema = await creationSchema(context, { ...statement.view, ...(readsTemporary && { relpersistence: 't' }) });

  const old = await findLocked(context, () => {
    const found = statement.replace ? transaction.catalog.relation(schema.oid, name) : undefined;
    if (found) requireKind(owned(context, found), 'view');
    return found as View | undefined;
  });
  const view = { ...newView(context, schema.oid, name, sql, bound, columns), options };
  if (old) {
    const { aliased, routines } = view;
    return put(context, {
      ...old,
      sql,
      sources,
      routines,
      aliased,
      options,
      columns: replacementColumns(old, columns),
    });
  }
  await claimName(context, schema.oid, name);
  put(context, view);
}
