/** The Kafka messages and the lines of line protocol that could not be stored. */
import type { Connection } from './connection.ts';
import { LiveTable } from './live-table.ts';
import { recordsOf } from './messages.ts';
import { Page } from './page.ts';

const NEWEST = 50;

/** A dead-letter table may have any name, so it is known by its columns. */
const TABLES = `
  SELECT c.oid::regclass::text AS name, quote_literal(c.oid::regclass::text) AS literal,
    min(a.attname::text) FILTER (WHERE a.atttypid = 'bytea'::regtype) AS content
  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
  WHERE c.relkind = 'r' AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE')
    AND a.attname || ' ' || a.atttypid::regtype::text IN ('time timestamp with time zone', 'reason text', 'message bytea', 'line bytea')
  GROUP BY c.oid HAVING count(*) = 3 AND count(*) FILTER (WHERE a.atttypid = 'bytea'::regtype) = 1 ORDER BY 1`;

export class DeadLettersPage extends Page {
  private readonly counts = new LiveTable('Dead letters', {
    remark: 'Kafka messages and line protocol that could not be stored',
    nothing: 'There is no dead-letter table that you may read.',
  });
  private readonly newest = new LiveTable(`The newest ${NEWEST}`, { nothing: 'There are none.', code: ['content'] });

  constructor(private readonly connection: Connection) {
    super();
    this.element.append(this.counts.element, this.newest.element);
  }

  protected async load(): Promise<void> {
    const tables = recordsOf<'name' | 'literal' | 'content'>((await this.connection.read(TABLES))[0]);
    const counts = tables.map(
      ({ name, literal }) => `SELECT ${literal} AS "table", count(*) AS total,
        count(*) FILTER (WHERE time > now() - interval '1 hour') AS last_hour, date_trunc('second', max(time)) AS newest FROM ${name}`,
    );
    const newest = tables.map(
      ({ name, literal, content }) => `(SELECT date_trunc('second', time) AS time, ${literal} AS "table", reason,
        encode(substr(${content}, 1, 300), 'escape') AS content FROM ${name} d ORDER BY d.time DESC LIMIT ${NEWEST})`,
    );
    const queries = [
      counts.join(' UNION ALL '),
      `SELECT * FROM (${newest.join(' UNION ALL ')}) d ORDER BY 1 DESC, 2, 3, 4 LIMIT ${NEWEST}`,
    ];
    const results = tables.length > 0 ? await this.connection.read(...queries) : [];
    this.counts.show(results[0]);
    this.newest.show(results[1]);
    this.newest.element.hidden = tables.length === 0;
  }
}
