/** A session's client for the console. It streams PostgreSQL's own messages, so workers encode the rows as ever. */
import { once } from 'node:events';
import { PassThrough } from 'node:stream';
import { sizeOf, sliceSelection } from '../../exec/batches.ts';
import type { Selections } from '../../exec/execution.ts';
import type { ResultColumn } from '../../planner/binder/index.ts';
import type { Pool } from '../../runtime/pool.ts';
import type { Client } from '../../session/client.ts';
import type { Notice, Result } from '../../statements/context.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import * as backend from '../../wire/backend.ts';
import { rowMessages } from '../../wire/row-messages.ts';

/** What a page can hold: of one result, and of a whole run. */
const MAX_ROWS = 200_000;
const MAX_MEGABYTES = 128;

function tooMuch(limit: string): SqlError {
  return new SqlError('54000', `the console takes at most ${limit}`, {
    detail: 'The statement was stopped there, and its transaction rolled back.',
    hint: 'Aggregate, add a LIMIT, or export with \\copy in psql.',
  });
}

export class Answers implements Client {
  readonly stream = new PassThrough();
  private bytes = 0;

  constructor(
    private readonly pool: Pool,
    readonly peer: Client['peer'],
    readonly hangUp: Client['hangUp'],
  ) {}

  describe(columns: readonly ResultColumn[]): void {
    this.send(backend.rowDescription(columns, []));
  }

  async rows(result: Result): Promise<number> {
    const { interrupt } = result;
    let room = MAX_ROWS;
    async function* capped(): Selections {
      for await (const batch of result.batches) {
        yield sliceSelection(batch, 0, Math.min(room, sizeOf(batch)));
        if ((room -= sizeOf(batch)) < 0) return;
      }
    }
    for await (const { bytes } of rowMessages({ ...result, batches: capped() }, { binary: [] }, this.pool)) {
      if (!this.send(bytes)) await interrupt.race(once(this.stream, 'drain'));
      await interrupt.yieldIfDue();
    }
    if (room < 0) throw tooMuch(`${MAX_ROWS.toLocaleString('en')} rows`);
    return MAX_ROWS - room;
  }

  /** Returns whether the page is keeping up. */
  private send(messages: Uint8Array): boolean {
    if ((this.bytes += messages.length) > MAX_MEGABYTES * 2 ** 20) throw tooMuch(`${MAX_MEGABYTES} MB`);
    return this.stream.write(messages);
  }

  complete(tag: string | undefined): void {
    if (tag !== undefined) this.stream.write(backend.commandComplete(tag));
  }

  notice(notice: Notice): void {
    this.stream.write(backend.noticeResponse(notice));
  }

  copyIn(): never {
    throw unsupported('COPY in the console').with({ hint: 'Load files with varve import, or with \\copy in psql.' });
  }

  copyFileOut(): never {
    return this.copyOut();
  }

  copyOut(): never {
    throw unsupported('COPY in the console').with({ hint: 'Run the query itself, and download its result.' });
  }
}
