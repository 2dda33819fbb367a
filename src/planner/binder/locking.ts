/** FOR UPDATE and its kin. */
import type { LockingClause, RangeVar, SelectStmt } from '@pgsql/types';
import type { Relation, Table } from '../../catalog/objects.ts';
import type { RowLockMode } from '../../txn/transaction.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import type { Column, SortKey } from '../expr.ts';
import type { Modify, Plan } from '../plan.ts';
import { freeColumns } from '../traverse.ts';
import { readBuffer } from './ctes.ts';
import { unwrapAll } from './nodes.ts';
import { sortAndLimit, type bindLimits } from './ordering.ts';
import type { BoundQuery, Scope } from './scope.ts';

/** The weakest comes first. */
const STRENGTHS: Readonly<Record<string, RowLockMode>> = {
  LCS_FORKEYSHARE: 'key share',
  LCS_FORSHARE: 'share',
  LCS_FORNOKEYUPDATE: 'no key update',
  LCS_FORUPDATE: 'update',
};

interface LockedTable {
  readonly table: Table;
  readonly name: string;
  readonly rowId: Column;
  readonly strength: RowLockMode;
  readonly ifLocked: Modify['ifLocked'];
}

export function lockingWords({ lockingClause }: SelectStmt): string {
  return `FOR ${STRENGTHS[unwrapAll(lockingClause, 'LockingClause')[0].strength!].toUpperCase()}`;
}

/** The locking clauses of one SELECT, and the tables in its FROM that they cover. */
export class Locking {
  readonly tables: LockedTable[] = [];
  private readonly clauses: LockingClause[];
  private readonly words: string;

  constructor(
    private readonly node: SelectStmt,
    private readonly scope: Scope,
  ) {
    this.clauses = unwrapAll(node.lockingClause, 'LockingClause');
    this.words = lockingWords(node);
  }

  private covering(name: string): LockingClause[] {
    return this.clauses.filter(
      ({ lockedRels }) => !lockedRels || unwrapAll(lockedRels, 'RangeVar').some(({ relname }) => relname === name),
    );
  }

  /** The column for its row ids, if the item is to be locked. A subquery has no `relation`. */
  cover(name: string, relation?: Relation): Column | undefined {
    const policies = this.covering(name).map(({ waitPolicy }) => waitPolicy);
    if (policies.length === 0) return undefined;
    if (relation?.kind !== 'table') throw unsupported(`${this.words} of anything but a table`);
    const { binding, role } = this.scope;
    binding.require(relation.oid, 'UPDATE', role);
    binding.writes = true;
    const ifLocked = policies.includes('LockWaitError') ? 'fail' : policies.includes('LockWaitSkip') ? 'skip' : 'wait';
    const rowId = binding.column('rowid', T.int8);
    const asked = this.covering(name).map((clause) => STRENGTHS[clause.strength!]);
    const strength = Object.values(STRENGTHS).findLast((each) => asked.includes(each))!;
    this.tables.push({ table: relation, name, rowId, strength, ifLocked });
    return rowId;
  }

  /** Call it once every clause is bound. */
  check(): void {
    const { node, scope, words } = this;
    const obstacles = {
      'DISTINCT clause': node.distinctClause,
      'GROUP BY clause': node.groupClause,
      'HAVING clause': node.havingClause,
      'aggregate functions': scope.aggregates.length,
      'window functions': scope.windows.length,
      'set-returning functions in the target list': scope.deferred.some(({ fn }) => fn),
    };
    const [obstacle] = Object.entries(obstacles).find(([, present]) => present) ?? [];
    if (obstacle) throw new SqlError('0A000', `${words} is not allowed with ${obstacle}`);
    for (const named of this.clauses.flatMap(({ lockedRels }) => unwrapAll(lockedRels, 'RangeVar')))
      this.checkNamed(named);
    if (scope.ranges.some(({ name, nullable }) => nullable && this.tables.some((table) => table.name === name)))
      throw new SqlError('0A000', `${words} cannot be applied to the nullable side of an outer join`);
  }

  private checkNamed({ schemaname, relname, location }: RangeVar): void {
    const { words } = this;
    if (schemaname) throw new SqlError('42601', `${words} must specify unqualified relation names`, { location });
    if (this.tables.some(({ name }) => name === relname)) return;
    if (this.scope.ranges.some(({ name }) => name === relname))
      throw unsupported(`${words} of anything but a table`, location);
    throw new SqlError('42P01', `relation "${relname}" in ${words} clause not found in FROM clause`, { location });
  }

  /** `input` outputs the row ids. Skipped rows must not count towards a LIMIT, so there the locks come before it. */
  plan(input: Plan, order: readonly SortKey[], limits: ReturnType<typeof bindLimits>): Plan {
    const skips = this.tables.some(({ ifLocked }) => ifLocked === 'skip');
    if (!skips) return this.lock(sortAndLimit(input, order, limits), false);
    if (limits.withTies) throw new SqlError('42601', 'SKIP LOCKED and WITH TIES options cannot be used together');
    return sortAndLimit(this.lock(sortAndLimit(input, order, {}), limits.count !== undefined), [], limits);
  }

  private lock(plan: Plan, singly: boolean): Plan {
    return this.tables.reduce((input, { table, rowId, strength, ifLocked }): Plan => {
      const unchanged = { row: [], columns: [], checks: [] };
      return {
        kind: 'modify',
        action: 'lock',
        table,
        input,
        rowId: rowId.id,
        strength,
        ifLocked,
        singly,
        ...unchanged,
      };
    }, plan);
  }

  /** A subquery that locks runs once, apart from the rest, so that no rewrite changes which rows it locks. */
  isolate(query: BoundQuery): BoundQuery {
    if (this.tables.length === 0) return query;
    if (freeColumns(query.plan).size > 0) throw unsupported(`${this.words} in a correlated subquery`);
    const { binding } = this.scope;
    const id = binding.newId();
    binding.ctes.push({ id, name: 'locked', plan: query.plan, modifies: false });
    return readBuffer(id, 'locked', query.outputs, this.scope);
  }
}
