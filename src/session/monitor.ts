/** Counts and times statements, and logs the slow ones without their values. */
import type { Logger } from 'pino';
import { Counter, Histogram, Registry } from 'prom-client';
import { withoutConstants, type ParsedStatement } from '../planner/parse.ts';
import { MAY_HOLD_SECRETS, StatementStatistics, type Progress } from '../statements/statistics.ts';
import type { Session } from './session.ts';

const BUCKETS = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60];
const MOST_WAITING = 256;

const KINDS: Readonly<Record<string, string>> = {
  SelectStmt: 'select',
  FetchStmt: 'select',
  InsertStmt: 'insert',
  UpdateStmt: 'update',
  DeleteStmt: 'delete',
  CopyStmt: 'copy',
};

export class Monitor {
  readonly registry = new Registry();
  readonly statistics = new StatementStatistics();
  readonly errors = new Counter({
    name: 'varve_statement_errors_total',
    help: 'Errors in SQL that clients were told of.',
    registers: [this.registry],
  });
  private readonly durations: Histogram<'kind'> = new Histogram({
    name: 'varve_statement_duration_seconds',
    help: 'How long statements took, the sending of their rows included.',
    labelNames: ['kind'],
    buckets: BUCKETS,
    registers: [this.registry],
    collect: () => this.observeWaiting(),
  });
  /** Observing each as it ends would be a twentieth of a small statement's time. */
  private readonly waiting: { kind: string; seconds: number }[] = [];

  constructor(private readonly logger: Logger) {}

  private observeWaiting(): void {
    for (const { kind, seconds } of this.waiting.splice(0)) this.durations.observe({ kind }, seconds);
  }

  /** Without a statement, the work was a front end's own, which the session's source describes. Work that failed has no `progress`. */
  record(session: Session, statement: ParsedStatement | undefined, milliseconds: number, progress?: Progress): void {
    const { currentRole } = session.settings.current;
    if (progress)
      this.statistics.add(currentRole, session.database, statement ?? session.source, milliseconds, progress);
    const type = statement ? Object.keys(statement.node)[0] : '';
    const kind = statement ? (KINDS[type] ?? 'other') : 'ingest';
    if (this.waiting.push({ kind, seconds: milliseconds / 1000 }) === MOST_WAITING) this.observeWaiting();
    const threshold = Number(session.settings.value('log_min_duration_statement'));
    if (threshold < 0 || milliseconds < threshold) return;
    const { catalog } = session.resources.store;
    const entry = {
      ms: Math.round(milliseconds),
      pid: session.pid,
      user: catalog.get(session.role)?.name,
      database: catalog.get(session.database)?.name,
      application: session.applicationName,
      statement: !statement ? session.source : MAY_HOLD_SECRETS.test(type) ? type : withoutConstants(statement.text),
    };
    this.logger.warn(entry, 'slow statement');
  }
}
