import { effectBodyOf, type SetFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import { outputColumns } from '../../planner/columns.ts';
import type { Column } from '../../planner/expr.ts';
import type { Expand } from '../../planner/plan.ts';
import { exprsOf } from '../../planner/traverse.ts';
import type { Value } from '../../types/value.ts';
import { takeBatch, valueBytes } from '../../types/vector-ops.ts';
import { BATCH_ROWS, readerOf, vectorOf, type Batch } from '../../types/vector.ts';
import { rowBytes } from '../batch-bytes.ts';
import { beside, dense } from '../batches.ts';
import { settled } from '../effects.ts';
import type { Execution, Selection, Sink } from '../execution.ts';
import { compileExpr } from '../expr/compile.ts';
import type { Scope } from '../expr/evaluator.ts';
import { paced } from '../pacing.ts';
import { takeTurns, type Task } from '../task.ts';

/** Given a batch, starts the call for any one of its rows. */
type SetCall = (batch: Batch) => (row: number) => Iterable<Value> | Promise<Iterable<Value>>;

interface Prepared {
  readonly batch: Batch;
  readonly starters: readonly ReturnType<SetCall>[];
}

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
  bytes = 0;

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
      this.bytes += valueBytes(this.results[call][at]);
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

export function expand(plan: Expand, execution: Execution, output: Sink): Task {
  const { scope, interrupt, tuning } = execution;
  const calls = plan.calls.map((call) => compileSetCall(call, outputColumns(plan.input), scope));
  const prepare = (selection: Selection): Prepared => {
    const batch = dense(selection);
    return { batch, starters: calls.map((call) => call(batch)) };
  };
  function* expandRows({ batch, starters }: Prepared): Task {
    let produced = new Produced(plan);
    for (let row = 0; row < batch.length; row++) {
      const iterators: Iterator<Value>[] = [];
      for (const start of starters) iterators.push((yield* settled(start(row), interrupt))[Symbol.iterator]());
      const repeated = rowBytes(batch.columns, row);
      for (let ordinal = 1; produced.advance(iterators, row, ordinal); ordinal++) {
        if (produced.sources.length < BATCH_ROWS && (produced.bytes += repeated) < tuning.thresholds.batchBytes)
          continue;
        yield* output.push(produced.toBatch(batch));
        produced = new Produced(plan);
        yield* takeTurns(interrupt);
      }
      yield* takeTurns(interrupt);
    }
    if (produced.sources.length > 0) yield* output.push(produced.toBatch(batch));
  }
  return execution.run(plan.input, { push: paced(exprsOf(plan), execution, prepare, expandRows) });
}
