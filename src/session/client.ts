/** What a connection needs of the front end that it serves. */
import type { ResultColumn } from '../planner/binder/index.ts';
import type { CopyChannel, Result } from '../statements/context.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Batch } from '../types/vector.ts';
import type { Observer } from './session.ts';

/** `binary` says for each column whether its binary form was asked for; text where absent. */
export interface Client extends Observer, CopyChannel {
  /** Comes before the rows of each statement that `Connection.run` runs. */
  describe(columns: readonly ResultColumn[], binary: readonly boolean[]): void;
  /** Takes every batch, at the client's pace, and resolves to the number of rows. */
  rows(result: Result, binary: readonly boolean[]): Promise<number>;
  /** Takes a whole result without waiting, or declines it. */
  fewRows?(columns: Result['columns'], batch: Batch, format: FormatContext, binary: readonly boolean[]): boolean;
  /** Without a tag, there was no statement. */
  complete(tag: string | undefined): void;
}
