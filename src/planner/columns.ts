import type { Column, ColumnRef } from './expr.ts';
import type { Apply, Plan } from './plan.ts';

export function columnRef({ id, name, type }: Column): ColumnRef {
  return { kind: 'column', id, name, type };
}

/** How many of the subplan's columns only serve to join its rows back. */
export function linkCount({ asOf, correlated }: Apply): number {
  return asOf ? correlated.length : 1;
}

/** A plan's columns, in the order that its batches hold them. */
export function outputColumns(plan: Plan): readonly Column[] {
  switch (plan.kind) {
    case 'scan':
    case 'systemScan':
    case 'values':
    case 'union':
    case 'setOperation':
    case 'recursive':
    case 'buffered':
      return plan.columns;
    case 'filter':
    case 'sort':
    case 'limit':
    case 'timeProbe':
    case 'exchange':
      return outputColumns(plan.input);
    case 'project':
      return plan.items.map((item) => item.column);
    case 'call':
      return [...outputColumns(plan.input), ...plan.items.map((item) => item.column)];
    case 'expand':
      return [
        ...outputColumns(plan.input),
        ...plan.calls.flatMap((call) => call.columns),
        ...(plan.ordinality ? [plan.ordinality] : []),
      ];
    case 'join':
      if (plan.type === 'semi' || plan.type === 'anti') return outputColumns(plan.left);
      return [...outputColumns(plan.left), ...(plan.mark ? [plan.mark.column] : outputColumns(plan.right))];
    case 'aggregate':
      return [...plan.keys, ...plan.aggregates, ...(plan.grouping ? [plan.grouping] : [])].map((item) => item.column);
    case 'window':
      return [...outputColumns(plan.input), ...plan.calls.map((call) => call.column)];
    case 'apply': {
      const results = plan.result ? [plan.result] : outputColumns(plan.subplan).slice(linkCount(plan));
      return [...outputColumns(plan.input), ...results];
    }
    case 'modify':
      return [...outputColumns(plan.input), ...plan.columns];
  }
}
