/** What a session needs of the front end that it serves. */
import type { ResultColumn } from '../planner/binder/index.ts';
import type { Interrupt } from '../runtime/interrupt.ts';
import type { CopyOptions, CopyTarget } from '../formats/copy/options.ts';
import type { SqlError } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { Batch } from '../types/vector.ts';
import type { SelectionSource } from './cursor.ts';
import type { Backend, CopyProgress, Notice } from '../statements/context.ts';

export interface Result {
  readonly columns: readonly ResultColumn[];
  readonly batches: SelectionSource;
  readonly format: FormatContext;
  /** Ends any wait for the client. */
  readonly interrupt: Interrupt;
}

/** `binary` says for each column whether its binary form was asked for; text where absent. */
export interface Client {
  readonly peer: Backend['client'];
  /** Comes before the rows of each statement that `Session.run` runs. */
  describe(columns: readonly ResultColumn[], binary: readonly boolean[]): void;
  /** Takes every batch, at the client's pace, and resolves to the number of rows. */
  rows(result: Result, binary: readonly boolean[]): Promise<number>;
  /** Takes a whole result without waiting, or declines it. */
  fewRows?(columns: Result['columns'], batch: Batch, format: FormatContext, binary: readonly boolean[]): boolean;
  /** Without a tag, there was no statement. */
  complete(tag: string | undefined): void;
  copyIn(target: CopyTarget, interrupt: Interrupt): AsyncIterable<Uint8Array>;
  /** Counts what it sends in `progress`. */
  copyOut(result: Result, options: CopyOptions, progress: CopyProgress): Promise<void>;
  notice(notice: Notice): void;
  /** The server has ended the session. The front end still closes it, once its current step is over. */
  hangUp(reason: SqlError): void;
}
