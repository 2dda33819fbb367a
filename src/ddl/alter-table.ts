/** ALTER TABLE, and its forms for views, sequences and indexes. */
import type { AlterTableCmd, AlterTableStmt, AlterTableType, Constraint, ObjectType, RangeVar } from '@pgsql/types';
import type { Relation, Table, View } from '../catalog/objects.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import {
  addColumn,
  alterColumnType,
  alterDefault,
  alterIdentity,
  dropColumn,
  dropIdentity,
  dropNotNull,
  makeIdentity,
  rebindExpressions,
} from './alter-column.ts';
import { addConstraint, dropConstraint, inOrderOfAdding, validateConstraint } from './constraints.ts';
import { TableDraft } from './draft.ts';
import { alterDeferral, switchTriggers } from './foreign-keys.ts';
import { dropGeneration } from './generated-columns.ts';
import { applyTimescaleOptions } from './hypertables.ts';
import { readOptions, readTableOptions } from './layout.ts';
import { kindOf, lockTarget, nameOf, put, requireKind, roleOf, type Member } from './objects.ts';
import { changeRelationOwner } from './ownership.ts';
import { alterRollupOptions } from './rollup-options.ts';
import { checkTablespace, objectWords } from './syntax.ts';
import { setFiring } from './triggers.ts';
import { alterViewOptions } from './views.ts';

type Action = (draft: TableDraft, command: AlterTableCmd) => unknown;
type Pass = Readonly<Partial<Record<AlterTableType, Action>>>;

function resetOptions(draft: TableDraft, { def }: AlterTableCmd): void {
  const reset = readOptions(unwrap(def, 'List').items);
  draft.change({
    options: Object.fromEntries(Object.entries(draft.table.options).filter(([name]) => !(name in reset))),
  });
}

const DROPS: Pass = {
  AT_DropColumn: dropColumn,
  AT_DropConstraint: dropConstraint,
  AT_DropNotNull: dropNotNull,
  AT_DropIdentity: dropIdentity,
  AT_DropExpression: dropGeneration,
};

const checkColumn: Action = (draft, { name }) => draft.column(name!);
const nothing: Action = () => undefined;

/** These tune PostgreSQL's heap and statistics, or switch what no table here has. */
const INERT: Pass = {
  AT_SetStatistics: checkColumn,
  AT_SetStorage: checkColumn,
  AT_SetCompression: checkColumn,
  AT_DropOids: nothing,
  AT_DropCluster: nothing,
  AT_DisableRowSecurity: nothing,
};

const switchAllTriggers: Action = (draft, command) => {
  switchTriggers(draft, command);
  setFiring(draft, command);
};

const OTHERS: Pass = {
  ...INERT,
  AT_ColumnDefault: alterDefault,
  AT_SetNotNull: (draft, { name }) => draft.changeColumn(draft.column(name!).id, { notNull: true }),
  AT_AlterConstraint: alterDeferral,
  AT_EnableTrigAll: switchAllTriggers,
  AT_DisableTrigAll: switchAllTriggers,
  AT_EnableTrigUser: setFiring,
  AT_DisableTrigUser: setFiring,
  AT_EnableTrig: setFiring,
  AT_EnableAlwaysTrig: setFiring,
  AT_EnableReplicaTrig: setFiring,
  AT_DisableTrig: setFiring,
  AT_ValidateConstraint: (draft, { name }) => validateConstraint(draft, name!),
  AT_AddIdentity: makeIdentity,
  AT_SetIdentity: alterIdentity,
  AT_SetRelOptions: (draft, { def }) =>
    draft.change({ options: { ...draft.table.options, ...readTableOptions(unwrap(def, 'List').items) } }),
  AT_ResetRelOptions: resetOptions,
  AT_SetLogged: (draft) => draft.change({ unlogged: undefined }),
  AT_SetUnLogged: (draft) => draft.change({ unlogged: true }),
  AT_SetTableSpace: (_, { name }) => checkTablespace(name),
};

const OWN_PASS: readonly AlterTableType[] = ['AT_AlterColumnType', 'AT_AddColumn', 'AT_AddConstraint'];

/** 'AT_EnableRowSecurity' is ENABLE ROW SECURITY. */
function actionWords({ subtype }: AlterTableCmd): string {
  return subtype!
    .slice('AT_'.length)
    .replace(/\B[A-Z]/g, ' $&')
    .toUpperCase();
}

function dropsDefault({ subtype, def }: AlterTableCmd): boolean {
  return subtype === 'AT_ColumnDefault' && !def;
}

/** As in PostgreSQL, subcommands run by kind and not as written: drops, new types, new columns and constraints, then the rest. */
async function changeTable(context: StatementContext, table: Table, commands: readonly AlterTableCmd[]): Promise<void> {
  const unknown = commands.find(
    ({ subtype }) => !(subtype! in DROPS || subtype! in OTHERS || OWN_PASS.includes(subtype!)),
  );
  if (unknown) throw unsupported(`ALTER TABLE ... ${actionWords(unknown)}`);
  const draft = new TableDraft(context, table);
  const ofKind = (kind: AlterTableType): AlterTableCmd[] => commands.filter(({ subtype }) => subtype === kind);

  for (const command of commands)
    await (dropsDefault(command) ? alterDefault : DROPS[command.subtype!])?.(draft, command);
  for (const command of ofKind('AT_AlterColumnType')) await alterColumnType(draft, command);
  if (draft.values.size > 0) rebindExpressions(draft);
  const constraints: Constraint[][] = [];
  for (const command of ofKind('AT_AddColumn')) constraints.push(await addColumn(draft, command));
  constraints.push(ofKind('AT_AddConstraint').map(({ def }) => unwrap(def, 'Constraint')));
  for (const constraint of inOrderOfAdding(constraints.flat())) await addConstraint(draft, constraint);
  for (const command of commands) if (!dropsDefault(command)) await OTHERS[command.subtype!]?.(draft, command);
  await applyTimescaleOptions(draft);
  await draft.finish();
}

/** A default would serve only writes through the view. So no view has one, and there is none to drop. */
function alterViewDefault(view: View, command: AlterTableCmd): void {
  if (!view.columns.some(({ name }) => name === command.name))
    throw new SqlError('42703', `column "${command.name}" of relation "${view.name}" does not exist`);
  if (!dropsDefault(command)) throw unsupported('ALTER VIEW ... SET DEFAULT');
}

/** ALTER TABLE also takes the other kinds of relation; each other form takes only its own. */
export async function lockAltered(
  context: StatementContext,
  relation: RangeVar,
  type: ObjectType,
  missingOk?: boolean,
): Promise<Member | undefined> {
  const member = await lockTarget(context, relation, missingOk);
  if (member && type !== 'OBJECT_TABLE') requireKind(member, objectWords(type).toLowerCase());
  return member;
}

type OtherAction = (context: StatementContext, relation: Relation, command: AlterTableCmd) => void;

const setPersistence: OtherAction = (context, { oid }, { subtype }) =>
  put(context, {
    ...context.transaction.catalog.getAs('sequence', oid)!,
    unlogged: subtype === 'AT_SetUnLogged' || undefined,
  });
const changeViewOptions: OtherAction = (context, { oid }, command) => alterViewOptions(context, oid, command);

/** These are the subcommands that apply to each kind of relation but a table. */
const OF_OTHER_KINDS: Readonly<Partial<Record<string, Partial<Record<AlterTableType, OtherAction>>>>> = {
  view: {
    AT_ColumnDefault: (_, view, command) => alterViewDefault(view as View, command),
    AT_SetRelOptions: changeViewOptions,
    AT_ResetRelOptions: changeViewOptions,
  },
  'materialized view': { AT_SetRelOptions: alterRollupOptions, AT_ResetRelOptions: alterRollupOptions },
  sequence: { AT_SetLogged: setPersistence, AT_SetUnLogged: setPersistence },
};

export async function alterTable(statement: AlterTableStmt, context: StatementContext): Promise<void> {
  const member = await lockAltered(context, statement.relation!, statement.objtype!, statement.missing_ok);
  if (!member) return;
  const commands = unwrapAll(statement.cmds, 'AlterTableCmd');
  const own = OF_OTHER_KINDS[kindOf(member)] ?? {};
  for (const command of commands) own[command.subtype!]?.(context, member as Relation, command);
  const changes = commands.filter(({ subtype }) => subtype !== 'AT_ChangeOwner' && !own[subtype!]);
  if (changes.length > 0 && kindOf(member) !== 'table') {
    const message = `ALTER action ${actionWords(changes[0])} cannot be performed on relation "${nameOf(member)}"`;
    throw new SqlError('42809', message);
  }
  if (changes.length > 0) await changeTable(context, member as Table, changes);
  for (const { newowner } of commands) {
    if (!newowner) continue;
    if ('index' in member) throw new SqlError('42809', `cannot change owner of index "${member.index.name}"`);
    await changeRelationOwner(context, member.oid, roleOf(context, newowner));
  }
}
