/** Runs the statements that define objects and privileges. Each is one step of the caller's transaction. */
import type { IntoClause, Node, SelectStmt } from '@pgsql/types';
import type { NodeKind, NodeOf } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { alterTable } from './alter-table.ts';
import { comment } from './comments.ts';
import { createTable, createTableAs } from './create-table.ts';
import { alterDatabase, alterDatabaseSet, createDatabase, dropDatabase } from './databases.ts';
import { alterDefaultPrivileges } from './default-privileges.ts';
import { drop } from './drop.ts';
import { createExtension } from './extensions.ts';
import { grant } from './grants.ts';
import { createIndex } from './indexes.ts';
import { grantRole } from './memberships.ts';
import { createPolicy } from './options-policy.ts';
import { alterOwner, dropOwned, reassignOwned } from './ownership.ts';
import { reindex } from './reindex.ts';
import { rename, renameTag, setSchema } from './rename.ts';
import { alterRole, alterRoleSet, createRole, dropRole } from './roles.ts';
import { callProcedure, createRollup, refreshView } from './rollups.ts';
import { alterRoutine, createRoutine } from './routines.ts';
import { createSchema } from './schemas.ts';
import { alterSequence, createSequence } from './sequences.ts';
import { alterSubscription, createSubscription, dropSubscription } from './subscriptions.ts';
import { objectWords } from './syntax.ts';
import { createTrigger } from './triggers.ts';
import { lockTables, truncate } from './truncate.ts';
import { createView } from './views.ts';

/** `run` may return a tag that says more. */
type Command<Statement> = readonly [
  tag: string | ((statement: Statement) => string),
  run: (statement: Statement, context: StatementContext) => Promise<string | void>,
];

const COMMANDS: { readonly [Kind in NodeKind]?: Command<NodeOf<Kind>> } = {
  CreatedbStmt: ['CREATE DATABASE', createDatabase],
  DropdbStmt: ['DROP DATABASE', dropDatabase],
  AlterDatabaseStmt: ['ALTER DATABASE', alterDatabase],
  AlterDatabaseSetStmt: ['ALTER DATABASE', alterDatabaseSet],
  CreateSchemaStmt: ['CREATE SCHEMA', (statement, context) => createSchema(statement, context, runDdl)],
  CreateExtensionStmt: ['CREATE EXTENSION', createExtension],
  CreateStmt: ['CREATE TABLE', createTable],
  CreateTableAsStmt: [
    ({ is_select_into: into, objtype }) =>
      objtype === 'OBJECT_MATVIEW' ? 'CREATE MATERIALIZED VIEW' : into ? 'SELECT INTO' : 'CREATE TABLE AS',
    (statement, context) => (statement.objtype === 'OBJECT_MATVIEW' ? createRollup : createTableAs)(statement, context),
  ],
  RefreshMatViewStmt: ['REFRESH MATERIALIZED VIEW', refreshView],
  CreateFunctionStmt: [
    ({ is_procedure: isProcedure }) => `CREATE ${isProcedure ? 'PROCEDURE' : 'FUNCTION'}`,
    createRoutine,
  ],
  AlterFunctionStmt: [({ objtype }) => `ALTER ${objectWords(objtype!)}`, alterRoutine],
  CreateTrigStmt: ['CREATE TRIGGER', createTrigger],
  CallStmt: ['CALL', callProcedure],
  ViewStmt: ['CREATE VIEW', createView],
  IndexStmt: ['CREATE INDEX', createIndex],
  ReindexStmt: ['REINDEX', reindex],
  CreateSeqStmt: ['CREATE SEQUENCE', createSequence],
  AlterSeqStmt: ['ALTER SEQUENCE', alterSequence],
  AlterTableStmt: [({ objtype }) => `ALTER ${objectWords(objtype!)}`, alterTable],
  RenameStmt: [renameTag, rename],
  AlterObjectSchemaStmt: [({ objectType }) => `ALTER ${objectWords(objectType!)}`, setSchema],
  AlterOwnerStmt: [({ objectType }) => `ALTER ${objectWords(objectType!)}`, alterOwner],
  DropStmt: [({ removeType }) => `DROP ${objectWords(removeType!)}`, drop],
  CreatePolicyStmt: ['CREATE POLICY', createPolicy],
  CommentStmt: ['COMMENT', comment],
  TruncateStmt: ['TRUNCATE TABLE', truncate],
  LockStmt: ['LOCK TABLE', lockTables],
  CreateSubscriptionStmt: ['CREATE SUBSCRIPTION', createSubscription],
  AlterSubscriptionStmt: ['ALTER SUBSCRIPTION', alterSubscription],
  DropSubscriptionStmt: ['DROP SUBSCRIPTION', dropSubscription],
  CreateRoleStmt: ['CREATE ROLE', createRole],
  AlterRoleStmt: ['ALTER ROLE', alterRole],
  AlterRoleSetStmt: ['ALTER ROLE', alterRoleSet],
  DropRoleStmt: ['DROP ROLE', dropRole],
  GrantStmt: [({ is_grant: isGrant }) => (isGrant ? 'GRANT' : 'REVOKE'), grant],
  GrantRoleStmt: [({ is_grant: isGrant }) => (isGrant ? 'GRANT ROLE' : 'REVOKE ROLE'), grantRole],
  AlterDefaultPrivilegesStmt: ['ALTER DEFAULT PRIVILEGES', alterDefaultPrivileges],
  ReassignOwnedStmt: ['REASSIGN OWNED', reassignOwned],
  DropOwnedStmt: ['DROP OWNED', dropOwned],
};

/** In a set operation, INTO belongs to the leftmost SELECT. */
function intoClauseOf({ larg, intoClause }: SelectStmt): IntoClause | undefined {
  return larg ? intoClauseOf(larg) : intoClause;
}

function withoutInto({ intoClause, ...select }: SelectStmt): SelectStmt {
  return select.larg ? { ...select, larg: withoutInto(select.larg) } : select;
}

/** SELECT INTO is CREATE TABLE AS. */
function normalized(node: Node): Node {
  const into = 'SelectStmt' in node && intoClauseOf(node.SelectStmt);
  if (!into) return node;
  return { CreateTableAsStmt: { into, query: { SelectStmt: withoutInto(node.SelectStmt) }, is_select_into: true } };
}

function checkTransaction(context: StatementContext, tag: string, concurrently: boolean): void {
  if (tag !== 'LOCK TABLE') context.requireWritable(tag);
  if (context.inTransactionBlock && (concurrently || tag === 'CREATE DATABASE' || tag === 'DROP DATABASE'))
    throw new SqlError('25001', `${tag}${concurrently ? ' CONCURRENTLY' : ''} cannot run inside a transaction block`);
}

/** Returns the command tag, or undefined when the node is not one of these statements. */
export async function runDdl(node: Node, context: StatementContext): Promise<string | undefined> {
  const [[kind, statement]] = Object.entries(normalized(node)) as [[NodeKind, object]];
  const command = COMMANDS[kind] as Command<object> | undefined;
  if (!command) return undefined;
  const [name, run] = command;
  const tag = typeof name === 'string' ? name : name(statement);
  checkTransaction(context, tag, 'concurrent' in statement && kind !== 'RefreshMatViewStmt');
  return (await run(statement, context)) ?? tag;
}
