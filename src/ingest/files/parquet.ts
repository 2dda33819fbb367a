/** Parquet files, which state their own types. Memory holds one row group at a time. */
import fs from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { tableFromIPC } from 'apache-arrow';
import { ParquetFile, type RecordBatch } from 'parquet-wasm';
import { cellsOf, sqlTypeOf } from './arrow-cells.ts';
import { isDateType } from './conventions.ts';
import { readEpoch } from './dates.ts';
import type { InputFile } from './input.ts';
import { ImportError, type CellReader, type ReadOptions, type Row, type Source } from './source.ts';

const BATCH_ROWS = 4096;

function unreadable(error: unknown): never {
  throw new ImportError(`it cannot be read as Parquet: ${error instanceof Error ? error.message : error}`);
}

/** The library never returns from a read beyond the end of the file, so a damaged footer must not reach it. */
async function checkFooter(blob: Blob): Promise<void> {
  const tail = Buffer.from(await blob.slice(-8).arrayBuffer());
  if (blob.size < 12 || tail.toString('latin1', 4) !== 'PAR1' || tail.readUInt32LE() > blob.size - 12)
    unreadable('its end is missing or damaged.');
}

async function* rowsOf(parquet: ParquetFile, file: InputFile): AsyncIterable<Row[]> {
  const metadata = parquet.metadata();
  const total = metadata.fileMetadata().numRows();
  let line = 0;
  for (let group = 0; group < metadata.numRowGroups(); group++) {
    const table = await parquet.read({ rowGroups: [group], batchSize: BATCH_ROWS }).catch(unreadable);
    const batches: RecordBatch[] = table.recordBatches();
    table.free();
    for (const batch of batches) {
      for (const { data, numRows } of tableFromIPC(batch.intoIPCStream()).batches) {
        const columns = data.children.map(cellsOf);
        yield Array.from({ length: numRows }, (_, row) => ({ line: ++line, cells: columns.map((cell) => cell(row)) }));
      }
      file.progress = line / total;
    }
  }
}

/** A gzipped file is unpacked to `scratchFile`, since Parquet is read from its end. */
export async function readParquetFile(
  file: InputFile,
  { epoch }: ReadOptions,
  scratchFile: () => string,
): Promise<Source> {
  const path = file.gzipped ? scratchFile() : file.path;
  if (file.gzipped) await pipeline(file.bytes(), fs.createWriteStream(path));
  const blob = await fs.openAsBlob(path);
  await checkFooter(blob);
  const parquet = await ParquetFile.fromFile(blob).catch(unreadable);
  const { fields } = tableFromIPC(parquet.schema().intoIPCStream()).schema;
  const readerFor = (type: string): CellReader => {
    if (epoch && isDateType(type)) return (cell) => readEpoch(cell, epoch) ?? cell;
    // The library gives a UUID as its bytes.
    return type === 'uuid' ? (cell) => cell.replace(/^\\x/, '') : (cell) => cell;
  };
  return {
    unit: 'row',
    named: true,
    columns: fields.map(({ name, type }, position) => ({ name, position, type: sqlTypeOf(type), readerFor })),
    rows: () => rowsOf(parquet, file),
  };
}
