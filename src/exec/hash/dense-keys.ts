/** A short cut in front of a hash table, for keys that are dictionary codes or integers in a small range. */
import { takeVector } from '../../types/vector-ops.ts';
import { wordsOf, type BytesVector, type FixedVector, type Vector } from '../../types/vector.ts';

const MOST_CELLS = 2 ** 17;
/** More cells than this for each row of a batch cost more to clear than they save. */
const CELLS_PER_ROW = 32;
/** After a batch whose keys are too spread out, this many go by before the next look. */
const BACKOFF_BATCHES = 15;

/** A column's values run from `low` to below `low + size`. NULL takes the place after them. */
interface Domain {
  readonly low: number;
  readonly size: number;
  readonly dictionary?: BytesVector;
}

type LookUp = (columns: readonly Vector[], count: number) => Int32Array;

/** Undefined unless every value fits in 32 bits. */
function narrowed(longs: BigInt64Array): Int32Array | undefined {
  const words = wordsOf(longs);
  const ints = new Int32Array(longs.length);
  for (let row = 0; row < ints.length; row++) {
    if (words[2 * row + 1] !== (ints[row] = words[2 * row]) >> 31) return undefined;
  }
  return ints;
}

function integersOf(vector: Vector): Int32Array | undefined {
  if (vector.kind === 'dictionary') return vector.codes;
  const { values } = vector as FixedVector;
  if (values instanceof Int32Array) return values;
  if (values instanceof Uint8Array) return new Int32Array(values);
  return values instanceof BigInt64Array ? narrowed(values) : undefined;
}

/** `known` itself, if it still covers the column. */
function domainOf(vector: Vector, integers: Int32Array, known: Domain | undefined): Domain {
  if (vector.kind === 'dictionary') {
    const { dictionary } = vector;
    return known?.dictionary === dictionary ? known : { low: 0, size: dictionary.length, dictionary };
  }
  let low = known ? known.low : integers[0];
  let high = known ? low + known.size - 1 : low;
  for (let row = 0; row < integers.length; row++) {
    if (integers[row] < low) low = integers[row];
    if (integers[row] > high) high = integers[row];
  }
  return known?.size === high - low + 1 ? known : { low, size: high - low + 1 };
}

function addDigit(cells: Int32Array, integers: Int32Array, nulls: Uint8Array | null, { low, size }: Domain): void {
  for (let row = 0; row < cells.length; row++) {
    cells[row] = Math.imul(cells[row], size + 1) + (nulls !== null && nulls[row] ? size : integers[row] - low);
  }
}

export class DenseKeys {
  private domains: readonly Domain[] = [];
  /** For each combination of values: its id + 2, or 0 before it is looked up. */
  private known = new Int32Array(0);
  private backoff = 0;

  /** The ids that `lookUp` gives, which is asked only about new keys. Undefined when the keys are not dense. */
  idsOf(columns: readonly Vector[], count: number, lookUp: LookUp): Int32Array | undefined {
    if (this.backoff-- > 0) return undefined;
    const cells = this.cellsOf(columns, count);
    this.backoff = cells ? 0 : BACKOFF_BATCHES;
    if (!cells) return undefined;
    const { known } = this;
    const unknown: number[] = [];
    for (let row = 0; row < count; row++) {
      if (known[cells[row]] !== 0) continue;
      known[cells[row]] = 1;
      unknown.push(row);
    }
    if (unknown.length > 0) {
      const rows = new Int32Array(unknown);
      const keys = columns.map((column) => takeVector(column, rows));
      const ids = lookUp(keys, rows.length);
      for (let i = 0; i < rows.length; i++) known[cells[rows[i]]] = ids[i] + 2;
    }
    for (let row = 0; row < count; row++) cells[row] = known[cells[row]] - 2;
    return cells;
  }

  private cellsOf(columns: readonly Vector[], count: number): Int32Array | undefined {
    const integers = columns.map(integersOf);
    if (integers.includes(undefined)) return undefined;
    const domains = columns.map((column, at) => domainOf(column, integers[at]!, this.domains[at]));
    if (domains.some((domain, at) => domain !== this.domains[at])) {
      const size = domains.reduce((product, domain) => product * (domain.size + 1), 1);
      this.domains = size > Math.min(MOST_CELLS, CELLS_PER_ROW * count) ? [] : domains;
      if (this.domains !== domains) return undefined;
      this.known = size > this.known.length ? new Int32Array(size) : this.known.fill(0, 0, size);
    }
    const cells = new Int32Array(count);
    columns.forEach(({ nulls }, at) => addDigit(cells, integers[at]!, nulls, domains[at]));
    return cells;
  }
}
