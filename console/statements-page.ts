/** The statements that have taken the most time. */
import { OWN_MARK, type Connection } from './connection.ts';
import { element } from './dom.ts';
import { LiveTable } from './live-table.ts';
import { Page } from './page.ts';

const ORDERS = { 'Total time': 'total_exec_time', 'Mean time': 'mean_exec_time', Calls: 'calls', Rows: 'rows' };

function costliest(order: string): string {
  return `SELECT left(query, 1000) AS statement, round(total_exec_time::numeric, 1) AS total_ms,
      round((100 * total_exec_time / nullif(sum(total_exec_time) OVER (), 0))::numeric, 1) AS "% of time", calls,
      round(mean_exec_time::numeric, 2) AS mean_ms, round(max_exec_time::numeric, 2) AS max_ms, rows, rolname AS "user"
    FROM pg_catalog.pg_stat_statements LEFT JOIN pg_roles r ON r.oid = userid
    WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND queryid IS NOT NULL AND strpos(query, '${OWN_MARK}') = 0
    ORDER BY ${order} DESC, queryid LIMIT 50`;
}

export class StatementsPage extends Page {
  private readonly table = new LiveTable('Costliest statements', {
    remark: 'In this database, since this node started',
    nothing: 'No statement has been run yet.',
    code: ['statement'],
  });
  private readonly order = element(
    'select',
    { className: 'end', ariaLabel: 'Order by', onchange: () => void this.refresh() },
    Object.entries(ORDERS).map(([label, column]) => new Option(label, column)),
  );

  constructor(private readonly connection: Connection) {
    super();
    this.table.element.firstElementChild!.append(this.order);
    this.element.append(this.table.element);
  }

  protected async load(): Promise<void> {
    const order = this.order.value;
    const [result] = await this.connection.read(costliest(order));
    if (order === this.order.value) this.table.show(result);
  }
}
