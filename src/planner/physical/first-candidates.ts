/** Spares a queue's consumer from sorting every waiting row in order to claim the first that is free. */
import { ROW_ID } from '../../storage/block.ts';
import { T } from '../../types/sql-type.ts';
import { constant } from '../build.ts';
import { columnRef, outputColumns } from '../columns.ts';
import type { Limit, Plan } from '../plan.ts';
import { isVolatileNode } from '../traverse.ts';
import { scanUnder } from './first-blocks.ts';
import { rowsRanked } from './rows-ranked.ts';

/** So many rows may be locked by others before the rest have to be sorted after all. */
const SPARE_CANDIDATES = 100;

/**
 * Under SKIP LOCKED it is not known how many rows a LIMIT will need. So the first few are found as for any LIMIT, and
 * the others follow only if they are asked for. Both parts read one snapshot, and the row id settles ties alike in both.
 */
export function splitCandidates(limit: Limit): Plan {
  const { input: lock, order, groups } = limit;
  const wanted = rowsRanked(limit);
  if (lock.kind !== 'modify' || !lock.singly || !wanted || order.length + groups.length > 0) return limit;
  const split = (plan: Plan): Plan => {
    if (plan.kind === 'project') return { ...plan, input: split(plan.input) };
    const scan = plan.kind === 'sort' && scanUnder(plan.input);
    if (!scan || isVolatileNode(plan) || isVolatileNode(scan)) return plan;
    const rowId = { expr: columnRef(scan.columns[scan.sources.indexOf(ROW_ID)]), descending: false, nullsFirst: false };
    const columns = outputColumns(plan);
    const part: Limit = { kind: 'limit', input: plan.input, groups: [], order: [...plan.keys, rowId] };
    const count = constant(BigInt(wanted + SPARE_CANDIDATES), T.int8);
    return {
      kind: 'union',
      inputs: [
        { ...part, count },
        { ...part, offset: count },
      ],
      columns,
    };
  };
  return { ...limit, input: { ...lock, input: split(lock.input) } };
}
