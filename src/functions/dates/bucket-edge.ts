/** The function with which a query's bounds on the time are moved to the edges of a rollup's buckets. */
import { floorToGrid, isFiniteTimestamp, isValidTimestamp } from '../../types/datetime/calendar.ts';
import { TIMESTAMP_INFINITY, TIMESTAMP_MINUS_INFINITY } from '../../types/value.ts';
import { defineScalar, type FunctionDefinition } from '../definition.ts';
import { checkPeriod } from './buckets.ts';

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

export const bucketEdges: readonly FunctionDefinition[] = [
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
];
