/** Expands a view into its query, behind a barrier where it hides rows from a role that is reading it. */
import type { Node } from '@pgsql/types';
import type { RollupView, View } from '../../catalog/objects.ts';
import { hasPrivilege } from '../../catalog/privileges.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { viewOption } from '../../catalog/views.ts';
import { SqlError } from '../../types/errors.ts';
import type { Column } from '../expr.ts';
import { parse } from '../parse.ts';
import type { Plan } from '../plan.ts';
import { rollupOf, type Rollup } from '../rollups/definition.ts';
import { mapInputs, somePlan } from '../traverse.ts';
import { Scope } from './scope.ts';
import { bindQuery } from './statement.ts';

export interface ViewPlan {
  readonly plan: Plan;
  readonly columns: Column[];
}

/** Every row of the tables below these nodes shows in their output, or in a group of it. */
const KEEPING_ALL_ROWS: readonly Plan['kind'][] = [
  'scan',
  'systemScan',
  'values',
  'project',
  'union',
  'sort',
  'window',
  'aggregate',
];

const viewTrees = new WeakMap<View, Node>();

export function bindViewText(view: View, scope: Scope): ViewPlan {
  if (scope.expanding.includes(view))
    throw new SqlError('42P17', `infinite recursion detected in rules for relation "${view.name}"`);
  let tree = viewTrees.get(view);
  if (!tree) viewTrees.set(view, (tree = parse(view.sql)[0].node));
  const { plan, outputs } = bindQuery(tree, new Scope(scope.binding, undefined, [...scope.expanding, view]));
  return { plan, columns: outputs.map(({ column }) => column) };
}

/** Marks the aggregate that the rollup stands for. Over one table that is the innermost. */
function withRollup(plan: Plan, rollup: Rollup): Plan {
  const isOwn =
    plan.kind === 'aggregate' &&
    (rollup.shape !== 'plain' || !somePlan(plan.input, ({ kind }) => kind === 'aggregate'));
  return isOwn ? { ...plan, rollup } : mapInputs(plan, (input) => withRollup(input, rollup));
}

function rollupPlan(view: RollupView, scope: Scope): ViewPlan {
  const { binding } = scope;
  const { plan, columns } = binding.underSettings(view.rollup.settings, () => bindViewText(view, scope));
  return { plan: withRollup(plan, rollupOf(view, binding.context.catalog)), columns };
}

/** The conditions on a view are written by the current role, and by the owners of the views that read this one. */
function needsBarrier(view: View, { binding, expanding }: Scope): boolean {
  const asked = viewOption(view, 'security_barrier');
  if (asked !== undefined) return asked;
  const { catalog, database, role } = binding.context;
  return [role, ...expanding.map(({ owner }) => owner)].some((currentRole) => {
    const reader = { catalog, database, currentRole };
    return view.sources.some(({ oid }) => {
      const source = catalog.relationByOid(oid)!;
      const schema = catalog.getAs('schema', source.parent)!;
      return !hasPrivilege(reader, source, 'SELECT') || !hasPrivilege(reader, schema, 'USAGE');
    });
  });
}

export function viewPlan(view: View, scope: Scope): ViewPlan {
  const { binding } = scope;
  const { plan, columns } = isRollup(view) ? rollupPlan(view, scope) : bindViewText(view, scope);
  if (!needsBarrier(view, scope)) return { plan, columns };
  binding.hidesRows = true;
  if (!somePlan(plan, ({ kind }) => !KEEPING_ALL_ROWS.includes(kind))) return { plan, columns };
  return { plan: { kind: 'limit', input: plan, groups: [], order: [], barrier: true }, columns };
}
