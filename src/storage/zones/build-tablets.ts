/** The worker tasks behind flushes and the staging of large transactions, and the index runs of merges. */
import type { Index, Table } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { sharedArray } from '../../types/shared.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import { wordsOf, type Vector } from '../../types/vector.ts';
import { buildRun } from '../index/build-run.ts';
import type { BuiltRun } from '../index/run-format.ts';
import type { AssembledSegment } from '../segment/assemble.ts';
import { buildSegments, type BuildInput } from '../segment/build.ts';
import { storedIndexes } from './stored-indexes.ts';
import { keyPositions, keysOf } from './unique-keys.ts';

export interface TabletsInput extends Pick<BuildInput, 'sources' | 'keepColumns' | 'dataKey'> {
  readonly table: Table;
}

export interface BuiltTablet {
  readonly segment: AssembledSegment;
  readonly runs: readonly (readonly [index: number, run: BuiltRun])[];
}

export interface BuiltTablets {
  readonly tablets: readonly BuiltTablet[];
  /** As in `Move`, for all sources end to end. */
  readonly starts: readonly number[];
  readonly places: Int32Array;
}

/** Then a segment's rows are in the index's order already, and those of equal keys in the order of their writing. */
function followsLayout({ layout: { seriesKey, timeColumn } }: Table, { keys }: Index): boolean {
  return [...seriesKey, timeColumn].every((column, at) => column !== undefined && keys[at]?.column === column);
}

interface IndexedRows {
  readonly table: Table;
  readonly index: Index;
  /** The index's columns of all sources, end to end. */
  readonly batches: readonly (readonly Vector[])[];
}

/**
 * `segments` has the `sourceRows` of each. Equal keys go in the order that their rows were written, so that a unique
 * index's run keeps the newest.
 */
function buildRuns(
  { table, index, batches }: IndexedRows,
  segments: readonly Int32Array[],
  { starts, places }: Omit<BuiltTablets, 'tablets'>,
): BuiltRun[] {
  const columns = index.keys.map((_, at) => concatVectors(batches.map((vectors) => vectors[at])));
  const runs: BuiltRun[] = [];
  for (const [at, sourceRows] of segments.entries()) {
    const rows = followsLayout(table, index) ? sourceRows : sourceRows.toSorted();
    const rowIds = new BigInt64Array(rows.length);
    const words = wordsOf(rowIds);
    for (let i = 0; i < rows.length; i++) words[2 * i] = places[rows[i]] - starts[at];
    const taken = columns.map((column) => takeVector(column, rows));
    runs.push(buildRun({ keys: keysOf(table, index, taken), rowIds }, index.unique));
  }
  return runs;
}

export const buildTablets = defineTask('build-tablets', async (input: TabletsInput): Promise<BuiltTablets> => {
  const { table, sources } = input;
  const segments = await buildSegments.run({
    ...input,
    zone: 'pre-shared',
    columns: table.columns,
    layout: table.layout,
  });
  if (segments.length === 0) return { tablets: [], starts: [], places: new Int32Array() };
  const rows = sources.reduce((sum, { batch }) => sum + batch.length, 0);
  const places = sharedArray(Int32Array, rows).fill(-1);
  const starts: number[] = [];
  let place = 0;
  for (const { sourceRows } of segments) {
    starts.push(place);
    for (let i = 0; i < sourceRows.length; i++) places[sourceRows[i]] = place++;
  }
  const runs = new Map<number, BuiltRun[]>();
  for (const index of storedIndexes(table)) {
    const batches = sources.map(({ batch }) => keyPositions(table, index).map((at) => batch.columns[at]));
    const sourceRows = segments.map((segment) => segment.sourceRows);
    runs.set(index.oid, buildRuns({ table, index, batches }, sourceRows, { starts, places }));
  }
  const tablets = segments.map((segment, at) => ({
    segment,
    runs: Array.from(runs, ([index, built]) => [index, built[at]] as const),
  }));
  return { tablets, starts, places };
});

/** The run of a merged segment of so many rows. */
export const buildMergedRun = defineTask(
  'build-merged-run',
  ({ places, rows, ...indexed }: IndexedRows & { places: Int32Array; rows: number }): BuiltRun => {
    const sourceRows = new Int32Array(rows);
    for (let row = 0; row < places.length; row++) if (places[row] >= 0) sourceRows[places[row]] = row;
    return buildRuns(indexed, [sourceRows], { starts: [0], places })[0];
  },
);
