/** Decodes the chunks that `CopySplitter` cuts. Pure, so any thread can do it. */
import { SqlError } from '../../types/errors.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { asBuffer, type Batch } from '../../types/vector.ts';
import { ColumnBuilder } from './column-builder.ts';
import { FieldReader, NULL_FIELD } from './fields.ts';
import type { CopyTarget } from './options.ts';
import type { CopyChunk } from './splitter.ts';
import { CR, LF } from '../../types/utf8.ts';
import { badCopyData, copyContext } from './syntax.ts';

function located(error: unknown, where: string): unknown {
  return error instanceof SqlError ? error.with({ where }) : error;
}

function decodeTuples(chunk: CopyChunk, { table, columns }: CopyTarget, builders: readonly ColumnBuilder[]): void {
  const bytes = asBuffer(chunk.bytes);
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let row = 0;
  let column = 0;
  try {
    for (let at = 0; row < chunk.rows; row++) {
      at += 2;
      for (column = 0; column < builders.length; column++) {
        const length = view.getInt32(at);
        at += 4;
        if (length < 0) {
          builders[column].setNull(row);
        } else {
          builders[column].setBinary(row, bytes, view, at, length);
          at += length;
        }
      }
    }
  } catch (error) {
    throw located(error, copyContext(table, chunk.firstLine + row, columns[column].name));
  }
}

class LineDecoder {
  private readonly bytes: Buffer;
  private readonly fields: FieldReader;
  private readonly forceNull: boolean[];
  private readonly forceNotNull: boolean[];
  private linesRead = 0;

  constructor(
    private readonly chunk: CopyChunk,
    private readonly target: CopyTarget,
  ) {
    const { columns, options } = target;
    this.bytes = asBuffer(chunk.bytes);
    this.fields = new FieldReader(this.bytes, options, columns.length);
    this.forceNull = columns.map((_, column) => options.forceNull.includes(column));
    this.forceNotNull = columns.map((_, column) => options.forceNotNull.includes(column));
  }

  decode(builders: readonly ColumnBuilder[]): void {
    const { chunk, fields } = this;
    try {
      if (chunk.firstLine === 1 && this.target.options.header && (chunk.bytes.length > 0 || !chunk.failure))
        this.readHeader();
      for (let row = 0; row < chunk.rows; row++) {
        this.readLine();
        if (fields.count > builders.length && (builders.length > 0 || fields.lineEnd > fields.lineStart))
          throw badCopyData('extra data after last expected column');
        this.storeFields(row, builders);
      }
    } catch (error) {
      throw located(error, this.context(undefined, this.line()));
    }
  }

  private line(): Buffer {
    return this.bytes.subarray(this.fields.lineStart, this.fields.lineEnd);
  }

  private readLine(skipping = false): void {
    this.linesRead++;
    this.fields.readLine();
    if (this.fields.fault && !skipping) throw this.fields.fault;
  }

  private readHeader(): void {
    const { fields } = this;
    const { columns, options } = this.target;
    this.readLine(options.header !== 'match');
    if (options.header !== 'match') return;
    if (fields.count !== columns.length)
      throw badCopyData(`wrong number of fields in header line: got ${fields.count}, expected ${columns.length}`);
    columns.forEach(({ name }, field) => {
      const isNull = fields.states[field] === NULL_FIELD;
      if (!isNull && fields.textOf(field).toString() === name) return;
      const got = isNull ? `null value ("${options.null}")` : `"${fields.textOf(field)}"`;
      throw badCopyData(`column name mismatch in header line field ${field + 1}: got ${got}, expected "${name}"`);
    });
  }

  private storeFields(row: number, builders: readonly ColumnBuilder[]): void {
    const { fields, forceNull, forceNotNull } = this;
    const { states, starts, ends } = fields;
    const present = Math.min(fields.count, builders.length);
    let column = 0;
    try {
      for (; column < present; column++) {
        const source = fields.sourceOf(column);
        const isNull =
          states[column] === NULL_FIELD
            ? !forceNotNull[column]
            : forceNull[column] && fields.isNullMarker(source, starts[column], ends[column]);
        if (isNull) builders[column].setNull(row);
        else builders[column].setText(row, source, starts[column], ends[column]);
      }
    } catch (error) {
      throw located(error, this.context(this.target.columns[column].name, fields.textOf(column)));
    }
    if (column < builders.length) throw badCopyData(`missing data for column "${this.target.columns[column].name}"`);
  }

  /** As in PostgreSQL, a row with line breaks inside quotes has the number of its last line. */
  private context(column?: string, text?: Buffer): string {
    const { chunk, bytes, target } = this;
    let line = chunk.firstLine + this.linesRead - 1;
    if (target.options.format === 'csv') {
      const again = new FieldReader(bytes.subarray(0, this.fields.lineStart), target.options, 0);
      for (let read = 1; read <= this.linesRead; read++) {
        if (read < this.linesRead) again.readLine();
        const { lineStart, lineEnd } = read < this.linesRead ? again : this.fields;
        const counted = chunk.lineEnd === '\n' && chunk.firstLine + read > 2 ? LF : CR;
        for (let at = lineStart; at < lineEnd; at++) if (bytes[at] === counted) line++;
      }
    }
    return copyContext(target.table, line, column, text);
  }
}

/** One vector for each of the target's columns. Throws at the first fault, with its line and column in `where`. */
export function decodeCopy(chunk: CopyChunk, target: CopyTarget, context: FormatContext): Batch {
  const builders = target.columns.map(({ type }) => new ColumnBuilder(type, chunk.rows, context));
  if (target.options.format === 'binary') decodeTuples(chunk, target, builders);
  else new LineDecoder(chunk, target).decode(builders);
  if (chunk.failure) throw new SqlError(chunk.failure.code, chunk.failure.message, chunk.failure.fields);
  return { length: chunk.rows, columns: builders.map((builder) => builder.finish()) };
}
