/** TimescaleDB's calls on continuous aggregates. A rollup is always kept up in full, which meets any window or schedule. */
import type { RollupView } from '../../catalog/objects.ts';
import { requireOwner } from '../../catalog/privileges.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { SqlError } from '../../types/errors.ts';
import type { SessionServices } from '../context.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';

const ON_SESSION = { volatility: 'volatile', strict: false, needsSession: true } as const;

function ownRollup(session: SessionServices, oid: number | null): RollupView {
  const view = session.catalog.get(oid ?? 0);
  if (!isRollup(view)) throw new SqlError('22023', `relation "${view?.name ?? oid}" is not a continuous aggregate`);
  requireOwner(session, view);
  return view;
}

export const rollupFunctions: readonly FunctionDefinition[] = [
  defineScalar({
    ...ON_SESSION,
    name: 'refresh_continuous_aggregate',
    args: ['regclass', 'any', 'any', 'bool'],
    argNames: ['continuous_aggregate', 'window_start', 'window_end', 'force'],
    defaults: ['false'],
    returns: 'void',
    doc: "Stores a rollup's results for all of its table's segments now, those in the window among them. Also by CALL.",
    bind:
      ({ context: { session } }) =>
      (oid: number | null) => {
        const view = ownRollup(session!, oid);
        session!.defer(() => session!.server.refreshRollup(view));
        return '';
      },
  }),
  defineScalar({
    ...ON_SESSION,
    name: 'add_continuous_aggregate_policy',
    args: ['regclass', 'any', 'any', 'interval', 'bool', 'timestamptz', 'text'],
    argNames: [
      'continuous_aggregate',
      'start_offset',
      'end_offset',
      'schedule_interval',
      'if_not_exists',
      'initial_start',
      'timezone',
    ],
    defaults: ['false', null, null],
    returns: 'int4',
    doc: "Confirms that the rollup is kept up, as every rollup is without a policy. Returns the rollup's OID.",
    bind:
      ({ context: { session } }) =>
      (oid: number | null) => {
        const view = ownRollup(session!, oid);
        session!.notice(`continuous aggregate "${view.name}" is always up to date and needs no policy`);
        return view.oid;
      },
  }),
];
