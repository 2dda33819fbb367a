/** CREATE, ALTER and DROP SUBSCRIPTION. They change only the catalog; consumers follow what is committed there. */
import type { AlterSubscriptionStmt, CreateSubscriptionStmt, DropSubscriptionStmt } from '@pgsql/types';
import { isTemporary, qualifiedName, type QualifiedName } from '../catalog/lookup.ts';
import type { Subscription, Table } from '../catalog/objects.ts';
import { isSuperuser } from '../catalog/privileges.ts';
import { NO_PROGRESS } from '../catalog/progress.ts';
import { DEAD_LETTER_COLUMNS, type StoredSettings } from '../catalog/subscriptions.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { parse } from '../planner/parse.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { parseIdent, quoteIdent } from '../types/identifiers.ts';
import type { StatementContext } from '../statements/context.ts';
import { createTable } from './create-table.ts';
import { failOrSkip, findLocked, findMember, pin, put, requireKind, requireMember } from './objects.ts';
import { checkSettings, readConnection, readSubscriptionOptions, readTopic } from './subscription-settings.ts';
import { optionsByName } from './syntax.ts';

function requireAdministrator({ session }: StatementContext, action: string): void {
  if (!isSuperuser(session)) throw new SqlError('42501', `must be superuser to ${action} subscriptions`);
}

/** The lock keeps the table from being dropped before the subscription that depends on it commits. */
async function lockTable(context: StatementContext, name: QualifiedName): Promise<Table> {
  const table = await findLocked(context, () => requireMember(context, name), 'shared');
  requireKind(table, 'table');
  if (isTemporary(context.transaction.catalog, (table as Table).oid))
    throw unsupported('a subscription that writes to a temporary table');
  return table as Table;
}

async function targetTable(context: StatementContext, name: string | undefined): Promise<Table | undefined> {
  return name ? lockTable(context, qualifiedName(parseIdent(name))) : undefined;
}

function sealed(context: StatementContext, settings: StoredSettings, target?: Table): Promise<StoredSettings> {
  checkSettings(settings, target);
  return context.keyring.seal(settings);
}

async function deadLetterTable(context: StatementContext, parts: readonly string[], target?: number): Promise<Table> {
  const columns = Object.entries(DEAD_LETTER_COLUMNS);
  const definition = columns.map(([name, type]) => `${quoteIdent(name)} ${type}`).join(', ');
  const statement = unwrap(
    parse(`CREATE TABLE ${parts.map(quoteIdent).join('.')} (${definition})`)[0].node,
    'CreateStmt',
  );
  // The parser shortens a name that is too long.
  const name = qualifiedName(parts.with(-1, statement.relation!.relname!));
  if (!findMember(context, name)) await createTable(statement, context);
  const table = await lockTable(context, name);
  const fits = columns.every(([name, type]) =>
    table.columns.some((column) => column.name === name && column.type.name === type),
  );
  if (fits && table.oid !== target) return table;
  throw new SqlError('42P16', `table "${table.name}" cannot hold dead letters`, {
    detail: `It must be another table than the target, with the columns ${definition}.`,
  });
}

export async function createSubscription(statement: CreateSubscriptionStmt, context: StatementContext): Promise<void> {
  requireAdministrator(context, 'create');
  const { transaction, session } = context;
  const name = statement.subname!;
  const { brokers, login } = readConnection(statement.conninfo);
  const topic = readTopic(statement.publication);
  const { target, dead_letter: deadLetter, enabled = true, ...given } = readSubscriptionOptions(statement.options);

  await context.lock(`subscription ${session.database} ${name}`, 'exclusive');
  if (transaction.catalog.subscription(session.database, name))
    throw new SqlError('42710', `subscription "${name}" already exists`);
  await pin(context, session.currentRole);
  const table = await targetTable(context, target);
  const settings = await sealed(context, { ...login, ...given }, table);
  const beside = [...(table ? [transaction.catalog.get(table.parent)!.name] : []), `${name}_dead_letters`];
  const deadLetters = await deadLetterTable(context, deadLetter ? parseIdent(deadLetter) : beside, table?.oid);
  put(context, {
    kind: 'subscription',
    oid: context.store.allocateOid(),
    name,
    parent: session.database,
    owner: session.currentRole,
    revision: 1,
    brokers,
    topic,
    target: table?.oid,
    deadLetters: deadLetters.oid,
    settings,
    enabled,
  });
}

function lockSubscription(context: StatementContext, name: string): Promise<Subscription | undefined> {
  return findLocked(context, () => context.transaction.catalog.subscription(context.session.database, name));
}

async function withOptions(
  subscription: Subscription,
  statement: AlterSubscriptionStmt,
  context: StatementContext,
): Promise<Partial<Subscription>> {
  const {
    target: targetName,
    dead_letter: deadLetter,
    enabled = subscription.enabled,
    ...given
  } = readSubscriptionOptions(statement.options);
  // A subscription that changes to line protocol gives up its target.
  const kept = given.format === 'line_protocol' ? undefined : subscription.target;
  const table = (await targetTable(context, targetName)) ?? context.transaction.catalog.getAs('table', kept ?? 0);
  const target = table?.oid;
  const deadLetters = deadLetter
    ? (await deadLetterTable(context, parseIdent(deadLetter), target)).oid
    : subscription.deadLetters;
  if (target === deadLetters) throw new SqlError('42P16', 'the target cannot also hold the dead letters');
  // Nothing about the target stands in the way of ENABLE or DISABLE.
  if (Object.keys(given).length === 0 && !targetName) return { deadLetters, enabled };
  const settings = await sealed(context, { ...subscription.settings, ...given }, table);
  return { target, deadLetters, enabled, settings };
}

async function alteration(
  subscription: Subscription,
  statement: AlterSubscriptionStmt,
  context: StatementContext,
): Promise<Partial<Subscription>> {
  const options = [...optionsByName(statement.options).keys()].join();
  switch (statement.kind) {
    case 'ALTER_SUBSCRIPTION_OPTIONS':
    case 'ALTER_SUBSCRIPTION_ENABLED':
      return withOptions(subscription, statement, context);
    case 'ALTER_SUBSCRIPTION_CONNECTION': {
      const { brokers, login } = readConnection(statement.conninfo);
      const target = context.transaction.catalog.getAs('table', subscription.target ?? 0);
      return { brokers, settings: await sealed(context, { ...subscription.settings, ...login }, target) };
    }
    case 'ALTER_SUBSCRIPTION_SET_PUBLICATION': {
      if (options) throw unsupported('SET PUBLICATION with parameters');
      return { topic: readTopic(statement.publication) };
    }
    case 'ALTER_SUBSCRIPTION_SKIP':
      if (options !== 'expired' || unwrap(statement.options![0], 'DefElem').arg)
        throw unsupported('SKIP of anything but (expired)');
      return { enabled: true };
    default:
      throw unsupported('ADD, DROP and REFRESH PUBLICATION');
  }
}

export async function alterSubscription(statement: AlterSubscriptionStmt, context: StatementContext): Promise<void> {
  requireAdministrator(context, 'alter');
  const subscription = await lockSubscription(context, statement.subname!);
  if (!subscription) throw new SqlError('42704', `subscription "${statement.subname}" does not exist`);
  const altered = { ...subscription, ...(await alteration(subscription, statement, context)) };
  put(context, { ...altered, revision: subscription.revision + 1 });
  const progress = context.transaction.progress(subscription.oid);
  const { rows, deadLetters, ignored, committedAt } = progress;
  context.transaction.setProgress(subscription.oid, {
    ...(altered.topic === subscription.topic ? progress : { ...NO_PROGRESS, rows, deadLetters, ignored, committedAt }),
    ...(statement.kind === 'ALTER_SUBSCRIPTION_SKIP' && { skipExpired: true }),
    failure: undefined,
  });
}

/** Its tables stay. */
export async function dropSubscription(
  { subname, missing_ok: missingOk }: DropSubscriptionStmt,
  context: StatementContext,
): Promise<void> {
  requireAdministrator(context, 'drop');
  const subscription = await lockSubscription(context, subname!);
  if (subscription) context.transaction.changeCatalog([{ drop: subscription.oid }]);
  else failOrSkip(context, missingOk, '42704', `subscription "${subname}" does not exist`);
}
