/** One READ COMMITTED transaction that belongs to no connection, for work in the background. */
import type { Batches } from '../exec/context.ts';
import { execute } from '../exec/execute.ts';
import { optimize } from '../planner/optimize.ts';
import type { Query } from '../planner/plan.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import { MemoryBudget } from '../runtime/memory.ts';
import { RestartStatement, type LockMode, type Statement, type Transaction } from '../txn/transaction.ts';
import type { SqlError } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import type { Engine } from './engine.ts';
import type { StatementContext } from '../statements/context.ts';

/** What a statement and a turn have in common. */
export type WorkContext = Pick<
  StatementContext,
  'transaction' | 'statement' | 'interrupt' | 'run' | 'lock' | 'refreshStatement'
>;

export class Turn implements WorkContext {
  readonly transaction: Transaction;
  private readonly memory: MemoryBudget;
  private pinned: Statement | undefined;

  /** `lockTimeout` is in milliseconds. A turn gives way to whoever holds a lock for longer. */
  constructor(
    private readonly engine: Engine,
    readonly interrupt: Interrupt,
    private readonly lockTimeout: number,
  ) {
    this.transaction = engine.store.begin();
    this.memory = new MemoryBudget(engine.memory.limit, engine.memory);
  }

  get statement(): Statement {
    return (this.pinned ??= this.transaction.beginStatement(this.interrupt, this.lockTimeout, DEFAULT_FORMAT));
  }

  lock(resource: number | string, mode: LockMode): Promise<void> {
    return this.transaction.lock(resource, mode, this.interrupt, this.lockTimeout);
  }

  refreshStatement(): void {
    this.pinned?.release();
    this.pinned = undefined;
  }

  run(query: Query): Batches {
    const { statement, interrupt, memory } = this;
    const shared = { functions: DEFAULT_FORMAT, parameters: [] };
    return execute(optimize(query, { ...shared, snapshot: (table) => statement.read(table) }), {
      ...shared,
      statement,
      interrupt,
      memory,
      dispatcher: this.engine.dispatcher,
      spills: this.engine.spills,
      systemRows: () => Promise.reject(new Error('work in the background reads only tables')),
      settle: () => undefined,
    });
  }

  /** Rolls back unless the transaction has committed. */
  end(): void {
    this.refreshStatement();
    this.memory.release();
    this.transaction.rollback();
  }
}

/** Whether a turn failed only because it met other work, or was stopped. */
export function gaveWay(error: unknown): boolean {
  return error instanceof RestartStatement || ['55P03', '57014', '40001', '40P01'].includes((error as SqlError).code);
}
