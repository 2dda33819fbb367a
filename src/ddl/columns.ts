/** Defining a column: its type, default, identity and NOT NULL. */
import type { ColumnDef, Constraint, Node } from '@pgsql/types';
import { MAX_COLUMNS, type Sequence, type TableColumn } from '../catalog/objects.ts';
import { resolveTypeName } from '../planner/binder/index.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { BASE_TYPES, T, typeName, type SqlType } from '../types/sql-type.ts';
import type { TableDraft } from './draft.ts';
import { bindDefault, storedSql } from './expressions.ts';
import { createColumnSequence, sequenceDefault } from './sequences.ts';
import { columnCollation } from './syntax.ts';

/** PostgreSQL has these in every table, so it could not restore a dump that used them. */
export const SYSTEM_COLUMNS = ['tableoid', 'cmax', 'xmax', 'cmin', 'xmin', 'ctid'];

const SERIAL_TYPES = new Map([
  ['smallserial', T.int2],
  ['serial2', T.int2],
  ['serial', T.int4],
  ['serial4', T.int4],
  ['bigserial', T.int8],
  ['serial8', T.int8],
]);

export function checkColumnName(name: string): void {
  if (SYSTEM_COLUMNS.includes(name))
    throw new SqlError('42701', `column name "${name}" conflicts with a system column name`);
}

export function checkColumnType(name: string, type: SqlType): void {
  const { name: base } = type.name === 'array' ? type.element! : type;
  if (base !== 'array' && 'PX'.includes(BASE_TYPES[base].category))
    throw new SqlError('42P16', `column "${name}" has pseudo-type ${typeName(type)}`);
}

export function appendColumn(draft: TableDraft, name: string, type: SqlType): TableColumn {
  const { columns, nextColumnId } = draft.table;
  if (nextColumnId > MAX_COLUMNS) throw new SqlError('54011', `tables can have at most ${MAX_COLUMNS} columns`);
  if (draft.findColumn(name)) throw new SqlError('42701', `column "${name}" specified more than once`);
  checkColumnName(name);
  checkColumnType(name, type);
  const column = { id: nextColumnId, name, type, notNull: false };
  draft.change({ columns: [...columns, column], nextColumnId: nextColumnId + 1 });
  return column;
}

/** Without a source, removes the default. */
export function setDefault(draft: TableDraft, column: TableColumn, source?: Node | string): void {
  const expr = source === undefined ? undefined : bindDefault(draft.context, source, column);
  const isNull = !expr || (expr.kind === 'constant' && expr.value === null);
  draft.changeColumn(column.id, {
    default: isNull ? undefined : storedSql(draft.context, expr),
    defaultOid: isNull ? undefined : draft.context.store.allocateOid(),
  });
}

export async function addIdentity(
  draft: TableDraft,
  column: TableColumn,
  identity: TableColumn['identity'],
  options?: readonly Node[],
  like?: Sequence,
): Promise<void> {
  const sequence = await createColumnSequence(draft, column, options, like);
  draft.changeColumn(column.id, { identity, notNull: true, default: sequenceDefault(sequence) });
}

export function identityKind(letter: string | undefined): TableColumn['identity'] {
  return letter === 'a' ? 'always' : 'byDefault';
}

function serialType({ typeName: written }: ColumnDef): SqlType | undefined {
  const type = SERIAL_TYPES.get(stringsOf(written!.names).join('.'));
  if (type && written!.arrayBounds)
    throw new SqlError('0A000', 'array of serial is not implemented', { location: written!.location });
  return type;
}

function checkClauses(draft: TableDraft, name: string, clauses: readonly Constraint[], isSerial: boolean): void {
  const count = (type: Constraint['contype']): number => clauses.filter(({ contype }) => contype === type).length;
  const defaults = count('CONSTR_DEFAULT') + Number(isSerial);
  const identities = count('CONSTR_IDENTITY');
  const refuse = (problem: string): never => {
    throw new SqlError('42601', `${problem} for column "${name}" of table "${draft.table.name}"`);
  };
  const generations = count('CONSTR_GENERATED');
  if (generations > 1) refuse('multiple generation clauses specified');
  if (generations && defaults) refuse('both default and generation expression specified');
  if (generations && identities) refuse('both identity and generation expression specified');
  if (defaults > 1) refuse('multiple default values specified');
  if (identities > 1) refuse('multiple identity specifications');
  if (defaults && identities) refuse('both default and identity specified');
  if (count('CONSTR_NULL') && (count('CONSTR_NOTNULL') || identities || isSerial))
    refuse('conflicting NULL/NOT NULL declarations');
}

const DEFERRALS: Readonly<Partial<Record<string, Constraint>>> = {
  CONSTR_ATTR_DEFERRABLE: { deferrable: true },
  CONSTR_ATTR_NOT_DEFERRABLE: { deferrable: false },
  CONSTR_ATTR_DEFERRED: { initdeferred: true },
  CONSTR_ATTR_IMMEDIATE: { initdeferred: false },
};

/** The parser gives DEFERRABLE and INITIALLY as clauses of their own, which belong to the one before them. */
function withDeferrals(written: readonly Constraint[]): Constraint[] {
  const clauses: Constraint[] = [];
  for (const clause of written) {
    const deferral = DEFERRALS[clause.contype!];
    if (!deferral) {
      clauses.push(clause);
      continue;
    }
    const { location } = clause;
    const last = clauses.pop();
    const words = 'deferrable' in deferral ? 'DEFERRABLE' : 'INITIALLY';
    if (!last || !/FOREIGN|PRIMARY|UNIQUE/.test(last.contype!))
      throw new SqlError('42601', `misplaced ${words} clause`, { location });
    if (Object.keys(deferral)[0] in last)
      throw new SqlError('42601', `multiple ${words} clauses not allowed`, { location });
    const merged = { ...last, ...deferral };
    if (merged.initdeferred && merged.deferrable === false)
      throw new SqlError('42601', 'constraint declared INITIALLY DEFERRED must be DEFERRABLE', { location });
    clauses.push(merged);
  }
  return clauses.map((clause) => (clause.initdeferred ? { ...clause, deferrable: true } : clause));
}

/** Adds the column. Returns its clauses that are constraints of the table, to add once every column is there. */
export async function defineColumn(draft: TableDraft, definition: ColumnDef): Promise<Constraint[]> {
  const name = definition.colname!;
  const serial = serialType(definition);
  const clauses = withDeferrals(unwrapAll(definition.constraints, 'Constraint'));
  checkClauses(draft, name, clauses, serial !== undefined);

  if (definition.storage_name) throw unsupported("a column's STORAGE");

  const column = appendColumn(draft, name, serial ?? resolveTypeName(definition.typeName!, draft.context.bindContext));
  draft.changeColumn(column.id, { collation: columnCollation(definition.collClause, column.type) });
  if (serial) {
    setDefault(draft, column, sequenceDefault(await createColumnSequence(draft, column)));
    draft.changeColumn(column.id, { notNull: true });
  }
  const constraints: Constraint[] = [];
  for (const clause of clauses) {
    if (clause.contype === 'CONSTR_NOTNULL') draft.changeColumn(column.id, { notNull: true });
    else if (clause.contype === 'CONSTR_DEFAULT') setDefault(draft, column, clause.raw_expr);
    else if (clause.contype === 'CONSTR_IDENTITY')
      await addIdentity(draft, column, identityKind(clause.generated_when), clause.options);
    else if (clause.contype !== 'CONSTR_NULL') constraints.push({ ...clause, keys: [{ String: { sval: name } }] });
  }
  return constraints;
}
