/** The worker tasks behind flushes and the staging of large transactions, and the index runs of merges. */
import type { Index, Table } from '../../catalog/objects.ts';
import { defineTask, type Pool } from '../../runtime/pool.ts';
import { allEnded, quietly } from '../../runtime/promises.ts';
import { shareArray } from '../../types/shared.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import type { Vector } from '../../types/vector.ts';
import { buildMemberRun, buildRun } from '../index/build-run.ts';
import type { BuiltRun } from '../index/run-format.ts';
import type { Arrangement } from '../segment/arrange.ts';
import type { AssembledSegment } from '../segment/assemble.ts';
import { arrangeSources, buildSegments, type BuildInput } from '../segment/build.ts';
import { indexesMembers, storedIndexes } from './stored-indexes.ts';
import { keyPositions, keysOf } from './unique-keys.ts';

interface TabletsInput extends Pick<BuildInput, 'sources' | 'keepColumns' | 'dataKey'> {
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
    if (indexesMembers(table, index)) return buildMemberRun(taken[0]);
    return buildRun(keysOf(table, index, taken), index.unique ? sourceRows : undefined);
  });
}

function notePlaces(sourceRows: Int32Array, first: number, places: Int32Array): void {
  for (let i = 0; i < sourceRows.length; i++) places[sourceRows[i]] = first + i;
}

export const arrangeRows = defineTask('arrange-rows', (input: BuildInput): Arrangement[] =>
  arrangeSources(input).map((arrangement) => ({ ...arrangement, rows: shareArray(arrangement.rows) })),
);

/** Gives tablets that have no runs yet. */
export const encodeRows = defineTask('encode-rows', (input: BuildInput): BuiltTablets => {
  const segments = buildSegments(input);
  const places = new Int32Array(input.sources.reduce((sum, { batch }) => sum + batch.length, 0)).fill(-1);
  const starts: number[] = [];
  let place = 0;
  const tablets = segments.map(({ sourceRows, ...segment }) => {
    starts.push(place);
    notePlaces(sourceRows, place, places);
    place += sourceRows.length;
    return { segment, runs: [] };
  });
  return { tablets, starts, places: shareArray(places) };
});

export const indexRows = defineTask(
  'index-rows',
  ({ segments, ...indexed }: IndexedRows & { segments: readonly Int32Array[] }): BuiltRun[] =>
    buildRuns(indexed, segments),
);

/** Once the rows are arranged, their columns and the runs of each index are built side by side. */
export async function buildTablets(pool: Pool, { table, ...given }: TabletsInput): Promise<BuiltTablets> {
  const input = { ...given, zone: 'pre-shared', columns: table.columns, layout: table.layout } as const;
  const indexes = storedIndexes(table);
  if (indexes.length === 0 || input.sources.length === 0) return pool.run(encodeRows, input);
  const arrangements = await pool.run(arrangeRows, input);
  const segments = arrangements.map(({ rows }) => rows);
  const runsOf = (index: Index): Promise<BuiltRun[]> => {
    const batches = input.sources.map(({ batch }) => keyPositions(table, index).map((at) => batch.columns[at]));
    return pool.run(indexRows, { table, index, batches, segments });
  };
  const indexing = quietly(allEnded(indexes.map(runsOf)));
  const built = await pool.run(encodeRows, { ...input, arrangements });
  const runs = await indexing;
  const tablets = built.tablets.map(({ segment }, at) => ({
    segment,
    runs: indexes.map(({ oid }, index) => [oid, runs[index][at]] as const),
  }));
  return { ...built, tablets };
}

/** The run of a merged segment of so many rows. */
export const buildMergedRun = defineTask(
  'build-merged-run',
  ({ places, rows, ...indexed }: IndexedRows & { places: Int32Array; rows: number }): BuiltRun => {
    const sourceRows = new Int32Array(rows);
    for (let row = 0; row < places.length; row++) if (places[row] >= 0) sourceRows[places[row]] = row;
    return buildRuns(indexed, [sourceRows])[0];
  },
);
