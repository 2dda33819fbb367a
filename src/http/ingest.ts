/** What the endpoints for collectors share: a request is a connection for as long as it lasts, and one transaction. */
import type { IncomingMessage } from 'node:http';
import { MAX_BODY_BYTES, type Body, type Encoding } from '../ingest/bodies.ts';
import { inTransaction } from '../ingest/writing.ts';
import type { MemoryBudget } from '../runtime/memory.ts';
import type { Session } from '../session/session.ts';
import type { Sessions } from '../session/sessions.ts';
import type { StatementContext } from '../statements/context.ts';
import { HttpError, peerOf, readBody, type Exchange } from './exchange.ts';

export interface IngestServices {
  readonly sessions: Sessions;
  readonly memory: MemoryBudget;
}

export interface IngestRequest<Result> {
  /** These two are shown in `pg_stat_activity`. */
  readonly application: string;
  readonly description: string;
  readonly database: string;
  /** The first is the one that a body has when the request names none. */
  readonly encodings: readonly Encoding[];
  run(body: Body, context: StatementContext): Promise<Result>;
}

export function requiredDatabase(query: URLSearchParams, parameter: string): string {
  const database = query.get(parameter);
  if (!database) throw new HttpError(400, `give the name of a database as ?${parameter}=`);
  return database;
}

function encodingOf({ headers }: IncomingMessage, encodings: readonly Encoding[]): Encoding {
  const given = headers['content-encoding']?.toLowerCase() || encodings[0];
  const encoding = encodings.find((name) => name === given);
  if (!encoding) throw new HttpError(415, `the Content-Encoding must be ${encodings.join(' or ')}`);
  return encoding;
}

/** `describe` is called once the sender has logged in. What `run` wrote is durable when this resolves. */
export async function ingest<Result>(
  { request, signal, logIn }: Exchange,
  { sessions, memory: budget }: IngestServices,
  describe: () => IngestRequest<Result>,
): Promise<Result> {
  const peer = peerOf(request);
  const user = await logIn();
  const { application, description, database, encodings, run } = describe();
  const encoding = encodingOf(request, encodings);
  const memory = budget.share();
  const work = async (session: Session): Promise<Result> => {
    const bytes = await readBody(request, MAX_BODY_BYTES, memory);
    signal.throwIfAborted();
    signal.addEventListener('abort', () => session.cancel());
    return session.perform(description, (context) => run({ bytes, encoding }, context));
  };
  const stopReading = (): void => void (request.complete || request.destroy());
  return inTransaction(sessions, { user, database, application, peer }, work, stopReading).finally(() =>
    memory.release(),
  );
}
