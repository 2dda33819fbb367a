/** The worker's part of loading a block: it checks, decrypts and decodes the chunks that were fetched. */
import { defineTask } from '../../runtime/pool.ts';
import type { Vector } from '../../types/vector.ts';
import { checksumFault, type CheckedRange } from '../checksum.ts';
import { decodeChunk } from '../parquet/chunk.ts';
import { asFloatCodes, decodeCodedFloats } from '../parquet/coded-floats.ts';
import { FileCipher, type FileKey } from '../parquet/encryption.ts';
import { codeRepeats } from './dictionary.ts';
import type { StoredColumn } from './meta.ts';
import { cachedForm } from './narrow-ints.ts';

interface FetchedChunk {
  readonly column: StoredColumn;
  /** The column's place in the file. */
  readonly position: number;
  readonly bytes: Uint8Array;
  readonly range: CheckedRange;
  readonly codec: number;
  /** Whether enough of its values repeat for a dictionary. */
  readonly coded: boolean;
  /** Whether floats that repeat may stay as their codes. */
  readonly compact: boolean;
}

interface FetchedBlock {
  readonly rows: number;
  /** The number of its row group. */
  readonly group: number;
  readonly key: FileKey | undefined;
  readonly chunks: readonly FetchedChunk[];
}

function decodeColumn(chunk: FetchedChunk, rows: number): Vector {
  const floats = chunk.compact && decodeCodedFloats(chunk, rows, chunk.column.form);
  if (floats) return asFloatCodes(floats);
  const vector = decodeChunk(chunk, rows, chunk.column, chunk.coded);
  // Format 1 stored uuids without their dictionary.
  return cachedForm(chunk.coded && vector.kind === 'bytes' ? codeRepeats(vector) : vector);
}

export const decodeColumns = defineTask(
  'decode-columns',
  ({ rows, group, key, chunks }: FetchedBlock): Vector[] | { fault: string } => {
    const cipher = key && new FileCipher(key);
    const vectors: Vector[] = [];
    for (const chunk of chunks) {
      const fault = checksumFault(chunk.bytes, chunk.range);
      if (fault) return { fault };
      const bytes = cipher ? cipher.decryptChunk(chunk.bytes, { group, column: chunk.position }) : chunk.bytes;
      if (!bytes) return { fault: `Row group ${group} fails authentication.` };
      vectors.push(decodeColumn({ ...chunk, bytes }, rows));
    }
    return vectors;
  },
);
