import type { JoinKey } from '../../planner/plan.ts';
import { BATCH_ROWS, type Vector } from '../../types/vector.ts';
import { groupRows, type GroupedRows } from '../hash/groups.ts';
import { KeyTable } from '../hash/key-table.ts';
import { grown } from '../hash/grow.ts';

/** Room is made at once for a key in each row, up to this many. */
const MOST_RESERVED_KEYS = 2 ** 17;

interface Pairs {
  readonly probe: Int32Array;
  readonly build: Int32Array;
}

/** The build side's rows by key. With no keys, all rows are in one group and the join is a nested loop. */
export class JoinTable {
  private readonly table: KeyTable;
  private rowIds = new Int32Array(0);
  private rows = 0;
  private grouped: GroupedRows | undefined;

  constructor(
    private readonly keys: readonly JoinKey[],
    rows: number,
  ) {
    this.table = new KeyTable(keys.map(({ left }) => left.type));
    this.table.reserve(Math.min(rows, MOST_RESERVED_KEYS));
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

  add(vectors: readonly Vector[], count: number): void {
    this.rowIds = grown(this.rowIds, this.rows + count);
    this.rowIds.set(this.withoutNulls(this.table.insert(vectors, count), vectors), this.rows);
    this.rows += count;
  }

  /** Each probe row's group, or -1. */
  find(vectors: readonly Vector[], count: number): Int32Array {
    return this.withoutNulls(this.table.find(vectors, count), vectors);
  }

  /** Pairs each probe row with the rows of its group, a batch at a time. A row's pairs stop once it is `settled`. */
  *pairs(ids: Int32Array, settled?: Uint8Array): Generator<Pairs> {
    const { starts, rows } = (this.grouped ??= groupRows(this.ids, this.groups));
    const position = { row: 0, match: 0 };
    const capacity = rows.length <= this.groups && ids.length <= BATCH_ROWS ? ids.length : BATCH_ROWS;
    while (position.row < ids.length) {
      const pairs = { probe: new Int32Array(capacity), build: new Int32Array(capacity) };
      if (settled?.[position.row]) Object.assign(position, { row: position.row + 1, match: 0 });
      const size = fillPairs(pairs, ids, starts, rows, position);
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
  ids: Int32Array,
  starts: Int32Array,
  rows: Int32Array,
  position: { row: number; match: number },
): number {
  let { row, match } = position;
  let size = 0;
  for (; row < ids.length; row++, match = 0) {
    const id = ids[row];
    if (id < 0) continue;
    const start = starts[id];
    const matches = starts[id + 1] - start;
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
