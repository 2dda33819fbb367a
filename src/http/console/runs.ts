/** Runs the console's SQL. Each run is a connection of its own, for as long as it lasts. */
import { randomUUID } from 'node:crypto';
import type { Logger } from 'pino';
import type { MemoryBudget } from '../../runtime/memory.ts';
import type { Pool } from '../../runtime/pool.ts';
import { Connection } from '../../session/connection.ts';
import { asSqlError } from '../../session/errors.ts';
import type { Session } from '../../session/session.ts';
import type { Sessions } from '../../session/sessions.ts';
import { countStatements } from '../../statements/script/outline.ts';
import { SqlError } from '../../types/errors.ts';
import { errorResponse } from '../../wire/backend.ts';
import { MAX_STATEMENT_BYTES } from '../../wire/limits.ts';
import { HttpError, peerOf, readBody, type Exchange, type Reply } from '../exchange.ts';
import { Answers } from './answers.ts';

const EXPLAIN = 'BEGIN; EXPLAIN (ANALYZE, FORMAT JSON) ';

export interface RunParts {
  readonly sessions: Sessions;
  readonly pool: Pool;
  readonly memory: MemoryBudget;
  readonly logger: Logger;
}

async function script(connection: Connection, text: string): Promise<void> {
  await connection.run(text);
  if (connection.session.block.state === 'none') return;
  throw new SqlError('25001', 'the transaction was left open, and has been rolled back', {
    hint: 'Each run has a connection of its own. Put BEGIN and COMMIT in the same run.',
  });
}

/** ANALYZE runs the statement, so what it changes is undone. */
async function explain(connection: Connection, text: string, { logger }: RunParts): Promise<void> {
  if (countStatements(text) !== 1)
    throw new SqlError('42601', 'only one statement can be explained', { hint: 'Select the one that you mean.' });
  try {
    await connection.run(`${EXPLAIN}${text}\n; ROLLBACK`);
  } catch (error) {
    const { code, message, fields } = asSqlError(error, logger);
    throw new SqlError(code, message, { ...fields, location: fields.location && fields.location - EXPLAIN.length });
  }
}

async function readText({ request }: Exchange, budget: MemoryBudget): Promise<string> {
  const memory = budget.share();
  const body = await readBody(request, MAX_STATEMENT_BYTES, memory).finally(() => memory.release());
  if (body.includes(0)) throw new HttpError(400, 'SQL cannot hold a zero byte');
  return new TextDecoder().decode(body);
}

export class Runs {
  /** By an id that only the page which started the run knows. */
  private readonly running = new Map<string, Session>();

  constructor(private readonly parts: RunParts) {}

  async start(exchange: Exchange, user: string): Promise<Reply> {
    const { request, query, signal } = exchange;
    const { sessions, pool, memory, logger } = this.parts;
    signal.throwIfAborted();
    const answers = new Answers(pool, peerOf(request), () => void (request.complete || request.destroy()));
    const settings: [string, string][] = [
      ['application_name', 'console'],
      ['DateStyle', 'ISO'],
    ];
    if (query.get('mode') === 'read') settings.push(['default_transaction_read_only', 'on']);
    const session = sessions.open({ user, database: query.get('database') ?? '', settings }, answers);
    signal.addEventListener('abort', () => session.terminate());
    const text = await readText(exchange, memory).catch(async (error: unknown) => {
      await session.close();
      throw error;
    });
    const id = randomUUID();
    this.running.set(id, session);
    void (query.get('mode') === 'explain' ? explain : script)(new Connection(session, answers), text, this.parts)
      .catch((error: unknown) => {
        session.fail();
        answers.stream.write(errorResponse('ERROR', asSqlError(error, logger), text));
      })
      .then(() => session.close())
      .catch((error: unknown) => asSqlError(error, logger))
      .finally(() => {
        this.running.delete(id);
        answers.stream.end();
      });
    return { status: 200, headers: { 'content-type': 'application/octet-stream', 'x-run': id }, body: answers.stream };
  }

  cancel(id: string): void {
    this.running.get(id)?.cancel();
  }
}
