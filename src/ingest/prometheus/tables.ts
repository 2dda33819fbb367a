/** The schema that holds a database's samples. The first writer creates it. */
import type { View } from '../../catalog/objects.ts';
import { requirePrivilege } from '../../catalog/privileges.ts';
import type { StatementContext } from '../../statements/context.ts';
import { SqlError } from '../../types/errors.ts';
import { createIfAbsent, lockFixedTable, relationIn, type FixedTable } from '../fixed-tables.ts';

const SCHEMA = 'prometheus';
const SERIES_COLUMNS = { id: 'int8', metric: 'text', labels: 'jsonb' };
const POINT_COLUMNS = { series_id: 'int8', time: 'timestamptz', value: 'float8' };

const DEFINITIONS = [
  'CREATE TABLE prometheus.series (id bigint PRIMARY KEY, metric text NOT NULL, labels jsonb NOT NULL)',
  'CREATE INDEX ON prometheus.series (metric)',
  'CREATE INDEX ON prometheus.series USING gin (labels)',
  `CREATE TABLE prometheus.points (
     series_id bigint NOT NULL, time timestamptz NOT NULL, value double precision,
     UNIQUE NULLS NOT DISTINCT (series_id, time) WITH (points))`,
  `CREATE VIEW prometheus.samples AS
     SELECT p.time, s.metric, s.labels, p.value
     FROM prometheus.points p JOIN prometheus.series s ON s.id = p.series_id`,
];

/**
 * A role needs its privilege on the view alone. The tables are then used with the privileges of the view's owner, as in
 * SQL. Undefined when nothing has been written yet.
 */
export function samplesView(context: StatementContext, privilege: 'SELECT' | 'INSERT'): View | undefined {
  const view = relationIn(SCHEMA, 'samples', context);
  if (!view) return undefined;
  if (view.kind !== 'view') throw new SqlError('55000', '"prometheus.samples" is not a view');
  requirePrivilege(context.session, view, privilege);
  return view;
}

export async function lockSampleTables(context: StatementContext): Promise<Record<'series' | 'points', FixedTable>> {
  await createIfAbsent(SCHEMA, 'samples', DEFINITIONS, context);
  const { owner } = samplesView(context, 'INSERT')!;
  return {
    series: await lockFixedTable(SCHEMA, 'series', SERIES_COLUMNS, owner, context),
    points: await lockFixedTable(SCHEMA, 'points', POINT_COLUMNS, owner, context),
  };
}
