/** Writes samples, and the series that are new among them. */
import { LRUCache } from 'lru-cache';
import type { Table } from '../../catalog/objects.ts';
import type { StatementContext } from '../../statements/context.ts';
import type { TableSnapshot } from '../../storage/block.ts';
import { everyRow } from '../../storage/index/keys.ts';
import { memoized } from '../../types/memoized.ts';
import { batchBytes, sliceBatch, takeArray, takeBatch } from '../../types/vector-ops.ts';
import { fixedVector, wordsOf, type Batch, type FixedVector } from '../../types/vector.ts';
import type { Body } from '../bodies.ts';
import { writeOrReject } from '../dead-letters.ts';
import { mergeInto, type FixedTable } from '../fixed-tables.ts';
import { retrying } from '../writing.ts';
import { FINGERPRINT_WORDS, newSeed, SeriesIds } from './fingerprints.ts';
import { decodeWriteTask, describeSeriesTask, type DescribedSeries } from './remote-write.ts';
import { plusDropped, type Dropped, type Samples } from './samples.ts';
import { lockSampleTables } from './tables.ts';

/** The ids of so many series take 112 MB. */
const MAX_KNOWN_SERIES = 4_000_000;
/** Forgetting them now and then drops the series that have ended, and mends any that were deleted unnoticed. */
const KNOWN_FOR_MS = 3_600_000;
const MAX_DATABASES = 64;

export interface Written {
  readonly dropped: Dropped | undefined;
  /** To be called once the transaction has committed. */
  remember(): void;
}

/** Gives the series at these positions of a request. */
type Describe = (positions: readonly number[]) => Promise<DescribedSeries>;

interface RowCounts {
  readonly live: number;
  readonly deleted: number;
}

interface Known {
  readonly ids: SeriesIds;
  /** The table of series has had at least so many live rows, and had so many deleted ones when it was last seen. */
  live: number;
  deleted: number;
}

const countsOf = memoized(({ rows, parts }: TableSnapshot): RowCounts => {
  const flags = parts.flatMap(({ blocks }) => blocks.flatMap(({ hidden }) => (hidden ? [hidden] : [])));
  const deleted = flags.reduce((total, hidden) => hidden.reduce((sum, flag) => sum + flag, total), 0);
  return { live: rows - deleted, deleted };
});

/** As they are now, with what the transaction has written. */
function countRows(table: Table, context: StatementContext): RowCounts {
  context.refreshStatement();
  const counts = countsOf(context.statement.read(table));
  context.refreshStatement();
  return counts;
}

/** Stores the rows that are not there yet, and returns the id of each. One whose id is another's tries the next. */
async function registerSeries(series: FixedTable, rows: Batch, context: StatementContext): Promise<BigInt64Array> {
  const ids = (rows.columns[0] as FixedVector<BigInt64Array>).values.slice();
  for (let left = everyRow(rows.length); left.length > 0;) {
    const columns = takeBatch(rows, left).columns.with(0, fixedVector(takeArray(ids, left)));
    left = takeArray(
      left,
      Int32Array.from(await mergeInto(series, { length: left.length, columns }, 'nothing', context)),
    );
    for (const row of left) ids[row]++;
  }
  return ids;
}

/** One for a server. It remembers the ids of the series that it has seen stored. */
export class SampleWriter {
  readonly seed = newSeed();
  /** By the filenode of a table of series. */
  private readonly known = new LRUCache<number, Known>({
    max: MAX_DATABASES,
    ttl: KNOWN_FOR_MS,
  });

  async remoteWrite(body: Body, context: StatementContext): Promise<Written> {
    const { pool, interrupt } = context;
    const { spans, ...samples } = await interrupt.race(pool.run(decodeWriteTask, { body, seed: this.seed }));
    const describe: Describe = (positions) => {
      const wanted = Int32Array.from(positions.flatMap((at) => [spans[2 * at], spans[2 * at + 1]]));
      return interrupt.race(pool.run(describeSeriesTask, { body, spans: wanted }));
    };
    return this.write(samples, describe, context);
  }

  write(samples: Samples, describe: Describe, context: StatementContext): Promise<Written> {
    return retrying(context, async () => {
      const { series, points } = await lockSampleTables(context);
      const known = this.knownIn(series.table, context);
      const { fingerprints } = samples;
      const ids = new BigInt64Array(fingerprints.length / FINGERPRINT_WORDS);
      const unknown = known.ids.find(fingerprints, wordsOf(ids));
      const invalid = new Map<number, string>();
      let added: number[] = [];
      let { live } = known;
      if (unknown.length > 0) {
        const described = await describe(unknown);
        context.memory.reserve(batchBytes(described.rows));
        for (const [at, reason] of described.invalid) invalid.set(unknown[at], reason);
        added = unknown.filter((position) => !invalid.has(position));
        const given = await registerSeries(series, described.rows, context);
        added.forEach((position, at) => (ids[position] = given[at]));
        ({ live } = countRows(series.table, context));
      }
      const dropped = await writePoints(points, samples, ids, invalid, context);
      const remember = (): void => {
        known.ids.add(fingerprints, wordsOf(ids), added);
        known.live = Math.max(known.live, live);
      };
      return { dropped, remember };
    });
  }

  /** All is forgotten when rows have been deleted or updated, so that a series which has gone is stored again. */
  private knownIn(table: Table, context: StatementContext): Known {
    const counts = countRows(table, context);
    let known = this.known.get(table.filenode);
    if (!known || counts.live < known.live || counts.deleted > known.deleted || known.ids.size > MAX_KNOWN_SERIES)
      this.known.set(table.filenode, (known = { ids: new SeriesIds(), ...counts }));
    return Object.assign(known, counts);
  }
}

/** `invalid` has the reason for each series whose samples are left out. */
async function writePoints(
  points: FixedTable,
  samples: Samples,
  ids: BigInt64Array,
  invalid: ReadonlyMap<number, string>,
  context: StatementContext,
): Promise<Dropped | undefined> {
  const { series, times, values } = samples;
  let { dropped } = samples;
  let rows: Batch = { length: series.length, columns: [fixedVector(takeArray(ids, series)), times, values] };
  context.memory.reserve(batchBytes(rows));
  if (invalid.size > 0) {
    const valid = everyRow(rows.length).filter((row) => !invalid.has(series[row]));
    dropped = plusDropped(dropped, rows.length - valid.length, [...invalid.values()][0]);
    rows = takeBatch(rows, valid);
  }
  await writeOrReject(
    context,
    rows.length,
    async (start, end) => void (await mergeInto(points, sliceBatch(rows, start, end), 'values', context)),
    (_, { message }) => (dropped = plusDropped(dropped, 1, message)),
  );
  return dropped;
}
