/** Iceberg's position delete file: a Parquet file that lists the deleted rows of one data file. */
import { defineTask } from '../../runtime/pool.ts';
import { intsToLongs } from '../../types/longs.ts';
import { T } from '../../types/sql-type.ts';
import { constantVector, fixedVector } from '../../types/vector.ts';
import { ZSTD } from './compression.ts';
import { encodePages } from './encode-pages.ts';
import { assembleFile, type FileColumn } from './file.ts';
import { FORMS } from './forms.ts';
import { chunkOf, withoutLevels } from './pages.ts';

export const FILE_PATH_FIELD = 2_147_483_546;

const COLUMNS: readonly FileColumn[] = [
  { id: FILE_PATH_FIELD, name: 'file_path', type: T.text, form: 'text', isRequired: true },
  { id: 2_147_483_545, name: 'pos', type: T.int8, form: 'int8', isRequired: true },
];

/** There is at least one position. */
export const encodePositionDeletes = defineTask(
  'encode-position-deletes',
  ({ path, positions }: { path: string; positions: Int32Array }): Uint8Array => {
    const vectors = [constantVector(path, T.text, positions.length), fixedVector(intsToLongs(positions.toSorted()))];
    const chunks = vectors.map((vector, at) =>
      chunkOf(encodePages(vector, FORMS[COLUMNS[at].form].physical, true).map(withoutLevels), ZSTD),
    );
    return assembleFile(COLUMNS, [{ rows: positions.length, chunks }], {}).bytes;
  },
);
