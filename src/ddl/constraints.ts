/** Adds and drops a table's constraints. */
import type { AlterTableCmd, Constraint, Node } from '@pgsql/types';
import { isPlainIndex } from '../catalog/columns.ts';
import type { Check } from '../catalog/objects.ts';
import { stringsOf } from '../planner/binder/nodes.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { dropKeyDependents } from './dependencies.ts';
import type { TableDraft } from './draft.ts';
import { bindCheck, storedSql } from './expressions.ts';
import { addForeignKey, changeForeignKey } from './foreign-keys.ts';
import { setGeneration } from './generated-columns.ts';
import { addIndex, plainKey } from './indexes.ts';
import { readOptions } from './layout.ts';
import { failOrSkip } from './objects.ts';
import { checkTablespace } from './syntax.ts';

const UNSUPPORTED: Readonly<Partial<Record<NonNullable<Constraint['contype']>, string>>> = {
  CONSTR_EXCLUSION: 'EXCLUDE',

  CONSTR_NOTNULL: 'NOT NULL as a table constraint',

  CONSTR_ATTR_ENFORCED: 'ENFORCED',
  CONSTR_ATTR_NOT_ENFORCED: 'NOT ENFORCED',
};

export function requireFreeConstraintName(draft: TableDraft, name: string | undefined): void {
  if (name !== undefined && draft.hasConstraint(name))
    throw new SqlError('42710', `constraint "${name}" for relation "${draft.table.name}" already exists`);
}

export function addCheck(draft: TableDraft, source: Node | string, fields: Partial<Check>): void {
  const { context, table } = draft;
  requireFreeConstraintName(draft, fields.name);
  const { expr, columns } = bindCheck(context, source, table);
  const name = fields.name ?? draft.freeConstraintName(columns.length === 1 ? [columns[0].name] : [], 'check');
  const check = { ...fields, oid: context.store.allocateOid(), name, sql: storedSql(context, expr) };
  draft.change({ checks: [...table.checks, check] });
}

function keyColumns(draft: TableDraft, { contype, location }: Constraint, nodes?: readonly Node[]): number[] {
  return stringsOf(nodes).map((name, position, names) => {
    const column = draft.findColumn(name);
    if (!column) throw new SqlError('42703', `column "${name}" named in key does not exist`, { location });
    if (names.indexOf(name) < position) {
      const kind = contype === 'CONSTR_PRIMARY' ? 'primary key' : 'unique';
      throw new SqlError('42701', `column "${name}" appears twice in ${kind} constraint`, { location });
    }
    return column.id;
  });
}

/** ADD CONSTRAINT ... USING INDEX. The index keeps its OID, so the rows need no rewrite. */
async function adoptIndex(
  draft: TableDraft,
  { indexname, conname }: Constraint,
  kind: 'primary' | 'unique',
): Promise<void> {
  const index = draft.table.indexes.find(({ name }) => name === indexname);
  if (!index) throw new SqlError('42704', `index "${indexname}" does not exist`);
  if (index.constraint) throw new SqlError('55000', `index "${indexname}" is already associated with a constraint`);
  if (!index.unique) throw new SqlError('42809', `"${indexname}" is not a unique index`);
  if (!isPlainIndex(index))
    throw new SqlError(
      '42809',
      index.predicate ? `"${indexname}" is a partial index` : `index "${indexname}" contains expressions`,
    );
  const odd = index.keys.findIndex(
    (key) => key.descending || key.nullsFirst || key.collation || key.operatorClass?.endsWith('_pattern_ops'),
  );
  if (odd >= 0)
    throw new SqlError('42809', `index "${indexname}" column number ${odd + 1} does not have default sorting behavior`);
  if (conname !== undefined && conname !== indexname) {
    const message = `ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "${indexname}" to "${conname}"`;
    draft.context.notice({ message });
  }
  draft.change({ indexes: draft.table.indexes.filter((other) => other !== index) });
  await addIndex(draft, { ...index, name: conname ?? index.name }, kind);
}

export async function addConstraint(draft: TableDraft, constraint: Constraint): Promise<void> {
  const { contype, conname: name, location } = constraint;
  const feature = UNSUPPORTED[contype!];
  if (feature) throw unsupported(feature, location);
  if (constraint.fk_with_period) throw unsupported('PERIOD', location);
  if (contype === 'CONSTR_GENERATED') {
    if (constraint.generated_kind !== 's')
      throw new SqlError('42601', 'a generated column must be STORED', { location });
    return setGeneration(draft, stringsOf(constraint.keys)[0], constraint.raw_expr!);
  }
  if (contype === 'CONSTR_FOREIGN') {
    if (!constraint.is_enforced) throw unsupported('NOT ENFORCED', location);
    requireFreeConstraintName(draft, name);
    return addForeignKey(draft, constraint);
  }
  if (constraint.deferrable) throw unsupported('a deferrable unique key', location);
  if (constraint.without_overlaps) throw unsupported('WITHOUT OVERLAPS', location);
  if (contype === 'CONSTR_CHECK') {
    if (!constraint.is_enforced) throw unsupported('NOT ENFORCED', location);
    const notValid = draft.original && constraint.skip_validation;
    return addCheck(draft, constraint.raw_expr!, { name, notValid, noInherit: constraint.is_no_inherit });
  }

  const kind = contype === 'CONSTR_PRIMARY' ? 'primary' : 'unique';
  if (constraint.indexname !== undefined) return adoptIndex(draft, constraint, kind);
  checkTablespace(constraint.indexspace);
  const keys = keyColumns(draft, constraint, constraint.keys).map(plainKey);
  const included = keyColumns(draft, constraint, constraint.including);
  const [nullsNotDistinct, options] = [constraint.nulls_not_distinct, readOptions(constraint.options)];
  await addIndex(draft, { name, keys, included, unique: true, nullsNotDistinct, options }, kind);
}

/** Columns are generated before anything refers to them, and a foreign key may refer to any other constraint. */
export function inOrderOfAdding(constraints: readonly Constraint[]): Constraint[] {
  const rank = ({ contype }: Constraint): number =>
    contype === 'CONSTR_GENERATED' ? 0 : contype === 'CONSTR_FOREIGN' ? 2 : 1;
  return constraints.toSorted((a, b) => rank(a) - rank(b));
}

/** Adds the primary key first, and a key that one statement declares twice only once. */
export async function addConstraints(draft: TableDraft, constraints: readonly Constraint[]): Promise<void> {
  const primaries = constraints.filter(({ contype }) => contype === 'CONSTR_PRIMARY');
  const distinct = new Map<unknown, Constraint>();
  for (const constraint of new Set([...primaries, ...constraints])) {
    const { contype, keys, including, nulls_not_distinct: nulls, deferrable } = constraint;
    const mayRepeat = contype === 'CONSTR_UNIQUE' || constraint === primaries[0];
    const shape = mayRepeat ? JSON.stringify([keys, including, nulls, deferrable]) : constraint;
    const first = distinct.get(shape) ?? constraint;
    distinct.set(shape, { ...first, conname: first.conname ?? constraint.conname });
  }
  for (const constraint of distinct.values()) await addConstraint(draft, constraint);
}

function missingConstraint(draft: TableDraft, name: string, missingOk?: boolean): void {
  failOrSkip(
    draft.context,
    missingOk,
    '42704',
    `constraint "${name}" of relation "${draft.table.name}" does not exist`,
  );
}

export async function dropConstraint(draft: TableDraft, command: AlterTableCmd): Promise<void> {
  const { name = '', missing_ok: missingOk, behavior } = command;
  if (!draft.hasConstraint(name)) return missingConstraint(draft, name, missingOk);
  const key = draft.table.indexes.find((index) => index.constraint && index.name === name);
  if (key) await dropKeyDependents(draft, key, behavior);
  const { checks, indexes, foreignKeys } = draft.table;
  draft.change({
    foreignKeys: foreignKeys?.filter((other) => other.name !== name),
    checks: checks.filter((check) => check.name !== name),
    indexes: indexes.filter((index) => !index.constraint || index.name !== name),
  });
}

export function validateConstraint(draft: TableDraft, name: string): void {
  const { checks, name: table } = draft.table;
  if (!draft.hasConstraint(name)) return missingConstraint(draft, name);
  if (draft.table.foreignKeys?.some((key) => key.name === name))
    return changeForeignKey(draft, name, { notValid: undefined });
  if (!checks.some((check) => check.name === name))
    throw new SqlError('42809', `constraint "${name}" of relation "${table}" is not a foreign key or check constraint`);
  draft.change({ checks: checks.map((check) => (check.name === name ? { ...check, notValid: undefined } : check)) });
}
