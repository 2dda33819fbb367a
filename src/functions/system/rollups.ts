/** TimescaleDB's calls on continuous aggregates. A rollup is always kept up in full, which meets any window or schedule. */
import { isInOtherDatabase } from '../../catalog/names.ts';
import type { RollupView } from '../../catalog/objects.ts';
import { requireOwner } from '../../catalog/privileges.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { floorToGrid, isFiniteTimestamp, isValidTimestamp } from '../../types/datetime/calendar.ts';
import { SqlError } from '../../types/errors.ts';
import { TIMESTAMP_INFINITY, TIMESTAMP_MINUS_INFINITY } from '../../types/value.ts';
import type { SessionServices } from '../context.ts';
import { checkPeriod } from '../dates/buckets.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { ON_SESSION } from './define.ts';

function ownRollup(session: SessionServices, oid: number | null): RollupView {
  const view =
    oid === null || isInOtherDatabase(session.catalog, session.database, oid) ? undefined : session.catalog.get(oid);
  if (!isRollup(view)) throw new SqlError('22023', `relation "${view?.name ?? oid}" is not a continuous aggregate`);
  requireOwner(session, view);
  return view;
}

/** A valid time, about 2600 BC. Whole buckets may be taken to begin later than they do. */
const EARLIEST_EDGE = -(2n ** 57n);

function bucketEdge(operator: string, bound: bigint, width: bigint, origin: bigint): bigint | null {
  checkPeriod(width);
  if (operator === '>' ? bound === TIMESTAMP_INFINITY : !isFiniteTimestamp(bound))
    return operator === '>' ? null : bound;
  const edge = operator === '>' || operator === '<=' ? bound + 1n : bound;
  const within = operator.startsWith('<') ? edge : (edge > EARLIEST_EDGE ? edge : EARLIEST_EDGE) + width - 1n;
  const line = floorToGrid(within, width, origin);
  return isValidTimestamp(line) ? line : line > 0n ? TIMESTAMP_INFINITY : TIMESTAMP_MINUS_INFINITY;
}

export const rollupFunctions: readonly FunctionDefinition[] = [
  ...(['timestamp', 'timestamptz'] as const).map((type) =>
    defineScalar({
      name: 'bucket_edge',
      schema: 'varve',
      args: ['text', type, 'int8', 'int8'],
      returns: type,
      body: bucketEdge,
      doc: 'Where the whole buckets that pass a comparison with a time begin or end, given their width and origin in microseconds.',
    }),
  ),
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
      async (oid: number | null) => {
        const view = ownRollup(session!, oid);
        session!.server.requireWritable('refresh_continuous_aggregate()');
        await session!.server.refreshRollup(view);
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
