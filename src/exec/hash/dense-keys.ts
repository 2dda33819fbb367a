/** A short cut in front of a hash table, for keys that are dictionary codes or whole numbers in a small range. */
import { MOST_CELLS, recall, spanOf, UNKNOWN, type Span } from '../../runtime/group-kernels.ts';
import { taskArray } from '../../runtime/task-memory.ts';
import { takeVector } from '../../types/vector-ops.ts';
import { BATCH_ROWS, type BytesVector, type FixedArray, type FixedVector, type Vector } from '../../types/vector.ts';

/** Fewer rows than this are not worth a look. */
const FEWEST_ROWS = 64;
/** More cells than this for each row of a batch cost more to clear than they save. */
const CELLS_PER_ROW = 32;
/** After a batch whose keys are too spread out, this many go by before the next look. */
const BACKOFF_BATCHES = 7;

interface Domain extends Span {
  readonly dictionary?: BytesVector;
  /** Flat numerics are whole numbers that mean the same only at one scale. */
  readonly scale?: number;
}

type LookUp = (columns: readonly Vector[], count: number) => Int32Array;

function valuesIn(vector: Vector): FixedArray {
  return vector.kind === 'dictionary' ? vector.codes : (vector as FixedVector).values;
}

/** `known` itself, if it still covers the column. */
function domainOf(vector: Vector, known: Domain | undefined): Domain | undefined {
  if (vector.kind === 'dictionary') {
    const { dictionary } = vector;
    return known?.dictionary === dictionary ? known : { low: 0, size: dictionary.length, dictionary };
  }
  const scale = vector.kind === 'decimal' && !vector.shown ? vector.scale : undefined;
  const span = vector.kind === 'fixed' || scale !== undefined ? spanOf(valuesIn(vector)) : undefined;
  if (!span || !known || known.scale !== scale) return span && { ...span, scale };
  const low = Math.min(span.low, known.low);
  const size = Math.max(span.low + span.size, known.low + known.size) - low;
  return size === known.size ? known : { low, size, scale };
}

export class DenseKeys {
  private domains: readonly Domain[] = [];
  /** The id of each combination of values. */
  private known: Int32Array | undefined;
  private backoff = 0;

  /** `lookUp` is asked again about a key only after the domain of a column has changed, or when keys are not dense. */
  constructor(private readonly lookUp: LookUp) {}

  get coversIntegers(): boolean {
    return this.domains.length > 0 && this.domains.every(({ dictionary }) => !dictionary);
  }

  idsOf(columns: readonly Vector[], count: number): Int32Array {
    if (count < FEWEST_ROWS || count > 2 * BATCH_ROWS || this.backoff-- > 0) return this.lookUp(columns, count);
    this.backoff = this.cover(columns, count) ? 0 : BACKOFF_BATCHES;
    if (this.backoff > 0) return this.lookUp(columns, count);
    const digits = columns.map((column, at) => ({
      values: valuesIn(column),
      nulls: column.nulls,
      span: this.domains[at],
    }));
    return recall(digits, this.known!, (rows) =>
      this.lookUp(
        columns.map((column) => takeVector(column, rows)),
        rows.length,
      ),
    );
  }

  /** Forgets every id, and keeps its memory. */
  clear(): void {
    this.domains = [];
  }

  /** Makes a cell for each key of the batch, unless that takes too many. */
  private cover(columns: readonly Vector[], count: number): boolean {
    const before = this.domains;
    const domains: Domain[] = [];
    this.domains = [];
    for (const [at, column] of columns.entries()) {
      const domain = domainOf(column, before[at]);
      if (!domain) return false;
      domains.push(domain);
    }
    if (domains.some((domain, at) => domain !== before[at])) {
      const cells = domains.reduce((product, { size }) => product * (size + 1), 1);
      if (cells > Math.min(MOST_CELLS, CELLS_PER_ROW * count)) return false;
      if (!this.known || cells > this.known.length)
        this.known = taskArray<Int32Array>(Int32Array, Math.ceil(1.5 * cells));
      this.known.fill(UNKNOWN, 0, cells);
    }
    this.domains = domains;
    return true;
  }
}
