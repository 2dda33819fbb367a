/** Background work that is repeated, one round at a time. In a cluster only the coordinator does it. */
import { Interrupt } from '../runtime/interrupt.ts';
import { SqlError } from '../types/errors.ts';
import type { Engine } from '../session/engine.ts';

export abstract class Upkeep {
  protected readonly interrupt = new Interrupt();
  private readonly timer: NodeJS.Timeout;
  private running: Promise<void> | undefined;

  constructor(
    protected readonly engine: Engine,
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
    if (this.engine.cluster?.isCoordinator === false) return;
    this.running ??= this.round().finally(() => (this.running = undefined));
  }
}
