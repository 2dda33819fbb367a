/** The optional fields of a PostgreSQL ErrorResponse. */
export interface ErrorFields {
  readonly detail?: string;
  readonly hint?: string;
  /** Byte offset into the statement text, from 0, as the parser reports it. */
  readonly location?: number;
  readonly where?: string;
  readonly schema?: string;
  readonly table?: string;
  readonly column?: string;
  readonly dataType?: string;
  readonly constraint?: string;
  readonly routine?: string;
}

/** An error meant for the client. Anything else that is thrown is a bug, and is reported as XX000. */
export class SqlError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly fields: ErrorFields = {},
  ) {
    super(message);
  }

  /** The same error with more fields; those already set win. */
  with(fields: ErrorFields): SqlError {
    return new SqlError(this.code, this.message, { ...fields, ...this.fields });
  }
}

export function unsupported(feature: string, location?: number): SqlError {
  return new SqlError('0A000', `${feature} is not supported`, { location });
}

export function divisionByZero(): SqlError {
  return new SqlError('22012', 'division by zero');
}

/** `what` is spelled as PostgreSQL does: "integer", "bigint". */
export function outOfRange(what: string): SqlError {
  return new SqlError('22003', `${what} out of range`);
}

export function invalidText(typeName: string, text: string): SqlError {
  return new SqlError('22P02', `invalid input syntax for type ${typeName}: "${text}"`);
}

/** Undefined if `attempt` fails with an error of SQL. */
export function unlessRefused<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof SqlError) return undefined;
    throw error;
  }
}
