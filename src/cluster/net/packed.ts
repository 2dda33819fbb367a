/** Batches as they travel to and from fragments, in the encoding that the log and the spill files use. */
import { decodeBatch, encodeBatch } from '../../storage/batch-codec.ts';
import { totalLength } from '../../storage/log/frame.ts';
import { sharedArray } from '../../types/shared.ts';
import type { Batch } from '../../types/vector.ts';

/** What a batch has besides its columns stays as it is. */
export type Packed<Rows extends Batch> = Omit<Rows, 'columns'> & { readonly parts: readonly Uint8Array[] };

export function pack<Rows extends Batch>({ columns, ...rest }: Rows): Packed<Rows> {
  return { ...rest, parts: encodeBatch({ length: rest.length, columns }) };
}

/** The vectors lie in memory that workers can share. */
export function unpack<Rows extends Batch>({ parts, ...rest }: Packed<Rows>): Rows {
  const bytes = sharedArray<Uint8Array>(Uint8Array, totalLength(parts));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return { ...rest, columns: decodeBatch(bytes).columns } as unknown as Rows;
}
