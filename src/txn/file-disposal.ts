import type { StoredFiles } from '../storage/zones/stored-tablet.ts';

/** The rows of `replaced` files live on in others. Those of `discarded` ones were dropped or deleted. */
export type FileFate = 'replaced' | 'discarded';

/** Takes the files that no table names any more, and deletes each once no snapshot can read it. */
export interface FileDisposal {
  /** Takes files that the last record took out of their table. */
  retire(files: readonly StoredFiles[], fate: FileFate): void;
  /** Takes objects that the state after the last record does not need. */
  retireObjects(keys: readonly string[]): void;
  /** Takes files that no record will name. Another writer may still be looking for keys in them. */
  abandon(files: readonly StoredFiles[]): void;
}
