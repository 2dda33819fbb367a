/** Turns a slice of plain literals into vectors, without the parser. It declines whatever is out of the ordinary. */
import { ColumnBuilder } from '../../formats/copy/column-builder.ts';
import { defineTask } from '../../runtime/pool.ts';
import { SqlError } from '../../types/errors.ts';
import type { FormatContext } from '../../types/format-context.ts';
import { textParser } from '../../types/forms.ts';
import { shareBatch } from '../../types/shared.ts';
import type { SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { asBuffer, vectorOf, type Batch, type Vector } from '../../types/vector.ts';
import { Cell, CellReader } from './cells.ts';
import { Lexer, Token } from './lexer.ts';
import type { Slice } from './outline.ts';

/** For fewer rows than this, a `ColumnBuilder` costs more to set up than it saves. */
const FEW_ROWS = 16;
/** These read a number's text as they would convert the number, or refuse it. */
const NUMBER_TYPES = ['int2', 'int4', 'int8', 'float4', 'float8', 'numeric'];
const [MINUS, ZERO, DOT] = Buffer.from('-0.');

export interface PlainRows {
  readonly bytes: Uint8Array;
  readonly slice: Slice;
  /** Whether each row is one item without parentheses. */
  readonly isBare: boolean;
  /** This has the type of each item of a row, or undefined where every row says DEFAULT. */
  readonly types: readonly (SqlType | undefined)[];
  /** This has the name of the type that each of the accepted casts leads to. */
  readonly casts: ReadonlyMap<string, string>;
  readonly format: FormatContext;
}

type Column = Pick<ColumnBuilder, 'setNull' | 'setText' | 'finish'>;

class ShortColumn implements Column {
  private readonly values: Value[] = [];

  constructor(
    private readonly type: SqlType,
    private readonly format: FormatContext,
  ) {}

  setNull(row: number): void {
    this.values[row] = null;
  }

  setText(row: number, bytes: Buffer, start: number, end: number): void {
    this.values[row] = textParser(this.type, this.format)(bytes.toString('utf8', start, end));
  }

  finish(): Vector {
    return vectorOf(this.values, this.type);
  }
}

/** The literal -0.0 is a numeric, which has no negative zero to give a float. */
function isNegativeZero(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start] !== MINUS || (bytes[start + 1] !== ZERO && bytes[start + 1] !== DOT)) return false;
  return Number(bytes.toString('latin1', start, end)) === 0;
}

function store(cells: CellReader, bytes: Buffer, type: SqlType, column: Column, row: number): boolean {
  const { kind, start, literalEnd: end } = cells;
  if (kind === Cell.Null) {
    column.setNull(row);
  } else if (kind === Cell.String && cells.hasQuotes) {
    const text = Buffer.from(bytes.toString('utf8', start + 1, end - 1).replaceAll("''", "'"));
    column.setText(row, text, 0, text.length);
  } else if (kind === Cell.String) {
    column.setText(row, bytes, start + 1, end - 1);
  } else {
    const fits =
      kind === Cell.Number ? NUMBER_TYPES.includes(type.name) : kind === Cell.Boolean && type.name === 'bool';
    if (!fits || isNegativeZero(bytes, start, end)) return false;
    column.setText(row, bytes, start, end);
  }
  return true;
}

/** Gives undefined for an expression or a misfit. A string that its type refuses is an error. */
export function convertPlainRows({ slice, isBare, types, casts, format, ...rows }: PlainRows): Batch | undefined {
  const bytes = asBuffer(rows.bytes);
  const lexer = new Lexer(bytes, slice.start);
  const cells = new CellReader(lexer);
  const columns = types.map(
    (type) =>
      type && (slice.rows < FEW_ROWS ? new ShortColumn(type, format) : new ColumnBuilder(type, slice.rows, format)),
  );
  try {
    for (let row = 0; row < slice.rows; row++) {
      while (!isBare && lexer.next() !== Token.Open);
      for (let at = 0; at < types.length; at++) {
        const type = types[at];
        if (cells.next() !== at < types.length - 1 && !isBare) return undefined;
        if (cells.kind === Cell.Expression || (cells.kind === Cell.Default) !== !type) return undefined;
        if (cells.end > cells.literalEnd && casts.get(cells.cast) !== type!.name) return undefined;
        if (type && !store(cells, bytes, type, columns[at]!, row)) return undefined;
      }
    }
  } catch (error) {
    if (!(error instanceof SqlError)) throw error;
    if (cells.kind === Cell.String) throw error.with({ location: cells.start });
    return undefined;
  }
  return { length: slice.rows, columns: columns.flatMap((column) => column?.finish() ?? []) };
}

export const plainRowsTask = defineTask('plainRows', (rows: PlainRows) => {
  const batch = convertPlainRows(rows);
  return batch && shareBatch(batch);
});
