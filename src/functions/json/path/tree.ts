/** A parsed SQL/JSON path. An expression gives a sequence of items; a predicate is true, false or unknown. */
export type ArithmeticOperator = '+' | '-' | '*' | '/' | '%';
export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';

export const METHODS = ['type', 'size', 'double', 'abs', 'floor', 'ceiling', 'keyvalue'] as const;
export type Method = (typeof METHODS)[number];

export type Step =
  | { readonly kind: 'key'; readonly key: string }
  | { readonly kind: 'anyKey' | 'anyElement' }
  | { readonly kind: 'elements'; readonly ranges: readonly (readonly [from: Expression, to: Expression])[] }
  /** LAST is an infinite depth; from LAST to LAST selects the leaves. */
  | { readonly kind: 'descendants'; readonly from: number; readonly to: number }
  | { readonly kind: 'filter'; readonly test: Predicate }
  | { readonly kind: 'method'; readonly method: Method };

export type Predicate =
  | { readonly kind: 'and' | 'or'; readonly left: Predicate; readonly right: Predicate }
  | { readonly kind: 'not' | 'isUnknown'; readonly test: Predicate }
  | { readonly kind: 'exists'; readonly input: Expression }
  | { readonly kind: 'compare'; readonly operator: Comparison; readonly left: Expression; readonly right: Expression }
  | { readonly kind: 'startsWith'; readonly left: Expression; readonly right: Expression }
  | { readonly kind: 'matches'; readonly input: Expression; readonly test: (text: string) => boolean };

export type Expression =
  | { readonly kind: 'root' | 'current' | 'last' }
  | { readonly kind: 'literal'; readonly jsonb: string }
  | { readonly kind: 'variable'; readonly name: string }
  | { readonly kind: 'steps'; readonly input: Expression; readonly steps: readonly Step[] }
  | { readonly kind: 'sign'; readonly operator: '+' | '-'; readonly input: Expression }
  | {
      readonly kind: 'arithmetic';
      readonly operator: ArithmeticOperator;
      readonly left: Expression;
      readonly right: Expression;
    }
  | { readonly kind: 'truth'; readonly test: Predicate };

export interface JsonPath {
  /** Otherwise lax: arrays are unwrapped as needed, and what is missing is no error. */
  readonly strict: boolean;
  readonly expression: Expression;
}
