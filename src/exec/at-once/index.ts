/**
 * Runs a small query in one step, on rows that are all in memory. For such a query, most of the cost of the operators
 * is in being ready to wait, spill and scatter. This uses the same parts with none of that, and gives up when it meets
 * many rows, a column that is not cached, or an error. It only reads, so the operators can then start afresh.
 */
import { outputColumns } from '../../planner/columns.ts';
import type { Expr, SortKey } from '../../planner/expr.ts';
import type {
  Aggregate,
  Apply,
  Join,
  Limit,
  PhysicalQuery,
  Plan,
  Scan,
  Sort,
  TimeProbe,
  Union,
} from '../../planner/plan.ts';
import { quietly } from '../../runtime/promises.ts';
import { unlessRefused } from '../../types/errors.ts';
import type { Value } from '../../types/value.ts';
import { concatBatches } from '../../types/vector-ops.ts';
import { BATCH_ROWS, NO_ROWS, readerOf, type Batch, type Vector } from '../../types/vector.ts';
import type { BlockRuns } from '../aggregate/accumulator.ts';
import { Aggregator } from '../aggregate/aggregator.ts';
import { gridsOf, runFinderOf } from '../aggregate/sorted-runs.ts';
import { dense, rowsOfBatch, sizeOf, together } from '../batches.ts';
import type { QueryEnvironment } from '../context.ts';
import type { Execution, Selection } from '../execution.ts';
import { compileExpr, evaluateScalar } from '../expr/compile.ts';
import { rowRange } from '../expr/evaluator.ts';
import { compilePredicate } from '../expr/predicate.ts';
import { KeyTable } from '../hash/key-table.ts';
import { HashJoin } from '../join/hash-join.ts';
import { publishKeys } from '../join/key-filters.ts';
import { sidesOf } from '../join/sides.ts';
import { domainOf, withResults } from '../operators/apply.ts';
import { valuesBatch } from '../operators/row-wise.ts';
import { attemptsOf } from '../operators/time-probe.ts';
import { startExecution } from '../run.ts';
import { cachedPieces } from '../scan/load.ts';
import { findReads } from '../scan/look-up.ts';
import { PieceReader } from '../scan/piece-reader.ts';
import { boundedRows, type Piece } from '../scan/piece.ts';
import { wantedRows } from '../scan/prune.ts';
import { sortColumns, sortHere } from '../sort/order.ts';
import { aggregateBuckets, isRisingIn } from './buckets.ts';
import { readsByDirectory } from './directory.ts';
import { isSuitable } from './suitable.ts';

/** Selections that are not empty and have at most `BATCH_ROWS` rows in all, or undefined to give up. */
type Few = readonly Selection[] | undefined;

/** The whole result, or undefined when the query must be given to `execute`. */
export function executeAtOnce(query: PhysicalQuery, environment: QueryEnvironment): Batch | undefined {
  if (!isSuitable(query)) return undefined;
  const { functions, interrupt, memory } = environment;
  const parameters = environment.parameters.slice(0, query.parameterCount);
  const scope = { functions, parameters, failures: new Map() };
  const execution = startExecution({ scope, tuning: query.tuning, interrupt, memory, environment, depth: 0 });
  // Whether an error counts can depend on what the operators would have left unread.
  return unlessRefused(() => {
    for (let position = 0; position < query.scalars.length; position++) {
      const value = singleValue(query.scalars[position], execution);
      if (value === undefined) return undefined;
      parameters[query.parameterCount + position] = value;
    }
    return batchOf(query.root, execution);
  });
}

function singleValue(plan: Plan, execution: Execution): Value | undefined {
  const batch = batchOf(plan, execution);
  if (!batch || batch.length > 1) return undefined;
  return batch.length === 0 ? null : readerOf(batch.columns[0], outputColumns(plan)[0].type)(0);
}

function batchOf(plan: Plan, execution: Execution): Batch | undefined {
  const selections = select(plan, execution);
  if (!selections) return undefined;
  return selections.length === 0 ? NO_ROWS : concatBatches(selections.map(dense));
}

function unlessEmpty(batch: Batch | undefined): Few {
  return batch && (batch.length > 0 ? [batch] : []);
}

function select(plan: Plan, execution: Execution): Few {
  const { scope } = execution;
  switch (plan.kind) {
    case 'scan':
      return scan(plan, execution);
    case 'values':
      return unlessEmpty(valuesBatch(plan.columns, plan.rows, scope));
    case 'filter': {
      const test = compilePredicate(plan.predicate, outputColumns(plan.input), scope);
      return select(plan.input, execution)
        ?.map((selection) => ({ ...selection, rows: test(selection, selection.rows ?? null) }))
        .filter(({ rows }) => rows.length > 0);
    }
    case 'project': {
      const columns = outputColumns(plan.input);
      return select(plan.input, execution)?.map((selection) => {
        const { rows = null } = selection;
        return {
          length: sizeOf(selection),
          columns: plan.items.map(({ expr }) => compileExpr(expr, columns, scope)(selection, rows)),
        };
      });
    }
    case 'aggregate':
      return unlessEmpty(aggregate(plan, execution));
    case 'join':
      return join(plan, execution);
    case 'union':
      return union(plan, execution);
    case 'apply':
      return apply(plan, execution);
    case 'buffered': {
      const [{ length, columns }] = execution.buffers.get(plan.id)!() as Batch[];
      return [{ length, columns: plan.sources.map((source) => columns[source]) }];
    }
    case 'timeProbe':
      return unlessEmpty(timeProbe(plan, execution));
    case 'sort':
      return unlessEmpty(sorted(plan, execution));
    default:
      return unlessEmpty(limited(plan as Limit, execution));
  }
}

function piecesOf(plan: Scan, execution: Execution): Piece[] | undefined {
  const found = readsByDirectory(plan, execution) ?? findReads(plan, execution);
  if (found instanceof Promise) return void quietly(found);
  return wantedRows(found.reads) < execution.tuning.thresholds.parallelRows ? cachedPieces(plan, found) : undefined;
}

function read(pieces: readonly Piece[], { columns }: Scan, { scope }: Execution): Few {
  let rows = 0;
  for (const { bounds } of pieces) rows += boundedRows(bounds);
  if (rows > BATCH_ROWS) return undefined;
  const reader = new PieceReader(columns, scope);
  const selections: Selection[] = [];
  for (const piece of pieces) selections.push(...reader.read(piece));
  selections.push(...reader.flush());
  return selections;
}

function scan(plan: Scan, execution: Execution): Few {
  const pieces = piecesOf(plan, execution);
  return pieces && read(pieces, plan, execution);
}

/** Runs of sorted rows cost little for each row, so there it is their number that is bounded. */
function aggregateScan(plan: Aggregate, input: Scan, execution: Execution): Batch | undefined {
  const pieces = piecesOf(input, execution);
  if (!pieces) return undefined;
  if (pieces.length === 0 && plan.keys.length > 0) return NO_ROWS;
  const findRuns = runFinderOf(plan, input, execution);
  const blocks: BlockRuns[] = [];
  const rest: Piece[] = [];
  let runs = 0;
  for (const piece of pieces) {
    // Rows are added in their order, so runs stop at the first piece that has none.
    const bounds = rest.length === 0 ? findRuns?.(piece) : undefined;
    if (bounds) blocks.push({ batch: piece.batch, bounds });
    else rest.push(piece);
    runs += (bounds?.length ?? 0) / 2;
  }
  if (runs > BATCH_ROWS) return undefined;
  const grids = findRuns && rest.length === 0 ? gridsOf(plan, input, execution.scope) : undefined;
  const direct = grids && aggregateBuckets(plan, blocks, grids, execution);
  if (direct) return direct;
  const selections = rest.length > 0 ? read(rest, input, execution) : [];
  return selections && aggregated(plan, blocks, selections, execution);
}

function aggregated(
  plan: Aggregate,
  blocks: readonly BlockRuns[],
  selections: readonly Selection[],
  execution: Execution,
): Batch {
  const aggregator = new Aggregator(plan, execution);
  if (blocks.length > 0) aggregator.addRuns(blocks);
  for (const selection of selections) aggregator.add(selection);
  return aggregator.results(0) as Batch;
}

function aggregate(plan: Aggregate, execution: Execution): Batch | undefined {
  if (plan.input.kind === 'scan') return aggregateScan(plan, plan.input, execution);
  const selections = select(plan.input, execution);
  return selections && aggregated(plan, [], selections, execution);
}

function join(plan: Join, execution: Execution): Few {
  const { build, probe } = sidesOf(plan);
  const built = select(build.plan, execution);
  if (!built) return undefined;
  const held = together(built.map(dense), build.plan);
  publishKeys(plan, held, execution);
  const probing = batchOf(probe.plan, execution);
  if (!probing) return undefined;
  const joiner = new HashJoin(plan, held, execution);
  if (held.length > 0) joiner.index(held);
  const joined: Batch[] = [];
  // Each step tries up to a batch of pairs, whether or not any passes.
  for (const batch of probing.length > 0 ? joiner.match(probing) : []) if (joined.push(batch as Batch) > 2) return undefined;
  return ifFew([...joined, joiner.finish() ?? NO_ROWS]);
}

function ifFew(batches: readonly Batch[]): Few {
  const rows = batches.reduce((sum, { length }) => sum + length, 0);
  return rows > BATCH_ROWS ? undefined : batches.filter(({ length }) => length > 0);
}

/** Starts from the last input, which under a rollup has the fresh rows and is the likeliest to give up. */
function union({ inputs }: Union, execution: Execution): Few {
  const batches: Batch[] = [];
  for (const input of inputs.toReversed()) {
    const batch = batchOf(input, execution);
    if (!batch) return undefined;
    batches.unshift(batch);
  }
  const few = ifFew(batches);
  return few && few.length > 1 ? [concatBatches(few)] : few;
}

function apply(plan: Apply, execution: Execution): Few {
  const input = batchOf(plan.input, execution);
  if (!input || input.length === 0) return unlessEmpty(input);
  const keys = domainOf(plan, input, execution);
  execution.buffers.set(plan.id, () => [keys.domain]);
  const found = keys.domain.length > 0 ? select(plan.subplan, execution) : [];
  if (!found) return undefined;
  const [first, second] = withResults(plan, input, keys, together(found.map(dense), plan.subplan));
  return second ? undefined : unlessEmpty(first ?? NO_ROWS);
}

function timeProbe(plan: TimeProbe, execution: Execution): Batch | undefined {
  for (const narrowing of attemptsOf(plan, execution)) {
    execution.narrowings.set(plan.slot, narrowing);
    const found = batchOf(plan.input, execution);
    execution.narrowings.delete(plan.slot);
    if (!found || found.length >= plan.rows) return found;
  }
  return batchOf(plan.input, execution);
}

function valuesIn(batch: Batch, exprs: readonly Expr[], input: Plan, { scope }: Execution): Vector[] {
  const columns = outputColumns(input);
  return exprs.map((expr) => compileExpr(expr, columns, scope)(batch, null));
}

function orderOf(batch: Batch, keys: readonly SortKey[], input: Plan, execution: Execution): Int32Array {
  if (keys.length === 0) return rowRange(0, batch.length);
  const vectors = valuesIn(
    batch,
    keys.map(({ expr }) => expr),
    input,
    execution,
  );
  return sortHere({ columns: sortColumns(keys, vectors), count: batch.length });
}

function sorted({ input, keys }: Sort, execution: Execution): Batch | undefined {
  const batch = batchOf(input, execution);
  if (!batch?.length || (keys.length === 1 && isRisingIn(batch, keys[0]))) return batch;
  return rowsOfBatch(batch, orderOf(batch, keys, input, execution));
}

function limited({ input, order, groups, offset, count }: Limit, execution: Execution): Batch | undefined {
  const skipped = Number((offset && evaluateScalar(offset, execution.scope)) ?? 0);
  const kept = Number((count && evaluateScalar(count, execution.scope)) ?? Infinity);
  const batch = skipped >= 0 && kept >= 0 ? batchOf(input, execution) : undefined;
  if (!batch?.length) return batch;
  const rows = orderOf(batch, order, input, execution);
  if (groups.length === 0) return rowsOfBatch(batch, rows.subarray(skipped, skipped + kept));
  const table = new KeyTable(groups.map(({ type }) => type));
  const ids = table.insert(valuesIn(batch, groups, input, execution), batch.length);
  const seen = new Int32Array(table.size);
  let size = 0;
  for (let at = 0; at < rows.length; at++) {
    const place = seen[ids[rows[at]]]++ - skipped;
    if (place >= 0 && place < kept) rows[size++] = rows[at];
  }
  return rowsOfBatch(batch, rows.subarray(0, size));
}
