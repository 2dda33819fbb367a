/** The function with which a query's bounds on the time are moved to the edges of a rollup's buckets. */
import { floorToGrid, isFiniteTimestamp, isValidTimestamp } from '../../types/datetime/calendar.ts';
import { TIMESTAMP_INFINITY, TIMESTAMP_MINUS_INFINITY } from '../../types/value.ts';
import { defineScalar, type Body, type FunctionDefinition } from '../definition.ts';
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

/**
 * A date or an integer has no value beyond its last that could stand for "no whole bucket". So a low edge is given as the
 * last value before the line. An edge that the type cannot hold is moved inwards.
 */
function countedEdge(bits: number): Body {
  const [min, max] = [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n];
  return (operator: string, bound: number | bigint, width: bigint, origin: bigint) => {
    const first = BigInt(bound) + (operator === '>' || operator === '<=' ? 1n : 0n);
    const edge = operator.startsWith('<')
      ? floorToGrid(first > max ? max : first, checkPeriod(width), origin)
      : floorToGrid((first > min ? first : min + 1n) + width - 1n, checkPeriod(width), origin) - 1n;
    const held = edge < min ? min : edge > max ? max : edge;
    return bits === 64 ? held : Number(held);
  };
}

const COUNTED_BITS = { int2: 16, int4: 32, int8: 64, date: 32 };

export const bucketEdges: readonly FunctionDefinition[] = (
  ['timestamp', 'timestamptz', 'date', 'int2', 'int4', 'int8'] as const
).map((type) =>
  defineScalar({
    name: 'bucket_edge',
    schema: 'varve',
    args: ['text', type, 'int8', 'int8'],
    returns: type,
    body: type === 'timestamp' || type === 'timestamptz' ? bucketEdge : countedEdge(COUNTED_BITS[type]),
    doc: 'Where the whole buckets that pass a comparison with a time begin or end, given their width and origin.',
  }),
);
