/** The tables and views that the user may read, and a first query for each. */
import type { Connection } from './connection.ts';
import { button, element, emptyNote, fill } from './dom.ts';
import { recordsOf } from './messages.ts';

const COLUMNS = `
  SELECT n.nspname AS schema, c.relname AS relation, c.oid::regclass::text AS reference,
    a.attname AS name, quote_ident(a.attname) AS quoted, format_type(a.atttypid, a.atttypmod) AS type,
    CASE WHEN a.attname = t.time_column THEN 'time' WHEN a.attname = ANY (t.series_key) THEN 'series' END AS role
  FROM pg_class c
  JOIN pg_namespace n ON n.oid = c.relnamespace
  JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
  LEFT JOIN varve.tables t ON t.schema_name = n.nspname AND t.table_name = c.relname
  WHERE c.relkind IN ('r', 'v', 'm')
    AND n.nspname !~ '^(pg_|information_schema$)' AND has_table_privilege(c.oid, 'SELECT')
  ORDER BY n.nspname = 'varve', n.nspname <> 'public', 1, 2, a.attnum`;

const NUMERIC = /^(?:smallint|integer|bigint|real|double precision|numeric[\d(,)]*)$/;

type Column = Record<'schema' | 'relation' | 'reference' | 'name' | 'quoted' | 'type' | 'role', string>;
/** A table or view is its columns. */
export type Relation = readonly Column[];

export async function readRelations(connection: Connection): Promise<Relation[]> {
  const relations: Column[][] = [];
  for (const column of recordsOf((await connection.read(COLUMNS))[0]) as Column[]) {
    if (relations.at(-1)?.[0].reference === column.reference) relations.at(-1)!.push(column);
    else relations.push([column]);
  }
  return relations;
}

export async function readFunctions(connection: Connection): Promise<string[]> {
  const [result] = await connection.read(`SELECT DISTINCT proname AS name FROM pg_proc WHERE proname ~ '^[a-z]'`);
  return recordsOf<'name'>(result).map(({ name }) => name!);
}

export function chartQuery(columns: Relation): string | undefined {
  const time = columns.find(({ role }) => role === 'time')?.quoted;
  if (!time) return undefined;
  const series = columns.filter(({ role }) => role === 'series');
  const value = columns.find(({ role, type }) => !role && NUMERIC.test(type))?.quoted;
  const labels = series.map(({ quoted, type }) => (type === 'text' ? quoted : `${quoted}::text`));
  const items = [`time_bucket('1 hour', ${time}) AS hour`, ...labels, value ? `avg(${value}) AS ${value}` : 'count(*)'];
  const keys = items
    .slice(1)
    .map((_, at) => at + 1)
    .join(', ');
  const { reference } = columns[0];
  return [
    `SELECT ${items.join(', ')}`,
    `FROM ${reference}`,
    `WHERE ${time} > (SELECT max(${time}) FROM ${reference}) - interval '3 days'`,
    `GROUP BY ${keys} ORDER BY ${keys}`,
  ].join('\n');
}

export type Open = (sql: string, view: 'Table' | 'Chart') => void;

function relationView(columns: Relation, open: Open): HTMLDetailsElement {
  const { relation, reference } = columns[0];
  const charted = chartQuery(columns);
  const columnView = ({ name, type, role }: Column): HTMLElement =>
    element(
      'div',
      { className: 'bar column', title: `${name} ${type}` },
      element('span', '', name),
      role && element('span', 'badge', role),
      element(
        'span',
        'muted end',
        type.replace(' with time zone', 'tz').replace(' without time zone', '').replace('double precision', 'float8'),
      ),
    );
  return element(
    'details',
    { id: `relation ${reference}` },
    element('summary', '', relation),
    columns.map(columnView),
    element(
      'div',
      'bar column',
      button('Show rows', () => open(`SELECT * FROM ${reference} LIMIT 1000`, 'Table'), 'small'),
      charted && button('Draw', () => open(charted, 'Chart'), 'small'),
    ),
  );
}

/** What was unfolded stays so. */
export function showRelations(browser: HTMLElement, relations: readonly Relation[], open: Open): void {
  const isFirst = !browser.querySelector('details');
  const unfolded = new Set(Array.from(browser.querySelectorAll('details[open]'), ({ id }) => id));
  const isOwn = relations[0]?.[0].schema !== 'varve';
  const views = relations.flatMap((columns, at) => {
    const { schema } = columns[0];
    const view = relationView(columns, open);
    view.open = isFirst ? at === 0 && isOwn : unfolded.has(view.id);
    return [schema !== relations[at - 1]?.[0].schema && element('h2', '', schema), view];
  });
  fill(browser, !isOwn && emptyNote('No tables yet. Create one, or load a file with varve import.'), views);
}
