/** CREATE TABLE, CREATE TABLE AS and SELECT INTO. */
import type { Constraint, CreateStmt, CreateTableAsStmt, TableLikeClause } from '@pgsql/types';
import { declaredColumnsOf, declaredKeysOf } from '../catalog/columns.ts';
import { relationsIn } from '../catalog/definitions.ts';
import { referencesTo } from '../catalog/foreign-keys.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import { bindStatement } from '../planner/binder/index.ts';
import { stringsOf, unwrap } from '../planner/binder/nodes.ts';
import { partition } from '../planner/rules/build.ts';
import { checkAccess } from '../statements/access.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { addIdentity, appendColumn, defineColumn, setDefault } from './columns.ts';
import { addCheck, addConstraints } from './constraints.ts';
import { initialGrants } from './default-privileges.ts';
import { dropObjects } from './dependencies.ts';
import { TableDraft } from './draft.ts';
import { setGeneration } from './generated-columns.ts';
import { applyTimescaleOptions } from './hypertables.ts';
import { addIndex } from './indexes.ts';
import { readTableOptions } from './layout.ts';
import { claimName, creationSchema, findLocked, nameOf, requireMember } from './objects.ts';
import { checkTablespace, nameOfRange } from './syntax.ts';
import { emptyTable } from './truncate.ts';

/** The bits of LIKE ... INCLUDING. */
const INCLUDING = { comments: 1, constraints: 4, defaults: 8, generated: 16, identity: 32, indexes: 64 };

/** A new table without columns. Privileges are the caller's to check. */
export function emptyDraft(context: StatementContext, name: string, schema: number, owner: number): TableDraft {
  const oid = context.store.allocateOid();
  return new TableDraft(context, {
    kind: 'table',
    oid,
    filenode: oid,
    name,
    parent: schema,
    owner,
    grants: initialGrants(context, 'table', owner, schema),
    layout: { seriesKey: [], partitions: 1 },
    columns: [],
    nextColumnId: 1,
    indexes: [],
    checks: [],
    options: {},
  });
}

/** Undefined when the table exists and the statement says IF NOT EXISTS. */
async function startDraft(statement: CreateStmt, context: StatementContext): Promise<TableDraft | undefined> {
  const { relation, oncommit = 'ONCOMMIT_NOOP', accessMethod = 'heap' } = statement;
  checkTablespace(statement.tablespacename);
  if (accessMethod !== 'heap') throw new SqlError('42704', `access method "${accessMethod}" does not exist`);
  const schema = await creationSchema(context, relation!);
  if (oncommit !== 'ONCOMMIT_NOOP' && !schema.temporary)
    throw new SqlError('42P16', 'ON COMMIT can only be used on temporary tables');
  if (!(await claimName(context, schema.oid, relation!.relname!, statement.if_not_exists))) return undefined;

  const draft = emptyDraft(context, relation!.relname!, schema.oid, context.session.currentRole);
  draft.change({
    options: readTableOptions(statement.options),
    unlogged: relation!.relpersistence === 'u' || undefined,
    onCommit: oncommit === 'ONCOMMIT_DROP' ? 'drop' : oncommit === 'ONCOMMIT_DELETE_ROWS' ? 'deleteRows' : undefined,
  });
  return draft;
}

async function applyOnCommit(context: StatementContext, oid: number): Promise<boolean> {
  const table = context.transaction.catalog.getAs('table', oid);
  if (!table) return false;
  await context.lock(oid, 'exclusive');
  const children = table.onCommit === 'drop' ? [] : referencesTo(context.transaction.catalog, table);
  if (children.some(({ child }) => !child.onCommit))
    throw new SqlError('0A000', 'unsupported ON COMMIT and foreign key combination');
  if (table.onCommit === 'drop') await dropObjects(context, [table], 'quietly');
  else if (context.statement.read(table).rows > 0) emptyTable(context, table);
  return table.onCommit !== 'drop';
}

async function finishDraft(draft: TableDraft): Promise<Table> {
  await applyTimescaleOptions(draft);
  const table = await draft.finish();
  if (table.onCommit) draft.context.beforeCommit((context) => applyOnCommit(context, table.oid));
  return table;
}

async function copyColumn(draft: TableDraft, source: Partial<TableColumn>, including: number): Promise<number> {
  const column = appendColumn(draft, source.name!, source.type!);
  const comment = including & INCLUDING.comments ? source.comment : undefined;
  draft.changeColumn(column.id, { notNull: source.notNull ?? false, collation: source.collation, comment });
  if (source.identity && including & INCLUDING.identity) {
    const sequence = draft.context.transaction.catalog.getAs('sequence', relationsIn(source.default!)[0]);
    await addIdentity(draft, column, source.identity, [], sequence);
  }
  if (!source.identity && including & INCLUDING.defaults) setDefault(draft, column, source.default);
  return column.id;
}

/** Adds the columns now, and returns the work that must wait for the table's other columns and constraints. */
async function copyDefinition(draft: TableDraft, clause: TableLikeClause): Promise<() => Promise<void>> {
  const { context } = draft;
  const { options: including = 0 } = clause;
  const source = await findLocked(context, () => requireMember(context, nameOfRange(clause.relation!)), 'shared');
  if (!('columns' in source)) throw new SqlError('42809', `relation "${nameOf(source)}" is invalid in LIKE clause`);
  requirePrivilege(context.session, source, 'SELECT');
  const ids = new Map<number, number>([[0, 0]]);
  for (const column of source.columns) {
    if (column.hidden) continue;
    const id = await copyColumn(draft, column, including);
    if ('id' in column) ids.set(column.id, id);
  }
  return async () => {
    if (source.kind !== 'table') return;
    for (const { name, generation } of including & INCLUDING.generated ? declaredColumnsOf(source) : [])
      if (generation) setGeneration(draft, name, generation);
    const noted = (comment?: string): string | undefined => (including & INCLUDING.comments ? comment : undefined);
    for (const { name, sql, noInherit, comment } of including & INCLUDING.constraints ? source.checks : [])
      addCheck(draft, sql, { name, noInherit, comment: noted(comment) });
    for (const { oid, name, constraint, ...index } of including & INCLUDING.indexes ? source.indexes : []) {
      const keys = declaredKeysOf(index).map((key) => ({ ...key, column: ids.get(key.column)! }));
      const included = index.included?.map((id) => ids.get(id)!);
      await addIndex(draft, { ...index, keys, included, comment: noted(index.comment) }, constraint?.kind);
    }
  };
}

export async function createTable(statement: CreateStmt, context: StatementContext): Promise<void> {
  if (statement.partspec ?? statement.partbound) throw unsupported('declarative partitioning');
  if (statement.inhRelations) throw unsupported('INHERITS');
  if (statement.ofTypename) throw unsupported('a typed table');
  const draft = await startDraft(statement, context);
  if (!draft) return;

  const constraints: Constraint[][] = [];
  const copies: (() => Promise<void>)[] = [];
  for (const element of statement.tableElts ?? []) {
    if ('ColumnDef' in element) constraints.push(await defineColumn(draft, element.ColumnDef));
    else if ('TableLikeClause' in element) copies.push(await copyDefinition(draft, element.TableLikeClause));
    else constraints.push([unwrap(element, 'Constraint')]);
  }
  const [foreignKeys, others] = partition(constraints.flat(), ({ contype }) => contype === 'CONSTR_FOREIGN');
  await addConstraints(draft, others);
  for (const copy of copies) await copy();
  await addConstraints(draft, foreignKeys);
  await finishDraft(draft);
}

/** Returns the command tag when rows were copied. */
export async function createTableAs(statement: CreateTableAsStmt, context: StatementContext): Promise<string | void> {
  const {
    rel: relation,
    colNames,
    onCommit: oncommit,
    tableSpaceName: tablespacename,
    skipData,
    ...into
  } = statement.into!;
  if (!('SelectStmt' in statement.query!)) throw unsupported('CREATE TABLE AS EXECUTE');
  const { query, columns, accesses } = bindStatement(statement.query, context.bindContext, context.parameterTypes);
  checkAccess(accesses, context.session);
  const names = stringsOf(colNames);
  if (names.length > columns!.length) throw new SqlError('42601', 'too many column names were specified');

  const { if_not_exists } = statement;
  const draft = await startDraft({ ...into, relation, oncommit, tablespacename, if_not_exists }, context);
  if (!draft) return undefined;
  for (const [position, { name, type, collation }] of columns!.entries())
    draft.changeColumn(appendColumn(draft, names[position] ?? name, type).id, { collation });
  const table = await finishDraft(draft);
  if (skipData) return undefined;

  let count = 0;
  for await (const rows of context.run(query)) {
    await context.wrote(rows.length);
    await context.statement.insert(table, rows);
    count += rows.length;
  }
  return `SELECT ${count}`;
}
