/** The views of the pg_stat_statements extension. */
import { mayInspect } from '../../statements/backends.ts';
import { DECIMAL_ZERO } from '../../types/decimal.ts';
import { parseColumns } from '../columns/declaration.ts';
import { CATALOG_VIEWS } from '../columns/catalog-views.ts';
import type { Producers, Row } from './shared.ts';

/** Planning is not timed apart, and there are no shared buffers or compiled plans, so those figures are 0. */
const ZEROS: Row = Object.fromEntries(
  parseColumns(CATALOG_VIEWS.pg_stat_statements[1], 'text').map(({ name, type }) => [
    name,
    type.name === 'int8' ? 0n : type.name === 'numeric' ? DECIMAL_ZERO : 0,
  ]),
);

export const STATEMENT_ROWS: Producers = {
  pg_stat_statements: (context) =>
    context.session.server.statistics.entries.map((entry) => {
      const { role, database, query, calls, rows, total, min, max, sumOfSquares } = entry;
      const isShown = mayInspect(context, entry);
      return {
        ...ZEROS,
        userid: role,
        dbid: database,
        toplevel: true,
        queryid: isShown ? query.id : null,
        query: isShown ? query.text : '<insufficient privilege>',
        calls: BigInt(calls),
        total_exec_time: total,
        min_exec_time: min,
        max_exec_time: max,
        mean_exec_time: total / calls,
        stddev_exec_time: Math.sqrt(Math.max(0, sumOfSquares / calls - (total / calls) ** 2)),
        rows: BigInt(rows),
      };
    }),
  pg_stat_statements_info: ({ session }) => {
    const { evictions, since } = session.server.statistics;
    return [{ dealloc: BigInt(evictions), stats_reset: since }];
  },
};
