import type { CreateSchemaStmt, Node, RangeVar } from '@pgsql/types';
import { scanSync } from 'libpg-query';
import { requirePrivilege } from '../catalog/privileges.ts';
import { parse } from '../planner/parse.ts';
import type { StatementContext } from '../statements/context.ts';
import { SqlError } from '../types/errors.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { initialGrants } from './default-privileges.ts';
import {
  currentDatabase,
  failOrSkip,
  lockName,
  lockOwnSchema,
  pin,
  put,
  requireMembership,
  roleOf,
} from './objects.ts';

async function claimSchemaName(context: StatementContext, name: string, ifNotExists?: boolean): Promise<boolean> {
  const { session } = context;
  requirePrivilege(session, currentDatabase(context), 'CREATE');
  if (name.startsWith('pg_')) {
    const detail = 'The prefix "pg_" is reserved for system schemas.';
    throw new SqlError('42939', `unacceptable schema name "${name}"`, { detail });
  }
  const isFree = (): boolean => !session.catalog.schema(session.database, name);
  if (isFree()) await lockName(context, session.database, name);
  if (!isFree()) failOrSkip(context, ifNotExists, '42P06', `schema "${name}" already exists`);
  return isFree();
}

type RunElement = (node: Node, context: StatementContext) => Promise<unknown>;

/** Elements are made kind by kind, so that one may name another that is written after it. */
const ELEMENT_ORDER = ['CreateSeqStmt', 'CreateStmt', 'ViewStmt', 'IndexStmt', 'CreateTrigStmt', 'GrantStmt'];
/** After one of these, CREATE or GRANT is a privilege, an option or a name, and starts no element. */
const NOT_BEFORE_ELEMENT = ['grant', 'with', 'as', ',', '.'];

/** Returns the text of each element, since a view is stored as its own. */
function elementTexts({ source, range }: StatementContext): string[] {
  const bytes = Buffer.from(source).subarray(range.start, range.end);
  const tokens = scanSync(bytes.toString()).tokens.filter(({ tokenName }) => !tokenName.endsWith('COMMENT'));
  const starts = tokens
    .filter(
      ({ text }, at) =>
        at > 0 && /^(create|grant)$/i.test(text) && !NOT_BEFORE_ELEMENT.includes(tokens[at - 1].text.toLowerCase()),
    )
    .map(({ start }) => start);
  return starts.map((start, at) => bytes.toString('utf8', start, starts.at(at + 1)));
}

async function createElements(
  nodes: readonly Node[],
  schema: string,
  role: number,
  context: StatementContext,
  runElement: RunElement,
): Promise<void> {
  const texts = elementTexts(context);
  const elements = nodes.map((node, at) => {
    const [[kind, fields]] = Object.entries(node) as [
      [string, Partial<Record<'relation' | 'view' | 'sequence', RangeVar>>],
    ];
    const { schemaname = schema, relpersistence } = fields.relation ?? fields.view ?? fields.sequence ?? {};
    if (schemaname !== schema)
      throw new SqlError(
        '42P15',
        `CREATE specifies a schema (${schemaname}) different from the one being created (${schema})`,
      );
    if (relpersistence === 't') throw new SqlError('42P16', 'cannot create temporary relation in non-temporary schema');
    return { text: texts[at], rank: ELEMENT_ORDER.indexOf(kind) };
  });
  const { settings } = context;
  const { state } = settings;
  settings.set('search_path', [quoteIdent(schema), settings.value('search_path')].filter(Boolean).join(', '), true);
  try {
    for (const { text } of elements.sort((a, b) => a.rank - b.rank)) {
      const [statement] = parse(text);
      const nested = context.nested({ source: text, statement, role });
      await runElement(statement.node, nested).finally(() => nested.release());
    }
  } catch (error) {
    // A location would count from the start of the element.
    throw error instanceof SqlError
      ? new SqlError(error.code, error.message, { ...error.fields, location: undefined })
      : error;
  } finally {
    settings.state = state;
  }
}

export async function createSchema(
  statement: CreateSchemaStmt,
  context: StatementContext,
  runElement: RunElement,
): Promise<void> {
  const { database } = context.session;

  const owner = roleOf(context, statement.authrole ?? { roletype: 'ROLESPEC_CURRENT_USER' });
  const name = statement.schemaname ?? owner.name;
  requireMembership(context, owner);
  if (!(await claimSchemaName(context, name, statement.if_not_exists))) return;
  for (const oid of [database, owner.oid]) await pin(context, oid);
  const grants = initialGrants(context, 'schema', owner.oid);
  put(context, { kind: 'schema', oid: context.store.allocateOid(), name, parent: database, owner: owner.oid, grants });
  if (statement.schemaElts) await createElements(statement.schemaElts, name, owner.oid, context, runElement);
}

export async function renameSchema(context: StatementContext, from: string, name: string): Promise<void> {
  const schema = await lockOwnSchema(context, from);
  await claimSchemaName(context, name);
  put(context, { ...schema, name });
}
