/** What functions such as nextval and set_config get from the connection. */
import type { Catalog } from '../catalog/catalog.ts';
import { isTemporary } from '../catalog/lookup.ts';
import type { Sequence } from '../catalog/objects.ts';
import { hasPrivilege, requirePrivilege } from '../catalog/privileges.ts';
import type { AdvisoryLocks, ServerServices, SessionServices } from '../functions/context.ts';
import type { CallSite } from '../functions/definition.ts';
import { bindRoutine } from '../procedures/invoke.ts';
import type { SequenceSource } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';
import { refuseOthersTemporary } from '../statements/access.ts';
import { refuseChangeOfRole } from '../statements/set.ts';
import type { Value } from '../types/value.ts';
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
  /** A column's default draws from one sequence for row after row, and need be checked only once. */
  private drawing: Sequence | undefined;
  private source: SequenceSource | undefined;

  constructor(private readonly execution: Execution) {}

  private get owner(): Session {
    return this.execution.owner;
  }

  get catalog(): Catalog {
    return this.execution.catalog;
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

  bindRoutine(oid: number, site: CallSite): (...args: Value[]) => Promise<unknown> {
    return bindRoutine(oid, site, this.execution);
  }

  get triggerDepth(): number {
    return this.owner.routines.triggerDepth;
  }

  getSetting(name: string): string | undefined {
    const { settings } = this.owner;
    const setting = settings.find(name);
    return setting && settings.show(setting);
  }

  setSetting(name: string, value: string | null, local: boolean): string {
    refuseChangeOfRole(name, this.execution);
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

  private get values(): SequenceSource {
    return (this.source ??= this.execution.store.sequenceSource());
  }

  private drawable(oid: number): Sequence {
    if (this.drawing?.oid === oid) return this.drawing;
    const sequence = this.sequence(oid);
    if (!this.feedsInsertableIdentity(sequence)) requirePrivilege(this, sequence, 'USAGE', 'UPDATE');
    if (!isTemporary(this.catalog, oid)) this.execution.requireWritable('nextval()');
    return (this.drawing = sequence);
  }

  async nextValues(oid: number, count: number): Promise<BigInt64Array> {
    const [sequence, source] = [this.drawable(oid), this.values];
    if (source.reserve) await this.execution.interrupt.race(source.reserve(sequence, count));
    const { sequences } = this.owner;
    const drawn = new BigInt64Array(count);
    for (let at = 0; at < count; at++) {
      sequences.values.set(oid, (drawn[at] = source.next(sequence)));
      sequences.last = oid;
    }
    return drawn;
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

  async setValue(oid: number, value: bigint, called: boolean): Promise<void> {
    const sequence = this.sequence(oid);
    requirePrivilege(this, sequence, 'UPDATE');
    if (!isTemporary(this.catalog, oid)) this.execution.requireWritable('setval()');
    await this.values.set(sequence, value, called);
    if (called) this.owner.sequences.values.set(oid, value);
  }

  get signal(): AbortSignal {
    return this.execution.interrupt.signal;
  }

  warn(message: string): void {
    this.owner.notice({ severity: 'WARNING', code: '01000', message });
  }

  notice(message: string): void {
    this.owner.notice({ message });
  }
}
