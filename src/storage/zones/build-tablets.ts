/** The worker task behind flushes, compactions and the staging of large transactions. */
import type { Index, Table } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { sharedArray } from '../../types/shared.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import { wordsOf } from '../../types/vector.ts';
import { buildRun } from '../index/build-run.ts';
import type { BuiltRun } from '../index/run-format.ts';
import { buildSegments, type BuildInput, type BuiltSegment } from '../segment/build.ts';
import { storedIndexes } from './stored-indexes.ts';
import { keyPositions, keysOf } from './unique-keys.ts';

export interface TabletsInput extends Pick<BuildInput, 'zone' | 'sources' | 'keepColumns' | 'dataKey'> {
  readonly table: Table;
}

export interface BuiltTablet {
  readonly segment: BuiltSegment;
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

/** Equal keys go in the order that their rows were written, so that a unique index's run keeps the newest. */
function buildRuns(
  { table, sources }: TabletsInput,
  index: Index,
  segments: readonly BuiltSegment[],
  { starts, places }: Omit<BuiltTablets, 'tablets'>,
): BuiltRun[] {
  const columns = keyPositions(table, index).map((at) => concatVectors(sources.map(({ batch }) => batch.columns[at])));
  const runs: BuiltRun[] = [];
  for (const [at, { sourceRows }] of segments.entries()) {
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
  const segments = await buildSegments.run({ ...input, columns: table.columns, layout: table.layout });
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
    runs.set(index.oid, buildRuns(input, index, segments, { starts, places }));
  }
  const tablets = segments.map((segment, at) => ({
    segment,
    runs: Array.from(runs, ([index, built]) => [index, built[at]] as const),
  }));
  return { tablets, starts, places };
});
