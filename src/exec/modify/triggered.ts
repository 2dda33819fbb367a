/**
 * Changes a table that has triggers, or a view through its INSTEAD OF triggers.
 *
 * An UPDATE or DELETE locks all its rows before its first trigger fires. A statement restarts only when it meets a newer
 * version of a row, so it cannot restart after that, and no trigger fires twice.
 */
import { outputColumns } from '../../planner/columns.ts';
import type { Modify } from '../../planner/plan.ts';
import { somePlan } from '../../planner/traverse.ts';
import type { Value } from '../../types/value.ts';
import { sliceBatch } from '../../types/vector-ops.ts';
import { batchOf, valuesOf, type Batch, type FixedVector } from '../../types/vector.ts';
import { beside, dense } from '../batches.ts';
import type { EventTriggers } from '../context.ts';
import { compileWaiting } from '../effects.ts';
import type { Execution, Push, Selection } from '../execution.ts';
import { positionOf } from '../expr/compile.ts';
import { rowRange } from '../expr/evaluator.ts';
import { SharedRows } from '../operators/buffers.ts';
import { drive, takeTurns, wait, type Task } from '../task.ts';
import { changedByTrigger, keep, type Change } from './change.ts';

class TriggeredChange {
  private readonly rowPositions: readonly number[];
  private readonly idPosition: number;
  /** A join can give a row twice, and it then changes once. */
  private readonly seen: Set<bigint> | undefined;
  private readonly generated: ReturnType<typeof compileWaiting> | undefined;

  constructor(
    private readonly plan: Modify,
    private readonly execution: Execution,
    private readonly triggers: EventTriggers,
    private readonly change: Change,
  ) {
    const columns = outputColumns(plan.input);
    this.rowPositions = plan.row.map((id) => positionOf(id, columns));
    this.idPosition = plan.rowId === undefined ? -1 : positionOf(plan.rowId, columns);
    const mayRepeat =
      this.idPosition >= 0 &&
      !plan.table.isView &&
      somePlan(plan.input, ({ kind }) => kind === 'join' || kind === 'apply' || kind === 'expand');
    this.seen = mayRepeat && triggers.firesEarly ? new Set() : undefined;
    this.generated = plan.generated && compileWaiting(plan.generated, plan.columns, execution);
  }

  rowIds(input: Batch): BigInt64Array {
    return (input.columns[this.idPosition] as FixedVector<BigInt64Array>).values;
  }

  withoutRepeats(input: Batch): Batch {
    const { seen } = this;
    if (!seen) return input;
    const ids = this.rowIds(input);
    return keep(
      input,
      rowRange(0, input.length).filter((row) => !seen.has(ids[row]) && seen.add(ids[row])),
    );
  }

  private async oldRows(input: Batch): Promise<Batch | undefined> {
    const { table, action, input: plan } = this.plan;
    if (action === 'insert') return undefined;
    if (!table.isView) return this.execution.environment!.statement.fetch(table, this.rowIds(input), table.columns);
    const rows = valuesOf(input.columns[this.idPosition], outputColumns(plan)[this.idPosition].type) as Value[][];
    return batchOf(
      rows,
      table.columns.map(({ type }) => type),
    );
  }

  private newRows(input: Batch): Batch | undefined {
    if (this.plan.action === 'delete') return undefined;
    return { length: input.length, columns: this.rowPositions.map((at) => input.columns[at]) };
  }

  /** Returns the input as the triggers leave it. */
  private async fireBefore(input: Batch): Promise<Batch> {
    const { positions, rows } = await this.triggers.before(await this.oldRows(input), this.newRows(input));
    return this.withNewRows(keep(input, positions), rows.columns);
  }

  private withNewRows(input: Batch, rows: Batch['columns']): Batch {
    const columns = [...input.columns];
    for (const [at, position] of this.rowPositions.entries()) columns[position] = rows[at];
    return { length: input.length, columns };
  }

  async apply(given: Batch): Promise<Batch> {
    const { plan, triggers } = this;
    let input = triggers.firesBeforeRows ? await this.fireBefore(given) : given;
    if (input.length === 0) return input;
    if (this.generated) input = this.withNewRows(input, await drive(this.generated(this.newRows(input)!, null)));
    if (plan.table.isView) return beside(input, this.newRows(input)?.columns ?? []);
    const output = await this.change(input);
    if (plan.action !== 'insert' && triggers.firesEarly && output.length < input.length) throw changedByTrigger(plan);
    // An upsert knows which of its rows were inserted, and reports them itself.
    if (triggers.watchesRows && output.length > 0 && !plan.onConflict?.update)
      await triggers.after(await this.oldRows(output), this.newRows(output));
    return output;
  }
}

export function* modifyTriggered(plan: Modify, execution: Execution, change: Change, push: Push): Task {
  const { table, action } = plan;
  const environment = execution.environment!;
  const triggers = environment.triggers(table, action as 'insert' | 'update' | 'delete', plan.assigned);
  const onConflict = plan.onConflict?.update && environment.triggers(table, 'update', plan.onConflict.update.assigned);
  const changing = new TriggeredChange(plan, execution, triggers, change);
  // A trigger that can read the table must find the rows before its own changed already.
  const isSingly =
    triggers.seesEarlierRows ||
    (onConflict && (onConflict.firesBeforeRows || onConflict.watchesRows || triggers.watchesRows));

  function* changeRows(selection: Selection): Task {
    const input = changing.withoutRepeats(dense(selection));
    const step = isSingly ? 1 : input.length;
    for (let start = 0; start < input.length; start += step) {
      const output = yield* wait(changing.apply(sliceBatch(input, start, start + step)));
      yield* takeTurns(execution.interrupt);
      if (output.length > 0) yield* push(output);
    }
  }

  function* start(): Task {
    yield* wait(triggers.start());
    if (onConflict) yield* wait(onConflict.start());
  }

  if (action === 'insert' || table.isView || !triggers.firesEarly) {
    yield* start();
    return yield* execution.run(plan.input, { push: changeRows });
  }
  const rows = new SharedRows(plan.input, execution);
  const mode = action === 'delete' ? 'update' : 'no key update';
  try {
    yield* rows.read(function* (selection) {
      yield* wait(environment.statement.lockRows(table, changing.rowIds(dense(selection)), true, mode));
    });
    yield* start();
    yield* rows.read(changeRows);
  } finally {
    yield* rows.close();
  }
}
