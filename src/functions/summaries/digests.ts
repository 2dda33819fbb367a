/**
 * tdigest: Dunning's summary of a distribution as weighted means, which are lightest in the tails. Unlike a percentile
 * sketch it depends a little on the order of the values and on how digests were merged.
 */
import { SqlError } from '../../types/errors.ts';
import { defineAggregate, type FunctionDefinition } from '../definition.ts';
import { invalidSketch, SKETCH_KINDS, unlikeSketches } from '../sketches/format.ts';
import { decodeSummary, encodeSummary } from './codec.ts';
import { accessor, summarising, type Mergeable } from './define.ts';

type Centroid = readonly [mean: number, weight: number];

export interface Digest {
  readonly size: number;
  count: number;
  sum: number;
  min: number;
  max: number;
  /** In order. */
  centroids: readonly Centroid[];
  /** The values that are in no centroid yet. */
  fresh: number[];
}

const MAX_SIZE = 1_000_000;

/** The share of all the values that the first so many centroids may hold. */
function shareUpTo(centroids: number, size: number): number {
  const place = centroids / size;
  return place < 0.5 ? 2 * place ** 2 : 1 - 2 * (1 - Math.min(place, 1)) ** 2;
}

function compressed({ size, count, centroids, fresh }: Digest, others: readonly Centroid[] = []): readonly Centroid[] {
  if (fresh.length + others.length === 0) return centroids;
  const singles = Array.from(Float64Array.from(fresh).sort(), (value): Centroid => [value, 1]);
  const all = singles.concat(centroids, others).sort(([a], [b]) => a - b);
  const result: Centroid[] = [];
  let [sum, weight, seen, limit] = [0, 0, 0, shareUpTo(1, size) * count];
  for (const [at, [mean, own]] of all.entries()) {
    seen += own;
    if (at > 0 && seen > limit) {
      result.push([sum / weight, weight]);
      [sum, weight, limit] = [0, 0, shareUpTo(result.length + 1, size) * count];
    }
    sum += mean * own;
    weight += own;
  }
  return [...result, [sum / weight, weight]];
}

export const digests: Mergeable<Digest> = {
  decode(bytes) {
    const { numbers } = decodeSummary(bytes, SKETCH_KINDS.digest, 7, 2);
    const [size, count, sum, min, max] = numbers;
    if (!(size >= 1 && count >= 1)) throw invalidSketch();
    const centroids = Array.from({ length: (numbers.length - 5) / 2 }, (_, at): Centroid => [
      numbers[5 + 2 * at],
      numbers[6 + 2 * at],
    ]);
    return { size, count, sum, min, max, centroids, fresh: [] };
  },
  merge(digest, other) {
    if (digest.size !== other.size) throw unlikeSketches();
    digest.count += other.count;
    digest.sum += other.sum;
    const [min, max] = [Math.min(digest.min, other.min), Math.max(digest.max, other.max)];
    return { ...digest, min, max, centroids: compressed(digest, compressed(other)), fresh: [] };
  },
  encode(digest) {
    const { size, count, sum, min, max } = digest;
    return encodeSummary(SKETCH_KINDS.digest, [size, count, sum, min, max].concat(compressed(digest).flat()));
  },
};

function addValue(state: Digest | null, size: number, value: number): Digest | null {
  if (!Number.isFinite(value)) throw new SqlError('22003', 'a percentile sketch cannot hold NaN or infinity');
  if (size < 1 || size > MAX_SIZE)
    throw new SqlError('22023', `the size of a digest must be between 1 and ${MAX_SIZE}`);
  const digest = state ?? { size, count: 0, sum: 0, min: value, max: value, centroids: [], fresh: [] };
  digest.count++;
  digest.sum += value;
  digest.min = Math.min(digest.min, value);
  digest.max = Math.max(digest.max, value);
  if (digest.fresh.push(value) >= digest.size) [digest.centroids, digest.fresh] = [compressed(digest), []];
  return digest;
}

/**
 * The distribution as a line through pairs of value and rank. A centroid has half its weight on either side of its mean,
 * and the edge between two is nearer to the lighter.
 */
function knotsOf({ min, max, count, centroids }: Digest): (readonly [value: number, rank: number])[] {
  let rank = 0;
  const inner = centroids.flatMap(([mean, weight], at) => {
    const [nextMean, nextWeight] = centroids.at(at + 1) ?? [max, 0];
    rank += weight;
    const edge = mean + ((nextMean - mean) * weight) / (weight + nextWeight);
    return [[mean, rank - weight / 2] as const, [edge, rank] as const];
  });
  return [[min, 0], ...inner.slice(0, -1), [max, count]];
}

/** Reads the line at a value (0) to give a rank, or at a rank (1) to give a value. */
function along(digest: Digest, axis: 0 | 1, place: number): number {
  const knots = knotsOf(digest);
  const at = knots.findIndex((knot) => knot[axis] > place);
  if (at <= 0) return knots.at(at)![1 - axis];
  const [from, to] = [knots[at - 1], knots[at]];
  return from[1 - axis] + ((to[1 - axis] - from[1 - axis]) * (place - from[axis])) / (to[axis] - from[axis]);
}

export function digestPercentile(digest: Digest, fraction: number): number {
  if (!(fraction >= 0 && fraction <= 1))
    throw new SqlError('22003', `percentile value ${fraction} is not between 0 and 1`);
  const rank = fraction * digest.count;
  return fraction <= 0.5 && rank <= 1 ? digest.min : along(digest, 1, rank);
}

export function digestRank(digest: Digest, value: number): number {
  return along(digest, 0, value) / digest.count;
}

export const digestFunctions: readonly FunctionDefinition[] = [
  defineAggregate({
    name: 'tdigest',
    args: ['int4', 'float8'],
    argNames: ['size', 'value'],
    returns: 'bytea',
    reducer: () => summarising(digests, addValue),
    doc: 'A sketch for approx_percentile with about so many centroids. It is most exact in the tails.',
  }),
  accessor('min_val', 'float8', (bytes) => digests.decode(bytes).min, 'The least value in a tdigest.'),
  accessor('max_val', 'float8', (bytes) => digests.decode(bytes).max, 'The greatest value in a tdigest.'),
  accessor('total', 'float8', (bytes) => digests.decode(bytes).sum, 'The sum of the values in a tdigest.'),
];
