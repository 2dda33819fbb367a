/**
 * Puts `Exchange` nodes where rows may be computed by workers or other nodes. This reads only the sizes of whole tables
 * and estimates, and errs towards an exchange, which costs nothing when few rows turn out to be left.
 */
import type { AggregateFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { isOrderSensitive } from '../effects.ts';
import type { Expr } from '../expr.ts';
import type { Aggregate, Exchange, Join, Limit, Plan } from '../plan.ts';
import type { Optimization } from '../rules/optimization.ts';
import { exprsOf, isVolatile, mapInputs, someExpr, somePlan } from '../traverse.ts';
import { keepsRows } from './aggregate-calls.ts';
import { sidesOf } from './join-sides.ts';

/** A kept plan is made again when a table has grown this many times. */
const GROWTH = 2;

function needsConnection(expr: Expr): boolean {
  return (expr.type.element ?? expr.type).name.startsWith('reg') || (expr.kind === 'call' && isOrderSensitive(expr));
}

/** Whether a worker can run the node itself, its inputs aside. */
export function runsAnywhere(node: Plan): boolean {
  if (node.kind === 'aggregate' && node.aggregates.some(keepsRows)) return false;
  return !exprsOf(node).some((expr) => someExpr(expr, needsConnection));
}

/** A call that reads no column is made once, and does not count. */
export function callsFunctions(node: Plan): boolean {
  const isCall = (expr: Expr): boolean =>
    (expr.kind === 'call' || expr.kind === 'cast') && someExpr(expr, ({ kind }) => kind === 'column');
  return exprsOf(node).some((expr) => someExpr(expr, isCall));
}

/** Whether the step may be given its rows by partition, which is in no useful order. */
export function ignoresOrder(step: Aggregate | Limit): boolean {
  return (
    step.kind === 'limit' || !step.aggregates.some(({ fn }) => functionByKey<AggregateFunction>(fn).orderSensitive)
  );
}

/** IN must know whether any row at all has a NULL key. */
export function isPartitionable({ keys = [], mark }: Join): boolean {
  return keys.length > 0 && !mark?.nullAware && !keys.some(({ left, right }) => isVolatile(left) || isVolatile(right));
}

/** The operators that stream rows up to `top`, from it down to their source. */
function pipelineOf(top: Plan, throughJoins: boolean): Plan[] {
  if (top.kind === 'filter' || top.kind === 'project') return [top, ...pipelineOf(top.input, throughJoins)];
  const sides = top.kind === 'join' && throughJoins ? sidesOf(top) : undefined;
  return sides && !sides.build.tracked ? [top, ...pipelineOf(sides.probe.plan, true)] : [top];
}

export function canSplitOnWorkers(plan: Plan, keys: readonly Expr[]): boolean {
  return pipelineOf(plan, false).every(runsAnywhere) && !keys.some((key) => someExpr(key, needsConnection));
}

function exchange(mode: Exchange['mode'], input: Plan, fields: Pick<Exchange, 'keys' | 'partial'> = {}): Plan {
  return { kind: 'exchange', mode, input, ...fields, estimate: input.estimate };
}

class ExchangePlanner {
  constructor(private readonly context: Optimization) {}

  visit(plan: Plan): Plan {
    const isStep = plan.kind === 'aggregate' || (plan.kind === 'limit' && plan.order.length + plan.groups.length > 0);
    if (isStep && this.canGather(plan)) {
      const input = this.inStage(plan.input, ignoresOrder(plan));
      return { ...plan, input: exchange('gather', input, { partial: plan.kind }) };
    }
    return this.isWorthSendingAlone(plan) ? exchange('gather', plan) : mapInputs(plan, (input) => this.visit(input));
  }

  isLarge(plan: Plan): boolean {
    const { estimator, thresholds } = this.context;
    const rowsOf = (node: Plan): number =>
      node.kind === 'scan' ? estimator.snapshot(node.table).rows : node.estimate!;
    return somePlan(plan, (node) => GROWTH * rowsOf(node) >= thresholds.parallelRows);
  }

  /** Holds when the stage can be divided, by the blocks of a scan or by the partitions of a node that hashes. */
  private canGather(step: Aggregate | Limit): boolean {
    const nodes = pipelineOf(step.input, true);
    const divides = (node: Plan): boolean =>
      node.kind === 'scan' ||
      (ignoresOrder(step) &&
        (node.kind === 'join' || this.isLargeWindow(node) || (node.kind === 'aggregate' && node.keys.length > 0)));
    return nodes.some(divides) && this.isLarge(step.input) && runsAnywhere(step) && nodes.every(runsAnywhere);
  }

  /** Whether the pipeline computes enough for each row to repay sending its rows back. A join could multiply them. */
  private isWorthSendingAlone(top: Plan): boolean {
    const nodes = pipelineOf(top, false);
    return (
      nodes.at(-1)!.kind === 'scan' && this.isLarge(top) && nodes.some(callsFunctions) && nodes.every(runsAnywhere)
    );
  }

  private isLargeWindow(plan: Plan): boolean {
    const { parallelWindowRows } = this.context.thresholds;
    return plan.kind === 'window' && plan.partition.length > 0 && plan.input.estimate! > parallelWindowRows;
  }

  /** The input of a hash exchange is a stage of its own. */
  private hashed(input: Plan, keys: readonly Expr[]): Plan {
    return exchange('hash', this.inStage(input, false), { keys });
  }

  /** Plans the part of a stage from this node down. */
  private inStage(plan: Plan, mayPartition: boolean): Plan {
    if (plan.kind === 'scan') return plan;
    if (plan.kind === 'filter' || plan.kind === 'project')
      return { ...plan, input: this.inStage(plan.input, mayPartition) };
    if (plan.kind === 'window' && mayPartition && this.isLargeWindow(plan))
      return { ...plan, input: this.hashed(plan.input, plan.partition) };
    if (plan.kind !== 'join') return this.visit(plan);
    const { build, probe } = sidesOf(plan);
    const partitions = mayPartition && isPartitionable(plan);
    if (build.tracked && !partitions) return this.visit(plan);
    const [held, streamed] =
      partitions && build.plan.estimate! > 2 * this.context.thresholds.broadcastRows
        ? [this.hashed(build.plan, build.keys), this.hashed(probe.plan, probe.keys)]
        : [
            exchange('broadcast', this.visit(build.plan)),
            build.tracked ? this.visit(probe.plan) : this.inStage(probe.plan, mayPartition),
          ];
    return { ...plan, left: build.isLeft ? held : streamed, right: build.isLeft ? streamed : held };
  }
}

export function addExchanges(plan: Plan, context: Optimization): Plan {
  const planner = new ExchangePlanner(context);
  return planner.isLarge(plan) ? planner.visit(plan) : plan;
}
