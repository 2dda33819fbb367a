/** A compiled PL/pgSQL body. Variables are numbered by slot, and each piece of SQL keeps its own plan. */
import type { TypeName } from '@pgsql/types';
import type { Routine } from '../../catalog/objects.ts';
import type { BodyStatement } from '../body-statement.ts';
import type { Frame } from '../frame.ts';

/** This is a SELECT of one value. */
export type Expression = BodyStatement;

export type TypeSource =
  | { readonly kind: 'named'; readonly name: TypeName }
  | { readonly kind: 'row'; readonly relation: readonly string[] }
  | { readonly kind: 'column'; readonly parts: readonly string[] }
  | { readonly kind: 'variable'; readonly slot: number; readonly fields: readonly string[] };

export interface Variable {
  readonly name: string;
  readonly slot: number;
  readonly isConstant?: boolean;
  readonly isNotNull?: boolean;
  readonly type?: TypeSource;
  readonly initial?: Expression;
  readonly cursor?: BoundCursor;
}

/** The query of a cursor variable that was declared with one. */
export interface BoundCursor {
  readonly query: BodyStatement;
  readonly parameters: readonly Variable[];
  readonly scroll: boolean | undefined;
}

export interface Target {
  readonly variable: Variable;
  readonly fields: readonly string[];
}

export interface Into {
  readonly targets: readonly Target[];
  readonly isStrict: boolean;
}

/** EXECUTE text USING values. */
export interface Dynamic {
  readonly text: Expression;
  readonly using: readonly Expression[];
}

export type Query = BodyStatement | Dynamic;

export interface Handler {
  /** Each is as `catches` takes it. */
  readonly conditions: readonly string[];
  readonly body: Statements;
}

export interface Block {
  readonly kind: 'block';
  readonly label?: string;
  readonly variables: readonly Variable[];
  readonly body: Statements;
  readonly exceptions?: { readonly sqlState: number; readonly message: number; readonly handlers: readonly Handler[] };
}

export interface Loop {
  readonly label?: string;
  readonly body: Statements;
}

export interface Opening {
  readonly cursor: Variable;
  readonly query: Query;
  readonly scroll: boolean | undefined;
  /** There is one for each parameter of a bound cursor. */
  readonly args: readonly Expression[];
}

export interface Raise {
  readonly kind: 'raise';
  readonly level: 'debug' | 'log' | 'info' | 'notice' | 'warning' | 'exception';
  readonly condition?: { readonly name: string; readonly code: string };
  readonly format?: string;
  readonly args: readonly Expression[];
  readonly options: readonly (readonly [name: string, value: Expression])[];
}

/** An assignment to part of an array or of a jsonb. `value` is the slot from which the expressions read the new part. */
export interface Subscripts {
  readonly value: number;
  readonly isSlice: boolean;
  readonly ofArray: Expression;
  readonly ofJsonb: Expression;
}

export type Action =
  | Block
  | Raise
  | { readonly kind: 'assign'; readonly target: Target; readonly value: Expression; readonly subscripts?: Subscripts }
  | {
      readonly kind: 'if' | 'case';
      /** A simple CASE keeps its operand in a variable, which its tests read. */
      readonly operand?: { readonly slot: number; readonly value: Expression };
      readonly branches: readonly { readonly test: Expression; readonly body: Statements }[];
      readonly otherwise?: Statements;
    }
  | ({ readonly kind: 'while'; readonly test?: Expression } & Loop)
  | ({
      readonly kind: 'forInteger';
      readonly slot: number;
      readonly from: Expression;
      readonly to: Expression;
      readonly step?: Expression;
      readonly isReverse: boolean;
    } & Loop)
  | ({ readonly kind: 'forRows'; readonly targets: readonly Target[]; readonly query: Query } & Loop)
  | ({ readonly kind: 'forCursor'; readonly target: Target } & Opening & Loop)
  | ({
      readonly kind: 'forEach';
      readonly targets: readonly Target[];
      readonly slice: number;
      readonly array: Expression;
    } & Loop)
  | { readonly kind: 'exit' | 'continue'; readonly label?: string; readonly test?: Expression }
  | { readonly kind: 'return' | 'returnNext'; readonly value?: Expression }
  | { readonly kind: 'returnQuery' | 'perform'; readonly query: Query }
  | { readonly kind: 'sql'; readonly query: Query; readonly into?: Into }
  | { readonly kind: 'assert'; readonly test: Expression; readonly message?: Expression }
  | {
      readonly kind: 'diagnostics';
      readonly isStacked: boolean;
      readonly items: readonly (readonly [Target, string])[];
    }
  | ({ readonly kind: 'open' } & Opening)
  | {
      readonly kind: 'fetch';
      readonly cursor: Variable;
      /** These are the words of the direction, which `count` follows. */
      readonly direction: string;
      readonly count?: Expression;
      /** MOVE has none. */
      readonly targets?: readonly Target[];
    }
  | { readonly kind: 'close'; readonly cursor: Variable }
  | { readonly kind: 'commit' | 'rollback'; readonly chain: boolean }
  | { readonly kind: 'null' };

export type Statement = Action & { readonly line: number };
export type Statements = readonly Statement[];

export interface Program {
  readonly routine: Routine;
  /** The parameters come first. */
  readonly variables: readonly Variable[];
  /** These are the slots of FOUND, and of a trigger's variables, by name. */
  readonly special: ReadonlyMap<string, number>;
  readonly conflict: Frame['conflict'];
  /** It names a relation, or runs something other than a plain SELECT. */
  readonly usesTables: boolean;
  /** These are the names of the functions that it calls. */
  readonly called: ReadonlySet<string>;
  /** It has a COMMIT, a ROLLBACK or a CALL. */
  readonly mayCommit: boolean;
  readonly body: Statement;
}
