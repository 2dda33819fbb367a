/** What the cluster is doing now, as far as the user may see. */
import type { Connection } from './connection.ts';
import { button, element, emptyNote, fill, type Child } from './dom.ts';
import { cellsOf, type Cell, type Result } from './messages.ts';

/** A title, a query, and what to say when it has no rows. */
const SECTIONS = [
  [
    'Running queries',
    `SELECT pid, usename AS "user", application_name AS application, state,
       round(extract(epoch FROM greatest(now() - query_start, interval '0')), 1) AS seconds, query
     FROM pg_stat_activity WHERE state <> 'idle' AND pid <> pg_backend_pid() ORDER BY query_start`,
    'Nothing is running.',
  ],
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
    `SELECT node_id, tier, contents, pg_size_pretty(bytes) AS size, pg_size_pretty(limit_bytes) AS "tier's limit", hits, misses, evictions
     FROM varve.cache`,
    '',
  ],
];

function table({ columns, rows }: Result, action?: (cells: Cell[]) => Child): HTMLElement {
  const head = columns.map(({ name, kind }) => element('th', kind, name.replaceAll('_', ' ')));
  const line = (cells: Cell[]): HTMLElement =>
    element(
      'tr',
      '',
      cells.map((cell, at) => element('td', columns[at].kind, cell)),
      action && element('td', 'number', action(cells)),
    );
  return element('table', '', element('tr', '', head, action && element('th', '')), rows.map(cellsOf).map(line));
}

export class ActivityPage {
  private readonly refusal = element('div', { className: 'report error', role: 'alert' });
  private readonly content = element('div', '');
  readonly element = element('main', 'page', this.refusal, this.content);

  constructor(private readonly connection: Connection) {}

  async refresh(): Promise<void> {
    try {
      const results = await this.connection.read(SECTIONS.map(([, sql]) => sql).join(';'));
      const cancel = ([pid]: Cell[]): Child => button('Cancel', () => this.cancel(Number(pid)), 'small');
      const sections = SECTIONS.flatMap(([title, , nothing], at) => [
        element('h2', '', title),
        element(
          'div',
          'card',
          results[at].rows.length > 0 ? table(results[at], at === 0 ? cancel : undefined) : emptyNote(nothing),
        ),
      ]);
      fill(this.content, sections);
    } catch (error) {
      fill(this.content, emptyNote((error as Error).message));
    }
  }

  private async cancel(pid: number): Promise<void> {
    const { error } = await this.connection.run(`SELECT pg_cancel_backend(${pid})`, 'read');
    fill(this.refusal, error?.message);
    await this.refresh();
  }
}
