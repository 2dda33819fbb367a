/** The executor's entry: runs an optimized query. */
import { outputColumns } from '../planner/columns.ts';
import type { PhysicalQuery, Plan } from '../planner/plan.ts';
import type { SpillFile } from '../storage/spill.ts';
import { SqlError } from '../types/errors.ts';
import type { Value } from '../types/value.ts';
import { readerOf } from '../types/vector.ts';
import { dense, densely, sizeOf } from './batches.ts';
import { pushWithinBytes } from './batch-bytes.ts';
import type { Batches, QueryEnvironment } from './context.ts';
import { RowStream } from './driver.ts';
import type { Execution, Push } from './execution.ts';
import { SharedRows } from './operators/buffers.ts';
import { startExecution } from './run.ts';
import { DONE, wait, type Task } from './task.ts';
import { admitted } from './admission.ts';

type Inputs = ReadonlyMap<number, Batches>;

/** Nothing runs until the rows are read. `inputs` are streams that a `Buffered` of the same id reads, once. */
export function startQuery(query: PhysicalQuery, environment: QueryEnvironment, inputs?: Inputs): RowStream {
  return new RowStream((push) => admitted(query, environment, push, (to) => runQuery(query, environment, inputs, to)));
}

/** Like `startQuery`, for a reader that wants batches without selection vectors. */
export function execute(query: PhysicalQuery, environment: QueryEnvironment, inputs?: Inputs): Batches {
  return densely(startQuery(query, environment, inputs));
}

function* runQuery(query: PhysicalQuery, environment: QueryEnvironment, inputs: Inputs | undefined, push: Push): Task {
  const { functions, interrupt, profile } = environment;
  const parameters = environment.parameters.slice(0, query.parameterCount);
  const failures = new Map<number, SqlError>();
  const memory = environment.memory.share();
  const spilled: SpillFile[] = [];
  const execution = startExecution({
    scope: { functions, parameters, failures },
    tuning: query.tuning,
    interrupt,
    memory,
    environment,
    profile,
    depth: 0,
    newSpillFile: () => spilled[spilled.push(environment.spills.newFile()) - 1],
  });
  inputs?.forEach((batches, id) => execution.buffers.set(id, (pushTo) => pushAll(batches, pushTo)));
  const ctes = query.ctes.map(({ id, plan, modifies }) => ({ id, modifies, rows: new SharedRows(plan, execution) }));
  for (const { id, rows } of ctes) execution.buffers.set(id, (pushTo) => rows.read(pushTo));

  try {
    for (let position = 0; position < query.scalars.length; position++) {
      const index = query.parameterCount + position;
      try {
        parameters[index] = yield* singleValue(query.scalars[position], execution);
      } catch (error) {
        if (!isAboutData(error)) throw error;
        failures.set(index, error);
      }
    }
    yield* execution.run(query.root, { push: (selection) => pushWithinBytes(selection, execution, push) });
    for (const { rows, modifies } of ctes) if (modifies) yield* rows.read(() => DONE);
  } finally {
    for (const { rows } of ctes) yield* rows.close();
    memory.release();
    for (const file of spilled) yield* wait(file.remove());
  }
}

function* pushAll(batches: Batches, push: Push): Task {
  const source = batches[Symbol.asyncIterator]();
  try {
    for (let step = yield* wait(source.next()); !step.done; step = yield* wait(source.next())) yield* push(step.value);
  } finally {
    if (source.return) yield* wait(source.return());
  }
}

/** Cardinality violations and data exceptions: errors that PostgreSQL raises only if it comes to run the subquery. */
function isAboutData(error: unknown): error is SqlError {
  return error instanceof SqlError && (error.code.startsWith('21') || error.code.startsWith('22'));
}

function* singleValue(plan: Plan, execution: Execution): Task<Value> {
  let value: Value | undefined;
  const push: Push = (selection) => {
    if (value !== undefined || sizeOf(selection) > 1)
      throw new SqlError('21000', 'more than one row returned by a subquery used as an expression');
    value = readerOf(dense(selection).columns[0], outputColumns(plan)[0].type)(0);
    return DONE;
  };
  yield* execution.run(plan, { push });
  return value ?? null;
}
