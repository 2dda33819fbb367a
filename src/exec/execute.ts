/** Runs an optimized query. */
import { outputColumns } from '../planner/columns.ts';
import type { PhysicalQuery, Plan } from '../planner/plan.ts';
import type { SpillFile } from '../storage/spill.ts';
import { SqlError } from '../types/errors.ts';
import type { Value } from '../types/value.ts';
import { readerOf } from '../types/vector.ts';
import { densely } from './batches.ts';
import type { Batches, QueryEnvironment } from './context.ts';
import type { Execution, Selections } from './execution.ts';
import { SharedRows } from './operators/buffers.ts';
import { startExecution } from './run.ts';

/** `inputs` are streams that a `Buffered` of the same id reads, once. */
export function execute(
  query: PhysicalQuery,
  environment: QueryEnvironment,
  inputs?: ReadonlyMap<number, Batches>,
): Batches {
  return densely(executeSelecting(query, environment, inputs));
}

/** Like `execute`, for a reader that can work through selection vectors. */
export async function* executeSelecting(
  query: PhysicalQuery,
  environment: QueryEnvironment,
  inputs?: ReadonlyMap<number, Batches>,
): Selections {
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
  for (const [id, batches] of inputs ?? []) execution.buffers.set(id, () => batches);
  const ctes = query.ctes.map(({ id, plan, modifies }) => ({ id, modifies, rows: new SharedRows(plan, execution) }));
  for (const { id, rows } of ctes) execution.buffers.set(id, () => rows.read());

  try {
    for (const [position, plan] of query.scalars.entries()) {
      const index = query.parameterCount + position;
      try {
        parameters[index] = await singleValue(plan, execution);
      } catch (error) {
        if (!isAboutData(error)) throw error;
        failures.set(index, error);
      }
    }
    yield* execution.select(query.root);
    for (const { rows, modifies } of ctes) if (modifies) await rows.drain();
  } finally {
    for (const { rows } of ctes) await rows.close();
    memory.release();
    for (const file of spilled) await file.remove();
  }
}

/** Cardinality violations and data exceptions: errors that PostgreSQL raises only if it comes to run the subquery. */
function isAboutData(error: unknown): error is SqlError {
  return error instanceof SqlError && (error.code.startsWith('21') || error.code.startsWith('22'));
}

async function singleValue(plan: Plan, execution: Execution): Promise<Value> {
  let value: Value | undefined;
  for await (const batch of execution.run(plan)) {
    if (value !== undefined || batch.length > 1)
      throw new SqlError('21000', 'more than one row returned by a subquery used as an expression');
    value = readerOf(batch.columns[0], outputColumns(plan)[0].type)(0);
  }
  return value ?? null;
}
