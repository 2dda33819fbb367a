import type { Estimator } from '../cost/estimator.ts';
import type { Plan } from '../plan.ts';
import { inputsOf, mapInputs, somePlan } from '../traverse.ts';
import type { Optimization } from './optimization.ts';
import { isOrdered } from './properties.ts';

/** Reading and holding this many rows costs next to nothing, so such a join keeps the order of its left side. */
const FEW_ROWS = 256;

/** Holding a row costs as much as scanning about this many. */
const SCANNED_PER_HELD = 32;

function scannedRows(plan: Plan): number {
  return plan.kind === 'scan' ? plan.estimate! : inputsOf(plan).reduce((sum, input) => sum + scannedRows(input), 0);
}

/** The side that is built is read in full, whereas its keys may spare the other side's scans most of their rows. */
function buildCost(side: Plan): number {
  return side.estimate! + scannedRows(side) / SCANNED_PER_HELD;
}

/** Sets `estimate` on every node. */
export function annotate(plan: Plan, estimator: Estimator): Plan {
  const estimate = Math.ceil(estimator.rows(plan));
  return { ...mapInputs(plan, (input) => annotate(input, estimator)), estimate };
}

export function chooseBuildSide(node: Plan, { estimator }: Optimization): Plan {
  if (node.kind !== 'join') return node;
  const { left, right } = node;
  const isLarge = (below: Plan): boolean =>
    (below.kind === 'scan' ? estimator.snapshot(below.table).rows : below.estimate!) > FEW_ROWS;
  const buildsLeft = buildCost(right) > buildCost(left) && !node.mark && !isOrdered(left) && somePlan(right, isLarge);
  return { ...node, build: buildsLeft ? 'left' : 'right' };
}
