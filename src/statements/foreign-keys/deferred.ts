/** The checks that a transaction has put off until it commits, and SET CONSTRAINTS. */
import type { ConstraintsSetStmt, RangeVar } from '@pgsql/types';
import { Catalog } from '../../catalog/catalog.ts';
import { constraintsOfTable } from '../../catalog/constraints.ts';
import { referenceByOid, type Reference } from '../../catalog/foreign-keys.ts';
import { checkDatabase, lookupSchema } from '../../catalog/lookup.ts';
import type { ForeignKey, Table } from '../../catalog/objects.ts';
import { nameOfRange } from '../../ddl/syntax.ts';
import { unwrapAll } from '../../planner/binder/nodes.ts';
import { SqlError } from '../../types/errors.ts';
import type { StatementContext } from '../context.ts';
import { checkKeys, keyTypesOf, withoutParents, type PendingKeys } from './checks.ts';
import { KeySet } from './key-set.ts';
import type { Side } from './queries.ts';

/** Past this many batches, those of each constraint are merged, and the keys that have found parents are let go. */
const MAX_BATCHES = 4096;

interface Link extends PendingKeys {
  readonly earlier: Link | undefined;
}

/** A constraint trigger that is yet to fire for some rows. */
interface PendingTrigger {
  readonly constraint: Deferrable;
  readonly table: number;
  fire(context: StatementContext): Promise<void>;
  readonly earlier?: PendingTrigger;
}

type Deferrable = Pick<ForeignKey, 'oid' | 'deferrable' | 'initiallyDeferred'>;

/** It is immutable, so a savepoint keeps it as it is. */
export interface DeferredState {
  readonly latest?: Link;
  readonly latestTrigger?: PendingTrigger;
  readonly batches: number;
  /** This is what SET CONSTRAINTS ALL last said. */
  readonly all?: boolean;
  /** This is what it has said since of single constraints, by OID. */
  readonly named: ReadonlyMap<number, boolean>;
}

export const NOTHING_DEFERRED: DeferredState = { batches: 0, named: new Map() };

export class DeferredChecks {
  state = NOTHING_DEFERRED;

  get isEmpty(): boolean {
    return this.state.batches === 0 && !this.state.latestTrigger;
  }

  defers({ oid, deferrable, initiallyDeferred }: Deferrable): boolean {
    return !!deferrable && (this.state.named.get(oid) ?? this.state.all ?? !!initiallyDeferred);
  }

  async add(pending: PendingKeys, context: StatementContext): Promise<void> {
    this.push(pending);
    if (this.state.batches % MAX_BATCHES !== 0) return;
    for (const [reference, { constraint, side, keys }] of this.takeAll(context)) {
      const left = side === 'child' ? await withoutParents(context, reference, side, keys) : keys;
      if (left.length > 0) this.push({ constraint, side, keys: left });
    }
  }

  addTrigger(pending: PendingTrigger): void {
    this.state = { ...this.state, latestTrigger: { ...pending, earlier: this.state.latestTrigger } };
  }

  private pendingTriggers(): PendingTrigger[] {
    const pending: PendingTrigger[] = [];
    for (let link = this.state.latestTrigger; link; link = link.earlier) pending.push(link);
    return pending.reverse();
  }

  /** A trigger may put off more, so this goes on until none is due. */
  private async fireTriggers(context: StatementContext, isCommit: boolean): Promise<void> {
    const isDue = ({ constraint }: PendingTrigger): boolean => isCommit || !this.defers(constraint);
    for (let pending = this.pendingTriggers(); pending.some(isDue); pending = this.pendingTriggers()) {
      this.state = { ...this.state, latestTrigger: undefined };
      for (const each of pending) {
        if (isDue(each)) await each.fire(context);
        else this.addTrigger(each);
      }
    }
  }

  /** Makes the checks that are no longer deferred or, at a commit, all of them. */
  async run(context: StatementContext, isCommit: boolean): Promise<void> {
    await this.fireTriggers(context, isCommit);
    for (const [reference, pending] of this.takeAll(context)) {
      if (!isCommit && this.defers(reference.key)) this.push(pending);
      else await checkKeys(context, reference, pending.side, pending.keys);
    }
  }

  /** Fails if checks wait on the table's rows, which `command` could change under them. */
  refusePending(table: Table, command: string, catalog: Catalog): void {
    let isPending = this.pendingTriggers().some((pending) => pending.table === table.oid);
    for (let link = this.state.latest; link; link = link.earlier)
      isPending ||= referenceByOid(catalog, link.constraint)?.[link.side].oid === table.oid;
    if (isPending)
      throw new SqlError('55006', `cannot ${command} "${table.name}" because it has pending trigger events`);
  }

  private push(pending: PendingKeys): void {
    const { state } = this;
    this.state = { ...state, latest: { ...pending, earlier: state.latest }, batches: state.batches + 1 };
  }

  /** Empties the list, and returns the distinct keys for each side of each constraint that still exists. */
  private takeAll({ transaction }: StatementContext): [Reference, PendingKeys][] {
    const links: Link[] = [];
    for (let link = this.state.latest; link; link = link.earlier) links.push(link);
    this.state = { ...this.state, latest: undefined, batches: 0 };
    const groups = new Map<string, { reference: Reference; side: Side; keys: KeySet }>();
    for (const { constraint, side, keys } of links.reverse()) {
      const label = `${constraint} ${side}`;
      const reference = groups.get(label)?.reference ?? referenceByOid(transaction.catalog, constraint);
      if (!reference) continue;
      if (!groups.has(label)) groups.set(label, { reference, side, keys: new KeySet(keyTypesOf(reference, side)) });
      groups.get(label)!.keys.add(keys);
    }
    return Array.from(groups.values(), ({ reference, side, keys }) => [
      reference,
      { constraint: reference.key.oid, side, keys: keys.toBatch() },
    ]);
  }
}

/** Several tables of one schema may have a constraint of the name. The first schema that has any is taken. */
function constraintsNamed(range: RangeVar, { bindContext }: StatementContext, deferring: boolean): number[] {
  const name = nameOfRange(range);
  checkDatabase(bindContext, name);
  const schemas = name.schema === undefined ? bindContext.searchPath : [lookupSchema(bindContext, name.schema).oid];
  const tables = bindContext.catalog.all('table');
  for (const schema of schemas) {
    const found = tables
      .filter(({ parent }) => parent === schema)
      .flatMap((table) => [
        ...constraintsOfTable(table),
        ...(table.triggers ?? []).flatMap(({ name, constraint }) => (constraint ? { ...constraint, name } : [])),
      ])
      .filter((constraint) => constraint.name === name.name);
    if (deferring && found.some(({ deferrable }) => !deferrable))
      throw new SqlError('42809', `constraint "${name.name}" is not deferrable`);
    if (found.length > 0) return found.map(({ oid }) => oid);
  }
  throw new SqlError('42704', `constraint "${name.name}" does not exist`);
}

export async function setConstraints(
  { constraints, deferred = false }: ConstraintsSetStmt,
  context: StatementContext,
): Promise<string> {
  const { deferredChecks: checks } = context;
  if (!context.inTransactionBlock)
    context.notice({
      severity: 'WARNING',
      code: '25P01',
      message: 'SET CONSTRAINTS can only be used in transaction blocks',
    });
  const oids = unwrapAll(constraints, 'RangeVar').flatMap((range) => constraintsNamed(range, context, deferred));
  const named = new Map(constraints ? [...checks.state.named, ...oids.map((oid) => [oid, deferred] as const)] : []);
  checks.state = { ...checks.state, named, all: constraints ? checks.state.all : deferred };
  if (!deferred) await checks.run(context, false);
  return 'SET CONSTRAINTS';
}
