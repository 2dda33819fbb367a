import type { JoinKey } from '../../planner/plan.ts';
import { BATCH_ROWS, type Vector } from '../../types/vector.ts';
import { groupRows, type GroupedRows } from '../hash/groups.ts';
import { DirectKeys } from '../hash/direct-keys.ts';
import { KeyTable } from '../hash/key-table.ts';
import { grown } from '../hash/grow.ts';

/** Room is made at once for a key in each row, up to this many. */
const MOST_RESERVED_KEYS = 2 ** 17;

interface Pairs {
  readonly probe: Int32Array;
  readonly build: Int32Array;
}

/** Probe row i is to be paired with `rows[starts[list], ends[list])`, where `list` is `lists[i]`, or with none if that is -1. */
export interface Candidates {
  readonly lists: Int32Array;
  readonly starts: Int32Array;
  readonly ends: Int32Array;
  readonly rows: Int32Array;
}

/** The build side's rows by key. With no keys, all rows are in one group and the join is a nested loop. */
export class JoinTable {
  private readonly table: KeyTable | DirectKeys;
  private rowIds = new Int32Array(0);
  private rows = 0;
  private listed: GroupedRows | undefined;

  /** `loneKey` has the values of the only key, if they are at hand. */
  constructor(
    private readonly keys: readonly JoinKey[],
    rows: number,
    loneKey: Vector | undefined,
  ) {
    const direct = loneKey && !keys[0].nullsEqual && DirectKeys.covering(loneKey, keys[0].left.type);
    this.table = direct || new KeyTable(keys.map(({ left }) => left.type));
    if (this.table instanceof KeyTable) this.table.reserve(Math.min(rows, MOST_RESERVED_KEYS));
  }

  get bytes(): number {
    return this.table.bytes + 3 * this.rowIds.byteLength;
  }

  get groups(): number {
    return this.table.size;
  }

  /** Each build row's group, or -1 where a NULL key keeps it from matching. */
  get ids(): Int32Array {
    return this.rowIds.subarray(0, this.rows);
  }

  /** It is read only after the last `add`. */
  get grouped(): GroupedRows {
    return (this.listed ??= groupRows(this.ids, this.groups));
  }

  add(vectors: readonly Vector[], count: number): void {
    this.rowIds = grown(this.rowIds, this.rows + count);
    this.rowIds.set(this.withoutNulls(this.table.insert(vectors, count), vectors), this.rows);
    this.rows += count;
  }

  /** Each probe row's group, or -1. */
  find(vectors: readonly Vector[], count: number): Int32Array {
    return this.withoutNulls(this.table.find(vectors, count), vectors);
  }

  /** All the rows of each probe row's group. */
  candidatesFor(ids: Int32Array): Candidates {
    const { starts, rows } = this.grouped;
    return { lists: ids, starts, ends: starts.subarray(1), rows };
  }

  /** Pairs each probe row with its candidates, a batch at a time. A row's pairs stop once it is `settled`. */
  *pairs(candidates: Candidates, settled?: Uint8Array): Generator<Pairs> {
    const { lists: ids, rows } = candidates;
    const position = { row: 0, match: 0 };
    const capacity = rows.length <= this.groups && ids.length <= BATCH_ROWS ? ids.length : BATCH_ROWS;
    while (position.row < ids.length) {
      const pairs = { probe: new Int32Array(capacity), build: new Int32Array(capacity) };
      if (settled?.[position.row]) Object.assign(position, { row: position.row + 1, match: 0 });
      const size = fillPairs(pairs, candidates, position);
      if (size > 0) yield { probe: pairs.probe.subarray(0, size), build: pairs.build.subarray(0, size) };
    }
  }

  private withoutNulls(ids: Int32Array, vectors: readonly Vector[]): Int32Array {
    vectors.forEach(({ nulls }, key) => {
      if (!nulls || this.keys[key].nullsEqual) return;
      for (let row = 0; row < ids.length; row++) if (nulls[row]) ids[row] = -1;
    });
    return ids;
  }
}

function fillPairs(
  { probe, build }: Pairs,
  { lists: ids, starts, ends, rows }: Candidates,
  position: { row: number; match: number },
): number {
  let { row, match } = position;
  let size = 0;
  for (; row < ids.length; row++, match = 0) {
    const id = ids[row];
    if (id < 0) continue;
    const start = starts[id];
    const matches = ends[id] - start;
    for (; match < matches && size < probe.length; match++, size++) {
      probe[size] = row;
      build[size] = rows[start + match];
    }
    if (match < matches) break;
  }
  position.row = row;
  position.match = match;
  return size;
}
