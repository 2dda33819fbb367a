/** The worker tasks behind flushes and the staging of large transactions, and the index runs of merges. */
import type { Index, Table } from '../../catalog/objects.ts';
import { defineTask } from '../../runtime/pool.ts';
import { shareArray } from '../../types/shared.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import type { Vector } from '../../types/vector.ts';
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

interface IndexedRows {
  readonly table: Table;
  readonly index: Index;
  /** The index's columns of all sources, end to end. */
  readonly batches: readonly (readonly Vector[])[];
}

/** `segments` has the `sourceRows` of each. */
function buildRuns({ table, index, batches }: IndexedRows, segments: readonly Int32Array[]): BuiltRun[] {
  const columns = index.keys.map((_, at) => concatVectors(batches.map((vectors) => vectors[at])));
  return segments.map((sourceRows) => {
    const taken = columns.map((column) => takeVector(column, sourceRows));
    return buildRun(keysOf(table, index, taken), index.unique ? sourceRows : undefined);
  });
}

function notePlaces(sourceRows: Int32Array, first: number, places: Int32Array): void {
  for (let i = 0; i < sourceRows.length; i++) places[sourceRows[i]] = first + i;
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
  const places = new Int32Array(rows).fill(-1);
  const starts: number[] = [];
  let place = 0;
  for (const { sourceRows } of segments) {
    starts.push(place);
    notePlaces(sourceRows, place, places);
    place += sourceRows.length;
  }
  const runs = new Map<number, BuiltRun[]>();
  for (const index of storedIndexes(table)) {
    const batches = sources.map(({ batch }) => keyPositions(table, index).map((at) => batch.columns[at]));
    const sourceRows = segments.map((segment) => segment.sourceRows);
    runs.set(index.oid, buildRuns({ table, index, batches }, sourceRows));
  }
  const tablets = segments.map(({ sourceRows: _, ...segment }, at) => ({
    segment,
    runs: Array.from(runs, ([index, built]) => [index, built[at]] as const),
  }));
  return { tablets, starts, places: shareArray(places) };
});

/** The run of a merged segment of so many rows. */
export const buildMergedRun = defineTask(
  'build-merged-run',
  ({ places, rows, ...indexed }: IndexedRows & { places: Int32Array; rows: number }): BuiltRun => {
    const sourceRows = new Int32Array(rows);
    for (let row = 0; row < places.length; row++) if (places[row] >= 0) sourceRows[places[row]] = row;
    return buildRuns(indexed, [sourceRows])[0];
  },
);
