/** Background work that is repeated, one round at a time. In a cluster only the coordinator does it. */
import type { Logger } from 'pino';
import type { Cluster } from '../cluster/cluster.ts';
import { Interrupt } from '../runtime/interrupt.ts';
import type { Background } from '../statements/context.ts';
import type { Database } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';

export interface UpkeepOptions {
  readonly store: Database;
  readonly cluster: Pick<Cluster, 'isCoordinator'> | undefined;
  readonly background: Background;
  readonly logger: Logger;
}

export abstract class Upkeep {
  protected readonly interrupt = new Interrupt();
  private readonly timer: NodeJS.Timeout;
  private running: Promise<void> | undefined;

  constructor(
    protected readonly options: UpkeepOptions,
    tickMs: number,
  ) {
    this.timer = setInterval(() => this.tick(), tickMs).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.timer);
    this.interrupt.raise(new SqlError('57014', 'the server is stopping'));
    await this.running;
  }

  /** Must not reject: nobody is there to hear of it. */
  protected abstract round(): Promise<void>;

  private tick(): void {
    if (this.options.cluster?.isCoordinator === false) return;
    this.running ??= this.round().finally(() => (this.running = undefined));
  }
}
