/** Parquet files, which state their own types. Memory holds one row group, compressed, and a batch of its rows. */
import fs from 'node:fs';
import { tableFromIPC, type Schema } from 'apache-arrow';
import { ParquetFile, type RecordBatch } from 'parquet-wasm';
import { cellsOf, sqlTypeOf } from './arrow-cells.ts';
import { isDateType } from './conventions.ts';
import { readEpoch } from './dates.ts';
import type { InputFile } from './input.ts';
import { amended, readFooter, unreadable } from './parquet-footer.ts';
import { ImportError, type CellReader, type ReadOptions, type Row, type Source } from './source.ts';

const BATCH_ROWS = 4096;
const BATCH_BYTES = 16 * 2 ** 20;
/** The library has 4 GB of memory in all, and one page may be as large as its row group. */
const MAX_GROUP_BYTES = 2 ** 31;

interface RowGroup {
  readonly rows: number;
  readonly bytes: number;
}

/** A panic in the library is an uncaught exception, and leaves the promise of the call unsettled. */
function guarded<Result>(call: Promise<Result>): Promise<Result> {
  return new Promise<Result>((resolve, reject) => {
    const panic = (): void => reject(new Error('it is damaged, or a row group needs more than 2 GB of memory.'));
    process.once('uncaughtException', panic);
    void call.then(resolve, reject).finally(() => process.off('uncaughtException', panic));
  }).catch(unreadable);
}

async function* rowsOf(parquet: ParquetFile, groups: readonly RowGroup[], file: InputFile): AsyncIterable<Row[]> {
  let line = 0;
  for (const [group, { rows, bytes }] of groups.entries()) {
    if (rows === 0) continue;
    const first = line;
    const batchSize = Math.min(BATCH_ROWS, Math.ceil((rows * BATCH_BYTES) / Math.max(1, bytes)));
    const reader = (await guarded(parquet.stream({ rowGroups: [group], batchSize }))).getReader();
    for (let batch: RecordBatch | undefined; (batch = (await guarded(reader.read())).value);) {
      for (const { data, numRows } of tableFromIPC(batch.intoIPCStream()).batches) {
        const columns = data.children.map(cellsOf);
        yield Array.from({ length: numRows }, (_, row) => ({ line: ++line, cells: columns.map((cell) => cell(row)) }));
      }
      file.progress = (group + (line - first) / rows) / groups.length;
    }
    if (line - first !== rows) unreadable(`row group ${group + 1} has ${line - first} of its ${rows} rows.`);
  }
}

function schemaOf(parquet: ParquetFile): Schema {
  return tableFromIPC(parquet.schema().intoIPCStream()).schema;
}

export async function readParquetFile(file: InputFile, path: string, { epoch }: ReadOptions): Promise<Source> {
  const blob = await fs.openAsBlob(path);
  const footer = await readFooter(blob);
  const original = await guarded(ParquetFile.fromFile(blob));
  const groups = original
    .metadata()
    .rowGroups()
    .map((group) => ({ rows: group.numRows(), bytes: group.totalByteSize() }));
  if (groups.some(({ bytes }) => bytes > MAX_GROUP_BYTES))
    throw new ImportError(
      'a row group unpacks to more than the limit of 2 GB. Write the file with smaller row groups.',
    );
  const total = groups.reduce((sum, { rows }) => sum + rows, 0);
  const parquet = await guarded(ParquetFile.fromFile(amended(blob, footer, schemaOf(original), total)));
  const readerFor = (type: string): CellReader => {
    if (epoch && isDateType(type)) return (cell) => readEpoch(cell, epoch) ?? cell;
    // The library gives a UUID as its bytes.
    return type === 'uuid' ? (cell) => cell.replace(/^\\x/, '') : (cell) => cell;
  };
  return {
    unit: 'row',
    named: true,
    columns: schemaOf(parquet).fields.map(({ name, type }, position) => ({
      name,
      position,
      type: sqlTypeOf(type),
      readerFor,
    })),
    rows: () => rowsOf(parquet, groups, file),
  };
}
