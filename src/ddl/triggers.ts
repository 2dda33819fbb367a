/** CREATE, ALTER and DROP TRIGGER, COMMENT ON TRIGGER, and ENABLE and DISABLE TRIGGER. */
import type { AlterTableCmd, CreateTrigStmt, DropStmt, Node, RenameStmt } from '@pgsql/types';
import { declaredColumnsOf } from '../catalog/columns.ts';
import { qualifiedName, type QualifiedName } from '../catalog/lookup.ts';
import type { Table, Trigger, TriggerEvent } from '../catalog/objects.ts';
import { requirePrivilege } from '../catalog/privileges.ts';
import { isRollup } from '../catalog/rollups.ts';
import { returnsTrigger, rowTypeOf } from '../catalog/routines.ts';
import { TRIGGER_EVENTS, withTriggers, type Triggered } from '../catalog/triggers.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import { bindTriggerCondition } from '../planner/binder/triggers.ts';
import type { Expr } from '../planner/expr.ts';
import { someExpr } from '../planner/traverse.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { TableDraft } from './draft.ts';
import { storedSql } from './expressions.ts';
import {
  failOrSkip,
  findLocked,
  lockOwnMember,
  missingRelation,
  nameOf,
  put,
  refuseSystem,
  requireMember,
  type Member,
} from './objects.ts';
import { findRoutine } from './routine-names.ts';
import { keepObject } from './routines.ts';
import { nameOfRange, partsOf } from './syntax.ts';

/** These are the bits of `CreateTrigStmt.timing`, which is 0 for AFTER. */
const TIMINGS: Readonly<Partial<Record<number, Trigger['timing']>>> = { 2: 'before', 64: 'instead' };

/** PostgreSQL has these trigger functions, written in C. */
const BUILT_IN_FUNCTIONS = /^(suppress_redundant_updates_trigger|tsvector_update_trigger(_column)?)$/;

function triggered(member: Member): Triggered {
  refuseSystem(member);
  if (
    'index' in member ||
    (member.kind !== 'table' && member.kind !== 'view') ||
    isRollup(member) ||
    'history' in member
  )
    throw new SqlError('42809', `relation "${nameOf(member)}" cannot have triggers`);
  return member;
}

function checkKind(
  relation: Triggered,
  { timing, forEachRow, events, constraint }: Trigger,
  statement: CreateTrigStmt,
): void {
  const { kind, name } = relation;
  const problem =
    kind === 'table'
      ? timing === 'instead' && 'INSTEAD OF triggers'
      : timing !== 'instead' && forEachRow
        ? 'row-level BEFORE or AFTER triggers'
        : events.includes('truncate')
          ? 'TRUNCATE triggers'
          : statement.transitionRels && 'triggers with transition tables';
  if (problem)
    throw new SqlError('42809', `"${name}" is a ${kind}`, {
      detail: `${kind === 'table' ? 'Tables' : 'Views'} cannot have ${problem}.`,
    });
  if (forEachRow && events.includes('truncate'))
    throw new SqlError('0A000', 'TRUNCATE FOR EACH ROW triggers are not supported');
  if (constraint && statement.constrrel) throw unsupported('FROM in CREATE CONSTRAINT TRIGGER');
  if (timing !== 'instead') return;
  if (!forEachRow) throw new SqlError('0A000', 'INSTEAD OF triggers must be FOR EACH ROW');
  if (statement.whenClause) throw new SqlError('0A000', 'INSTEAD OF triggers cannot have WHEN conditions');
  if (statement.columns) throw new SqlError('0A000', 'INSTEAD OF triggers cannot have column lists');
}

function readTransitionTables(
  { transitionRels, columns }: CreateTrigStmt,
  { timing, events }: Trigger,
): Partial<Trigger> {
  const tables: { oldTable?: string; newTable?: string } = {};
  for (const { name, isNew, isTable } of unwrapAll(transitionRels, 'TriggerTransition')) {
    if (!isTable) throw new SqlError('0A000', 'ROW variable naming in the REFERENCING clause is not supported');
    if (timing !== 'after')
      throw new SqlError('42P17', 'transition table name can only be specified for an AFTER trigger');
    if (events.includes('truncate'))
      throw new SqlError('0A000', 'TRUNCATE triggers with transition tables are not supported');
    if (events.length > 1)
      throw new SqlError('0A000', 'transition tables cannot be specified for triggers with more than one event');
    if (columns) throw new SqlError('0A000', 'transition tables cannot be specified for triggers with column lists');
    const [key, word, other] = isNew
      ? (['newTable', 'NEW', 'an INSERT'] as const)
      : (['oldTable', 'OLD', 'a DELETE'] as const);
    if (events[0] === (isNew ? 'delete' : 'insert'))
      throw new SqlError('42P17', `${word} TABLE can only be specified for ${other} or UPDATE trigger`);
    if (tables[key]) throw new SqlError('42P17', `${word} TABLE cannot be specified multiple times`);
    tables[key] = name;
  }
  if (tables.oldTable && tables.oldTable === tables.newTable)
    throw new SqlError('42P17', 'OLD TABLE name and NEW TABLE name cannot be the same');
  return tables;
}

/** NEW as a whole counts as reading each of its columns. */
function readsNewGenerated(condition: Expr, table: Table): boolean {
  const columns = declaredColumnsOf(table);
  if (!columns.some(({ generation }) => generation)) return false;
  const isNew = (part: Expr): boolean => part.kind === 'parameter' && part.index === 0;
  const reads = (part: Expr): boolean =>
    part.kind === 'field' && isNew(part.args[0])
      ? !!columns[part.index].generation
      : isNew(part) || ('args' in part && part.args.some(reads));
  return reads(condition);
}

function readCondition(
  context: StatementContext,
  node: Node,
  relation: Triggered,
  { timing, forEachRow, events }: Trigger,
): string {
  const expr = bindTriggerCondition(node, rowTypeOf(relation), context.bindContext);
  const [readsNew, readsOld] = [0, 1].map((index) =>
    someExpr(expr, (part) => part.kind === 'parameter' && part.index === index),
  );
  const refuse = (kind: string, values: string): never => {
    throw new SqlError('42P17', `${kind} trigger's WHEN condition cannot reference ${values} values`);
  };
  if (!forEachRow && (readsNew || readsOld)) refuse('statement', 'column');
  if (readsOld && events.includes('insert')) refuse('INSERT', 'OLD');
  if (readsNew && events.includes('delete')) refuse('DELETE', 'NEW');
  if (timing === 'before' && relation.kind === 'table' && readsNewGenerated(expr, relation))
    throw new SqlError('42P17', "BEFORE trigger's WHEN condition cannot reference NEW generated columns");
  return storedSql(context, expr);
}

function readColumns(nodes: readonly Node[], relation: Triggered): number[] {
  if (relation.kind === 'view') throw unsupported('UPDATE OF in a trigger on a view');
  return stringsOf(nodes).map((name, at, names) => {
    const column = relation.columns.find((each) => each.name === name);
    if (!column) throw new SqlError('42703', `column "${name}" of relation "${relation.name}" does not exist`);
    if (names.indexOf(name) < at) throw new SqlError('42701', `column "${name}" specified more than once`);
    return column.id;
  });
}

export async function createTrigger(statement: CreateTrigStmt, context: StatementContext): Promise<void> {
  const { session, store } = context;
  const { trigname: name = '', whenClause, columns, deferrable, initdeferred: initiallyDeferred } = statement;
  const relation = await findLocked(context, () => {
    const found = triggered(requireMember(context, nameOfRange(statement.relation!)));
    requirePrivilege(session, found, 'TRIGGER');
    return found;
  });
  const old = relation.triggers?.find((other) => other.name === name);
  const plain: Trigger = {
    oid: old?.oid ?? store.allocateOid(),
    name,
    routine: 0,
    timing: TIMINGS[statement.timing ?? 0] ?? 'after',
    events: Object.entries(TRIGGER_EVENTS).flatMap(([event, bit]) =>
      statement.events! & bit ? (event as TriggerEvent) : [],
    ),
    forEachRow: statement.row ?? false,
    args: stringsOf(statement.args),
    firing: 'origin',
    constraint: statement.isconstraint ? { oid: store.allocateOid(), deferrable, initiallyDeferred } : undefined,
    comment: old?.comment,
  };
  checkKind(relation, plain, statement);
  const trigger = {
    ...plain,
    ...readTransitionTables(statement, plain),
    when: whenClause && readCondition(context, whenClause, relation, plain),
    columns: columns && readColumns(columns, relation),
  };
  const called = stringsOf(statement.funcname).at(-1)!;
  if (BUILT_IN_FUNCTIONS.test(called) && session.catalog.routinesNamed(called).length === 0)
    throw unsupported(`function ${called}`);
  const routine = findRoutine(context, { objname: statement.funcname }, 'OBJECT_FUNCTION');
  requirePrivilege(session, routine, 'EXECUTE');
  if (!returnsTrigger(routine)) throw new SqlError('42P17', `function ${routine.name} must return type trigger`);
  if (old && (!statement.replace || old.constraint))
    throw new SqlError(
      '42710',
      `trigger "${name}" for relation "${relation.name}" ${statement.replace ? 'is a constraint trigger' : 'already exists'}`,
    );
  await keepObject(context, routine.oid, relation);
  put(
    context,
    withTriggers(relation, [
      ...(relation.triggers ?? []).filter((other) => other !== old),
      { ...trigger, routine: routine.oid },
    ]),
  );
}

function missingTrigger(name: string, relation: Triggered): string {
  return `trigger "${name}" for table "${relation.name}" does not exist`;
}

/** Returns the relation with its trigger of that name replaced by those that `change` gives. */
function changed<Relation extends Triggered>(
  relation: Relation,
  name: string,
  change: (trigger: Trigger) => Trigger[],
): Relation {
  if (!relation.triggers?.some((trigger) => trigger.name === name))
    throw new SqlError('42704', missingTrigger(name, relation));
  return withTriggers(
    relation,
    relation.triggers.flatMap((trigger) => (trigger.name === name ? change(trigger) : trigger)),
  );
}

async function lockOwn(context: StatementContext, name: QualifiedName): Promise<Triggered> {
  const member = await lockOwnMember(context, name);
  if (!member) throw missingRelation(context, name);
  return triggered(member);
}

export async function dropTrigger(
  { objects, missing_ok: missingOk }: DropStmt,
  context: StatementContext,
): Promise<void> {
  const parts = partsOf(objects![0]);
  const [name, holder] = [parts.at(-1)!, qualifiedName(parts.slice(0, -1))];
  if (missingOk && !(await lockOwnMember(context, holder)))
    return failOrSkip(context, true, '42P01', `relation "${parts.slice(0, -1).join('.')}" does not exist`);
  const relation = await lockOwn(context, holder);
  if (missingOk && !relation.triggers?.some((trigger) => trigger.name === name))
    return failOrSkip(context, true, '42704', `trigger "${name}" for relation "${relation.name}" does not exist`);
  put(
    context,
    changed(relation, name, () => []),
  );
}

export async function renameTrigger(
  { relation, subname, newname }: RenameStmt,
  context: StatementContext,
): Promise<void> {
  const holder = await lockOwn(context, nameOfRange(relation!));
  const renamed = changed(holder, subname!, (trigger) => [{ ...trigger, name: newname! }]);
  if (renamed.triggers!.filter(({ name }) => name === newname).length > 1)
    throw new SqlError('42710', `trigger "${newname}" for relation "${holder.name}" already exists`);
  put(context, renamed);
}

export function withTriggerComment(member: Member, name: string, comment: string | undefined): Triggered {
  return changed(triggered(member), name, (trigger) => [{ ...trigger, comment }]);
}

/** Carries out ENABLE and DISABLE TRIGGER for the one that is named, or else for all of the user's. */
export function setFiring(draft: TableDraft, { subtype, name }: AlterTableCmd): void {
  const word = /Disable|Always|Replica/.exec(subtype!)?.[0];
  const firing =
    word === undefined ? 'origin' : word === 'Disable' ? 'never' : word === 'Always' ? 'always' : 'replica';
  const set = (trigger: Trigger): Trigger[] => [{ ...trigger, firing }];
  const table: Table =
    name === undefined
      ? withTriggers(draft.table, draft.table.triggers?.flatMap(set) ?? [])
      : changed(draft.table, name, set);
  draft.change({ triggers: table.triggers });
}
