/** Finds the executions of one prepared statement that a client has sent in a row, as drivers do for a batch. */
import { ColumnBuilder } from '../formats/copy/column-builder.ts';
import { unlessRefused } from '../types/errors.ts';
import type { FormatContext } from '../types/format-context.ts';
import type { SqlType } from '../types/sql-type.ts';
import { checkUtf8 } from '../types/utf8.ts';
import type { Batch } from '../types/vector.ts';
import { decodeMessage, type Bind, type Frame, type Message } from './frontend.ts';

const MAX_EXECUTIONS = 4096;

/** This is a Bind of the unnamed portal, perhaps its Describe, and its Execute. */
export interface PipelinedExecution {
  readonly bind: Bind;
  readonly isDescribed: boolean;
}

interface Pipeline {
  readonly executions: readonly PipelinedExecution[];
  /** These are all the frames that were taken, of which the first `used` belong to the executions. */
  readonly frames: readonly Frame[];
  readonly used: number;
}

/** `poll` gives the frames after `first` that have arrived. A malformed one ends the pipeline, and is left to fail. */
export function readPipeline(first: Frame, poll: () => Frame | undefined): Pipeline {
  const frames = [first];
  const executions: PipelinedExecution[] = [];
  const decoded = (frame: Frame | undefined): Message | undefined => frame && unlessRefused(() => decodeMessage(frame));
  const next = (): Message | undefined => {
    const frame = unlessRefused(poll);
    if (frame) frames.push(frame);
    return frame && 'BDE'.includes(frame.type) ? decoded(frame) : undefined;
  };
  let used = 0;
  for (let bind = decoded(first); bind?.kind === 'bind' && bind.portal === ''; bind = next()) {
    if (bind.statement !== (executions.at(0)?.bind ?? bind).statement) break;
    let message = next();
    const isDescribed = message?.kind === 'describe' && message.target === 'portal' && message.name === '';
    if (isDescribed) message = next();
    if (message?.kind !== 'execute' || message.portal !== '') break;
    used = frames.length;
    if (executions.push({ bind, isDescribed }) === MAX_EXECUTIONS) break;
  }
  return { executions, frames, used };
}

function isWellFormed({ parameters, parameterFormats: formats }: Bind, count: number): boolean {
  return (
    parameters.length === count &&
    (formats.length <= 1 || formats.length === count) &&
    formats.every((code) => code <= 1)
  );
}

/** Gives a column for each parameter, or undefined if any message or value is at fault. */
export function parameterColumns(
  executions: readonly PipelinedExecution[],
  types: readonly SqlType[],
  format: FormatContext,
): Batch | undefined {
  if (!executions.every(({ bind }) => isWellFormed(bind, types.length))) return undefined;
  const columnOf = (type: SqlType, at: number): Batch['columns'][number] => {
    const column = new ColumnBuilder(type, executions.length, format);
    executions.forEach(({ bind: { parameters, parameterFormats: formats } }, row) => {
      const bytes = parameters[at];
      if (bytes === null) return column.setNull(row);
      if (formats[formats.length > 1 ? at : 0] === 1)
        return column.setBinary(
          row,
          bytes,
          new DataView(bytes.buffer, bytes.byteOffset, bytes.length),
          0,
          bytes.length,
        );
      checkUtf8(bytes);
      column.setText(row, bytes, 0, bytes.length);
    });
    return column.finish();
  };
  return unlessRefused(() => ({ length: executions.length, columns: types.map(columnOf) }));
}
