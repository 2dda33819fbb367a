/**
 * Runs a tree of operations on booleans, 32-bit integers and floats as one loop.
 *
 * Evaluated a node at a time, `CASE WHEN a > 0 THEN a * 1.8 + 32 END` makes seven vectors. Fused, it makes one:
 *
 *   for (row ...) {
 *     const v0 = p0[at];
 *     let v1 = 0, n1 = false;
 *     if (v0 > p1 || v0 !== v0) v1 = p2(p3(v0, p4), p5); else n1 = true;
 *     ...
 *   }
 *
 * The loop calls the functions' own scalar bodies, which V8 inlines, so the errors and edge cases are theirs. Constants,
 * bodies and arrays are passed in as `p0`, `p1` and so on: no value or name of a user's enters the source.
 */
import { castBody } from '../../functions/casts.ts';
import type { FunctionContext } from '../../functions/context.ts';
import { bodyOf, type ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Call, Cast, ColumnId, Compare, Expr } from '../../planner/expr.ts';
import { canFail } from '../../planner/rules/properties.ts';
import { isVolatile, someExpr } from '../../planner/traverse.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import { FIXED_ARRAYS, fixedVector, type FixedVector } from '../../types/vector.ts';
import { countOf, type Evaluator, type Rows } from './evaluator.ts';
import { generatedFunction } from './generated.ts';

/** V8 stops inlining past some size, so a larger tree is fused in parts. */
const MOST_OPERATIONS = 32;

/** These give one of their arguments. */
const CHOICES = ['case', 'coalesce', 'greatest', 'least'];

/** NaN equals itself and is greater than every number. */
const COMPARISONS: Partial<Record<Compare['operator'], (a: string, b: string) => string>> = {
  '=': (a, b) => `(${a} === ${b} || (${a} !== ${a} && ${b} !== ${b}))`,
  '<>': (a, b) => `!${COMPARISONS['=']!(a, b)}`,
  '<=': (a, b) => `(${a} <= ${b} || ${b} !== ${b})`,
  '>=': (a, b) => COMPARISONS['<=']!(b, a),
  '<': (a, b) => `!${COMPARISONS['<=']!(b, a)}`,
  '>': (a, b) => `!${COMPARISONS['<=']!(a, b)}`,
};

/** What fusing needs of the compiler. */
export interface Subexpressions {
  readonly context: FunctionContext;
  constantOf(expr: Expr): Evaluator['constant'];
  positionOf(id: ColumnId): number;
  compile(expr: Expr): Evaluator;
}

/** The names, in the loop, of an expression's value and of whether it is NULL. */
interface Local {
  readonly value: string;
  readonly isNull: string;
}

/** A column is read where it lies, through the selection. Any other input is evaluated for the selected rows first. */
interface Input {
  readonly parameter: number;
  readonly expr: Expr;
  readonly position: number | undefined;
}

type Loop = (parameters: unknown[], rows: Rows, count: number, out: unknown) => Uint8Array | null;

export function isFusable(type: SqlType): boolean {
  const layout = layoutOf(type);
  return layout === 'bool' || layout === 'i32' || layout === 'f64';
}

function zeroOf(type: SqlType): string {
  return type.name === 'bool' ? 'false' : '0';
}

function isOperation(expr: Expr): expr is Extract<Expr, { args: unknown }> {
  if (!('args' in expr) || !isFusable(expr.type) || !expr.args.every(({ type }) => isFusable(type))) return false;
  if (expr.kind === 'compare') return expr.operator in COMPARISONS;
  if (expr.kind === 'call') return functionByKey(expr.fn).strict !== false;
  return ['cast', 'and', 'or', 'not', 'isNull', ...CHOICES].includes(expr.kind);
}

class LoopWriter {
  readonly parameters: unknown[] = [];
  readonly inputs: Input[] = [];
  /** The bodies and the types of the inputs. Two loops of one shape that differ in these are optimised apart. */
  readonly signature: string[] = [];
  code = '';
  operations = 0;
  /** An input that can fail stands under a condition, so it cannot be evaluated for all rows beforehand. */
  isUnsafe = false;
  private locals = 0;

  constructor(private readonly parts: Subexpressions) {}

  write(expr: Expr, isConditional: boolean): Local {
    const constant = this.parts.constantOf(expr);
    if (constant?.value === null) return { value: zeroOf(expr.type), isNull: 'true' };
    if (constant) return { value: this.parameter(constant.value), isNull: 'false' };
    if (!isOperation(expr) || this.operations >= MOST_OPERATIONS || expr.args.length > MOST_OPERATIONS)
      return this.input(expr, isConditional);
    this.operations++;
    const result = this.declare(expr.type);
    if (expr.kind === 'and' || expr.kind === 'or') this.junction(expr.args, expr.kind === 'or', result, isConditional);
    else if (expr.kind === 'case') this.choice(expr.args, result, isConditional);
    else if (expr.kind === 'greatest' || expr.kind === 'least')
      this.extreme(expr.args, expr.kind === 'greatest' ? '>' : '<', result, isConditional);
    else if (expr.kind === 'coalesce') this.firstPresent(expr.args, result, isConditional);
    else
      this.strict(
        expr,
        expr.args.map((arg) => this.write(arg, isConditional)),
        result,
      );
    return result;
  }

  private parameter(value: unknown): string {
    return `p${this.parameters.push(value) - 1}`;
  }

  private declare(type: SqlType): Local {
    const [value, isNull] = [`v${this.locals}`, `n${this.locals++}`];
    this.code += `let ${value} = ${zeroOf(type)}, ${isNull} = false;\n`;
    return { value, isNull };
  }

  private assign(to: Local, from: Local): void {
    this.code += `${to.value} = ${from.value}; ${to.isNull} = ${from.isNull};\n`;
  }

  private input(expr: Expr, isConditional: boolean): Local {
    // A parameter has no value when it stands for a subquery that failed.
    const hasFailed = (node: Expr): boolean => node.kind === 'parameter' && !this.parts.constantOf(node);
    this.isUnsafe ||= isConditional && (canFail(expr) || someExpr(expr, hasFailed));
    const position = expr.kind === 'column' ? this.parts.positionOf(expr.id) : undefined;
    this.inputs.push({ parameter: this.parameters.length, expr, position });
    const [values, nulls] = [this.parameter(null), this.parameter(null)];
    this.signature.push(expr.type.name);
    const index = position === undefined ? 'row' : 'at';
    const local = this.declare(expr.type);
    this.assign(local, {
      value: `${values}[${index}]${expr.type.name === 'bool' ? ' !== 0' : ''}`,
      isNull: `${nulls} !== null && ${nulls}[${index}] !== 0`,
    });
    return local;
  }

  private strict(expr: Expr, args: readonly Local[], { value, isNull }: Local): void {
    const values = args.map((arg) => arg.value);
    if (expr.kind === 'isNull') {
      this.code += `${value} = ${args[0].isNull};\n`;
      return;
    }
    this.code += `if (${args.map((arg) => arg.isNull).join(' || ')}) ${isNull} = true;\nelse `;
    if (expr.kind === 'not') this.code += `${value} = !${values[0]};\n`;
    else if (expr.kind === 'compare') this.code += `${value} = ${COMPARISONS[expr.operator]!(values[0], values[1])};\n`;
    else {
      const call = `${this.body(expr as Call | Cast)}(${values.join(', ')})`;
      this.code += `{ const result = ${call}; if (result === null) ${isNull} = true; else ${value} = result; }\n`;
    }
  }

  private body(expr: Call | Cast): string {
    const [{ context }, argTypes] = [this.parts, expr.args.map(({ type }) => type)];
    this.signature.push(expr.kind === 'call' ? expr.fn : `${argTypes[0].name}::${expr.type.name}`);
    return this.parameter(
      expr.kind === 'call'
        ? bodyOf(functionByKey<ScalarFunction>(expr.fn), { argTypes, returnType: expr.type, context })
        : castBody(argTypes[0], expr.type, expr.explicit, context),
    );
  }

  private junction(args: readonly Expr[], decisive: boolean, result: Local, isConditional: boolean): void {
    this.code += `${result.value} = ${!decisive};\n`;
    args.forEach((arg, at) => {
      const { value, isNull } = this.write(arg, isConditional || at > 0);
      this.code += `if (!${isNull} && ${value} === ${decisive}) { ${result.value} = ${decisive}; ${result.isNull} = false; }\n`;
      this.code += `else { if (${isNull}) ${result.isNull} = true;\n`;
    });
    this.code += '}'.repeat(args.length);
  }

  private choice(args: readonly Expr[], result: Local, isConditional: boolean): void {
    for (let at = 0; at + 1 < args.length; at += 2) {
      const { value, isNull } = this.write(args[at], isConditional || at > 0);
      this.code += `if (!${isNull} && ${value}) {\n`;
      this.assign(result, this.write(args[at + 1], true));
      this.code += '} else {\n';
    }
    this.assign(result, this.write(args[args.length - 1], true));
    this.code += '}'.repeat(args.length >> 1);
  }

  private extreme(args: readonly Expr[], operator: '<' | '>', result: Local, isConditional: boolean): void {
    this.code += `${result.isNull} = true;\n`;
    for (const arg of args) {
      const next = this.write(arg, isConditional);
      this.code += `if (!${next.isNull} && (${result.isNull} || ${COMPARISONS[operator]!(next.value, result.value)})) {\n`;
      this.assign(result, next);
      this.code += '}';
    }
  }

  private firstPresent(args: readonly Expr[], result: Local, isConditional: boolean): void {
    args.forEach((arg, at) => {
      this.assign(result, this.write(arg, isConditional || at > 0));
      this.code += `if (${result.isNull}) {\n`;
    });
    this.code += '}'.repeat(args.length);
  }
}

function sourceOf({ parameters, code }: LoopWriter, { value, isNull }: Local): string {
  return `(parameters, rows, count, out) => {
    ${parameters.map((_, at) => `const p${at} = parameters[${at}];`).join(' ')}
    let nulls = null;
    for (let row = 0; row < count; row++) {
      const at = rows === null ? row : rows[row];
      ${code}
      if (${isNull}) (nulls ??= new Uint8Array(count))[row] = 1;
      else out[row] = ${value};
    }
    return nulls;
  }`;
}

/** Undefined where the expression has nothing to gain from it. */
export function fuse(expr: Expr, parts: Subexpressions): Evaluator | undefined {
  if (!isOperation(expr) || isVolatile(expr) || expr.args.length > MOST_OPERATIONS) return undefined;
  const writer = new LoopWriter(parts);
  const result = writer.write(expr, false);
  const { parameters, inputs, operations, signature, isUnsafe } = writer;
  // One function has a loop of its own already, and a comparison with a constant has a kernel.
  const gains = operations > 1 || CHOICES.includes(expr.kind) || (expr.kind === 'compare' && inputs.length > 1);
  if (isUnsafe || !gains) return undefined;
  const source = sourceOf(writer, result);
  const loop = generatedFunction<Loop>(`${signature.join()} ${expr.type.name} ${source}`, () => source);
  const Values = FIXED_ARRAYS[layoutOf(expr.type) as keyof typeof FIXED_ARRAYS];
  const readers = inputs.map(({ expr: input, position }): Evaluator =>
    position === undefined ? parts.compile(input) : (batch) => batch.columns[position],
  );
  return (batch, rows) => {
    const [given, out] = [parameters.slice(), new Values(countOf(batch, rows))];
    inputs.forEach(({ parameter }, at) => {
      const { values, nulls } = readers[at](batch, rows) as FixedVector;
      given.splice(parameter, 2, values, nulls);
    });
    return fixedVector(out, loop(given, rows, out.length, out));
  };
}
