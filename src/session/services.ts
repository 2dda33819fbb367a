/** What functions such as nextval and set_config get from the connection. */
import type { Catalog } from '../catalog/catalog.ts';
import { isTemporary } from '../catalog/lookup.ts';
import type { Sequence } from '../catalog/objects.ts';
import { hasPrivilege, requirePrivilege } from '../catalog/privileges.ts';
import type { AdvisoryLocks, ServerServices, SessionServices } from '../functions/context.ts';
import type { Drawing } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';
import { refuseOthersTemporary } from '../statements/access.ts';
import { advisoryLocks } from './advisory-locks.ts';
import type { Execution } from './execution.ts';
import type { Session } from './session.ts';
import { serverServices } from './server-services.ts';

/** The values that sequences last gave one connection. No rollback undoes them. */
export class SequenceMemory {
  readonly values = new Map<number, bigint>();
  last: number | undefined;

  clear(): void {
    this.values.clear();
    this.last = undefined;
  }
}

export class Services implements SessionServices {
  private deferred: ((signal: AbortSignal) => Promise<void>)[] = [];
  isSettling = false;
  private settling: Promise<void> | undefined;
  /** A column's default draws from one sequence for row after row, and need be checked only once. */
  private drawing: Sequence | undefined;
  private source: Drawing | undefined;

  constructor(private readonly execution: Execution) {}

  private get owner(): Session {
    return this.execution.owner;
  }

  get catalog(): Catalog {
    return this.owner.catalog;
  }

  get database(): number {
    return this.owner.database;
  }

  get sessionRole(): number {
    return this.owner.settings.current.sessionRole;
  }

  get currentRole(): number {
    return this.execution.currentRole;
  }

  get searchPath(): readonly number[] {
    return this.execution.nameScope.searchPath;
  }

  get backendPid(): number {
    return this.owner.pid;
  }

  get random(): SessionServices['random'] {
    return this.owner.random;
  }

  get statementStart(): bigint {
    return this.execution.startedAt;
  }

  get advisoryLocks(): AdvisoryLocks {
    return advisoryLocks(this.execution);
  }

  get server(): ServerServices {
    return serverServices(this.execution);
  }

  getSetting(name: string): string | undefined {
    const { settings } = this.owner;
    const setting = settings.find(name);
    return setting && settings.show(setting);
  }

  setSetting(name: string, value: string | null, local: boolean): string {
    return this.owner.settings.set(name, value, local);
  }

  private sequence(oid: number): Sequence {
    const found = this.catalog.get(oid);
    if (!found) throw new SqlError('42P01', `could not open relation with OID ${oid}`);
    if (found.kind !== 'sequence') throw new SqlError('42809', `"${found.name}" is not a sequence`);
    refuseOthersTemporary(this, found);
    return found;
  }

  /** Inserting into an identity column takes no privilege on its sequence. */
  private feedsInsertableIdentity({ ownedBy }: Sequence): boolean {
    const table = ownedBy && this.catalog.getAs('table', ownedBy.table);
    if (!table?.columns.some(({ id, identity }) => identity && id === ownedBy!.column)) return false;
    return hasPrivilege(this, table, 'INSERT');
  }

  private get values(): Drawing {
    return (this.source ??= this.execution.store.drawing());
  }

  private drawable(oid: number): Sequence {
    if (this.drawing?.oid === oid) return this.drawing;
    const sequence = this.sequence(oid);
    if (!this.feedsInsertableIdentity(sequence)) requirePrivilege(this, sequence, 'USAGE', 'UPDATE');
    if (!isTemporary(this.catalog, oid)) this.execution.requireWritable('nextval()');
    return (this.drawing = sequence);
  }

  /** Draws nothing that `nextValue` would refuse, and leaves the refusal to it. */
  async reserveValues(oid: number, count: number): Promise<void> {
    let sequence: Sequence;
    try {
      sequence = this.drawable(oid);
    } catch {
      return;
    }
    await this.execution.interrupt.race(this.values.reserve!(sequence, count));
  }

  nextValue(oid: number): bigint {
    const { sequences } = this.owner;
    const value = this.values.next(this.drawable(oid));
    sequences.values.set(oid, value);
    sequences.last = oid;
    return value;
  }

  currentValue(oid?: number): bigint {
    const { values, last } = this.owner.sequences;
    if (oid === undefined && !this.catalog.get(last ?? 0)) {
      throw new SqlError('55000', 'lastval is not yet defined in this session');
    }
    const sequence = this.sequence(oid ?? last!);
    requirePrivilege(this, sequence, 'USAGE', 'SELECT');
    const value = values.get(sequence.oid);
    if (value !== undefined) return value;
    throw new SqlError('55000', `currval of sequence "${sequence.name}" is not yet defined in this session`);
  }

  setValue(oid: number, value: bigint, called: boolean): void {
    const sequence = this.sequence(oid);
    requirePrivilege(this, sequence, 'UPDATE');
    if (!isTemporary(this.catalog, oid)) this.execution.requireWritable('setval()');
    const rest = this.values.set(sequence, value, called);
    if (rest) this.defer(rest);
    if (called) this.owner.sequences.values.set(oid, value);
  }

  defer(work: (signal: AbortSignal) => Promise<void>): void {
    this.deferred.push(work);
  }

  settle(): Promise<void> | undefined {
    if (this.deferred.length > 0) this.settling ??= this.runDeferred().finally(() => (this.settling = undefined));
    return this.settling;
  }

  private async runDeferred(): Promise<void> {
    const { interrupt } = this.execution;
    this.isSettling = true;
    try {
      for (const work of this.deferred) await work(interrupt.signal);
    } finally {
      this.deferred = [];
      this.isSettling = false;
      // A wait that was cut short throws its own error, which does not say why.
      interrupt.check();
    }
  }

  notice(message: string): void {
    this.owner.notice({ message });
  }
}
