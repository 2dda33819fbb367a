/** DROP of relations, indexes, schemas and extensions. */
import type { DropStmt, Node } from '@pgsql/types';
import type { TableIndex } from '../catalog/catalog.ts';
import { columnById } from '../catalog/columns.ts';
import { findSchema, qualifiedName } from '../catalog/lookup.ts';
import { shortestName } from '../catalog/names.ts';
import type { CatalogObject, Sequence } from '../catalog/objects.ts';
import { hasPrivilegesOf, requireOwner } from '../catalog/privileges.ts';
import { overloadsOf } from '../functions/registry.ts';
import { itemsOf, stringsOf } from '../planner/binder/nodes.ts';
import { findType, relationAsType } from '../planner/binder/type-names.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { describe, dropKeyDependents, dropObjects, type Behavior } from './dependencies.ts';
import { TableDraft } from './draft.ts';
import { lockOwnExtension } from './extensions.ts';
import {
  failOrSkip,
  findLocked,
  findMember,
  kindOf,
  lockOwnSchema,
  refuseSystem,
  withArticle,
  type Member,
} from './objects.ts';
import { dropPolicy } from './options-policy.ts';
import { lockRoutineForDrop } from './routine-names.ts';
import { isIdentitySequence } from './sequences.ts';
import { nameOfNode, objectWords, partsOf } from './syntax.ts';
import { dropTrigger } from './triggers.ts';

const NEVER_MADE = ['AGGREGATE', 'TYPE', 'DOMAIN', 'RULE'].map((kind) => `OBJECT_${kind}`);

/** A schema's owner may drop whatever is in it. */
function checkDroppable({ session }: StatementContext, member: Member, name: string, kind: string): void {
  refuseSystem(member);
  const actual = kindOf(member);
  if (actual !== kind) {
    const hint = `Use DROP ${actual.toUpperCase()} to remove ${withArticle(actual)}.`;
    throw new SqlError('42809', `"${name}" is not ${withArticle(kind)}`, { hint });
  }
  const relation = 'index' in member ? member.table : member;
  if (!hasPrivilegesOf(session, session.catalog.getAs('schema', relation.parent)!.owner))
    requireOwner(session, relation);
}

async function lockMember(
  context: StatementContext,
  node: Node,
  kind: string,
  missingOk?: boolean,
): Promise<Member | undefined> {
  const name = nameOfNode(node);
  const member = await findLocked(context, () => {
    const found = findMember(context, name);
    if (found) checkDroppable(context, found, name.name, kind);
    return found;
  });
  if (member) return member;
  if (name.schema !== undefined && !findSchema(context.bindContext, name.schema))
    failOrSkip(context, missingOk, '3F000', `schema "${name.schema}" does not exist`);
  else failOrSkip(context, missingOk, kind === 'index' ? '42704' : '42P01', `${kind} "${name.name}" does not exist`);
  return undefined;
}

function requiredBy(what: string, holder: string): SqlError {
  const hint = `You can drop ${holder} instead.`;
  return new SqlError('2BP01', `cannot drop ${what} because ${holder} requires it`, { hint });
}

function refuseIdentitySequence(context: StatementContext, sequence: Sequence): void {
  if (!isIdentitySequence(context, sequence)) return;
  const table = context.transaction.catalog.getAs('table', sequence.ownedBy!.table)!;
  const column = columnById(table.columns, sequence.ownedBy!.column);
  throw requiredBy(describe(context, sequence), `column ${column.name} of ${describe(context, table)}`);
}

async function dropIndex(context: StatementContext, { table, index }: TableIndex, behavior: Behavior): Promise<void> {
  if (index.constraint) {
    const name = shortestName(context.session, { name: index.name, parent: table.parent });
    throw requiredBy(`index ${name}`, `constraint ${index.name} on ${describe(context, table)}`);
  }
  const draft = new TableDraft(context, table);
  await dropKeyDependents(draft, index, behavior);
  draft.change({ indexes: table.indexes.filter((other) => other !== index) });
  await draft.finish();
}

async function lockForDrop(
  context: StatementContext,
  node: Node,
  { removeType, missing_ok: missingOk }: DropStmt,
): Promise<CatalogObject | TableIndex | undefined | void> {
  const [name] = removeType === 'OBJECT_SCHEMA' || removeType === 'OBJECT_EXTENSION' ? partsOf(node) : [];
  switch (removeType) {
    case 'OBJECT_TABLE':
    case 'OBJECT_VIEW':
    case 'OBJECT_MATVIEW':
    case 'OBJECT_SEQUENCE':
    case 'OBJECT_INDEX':
      return lockMember(context, node, objectWords(removeType).toLowerCase(), missingOk);
    case 'OBJECT_FUNCTION':
    case 'OBJECT_PROCEDURE':
    case 'OBJECT_ROUTINE':
      return lockRoutineForDrop(context, node, removeType, missingOk);
    case 'OBJECT_SCHEMA':
      if (findSchema(context.bindContext, name)) return lockOwnSchema(context, name);
      return failOrSkip(context, missingOk, '3F000', `schema "${name}" does not exist`);
    case 'OBJECT_EXTENSION':
      return lockOwnExtension(context, name, missingOk);
    default:
      throw unsupported(`DROP ${objectWords(removeType!)}`);
  }
}

/** Migrations drop these before they make them. A built-in function or type is there, though, and stays. */
function skipAll({ objects, removeType }: DropStmt, context: StatementContext): void {
  const kind = objectWords(removeType!);
  for (const node of objects!) {
    const parts =
      'TypeName' in node ? node.TypeName.names : 'ObjectWithArgs' in node ? node.ObjectWithArgs.objname : itemsOf(node);
    const { name, schema } = qualifiedName(stringsOf(parts).slice(-2));
    const exists =
      'TypeName' in node
        ? (findType(name, schema) ?? relationAsType(node.TypeName, context.bindContext))
        : 'ObjectWithArgs' in node && overloadsOf(name).length > 0 && (schema ?? 'pg_catalog') === 'pg_catalog';
    if (exists) throw unsupported(`DROP ${kind} of "${name}"`);
    context.notice({ message: `${kind.toLowerCase()} "${name}" does not exist, skipping` });
  }
}

export async function drop(statement: DropStmt, context: StatementContext): Promise<void> {
  if (statement.removeType === 'OBJECT_TRIGGER') return dropTrigger(statement, context);
  if (statement.removeType === 'OBJECT_POLICY') return dropPolicy(statement, context);
  if (statement.missing_ok && NEVER_MADE.includes(statement.removeType!)) return skipAll(statement, context);
  const objects: CatalogObject[] = [];
  for (const node of statement.objects!) {
    const target = await lockForDrop(context, node, statement);
    if (!target) continue;
    if ('index' in target) await dropIndex(context, target, statement.behavior);
    else objects.push(target);
  }
  for (const object of objects) if (object.kind === 'sequence') refuseIdentitySequence(context, object);
  await dropObjects(context, objects, statement.behavior);
}
