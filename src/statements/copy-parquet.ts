/** COPY TO in the format parquet. Workers encode a row group at a time, and the footer follows the last. */
import { dense } from '../exec/batches.ts';
import { mapInOrder } from '../runtime/in-order.ts';
import { nullColumn } from '../storage/constant-columns.ts';
import { FileFramer, type FileColumn, type RowGroup } from '../storage/parquet/file.ts';
import { chooseForm } from '../storage/parquet/forms.ts';
import { nanRowsOf } from '../storage/parquet/nan-rows.ts';
import { encodeRowGroup, inRowGroups } from '../storage/segment/row-group.ts';
import { formatDecimals } from '../types/decimal-text.ts';
import { SqlError } from '../types/errors.ts';
import { textFormatter } from '../types/forms.ts';
import { needsCatalog, T, type Field } from '../types/sql-type.ts';
import { plainBytes } from '../types/vector-ops.ts';
import { valuesOf, vectorOf, type Batch, type Vector } from '../types/vector.ts';
import type { CopyProgress, Result, StatementContext } from './context.ts';

/** So many row groups are encoded at once. */
const PARALLEL_GROUPS = 3;

interface ExportedColumn extends FileColumn {
  /** Parquet has no type for its values, so they are written as the text that the session prints. */
  readonly isPrinted: boolean;
}

function exportedColumn({ name, type }: Field): ExportedColumn {
  const form = needsCatalog(type) ? 'printed' : chooseForm(type, nullColumn(type, 1));
  const isPrinted = form === 'printed';
  return isPrinted || form === 'text'
    ? { name, type: T.text, form: 'text', isPrinted }
    : { name, type, form, isPrinted };
}

/** Readers of Parquet find a column by its name. */
export function checkParquetColumns(columns: readonly Field[]): void {
  if (columns.length === 0) throw new SqlError('0A000', 'COPY in PARQUET mode needs at least one column');
  const names = new Set<string>();
  const repeated = columns.find(({ name }) => names.size === names.add(name).size);
  if (repeated) {
    const hint = 'The columns of a Parquet file need distinct names. Give them aliases.';
    throw new SqlError('42701', `column "${repeated.name}" specified more than once`, { hint });
  }
}

function converter({ columns, format }: Result, exported: readonly ExportedColumn[]): (batch: Batch) => Batch {
  const converters = columns.map(({ type }, at) => {
    const print = textFormatter(type, format);
    return (vector: Vector): Vector => {
      // A few rows must not hold on to the dictionary of a whole block.
      if (vector.kind === 'dictionary' && vector.dictionary.length > vector.length) vector = plainBytes(vector);
      if (!exported[at].isPrinted) return vector;
      if (vector.kind === 'decimal') return formatDecimals(vector);
      return vectorOf(
        valuesOf(vector, type).map((value) => (value === null ? null : print(value))),
        T.text,
      );
    };
  });
  return ({ length, columns: vectors }) => ({ length, columns: vectors.map((vector, at) => converters[at](vector)) });
}

async function* exportedBatches(result: Result, columns: readonly ExportedColumn[]): AsyncIterable<Batch> {
  const convert = converter(result, columns);
  for await (const selection of result.batches) {
    yield convert(dense(selection));
    await result.interrupt.yieldIfDue();
  }
}

/** Gives the bytes of the file in order. */
async function* fileOf(
  columns: readonly FileColumn[],
  groups: AsyncIterable<RowGroup>,
  progress: CopyProgress,
): AsyncIterable<Uint8Array> {
  const framer = new FileFramer(columns);
  yield framer.start;
  for await (const group of groups) {
    yield* framer.add(group).parts;
    progress.rows += group.rows;
  }
  yield framer.end({});
}

export async function copyToParquet(result: Result, context: StatementContext, progress: CopyProgress): Promise<void> {
  const columns = result.columns.map(exportedColumn);
  const withNaN = new Set<string>();
  const groups = mapInOrder(inRowGroups(exportedBatches(result, columns)), PARALLEL_GROUPS, (batch) => {
    for (const [at, column] of columns.entries()) if (nanRowsOf(batch.columns[at], column)) withNaN.add(column.name);
    return context.pool.run(encodeRowGroup, { columns, batch });
  });
  await context.copyChannel!.copyFileOut(result, fileOf(columns, groups, progress), progress);
  // Some drivers drop a notice that comes in the middle of the data.
  for (const name of withNaN) {
    const message = `NaN in column "${name}" was written as NULL, since a Parquet DECIMAL has no NaN`;
    context.notice({
      severity: 'WARNING',
      code: '01000',
      message,
      hint: 'Cast the column to float8 or text to keep it.',
    });
  }
}
