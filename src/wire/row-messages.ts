/** Turns a result into DataRow or CopyData messages: large batches on workers, small ones where they are. */
import type { Result } from '../statements/context.ts';
import { mapInOrder } from '../runtime/in-order.ts';
import { dense, sizeOf, sliceSelection } from '../exec/batches.ts';
import type { Selection, Selections } from '../exec/execution.ts';
import { defineTask, type Pool } from '../runtime/pool.ts';
import type { CopyOptions } from '../formats/copy/options.ts';
import { settingsOf, type FormatContext } from '../types/format-context.ts';
import { encodeCopyRows, encodeDataRows } from './rows/encode.ts';
import { shareBatch } from '../types/shared.ts';
import { layoutOf, needsCatalog, type SqlType } from '../types/sql-type.ts';
import { printsQuickly } from '../formats/text-columns.ts';

/** Fewer values than this take less time to encode than to send to a worker and back. */
const MIN_WORKER_VALUES = 16_384;
/** Bounds one task, and what waits in memory for a slow client. */
export const MAX_SLICE_VALUES = 65_536;

export type RowStyle = { readonly binary: readonly boolean[] } | { readonly copy: CopyOptions };

interface RowsToEncode {
  readonly batch: Selection;
  readonly types: readonly SqlType[];
  readonly style: RowStyle;
  readonly format: FormatContext;
}

interface Encoded {
  readonly bytes: Uint8Array;
  readonly rows: number;
}

function encode({ batch, types, style, format }: RowsToEncode): Encoded {
  const bytes =
    'copy' in style
      ? encodeCopyRows(dense(batch), types, style.copy, format)
      : encodeDataRows(batch, types, style.binary, format);
  return { bytes, rows: sizeOf(batch) };
}

export const encodeRowsTask = defineTask('encodeRows', encode);

/** Boxed values cost as much to copy to another thread as to print. */
function staysHere(type: SqlType): boolean {
  return layoutOf(type) === 'boxed' || needsCatalog(type);
}

async function* slicesOf(batches: Result['batches'], maxRows: number): Selections {
  for await (const batch of batches) {
    const rows = sizeOf(batch);
    const size = Math.ceil(rows / Math.ceil(rows / maxRows));
    for (let at = 0; at < rows; at += size) yield sliceSelection(batch, at, Math.min(at + size, rows));
  }
}

export function rowMessages({ columns, batches, format }: Result, style: RowStyle, pool: Pool): AsyncIterable<Encoded> {
  const types = columns.map(({ type }) => type);
  const slices = slicesOf(batches, Math.ceil(MAX_SLICE_VALUES / (types.length + 1)));
  const isQuick = !('copy' in style) && types.every(printsQuickly);
  return mapInOrder(slices, pool.size + 1, (batch) =>
    isQuick || sizeOf(batch) * types.length < MIN_WORKER_VALUES || types.some(staysHere)
      ? encode({ batch, types, style, format })
      : pool.run(encodeRowsTask, { batch: shareBatch(dense(batch)), types, style, format: settingsOf(format) }),
  );
}
