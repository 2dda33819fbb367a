import { effectBodyOf, type SetFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { outputColumns } from '../../planner/columns.ts';
import type { Column } from '../../planner/expr.ts';
import type { Expand } from '../../planner/plan.ts';
import type { Value } from '../../types/value.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import { BATCH_ROWS, readerOf, vectorOf, type Batch } from '../../types/vector.ts';
import { beside } from '../batches.ts';
import type { Batches } from '../context.ts';
import type { Execution } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';

/** Given a batch, starts the call for any one of its rows. */
type SetCall = (batch: Batch) => (row: number) => Iterable<Value> | Promise<Iterable<Value>>;

function compileSetCall(call: Expand['calls'][number], columns: readonly Column[], scope: Scope): SetCall {
  const definition = functionByKey<SetFunction>(call.fn);
  const argTypes = call.args.map(({ type }) => type);
  const body = effectBodyOf(definition, { argTypes, returnType: call.columns[0].type, context: scope.functions });
  const evaluators = call.args.map((arg) => compileExpr(arg, columns, scope));
  return (batch) => {
    const readers = evaluators.map((evaluate, position) => readerOf(evaluate(batch, null), argTypes[position]));
    return (row) => {
      const args = readers.map((read) => read(row));
      return definition.strict !== false && args.includes(null) ? [] : body(...args);
    };
  };
}

/** The rows produced so far: the input row of each, and each call's result for it. */
class Produced {
  readonly sources: number[] = [];
  readonly ordinals: number[] = [];
  readonly results: Value[][];

  constructor(private readonly plan: Expand) {
    this.results = plan.calls.map(() => []);
  }

  /** Takes the next result of each call. Returns false, having added nothing, when all have ended. */
  advance(iterators: readonly Iterator<Value>[], source: number, ordinal: number): boolean {
    const at = this.sources.length;
    let any = false;
    for (let call = 0; call < iterators.length; call++) {
      const next = iterators[call].next();
      any ||= !next.done;
      this.results[call][at] = next.done ? null : next.value;
    }
    if (any) {
      this.sources.push(source);
      this.ordinals.push(ordinal);
    }
    return any;
  }

  toBatch(input: Batch): Batch {
    const { calls, ordinality } = this.plan;
    const vectors = calls.flatMap(({ columns }, call) => {
      const results = this.results[call].slice(0, this.sources.length);
      if (columns.length === 1) return [vectorOf(results, columns[0].type)];
      return columns.map(({ type }, field) =>
        vectorOf(
          results.map((result) => (result as Value[] | null)?.[field] ?? null),
          type,
        ),
      );
    });
    if (ordinality) vectors.push(vectorOf(this.ordinals.map(BigInt), ordinality.type));
    return beside(takeBatch(input, Int32Array.from(this.sources)), vectors);
  }
}

export async function* expand(plan: Expand, execution: Execution): Batches {
  const columns = outputColumns(plan.input);
  const calls = plan.calls.map((call) => compileSetCall(call, columns, execution.scope));
  for await (const batch of execution.run(plan.input)) {
    const starters = calls.map((call) => call(batch));
    let produced = new Produced(plan);
    for (let row = 0; row < batch.length; row++) {
      const iterators: Iterator<Value>[] = [];
      for (const start of starters) {
 const rows = start(row);
 iterators.push((rows instanceof Promise ? await rows : rows)[Symbol.iterator]());
}
      for (let ordinal = 1; produced.advance(iterators, row, ordinal); ordinal++) {
        if (produced.sources.length < BATCH_ROWS) continue;
        yield produced.toBatch(batch);
        produced = new Produced(plan);
        await execution.interrupt.breathe();
      }
    }
    if (produced.sources.length > 0) yield produced.toBatch(batch);
  }
}
