/**
 * The data and delete files that together hold one version of a table.
 *
 * A segment serves as it is. Rows that are still in the log zone are copied to a file, and so is a segment that other
 * readers would get wrong, such as one from before a column with a default was added. A copy keeps every row in its
 * place, so position deletes apply to both kinds alike.
 */
import type { Pool } from '../../runtime/pool.ts';
import { FileFramer } from '../../storage/parquet/file.ts';
import { encodePositionDeletes, FILE_PATH_FIELD } from '../../storage/parquet/position-deletes.ts';
import { encodeRowGroup, inRowGroups } from '../../storage/segment/row-group.ts';
import { dataKeyOf } from '../../storage/segment/store.ts';
import type { StoredRows } from '../../storage/zones/stored-tablet.ts';
import { blocksOf, type TabletRows, type TableVersion } from '../../storage/zones/table-version.ts';
import { sharedArray } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';
import { metricsOf, type Metrics } from './metrics.ts';
import type { PublishedColumn } from './schema.ts';

export interface StoredFile {
  readonly key: string;
  readonly bytes: number;
}

export interface FileServices {
  readonly pool: Pool;
  /** Stores a new file of the table. */
  readonly put: (bytes: Uint8Array) => Promise<StoredFile>;
  /** The URI of a data file that is stored already, by its identity. */
  readonly uriOfData: (identity: string) => string;
}

export interface WantedFile {
  readonly identity: string;
  readonly rows: number;
  /** Writes it, unless it is a segment. */
  store(services: FileServices): Promise<StoredFile>;
  describe(services: FileServices): Promise<Metrics & { readonly referenced_data_file?: string }>;
}

function servesAsItIs({ tablet }: StoredRows, columns: readonly PublishedColumn[]): boolean {
  const forms = new Map(tablet.entry.segment.columns.map(({ id, form }) => [id, form]));
  return columns.every(({ id, form, backfill }) => (forms.has(id) ? forms.get(id) === form : backfill === undefined));
}

function segmentFile({ tablet, rows }: StoredRows, columns: readonly PublishedColumn[]): WantedFile {
  const key = dataKeyOf(tablet.name);
  return {
    identity: key,
    rows,
    store: async () => ({ key, bytes: tablet.entry.segment.bytes }),
    describe: async () => metricsOf((await tablet.open()).blocks, rows, columns),
  };
}

async function* batchesOf(state: TabletRows, columns: readonly PublishedColumn[]): AsyncIterable<Batch> {
  for (const block of blocksOf(state)) yield { length: block.rows, columns: await block.load(columns, 'past') };
}

function copiedFile(filenode: number, state: TabletRows, columns: readonly PublishedColumn[]): WantedFile {
  const backfilled = columns.filter(({ backfill }) => backfill !== undefined).map(({ id }) => id);
  return {
    identity: `copy of ${filenode}-${state.tablet.id}, ${state.rows} rows, backfilled ${backfilled}`,
    rows: state.rows,
    async store({ pool, put }) {
      const framer = new FileFramer(columns);
      const parts = [framer.start];
      for await (const batch of inRowGroups(batchesOf(state, columns)))
        parts.push(...framer.add(await pool.run(encodeRowGroup, { columns, batch })).parts);
      return put(Buffer.concat([...parts, framer.end({})]));
    },
    describe: async () => ({}),
  };
}

/** A tablet's deletes only grow, so their number tells its versions apart. */
function deleteFile({ deleted }: TabletRows, data: WantedFile): WantedFile {
  return {
    identity: `${deleted.count} deletes from ${data.identity}`,
    rows: deleted.count,
    async store({ pool, put, uriOfData }) {
      const positions = sharedArray(Int32Array, deleted.count);
      let count = 0;
      deleted.forEach((offset) => (positions[count++] = offset));
      return put(await pool.run(encodePositionDeletes, { path: uriOfData(data.identity), positions }));
    },
    async describe({ uriOfData }) {
      const uri = uriOfData(data.identity);
      const bounds = [{ key: FILE_PATH_FIELD, value: Buffer.from(uri) }];
      return { referenced_data_file: uri, lower_bounds: bounds, upper_bounds: bounds };
    },
  };
}

/** The two lists are in the order of Iceberg's numbers for a manifest's content. */
export function wantedFiles(
  filenode: number,
  version: TableVersion,
  columns: readonly PublishedColumn[],
): [data: WantedFile[], deletes: WantedFile[]] {
  const live = version.tablets.filter(({ rows, deleted }) => deleted.count < rows);
  const data = live.map((state) =>
    state.kind === 'stored' && servesAsItIs(state, columns)
      ? segmentFile(state, columns)
      : copiedFile(filenode, state, columns),
  );
  return [data, live.flatMap((state, at) => (state.deleted.count > 0 ? deleteFile(state, data[at]) : []))];
}
