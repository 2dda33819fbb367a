/** Estimates the memory that a plan's operators will hold, so that a statement can wait for it before it starts. */
import { BASE_TYPES, type SqlType } from '../../types/sql-type.ts';
import { outputColumns } from '../columns.ts';
import type { Cte, MemoryNeed, Plan } from '../plan.ts';
import { somePlan } from '../traverse.ts';
import { keepsRows } from './aggregate-calls.ts';
import { isPartitionable } from './exchanges.ts';
import { sidesOf } from './join-sides.ts';

const VARIABLE_WIDTH = 32;
/** An operator copies the rows that it holds when it puts them together. */
const COPIES = 2;
/** A held row also has its place in a hash table or in an order. */
const ROW_OVERHEAD = 8;

/** The bytes of a typical row of such values. */
export function widthOf(values: readonly { readonly type: SqlType }[]): number {
  const lengths = values.map(({ type }) => (type.name === 'array' ? -1 : BASE_TYPES[type.name].length));
  return lengths.reduce((sum, length) => sum + (length > 0 ? length : VARIABLE_WIDTH), 0);
}

function bytesOf(plan: Plan, values: Parameters<typeof widthOf>[0] = outputColumns(plan)): number {
  return (plan.estimate ?? 0) * (COPIES * widthOf(values) + ROW_OVERHEAD);
}

export function memoryNeedOf(plans: readonly Plan[], ctes: readonly Cte[]): MemoryNeed {
  const need = { required: 0, wanted: 0 };
  const add = (plan: Plan): boolean => {
    if (plan.kind === 'aggregate') {
      for (const call of plan.aggregates) if (keepsRows(call)) need.required += bytesOf(plan.input, call.args);
      need.wanted += bytesOf(plan);
    } else if (plan.kind === 'join') {
      need[isPartitionable(plan) ? 'wanted' : 'required'] += bytesOf(sidesOf(plan).build.plan);
    } else if (plan.kind === 'apply') {
      need.required += bytesOf(plan);
    } else if (plan.kind === 'sort' || plan.kind === 'window' || plan.kind === 'setOperation') {
      need.wanted += bytesOf(plan);
    }
    return false;
  };
  for (const plan of plans) somePlan(plan, add);
  for (const { plan } of ctes) {
    need.required += bytesOf(plan);
    somePlan(plan, add);
  }
  return need;
}
