/** Answers remote read with two queries for each selector: one finds its series, and the other their samples. */
import type { StatementContext } from '../../statements/context.ts';
import { runSql } from '../../statements/nested.ts';
import { everyRow } from '../../storage/index/keys.ts';
import { SqlError } from '../../types/errors.ts';
import { shareBatch } from '../../types/shared.ts';
import { arrayOf, T } from '../../types/sql-type.ts';
import { sqlArray } from '../../types/value.ts';
import { takeBatch } from '../../types/vector-ops.ts';
import { readerOf, valuesOf, type Batch } from '../../types/vector.ts';
import type { Body } from '../bodies.ts';
import { labelSql, matcherSql, matcherTest, type Matcher } from './matchers.ts';
import { decodeReadTask, encodeReadTask, type QueryResult, type ReadQuery } from './read-messages.ts';
import { samplesView } from './tables.ts';

const MAX_SAMPLES = 10_000_000;
const SERIES_COLUMNS = ['id', 'metric', 'labels'];
const POINTS_QUERY = `
  SELECT series_id, time, value FROM prometheus.points
  WHERE series_id = ANY ($1) AND time >= $2 AND time < $3 ORDER BY 1, 2 LIMIT $4`;
const POINTS_PARAMETERS = [arrayOf(T.int8), T.timestamptz, T.timestamptz, T.int8];

async function findSeries(matchers: readonly Matcher[], role: number, context: StatementContext): Promise<Batch[]> {
  const conditions = matchers.map(matcherSql);
  const others = matchers.filter((_, at) => !conditions[at]);
  const tests = others.map(matcherTest);
  const columns = [...SERIES_COLUMNS, ...others.map(labelSql)].join(', ');
  const where = ['true', ...conditions.filter(Boolean)].join(' AND ');
  const { rows } = await runSql(`SELECT ${columns} FROM prometheus.series WHERE ${where}`, context, { role });
  const found: Batch[] = [];
  for (const { length, columns: vectors } of rows) {
    let passing = everyRow(length);
    for (const [at, test] of tests.entries()) {
      const read = readerOf(vectors[SERIES_COLUMNS.length + at], T.text);
      passing = passing.filter((row) => test((read(row) as string | null) ?? ''));
      await context.interrupt.yieldIfDue();
    }
    found.push(shareBatch(takeBatch({ length, columns: vectors.slice(0, SERIES_COLUMNS.length) }, passing)));
  }
  return found;
}

async function answer(query: ReadQuery, limit: number, role: number, context: StatementContext): Promise<QueryResult> {
  const series = await findSeries(query.matchers, role, context);
  const ids = series.flatMap(({ columns }) => valuesOf(columns[0], T.int8));
  if (ids.length === 0) return { series: [], points: [] };
  const parameters = [sqlArray(ids), query.start, query.end, BigInt(limit)];
  const { rows } = await runSql(POINTS_QUERY, context, { role, parameters, parameterTypes: POINTS_PARAMETERS });
  return { series, points: rows.map(shareBatch) };
}

/** Returns the packed answer. */
export async function remoteRead(body: Body, context: StatementContext): Promise<Uint8Array> {
  const { pool, interrupt } = context;
  const view = samplesView(context, 'SELECT');
  const results: QueryResult[] = [];
  let left = MAX_SAMPLES;
  for (const query of await interrupt.race(pool.run(decodeReadTask, body))) {
    const result = view ? await answer(query, left + 1, view.owner, context) : { series: [], points: [] };
    left -= result.points.reduce((sum, { length }) => sum + length, 0);
    if (left < 0) throw new SqlError('54000', `remote read gives at most ${MAX_SAMPLES} samples`);
    results.push(result);
  }
  return interrupt.race(pool.run(encodeReadTask, results));
}
