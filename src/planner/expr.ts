/** Typed scalar expressions. Plain, immutable data; whatever has children keeps them in `args`. */
import type { SqlType } from '../types/sql-type.ts';
import type { Value } from '../types/value.ts';
import type { Plan } from './plan.ts';

/** Unique within a statement, and produced in one place in its plan. */
export type ColumnId = number;

export interface Column {
  readonly id: ColumnId;
  /** For EXPLAIN only. */
  readonly name: string;
  readonly type: SqlType;
}

export type CompareOperator = '=' | '<>' | '<' | '<=' | '>' | '>=' | 'distinct' | 'notDistinct';

interface Node<Kind extends string> {
  readonly kind: Kind;
  readonly type: SqlType;
}

interface Branch<Kind extends string> extends Node<Kind> {
  readonly args: readonly Expr[];
}

/** A correlated reference is no different: it names a column that an enclosing plan produces. */
export interface ColumnRef extends Node<'column'>, Column {}

export interface Constant extends Node<'constant'> {
  readonly value: Value;
}

/** `$index + 1`, or from `Query.parameterCount` upwards the result of one of `Query.scalars`. */
export interface Parameter extends Node<'parameter'> {
  readonly index: number;
}

/** A scalar function or operator. Arguments have the declared types, with defaults filled in. */
export interface Call extends Branch<'call'> {
  readonly fn: string;
}

/** To `type`, modifier included. An explicit cast truncates where an assignment would fail. */
export interface Cast extends Branch<'cast'> {
  readonly explicit: boolean;
}

/** Both arguments have one type, give or take text, varchar and name. */
export interface Compare extends Branch<'compare'> {
  readonly operator: CompareOperator;
}

/** `args[0] operator ANY | ALL (args[1])` over an array. `IN (constants)` is `= ANY`. */
export interface Quantified extends Branch<'quantified'> {
  readonly all: boolean;
  /** A comparison, or the key of a boolean operator function. */
  readonly operator: CompareOperator | { readonly fn: string };
}

/** Field `index` (from 0) of the record `args[0]`. */
interface FieldRef extends Branch<'field'> {
  readonly index: number;
}

/**
 * `scalar` and `array` read the plan's first column. For `any`, `args[0]` is the test of one of the plan's rows,
 * over its columns and the outer ones; ALL is NOT ANY (NOT test). The optimizer removes all of these.
 */
export interface Subquery extends Branch<'subquery'> {
  readonly mode: 'scalar' | 'array' | 'exists' | 'any';
  readonly plan: Plan;
  /** Shared by the subqueries of one query level that are written alike, though each has a plan of its own. */
  readonly textId?: number;
}

export type Expr =
  | ColumnRef
  | Constant
  | Parameter
  | Call
  | Cast
  | Compare
  | Quantified
  | FieldRef
  | Subquery
  | Branch<'and'>
  | Branch<'or'>
  | Branch<'not'>
  /** Whether the value itself is NULL; the binder spells out the test of a row's fields. */
  | Branch<'isNull'>
  /** Pairs of condition and result, then the ELSE result. Only the chosen result is evaluated. */
  | Branch<'case'>
  | Branch<'coalesce'>
  | Branch<'greatest'>
  | Branch<'least'>
  /** ARRAY[...]; arguments that are arrays themselves add a dimension. */
  | Branch<'array'>
  | Branch<'row'>;

export interface SortKey {
  readonly expr: Expr;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}
