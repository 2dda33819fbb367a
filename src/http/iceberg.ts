/**
 * The read-only part of Iceberg's REST catalog. A warehouse is a database, and a namespace is a schema. A role finds
 * only the schemas that it may use and the tables that it may read.
 */
import type { IncomingMessage } from 'node:http';
import type { Schema, Table } from '../catalog/objects.ts';
import { hasPrivilege, requirePrivilege } from '../catalog/privileges.ts';
import type { Sessions } from '../session/sessions.ts';
import type { StatementContext } from '../statements/context.ts';
import { asBuffer } from '../types/vector.ts';
import { HttpError, NO_CONTENT, peerOf, type Exchange, type Reply, type Route } from './exchange.ts';

/** A client that names no warehouse gets this one. */
const DEFAULT_DATABASE = 'postgres';
const [NAMESPACE, TABLE] = [
  '/v1/{prefix}/namespaces/{namespace}',
  '/v1/{prefix}/namespaces/{namespace}/tables/{table}',
];
const ERROR_TYPES: Readonly<Record<number, string>> = {
  400: 'BadRequestException',
  401: 'NotAuthorizedException',
  403: 'ForbiddenException',
  503: 'ServiceUnavailableException',
};

type Names = Partial<Record<'prefix' | 'namespace' | 'table', string>>;
type Handler = (context: StatementContext, names: Names, query: URLSearchParams) => object | Promise<object>;

function json(status: number, body: object): Reply {
  return { status, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
}

/** Clients tell what is missing by the error's type. Its message starts with the kind of thing. */
function describeError(_: IncomingMessage, code: number, message: string): Reply {
  const missing = { table: 'Table', schema: 'Namespace' }[message.split(' ')[0]] ?? 'Warehouse';
  const type = code === 404 ? `NoSuch${missing}Exception` : (ERROR_TYPES[code] ?? 'InternalServerError');
  return json(code, { error: { message, type, code } });
}

function schemaNamed({ session }: StatementContext, name = ''): Schema {
  const schema = session.catalog.schema(session.database, name);
  if (!schema) throw new HttpError(404, `schema "${name}" does not exist`);
  requirePrivilege(session, schema, 'USAGE');
  return schema;
}

function tablesIn({ session, store }: StatementContext, schema: Schema): Table[] {
  return session.catalog
    .children(schema.oid)
    .filter((object) => object.kind === 'table')
    .filter((table) => store.published(table) && hasPrivilege(session, table, 'SELECT'));
}

const listNamespaces: Handler = (context, _, query) => {
  const { session } = context;
  // Schemas do not nest.
  if (query.get('parent') && schemaNamed(context, query.get('parent')!)) return { namespaces: [] };
  const schemas = session.catalog
    .children(session.database)
    .filter((object) => object.kind === 'schema')
    .filter((schema) => hasPrivilege(session, schema, 'USAGE') && tablesIn(context, schema).length > 0);
  return { namespaces: schemas.map(({ name }) => [name]) };
};

const loadTable: Handler = async (context, { namespace, table: name = '' }) => {
  const { session, store } = context;
  const table = session.catalog.relation(schemaNamed(context, namespace).oid, name);
  const published = table?.kind === 'table' && store.published(table);
  if (!published) throw new HttpError(404, `table "${name}" does not exist, or is not published as Iceberg`);
  requirePrivilege(session, table, 'SELECT');
  return {
    'metadata-location': published.uri,
    metadata: JSON.parse(asBuffer(await published.read()).toString()),
    config: {},
  };
};

const HANDLERS: Readonly<Record<string, Handler>> = {
  '/v1/{prefix}/namespaces': listNamespaces,
  [NAMESPACE]: (context, { namespace }) => ({ namespace: [schemaNamed(context, namespace).name], properties: {} }),
  [`${NAMESPACE}/tables`]: (context, { namespace }) => ({
    identifiers: tablesIn(context, schemaNamed(context, namespace)).map(({ name }) => ({
      namespace: [namespace],
      name,
    })),
  }),
  [TABLE]: loadTable,
};

const ENDPOINTS = [...Object.keys(HANDLERS).map((path) => `GET ${path}`), `HEAD ${NAMESPACE}`, `HEAD ${TABLE}`];

const configure: Handler = (_, { prefix }) => ({
  defaults: {},
  overrides: { prefix: encodeURIComponent(prefix!) },
  endpoints: ENDPOINTS,
});

/** The prefix may be left out. */
function patternOf(template: string): RegExp {
  return new RegExp(`^${template.replace(/\{(\w+)\}/g, '(?<$1>[^/]+)').replace(/\/\(\?<prefix>.*?\)/, '(?:$&)?')}$`);
}

function namesIn({ url }: IncomingMessage, pattern: RegExp): Names {
  const found = Object.entries(pattern.exec(url!.split('?')[0])!.groups ?? {}).filter(([, name]) => name !== undefined);
  try {
    return Object.fromEntries(found.map(([part, name]) => [part, decodeURIComponent(name)]));
  } catch {
    throw new HttpError(400, 'the path is not percent-encoded UTF-8');
  }
}

async function answer(
  sessions: Sessions,
  { request, query, logIn }: Exchange,
  pattern: RegExp,
  handler: Handler,
): Promise<Reply> {
  const [peer, user] = [peerOf(request), await logIn()];
  const names = { prefix: query.get('warehouse') || DEFAULT_DATABASE, ...namesIn(request, pattern) };
  const login = { user, database: names.prefix, settings: [['application_name', 'iceberg catalog']] as const };
  const outcome = await sessions.withSession(login, { peer }, (session) =>
    session.perform('read the Iceberg catalog', async (context) => {
      try {
        return await handler(context, names, query);
      } catch (error) {
        // The session would report any error but its own kind as an internal one.
        if (error instanceof HttpError) return error;
        throw error;
      }
    }),
  );
  if (outcome instanceof HttpError) throw outcome;
  return request.method === 'HEAD' ? NO_CONTENT : json(200, outcome);
}

export function icebergRoutes(sessions: Sessions): Route[] {
  return Object.entries({ '/v1/config': configure, ...HANDLERS }).map(([template, handler]) => {
    const path = patternOf(template);
    return { method: 'GET', path, describeError, handle: (exchange) => answer(sessions, exchange, path, handler) };
  });
}
