/** Carries out the foreign keys that a statement's changes bear on, once it has made them all. */
import { referenceByOid, type Reference } from '../../catalog/foreign-keys.ts';
import { SqlError } from '../../types/errors.ts';
import type { Batch } from '../../types/vector.ts';
import type { StatementContext } from '../context.ts';
import { countRows } from '../rows.ts';
import { checkKeys, inOwnStatement, keyInUse, keyTypesOf, violation, withoutParents } from './checks.ts';
import type { KeyChange } from './key-changes.ts';
import { actionQuery, runOverKeys, type Side } from './queries.ts';

async function checkOrDefer(context: StatementContext, reference: Reference, side: Side, keys: Batch): Promise<void> {
  const { deferredChecks } = context;
  if (deferredChecks.defers(reference.key))
    await deferredChecks.add({ constraint: reference.key.oid, side, keys }, context);
  else await checkKeys(context, reference, side, keys);
}

/** Changes the children as their table's owner, and returns what that does to foreign keys in turn. */
function runAction(outer: StatementContext, { reference, kind, keys }: KeyChange): Promise<KeyChange[]> {
  const types = keyTypesOf(reference, 'parent');
  const isUpdate = kind === 'updated';
  return inOwnStatement(outer, { role: reference.child.owner }, async (context) => {
    const { catalog } = context.transaction;
    const current = referenceByOid(catalog, reference.key.oid) ?? reference;
    const sql = actionQuery(catalog, current, isUpdate);
    await countRows(runOverKeys(context, current, sql, keys, isUpdate ? [...types, ...types] : types));
    outer.triggers.adopt(context.triggers);
    return context.keyChanges.take();
  });
}

async function enforce(context: StatementContext, change: KeyChange): Promise<KeyChange[]> {
  const { reference, kind } = change;
  const { onUpdate, onDelete, columns } = reference.key;
  const keys = { length: change.keys.length, columns: change.keys.columns.slice(0, columns.length) };
  const action = kind === 'updated' ? onUpdate : onDelete;
  if (kind === 'written' || action === 'NO ACTION') {
    await checkOrDefer(context, reference, kind === 'written' ? 'child' : 'parent', keys);
    return [];
  }
  const further = action === 'RESTRICT' ? [] : await runAction(context, change);
  // A default may be the very key that has gone, and an action under REPEATABLE READ does not see newer children.
  const mayRemain = action === 'SET DEFAULT' || context.transaction.isolation !== 'read committed';
  if (action !== 'RESTRICT' && !mayRemain) return further;
  const gone = action === 'RESTRICT' ? keys : await withoutParents(context, reference, 'parent', keys);
  const left = await keyInUse(context, reference, 'parent', gone);
  if (!left) return further;
  if (action === 'RESTRICT' || action === 'SET DEFAULT') throw violation(context, reference, 'parent', left);
  throw new SqlError('40001', 'could not serialize access due to concurrent update');
}

/** Cascades go breadth first, so a long chain of rows takes no stack. */
export async function enforceForeignKeys(context: StatementContext): Promise<void> {
  for (let changes = context.keyChanges.take(); changes.length > 0;) {
    const further: KeyChange[] = [];
    for (const change of changes) {
      further.push(...(await enforce(context, change)));
      await context.interrupt.yieldIfDue();
    }
    changes = further;
  }
}
