/** Runs users' jobs when they are due, each in a session of its owner. */
import { intervalOf, isDue, titleOf, withFinish, withStart } from '../catalog/jobs.ts';
import type { Job, JobRun } from '../catalog/objects.ts';
import { put } from '../ddl/objects.ts';
import { sizeOf } from '../exec/batches.ts';
import { currentTime } from '../runtime/clock.ts';
import type { Client } from '../session/client.ts';
import { Connection } from '../session/connection.ts';
import { asSqlError } from '../session/errors.ts';
import type { Sessions } from '../session/sessions.ts';
import { gaveWay } from '../statements/gave-way.ts';
import { jobStatement, lockJob } from '../statements/jobs/services.ts';
import { intervalSpan } from '../types/compare.ts';
import { unsupported } from '../types/errors.ts';
import { Upkeep, type UpkeepOptions } from './upkeep.ts';

const TICK_MS = 1000;
const MAX_RUNNING = 8;
/** A job that a transaction is changing is started in a later round. */
const START_LOCK_TIMEOUT_MS = 100;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
const MAX_MESSAGE_CHARACTERS = 1000;

function refuseCopy(): never {
  throw unsupported('COPY to or from the client in a job');
}

const NO_CLIENT: Client = {
  describe: () => undefined,
  complete: () => undefined,
  async rows({ batches }) {
    let count = 0;
    for await (const selection of batches) count += sizeOf(selection);
    return count;
  },
  copyIn: refuseCopy,
  copyOut: refuseCopy,
  copyFileOut: refuseCopy,
};

export class JobRunner extends Upkeep {
  private readonly runs = new Map<number, Promise<void>>();

  constructor(
    options: UpkeepOptions,
    private readonly sessions: Sessions,
  ) {
    super(options, TICK_MS);
  }

  override async stop(): Promise<void> {
    await super.stop();
    await Promise.all(this.runs.values());
  }

  protected round(): Promise<void> {
    const { store, logger } = this.options;
    const due = store.catalog.all('job').filter((job) => isDue(job, currentTime()) && !this.runs.has(job.oid));
    due.sort((a, b) => Number(BigInt(a.nextStart) - BigInt(b.nextStart)));
    for (const { oid, name } of due.slice(0, MAX_RUNNING - this.runs.size)) {
      const run = this.run(oid).catch((err: unknown) => {
        if (!gaveWay(err)) logger.warn({ err, job: name }, 'the run of a job could not be recorded');
      });
      this.runs.set(
        oid,
        run.finally(() => this.runs.delete(oid)),
      );
    }
    return Promise.resolve();
  }

  /** The start is committed first, so of two nodes that both find the job due, only one runs it. */
  private async run(oid: number): Promise<void> {
    const started = await this.change(oid, START_LOCK_TIMEOUT_MS, (job) =>
      isDue(job, currentTime()) ? withStart(job, currentTime()) : undefined,
    );
    if (!started) return;
    const { logger } = this.options;
    let error: JobRun['error'];
    try {
      await this.call(started);
    } catch (thrown) {
      const { code, message } = asSqlError(thrown, logger);
      error = { code, message: message.slice(0, MAX_MESSAGE_CHARACTERS).toWellFormed() };
      logger.warn({ job: started.name, code }, `a job failed: ${error.message}`);
    }
    await this.change(oid, 0, (job) => withFinish(job, started, currentTime(), error));
  }

  private change(oid: number, lockTimeout: number, change: (job: Job) => Job | undefined): Promise<Job | undefined> {
    return this.options.background.transact({ interrupt: this.interrupt, lockTimeout }, async (context) => {
      const job = await lockJob(context, oid);
      const changed = job && change(job);
      if (changed) put(context, changed);
      return changed;
    });
  }

  private call(job: Job): Promise<void> {
    const { catalog } = this.options.store;
    const timeout = Math.min(MAX_TIMEOUT_MS, Math.ceil(Number(intervalSpan(intervalOf(job.maxRuntime))) / 1000));
    const settings: [string, string][] = [['application_name', titleOf(job)]];
    if (timeout > 0) settings.push(['statement_timeout', `${timeout}`]);
    const login = { user: catalog.get(job.owner)!.name, database: catalog.get(job.parent)!.name, settings };
    return this.sessions.withSession(login, {}, async (session) => {
      // A server that is stopping ends only the sessions that were open by then.
      this.interrupt.check();
      await new Connection(session, NO_CLIENT).run(jobStatement(catalog, job));
    });
  }
}
