/** What the cluster is doing now, as far as the user may see. */
import { OWN_MARK, type Connection } from './connection.ts';
import { button, element, fill } from './dom.ts';
import { LiveTable } from './live-table.ts';
import type { Cell } from './messages.ts';
import { Page } from './page.ts';

const RUNNING = `SELECT pid, state, round(extract(epoch FROM greatest(now() - query_start, interval '0')), 1) AS seconds,
    usename AS "user", application_name AS application, query
  FROM pg_stat_activity WHERE state <> 'idle' AND NOT (application_name = 'console' AND strpos(query, '${OWN_MARK}') > 0) ORDER BY backend_start, pid`;

/** Each section has a title, a query, and what to say when it has no rows. */
const SECTIONS = [
  [
    'Nodes',
    `SELECT node_id, address, array_to_string(roles, ', ') AS roles, CASE WHEN is_coordinator THEN 'yes' END AS leads,
       date_trunc('second', started_at) AS started,
       (SELECT count(*) FROM varve.partitions WHERE owner = node_id) AS partitions
     FROM varve.nodes ORDER BY 1`,
    '',
  ],
  [
    'Subscriptions',
    `SELECT name, topic, target, state, lag, rows, dead_letters, last_commit, error FROM varve.subscriptions ORDER BY 1`,
    'No Kafka topic is being read. CREATE SUBSCRIPTION starts one.',
  ],
  [
    'Caches',
    `SELECT node_id, tier, contents, pg_size_pretty(bytes) AS size, pg_size_pretty(limit_bytes) AS "tier's size", hits, misses, evictions
     FROM varve.cache`,
    '',
  ],
];

export class ActivityPage extends Page {
  private readonly refusal = element('div', { className: 'report error', role: 'alert' });
  private readonly tables = [
    new LiveTable('Running queries', {
      remark: 'Cancel stops a query. In an idle transaction, it ends the connection',
      nothing: 'Nothing is running.',
      code: ['query'],
      action: (cells) => button('Cancel', () => this.cancel(cells()), 'small'),
    }),
    ...SECTIONS.map(([title, , nothing]) => new LiveTable(title, { nothing })),
  ];

  constructor(private readonly connection: Connection) {
    super();
    this.element.append(this.refusal, ...this.tables.map((table) => table.element));
  }

  protected async load(): Promise<void> {
    const results = await this.connection.read(RUNNING, ...SECTIONS.map(([, sql]) => sql));
    this.tables.forEach((table, at) => table.show(results[at]));
  }

  /** An idle transaction has no query to cancel, and only the end of its connection rolls it back. */
  private async cancel([pid, state]: Cell[]): Promise<void> {
    const signal = state === 'active' ? 'pg_cancel_backend' : 'pg_terminate_backend';
    const failure = await this.connection.read(`SELECT ${signal}(${Number(pid)})`).then(
      () => '',
      (error: Error) => error.message,
    );
    fill(this.refusal, failure);
    await this.refresh();
  }
}
