/** Runs the console's SQL. Each run is a connection of its own, for as long as it lasts. */
import { randomUUID } from 'node:crypto';
import { parseText } from '../../statements/prepared.ts';
import type { Session } from '../../session/session.ts';
import { SqlError } from '../../types/errors.ts';
import { errorResponse } from '../../wire/backend.ts';
import { MAX_STATEMENT_BYTES } from '../../wire/limits.ts';
import { HttpError, peerOf, readBody, type Exchange, type Reply } from '../exchange.ts';
import { Answers } from './answers.ts';

const EXPLAIN = 'BEGIN; EXPLAIN (ANALYZE, FORMAT JSON) ';

async function script(session: Session, text: string): Promise<void> {
  await session.run(text);
  if (session.block.state === 'none') return;
  throw new SqlError('25001', 'the transaction was left open, and has been rolled back', {
    hint: 'Each run has a connection of its own. Put BEGIN and COMMIT in the same run.',
  });
}

/** ANALYZE runs the statement, so what it changes is undone. */
async function explain(session: Session, text: string): Promise<void> {
  if ((await parseText(text, session.engine.pool)).length !== 1)
    throw new SqlError('42601', 'only one statement can be explained', { hint: 'Select the one that you mean.' });
  try {
    await session.run(`${EXPLAIN}${text}\n; ROLLBACK`);
  } catch (error) {
    const { code, message, fields } = session.engine.asSqlError(error);
    throw new SqlError(code, message, { ...fields, location: fields.location && fields.location - EXPLAIN.length });
  }
}

async function readText({ engine, request }: Exchange): Promise<string> {
  const memory = engine.memory.share();
  const body = await readBody(request, MAX_STATEMENT_BYTES, memory).finally(() => memory.release());
  if (body.includes(0)) throw new HttpError(400, 'SQL cannot hold a zero byte');
  return new TextDecoder().decode(body);
}

export class Runs {
  /** By an id that only the page which started the run knows. */
  private readonly running = new Map<string, Session>();

  async start(exchange: Exchange, user: string): Promise<Reply> {
    const { engine, request, query, signal } = exchange;
    signal.throwIfAborted();
    const answers = new Answers(engine.pool, peerOf(request), () => void (request.complete || request.destroy()));
    const settings: [string, string][] = [
      ['application_name', 'console'],
      ['DateStyle', 'ISO'],
    ];
    if (query.get('mode') === 'read') settings.push(['default_transaction_read_only', 'on']);
    const session = engine.connect({ user, database: query.get('database') ?? '', settings }, answers);
    signal.addEventListener('abort', () => session.terminate());
    const text = await readText(exchange).catch(async (error: unknown) => {
      await session.close();
      throw error;
    });
    const id = randomUUID();
    this.running.set(id, session);
    void (query.get('mode') === 'explain' ? explain : script)(session, text)
      .catch((error: unknown) => {
        session.fail();
        answers.stream.write(errorResponse('ERROR', engine.asSqlError(error), text));
      })
      .then(() => session.close())
      .catch((error: unknown) => engine.asSqlError(error))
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
