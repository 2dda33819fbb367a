/**
 * Keeps a keyed row from being counted twice by a rollup. Once retention has dropped a row, the table can no longer
 * tell that its key was taken, while the rollup's history still counts it. So no row is taken for such a time.
 *
 * Rows are tested after they are staged. A writer of a key that retention is dropping waits for that to commit, and
 * only then can it see that the time is among the dropped ones.
 */
import type { RollupView } from '../../catalog/objects.ts';
import { droppedTimes, rollupsOn } from '../../catalog/rollups.ts';
import type { TimeSpan } from '../../catalog/time-axis.ts';
import { knownTimeColumn } from '../../catalog/time-column.ts';
import { SqlError } from '../../types/errors.ts';
import { textFormatter } from '../../types/forms.ts';
import { readerOf, type Batch, type Vector } from '../../types/vector.ts';
import { rowRange } from '../expr/evaluator.ts';
import { keep, type Change, type Target } from './change.ts';

interface Dropped extends TimeSpan {
  readonly view: RollupView;
}

/** A key with a column that the statement draws afresh, such as a serial, cannot have been sent before. */
function mayRepeatKeys({ plan: { table, drawn = [] } }: Target): boolean {
  return table.indexes.some(({ unique, keys }) => unique && !keys.some(({ column }) => drawn.includes(column)));
}

export function refusingDroppedTimes(target: Target, change: Change): Change {
  const { table, onConflict } = target.plan;
  const { functions } = target.execution.scope;
  const { session } = functions;
  if (!session || !mayRepeatKeys(target) || rollupsOn(session.catalog, table.oid).length === 0) return change;
  const column = knownTimeColumn(table) ?? table.columns.find(({ id }) => id === table.layout.timeColumn);
  if (!column) return change;
  const position = table.columns.indexOf(column);

  /** Gives, for a row of the vector, the dropped span that holds its time. Undefined while nothing has been dropped. */
  const finder = (times: Vector): ((row: number) => Dropped | undefined) | undefined => {
    const { catalog } = session;
    const spans = rollupsOn(catalog, table.oid).flatMap((view) =>
      droppedTimes(catalog.getAs('table', view.rollup.history)!).map((span) => ({ ...span, view })),
    );
    if (spans.length === 0) return undefined;
    const latest = spans.reduce((most, { high }) => (high > most ? high : most), spans[0].high);
    const read = readerOf(times, column.type);
    return (row) => {
      const time = read(row) as bigint | number | null;
      return time === null || time > latest ? undefined : spans.find(({ low, high }) => low <= time && time <= high);
    };
  };

  const refusal = (times: Vector, row: number, { view }: Dropped): SqlError => {
    const time = textFormatter(column.type, functions)(readerOf(times, column.type)(row));
    return new SqlError('23514', `the rows of "${table.name}" at ${time} have been dropped by retention`, {
      detail: `The rollup "${view.name}" still counts them, and would count a row that is sent again twice.`,
      hint: 'Leave such rows out, or use ON CONFLICT DO NOTHING. To load old days, remove the retention beforehand.',
      table: table.name,
      column: column.name,
    });
  };

  let hasWarned = false;
  const withoutDropped = (input: Batch): Batch => {
    const times = target.rowsIn(input).columns[position];
    const spanOf = finder(times);
    if (!spanOf) return input;
    const rows = rowRange(0, input.length);
    const first = rows.find((row) => spanOf(row) !== undefined);
    if (first === undefined) return input;
    if (!hasWarned) session.warn(`rows are skipped: ${refusal(times, first, spanOf(first)!).message}`);
    hasWarned = true;
    return keep(
      input,
      rows.filter((row) => !spanOf(row)),
    );
  };

  return async (input) => {
    const output = await change(onConflict && !onConflict.update ? withoutDropped(input) : input);
    // The output ends with the rows as they were written.
    const times = output.columns.at(position - table.columns.length)!;
    const spanOf = finder(times);
    for (let row = 0; spanOf && row < output.length; row++) {
      const span = spanOf(row);
      if (span) throw refusal(times, row, span);
    }
    return output;
  };
}
