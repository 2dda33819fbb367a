/** How functions and operators are declared. The binder, the executor, pg_proc and the manual all read these. */
import { unsupported } from '../types/errors.ts';
import type { Zone } from '../types/datetime/zone.ts';
import type { BaseTypeName, SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { Vector } from '../types/vector.ts';
import type { FunctionContext, SessionServices } from './context.ts';

type PseudoType = 'any' | 'anyelement' | 'anynonarray' | 'anyarray' | 'anycompatible' | 'anycompatiblearray';
export type TypeSpec = BaseTypeName | `${BaseTypeName}[]` | PseudoType;

/** What is known of one call before any row is read. */
export interface CallSite {
  readonly argTypes: readonly SqlType[];
  readonly returnType: SqlType;
  readonly context: FunctionContext;
  /** The directions of an aggregate's WITHIN GROUP keys. */
  readonly order?: readonly { readonly descending: boolean; readonly nullsFirst: boolean }[];
}

/** Takes and returns scalar `Value`s. Declare the parameters with their real types. */
export type Body<Result = Value> = (...args: never[]) => Result;

/** `bind` is for bodies that need the call's types or the session's settings; it runs once for a call site. */
type Bodies<Result> =
  | { readonly body: Body<Result>; readonly bind?: undefined }
  | { readonly bind: (site: CallSite) => Body<Result>; readonly body?: undefined };

/** Only a function with `effects` may return a promise. */
type Implementation<Result> =
  (Bodies<Result> & { readonly effects?: false }) | (Bodies<Result | Promise<Result>> & { readonly effects: true });

export type PatternCost = 'low' | 'medium' | 'high';

export interface Signature {
  /** An operator is a function named by its symbol, with one argument (prefix) or two. */
  readonly name: string;
  /** pg_catalog unless given. */
  readonly schema?: string;
  readonly args: readonly TypeSpec[];
  /** Allows `name => value` notation. */
  readonly argNames?: readonly string[];
  /** Text forms (or NULL) of the values of the last arguments; the binder fills them in. */
  readonly defaults?: readonly (string | null)[];
  /** The last argument stands for one or more, which the body receives spread out. */
  readonly variadic?: boolean;
  readonly returns: TypeSpec;
  /** Immutable unless given. Whatever reads the time zone or another setting is stable. */
  readonly volatility?: 'immutable' | 'stable' | 'volatile';
  /** Unless false, a NULL argument gives NULL (no rows; for an aggregate, skips the row) without running the body. */
  readonly strict?: boolean;
  /** Uses `context.session`, so it runs only on the connection's thread. */
  readonly needsSession?: boolean;
  /**
   * The body changes something that a later call can see, or has to wait, and may then be async. The executor calls
   * it on the connection's thread, a row at a time and in order (see planner/physical/calls.ts).
   */
  readonly effects?: boolean;
  /** Set when the second argument is a pattern: how long that could take on one text. See exec/pacing.ts. */
  readonly patternCost?: (pattern: string) => PatternCost;
  /** The first argument is a summary. An untyped literal never means one, so `variance('1')` resolves as in PostgreSQL. */
  readonly takesSummary?: boolean;
  /** This is set for a user's function, to its OID. See routine-keys.ts. */
  readonly routine?: number;
  /** One sentence for the manual. */
  readonly doc: string;
}

/** Vectorised stand-ins for hot scalar bodies; the body stays their test oracle. */
export type ScalarKernel = Arithmetic | Rounding | 'negate' | 'abs' | 'elapsed' | 'bucket' | TextKernel;
export type TextKernel = 'characters' | 'octets' | 'lower' | 'upper' | 'append';
export type Arithmetic = 'add' | 'subtract' | 'multiply' | 'divide' | 'modulo';
export type Rounding = 'ceil' | 'floor' | 'round' | 'trunc';

/** Every text that a pattern matches is these parts, of which there are at least two, with anything between them. */
export interface Sieve {
  readonly parts: readonly string[];
  /** The parts are in lower case, and the case of the text's ASCII letters is ignored. */
  readonly caseless?: boolean;
  /** The pattern matches every such text. */
  readonly decides: boolean;
  /** The function is true where the pattern does not match. */
  readonly negated?: boolean;
}

/** Buckets that start at `origin + k × width` microseconds. */
export interface Grid {
  readonly width: bigint;
  readonly origin: bigint;
}

/** A minute, an hour or a day on the clock of a zone, for as long as its offset stays the same. */
export interface SteadySpan {
  readonly seconds: number;
  /** A timestamp without a time zone has none. */
  readonly zone?: Zone;
}

type GridOf = (args: readonly (Value | undefined)[], context: FunctionContext) => Grid | undefined;

export type ScalarFunction = Signature &
  Implementation<Value> & {
    readonly kind: 'scalar';
    readonly kernel?: ScalarKernel;
    /**
     * For a function with `effects`: the results of so many calls with the same arguments, none of them NULL. Declaring
     * it promises that calls with other arguments, and functions without effects, cannot tell when these were made.
     */
    readonly inBulk?: (session: SessionServices, count: number, ...args: never[]) => Promise<Vector>;
    /**
     * For the 'bucket' kernel. Given the other arguments (the one at `monotoneIn` is undefined), says that the call
     * floors finite times to `origin + k × width` microseconds, or returns undefined when it does not.
     */
    readonly grid?: GridOf;
    /** Likewise, says that the result is the same throughout each such span. */
    readonly steadyOn?: (args: readonly (Value | undefined)[], context: FunctionContext) => SteadySpan | undefined;
    /** Likewise, says that the call adds so many microseconds to finite times. */
    readonly shift?: (args: readonly (Value | undefined)[], context: FunctionContext) => bigint | undefined;
    /** Likewise, says that the call gives a finite time's seconds since 1970, or an interval's seconds. */
    readonly isEpoch?: (args: readonly (Value | undefined)[]) => boolean;
    /** For a test of a text against a pattern, which is the second argument. */
    readonly sieve?: (pattern: string) => Sieve | undefined;
    /** The result never falls as this argument rises and the others stay fixed, and is NULL only if one of them is. */
    readonly monotoneIn?: number;
  };

/** Yields a value for each row; with `columns`, an array of values. */
export type SetFunction = Signature &
  Implementation<Iterable<Value>> & {
    readonly kind: 'set';
    /** Output parameters. With one, `returns` is its type and rows are bare values; with several, it is 'record'. */
    readonly columns?: readonly { readonly name: string; readonly type: TypeSpec }[];
  };

/** States are plain data, so that partial results cross threads. `add` and `merge` may change and return their first argument, never another. */
export interface Reducer<State = unknown> {
  start(): State;
  add(state: State, ...args: never[]): State;
  merge(state: State, other: State): State;
  /** Leaves the state usable, because a window reads it after every row. Receives an ordered-set aggregate's direct arguments. */
  finish(state: State, ...directArgs: never[]): Value;
}

type AggregateKernel = 'count' | 'sum' | 'avg' | 'min' | 'max';

export interface AggregateFunction extends Signature {
  readonly kind: 'aggregate';
  readonly reducer: (site: CallSite) => Reducer;
  /** Used where the argument has a fixed-width layout or is a numeric (any layout for 'count'). */
  readonly kernel?: AggregateKernel;
  /** The state is `Moments`: of one float argument, pooled from rows of squared deviations, count and sum, or joint. */
  readonly moments?: 'plain' | 'pooled' | 'joint';
  /** The result is the first argument in the row where the last is least or greatest. Rows where that is NULL do not count. */
  readonly picks?: { readonly end: 'least' | 'greatest'; readonly amongTies: 'first' | 'last' };
  /** For WITHIN GROUP: the only places in the order of `count` values that `finish` reads, given the direct arguments. */
  readonly placesRead?: (count: number, ...directArgs: never[]) => number[];
  /** WITHIN GROUP: the first this many of `args` are direct; the rest reach `add` in the requested order. If `variadic`, half are direct. */
  readonly directArgs?: number;
  /** The result depends on the order of the input, as with array_agg. */
  readonly orderSensitive?: boolean;
  /** The state grows with the input, as with array_agg: it counts against memory, and is not worth computing elsewhere. */
  readonly keepsInput?: boolean;
  /** With `keepsInput`, how much a row adds, if that is less than its values would take one by one. */
  readonly bytesPerRow?: number;
}

/** One partition of a window, sorted. Rows count from 0. */
export interface WindowPartition {
  readonly size: number;
  arg(index: number, row: number): Value;
  /** The first row of `row`'s peers, and the one after their last. */
  peersStart(row: number): number;
  peersEnd(row: number): number;
  /** The row at `position` in `row`'s frame (from 0; -1 is the last), or -1 when there is none. */
  frameRow(row: number, position: number): number;
}

export interface WindowFunction extends Signature {
  readonly kind: 'window';
  /** The result is the first argument, so many rows on for each unit of the second, or NULL past the partition's end. */
  readonly shifts?: number;
  /** The result counts the partition's rows up to this one, those before its peers, or its groups of peers. */
  readonly counts?: 'rows' | 'rowsBeforePeers' | 'groups';
  /** Called once for a partition; the result is called for each row in order. */
  readonly over: (partition: WindowPartition) => (row: number) => Value;
}

export type FunctionDefinition = ScalarFunction | SetFunction | AggregateFunction | WindowFunction;

type Declared<Definition> = Definition extends unknown ? Omit<Definition, 'kind'> : never;

export function defineScalar(definition: Declared<ScalarFunction>): ScalarFunction {
  return { kind: 'scalar', ...definition };
}

export function defineSet(definition: Declared<SetFunction>): SetFunction {
  return { kind: 'set', ...definition };
}

export function defineAggregate(definition: Declared<AggregateFunction>): AggregateFunction {
  return { kind: 'aggregate', ...definition };
}

export function defineWindow(definition: Declared<WindowFunction>): WindowFunction {
  return { kind: 'window', ...definition };
}

type Bound<Result> = (...args: Value[]) => Result;

/** The body of any function. Its result is a promise only if the function has `effects`. */
export function effectBodyOf(definition: ScalarFunction, site: CallSite): Bound<Value | Promise<Value>>;
export function effectBodyOf(
  definition: SetFunction,
  site: CallSite,
): Bound<Iterable<Value> | Promise<Iterable<Value>>>;
export function effectBodyOf(definition: ScalarFunction | SetFunction, site: CallSite): Body<unknown> {
  return definition.body ?? definition.bind(site);
}

/** The body of a scalar function, for a caller that cannot wait. */
export function bodyOf(definition: ScalarFunction, site: CallSite): Bound<Value> {
  if (definition.effects) throw unsupported(`calling ${definition.name}() here`);
  return effectBodyOf(definition, site) as Bound<Value>;
}

/** How plans refer to a function: `+(int4,int4)`, `count()`. */
export function keyOf({ name, args }: Pick<Signature, 'name' | 'args'>): string {
  return `${name}(${args.join(',')})`;
}
