/**
 * Tests keys against a foreign key.
 *
 * A key breaks the constraint if some child has it and no parent does, whichever table's change brought it up. The
 * test reads the tables as they are now, so it may be put off, repeated, or made for a row that has since changed.
 *
 * Two transactions cannot both miss an orphan. One that finds a parent holds it FOR KEY SHARE to its end, and one that
 * deletes the parent or changes its key waits for that, and then looks for children among the newest rows.
 */
import { referenceByOid, type Reference } from '../../catalog/foreign-keys.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { bindStatement } from '../../planner/binder/index.ts';
import { parse } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import { textFormatter } from '../../types/forms.ts';
import type { SqlType } from '../../types/sql-type.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { readerOf, type Batch } from '../../types/vector.ts';
import type { NestedOptions, StatementContext } from '../context.ts';
import { restarting } from '../query.ts';
import { collectRows } from '../rows.ts';
import { without } from './key-set.ts';
import { childrenQuery, keyColumnsOf, orphanQuery, parentsQuery, runOverKeys, type Side } from './queries.ts';

export interface PendingKeys {
  /** This is the foreign key's OID. */
  readonly constraint: number;
  readonly side: Side;
  readonly keys: Batch;
}

export function keyTypesOf(reference: Reference, side: Side): SqlType[] {
  return keyColumnsOf(reference, side).map(({ type }) => type);
}

/** Runs `work` as a statement of its own, again if it meets a concurrent change. */
export async function inOwnStatement<Result>(
  outer: StatementContext,
  options: NestedOptions,
  work: (context: StatementContext) => Promise<Result>,
): Promise<Result> {
  const context = outer.nested(options);
  try {
    return await restarting(context, () => work(context));
  } finally {
    context.release();
  }
}

function lookUp(
  outer: StatementContext,
  reference: Reference,
  side: Side,
  keys: Batch,
  among: Side,
): Promise<readonly Batch[]> {
  const query = among === 'parent' ? parentsQuery : childrenQuery;
  return inOwnStatement(outer, { readsNewest: among === 'child' }, (context) => {
    const { catalog } = context.transaction;
    const current = referenceByOid(catalog, reference.key.oid) ?? reference;
    const rows = runOverKeys(context, current, query(catalog, current, side), keys, keyTypesOf(reference, side));
    return collectRows(rows, context.memory);
  });
}

/** Returns the keys that no parent has. The others are safe from then on, since their parents are locked. */
export async function withoutParents(
  context: StatementContext,
  reference: Reference,
  side: Side,
  keys: Batch,
): Promise<Batch> {
  const found = await lookUp(context, reference, side, keys, 'parent');
  return without(keys, found, keyTypesOf(reference, side));
}

/** Returns one of the keys that some child has, as a batch of one row. */
export async function keyInUse(
  context: StatementContext,
  reference: Reference,
  side: Side,
  keys: Batch,
): Promise<Batch | undefined> {
  // The first key is tried alone, so that the error names the first row that is at fault.
  for (const tried of keys.length > 1 && side === 'child' ? [sliceBatch(keys, 0, 1), keys] : [keys]) {
    const found =
      tried.length > 0
        ? (await lookUp(context, reference, side, tried, 'child')).find(({ length }) => length > 0)
        : undefined;
    if (found) return found;
  }
  return undefined;
}

/** The key is shown only to a role that may read the table that it comes from. */
export function violation(context: StatementContext, reference: Reference, side: Side, row: Batch): SqlError {
  const { session, functions } = context;
  const { key, child, parent } = reference;
  const columns = keyColumnsOf(reference, side);
  const values = columns.map(({ type }, at) => readerOf(row.columns[at], type)(0));
  const texts = values.map((value, at) =>
    value === null ? 'null' : textFormatter(columns[at].type, functions)(value),
  );
  const isShown = hasPrivilege(session, side === 'child' ? child : parent, 'SELECT');
  const shown = isShown ? `Key (${columns.map(({ name }) => name).join(', ')})=(${texts.join(', ')})` : 'Key';
  const fields = { schema: session.catalog.get(child.parent)?.name, table: child.name, constraint: key.name };
  const broken = `violates foreign key constraint "${key.name}"`;
  if (side === 'parent') {
    const detail = `${shown} is still referenced from table "${child.name}".`;
    return new SqlError('23503', `update or delete on table "${parent.name}" ${broken} on table "${child.name}"`, {
      ...fields,
      detail,
    });
  }
  const detail = values.includes(null)
    ? 'MATCH FULL does not allow mixing of null and nonnull key values.'
    : `${shown} is not present in table "${parent.name}".`;
  return new SqlError('23503', `insert or update on table "${child.name}" ${broken}`, { ...fields, detail });
}

export async function checkKeys(
  context: StatementContext,
  reference: Reference,
  side: Side,
  keys: Batch,
): Promise<void> {
  const orphan = await keyInUse(context, reference, side, await withoutParents(context, reference, side, keys));
  if (orphan) throw violation(context, reference, side, orphan);
}

/** Checks every row. The caller has locked both tables exclusively. */
export async function checkAllRows(context: StatementContext, reference: Reference): Promise<void> {
  context.refreshStatement();
  const [{ node }] = parse(orphanQuery(context.transaction.catalog, reference));
  for await (const row of context.run(bindStatement(node, context.bindContext).query))
    if (row.length > 0) throw violation(context, reference, 'child', row);
}
