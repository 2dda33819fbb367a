/** What the last run gave: its messages, and one of its results as a table, a chart or a plan. */
import { chart } from './chart.ts';
import { downloadCsv } from './csv.ts';
import { button, element, emptyNote, fill, Tabs } from './dom.ts';
import { count, duration } from './format.ts';
import { grid } from './grid.ts';
import type { Answer, Report, Result } from './messages.ts';
import { planIn, planView, type Plan } from './plan.ts';

const VIEWS = ['Table', 'Chart', 'Plan'] as const;
const MAX_NOTICES = 20;

export type View = (typeof VIEWS)[number];

function reportView({ severity, code, message, detail, hint }: Report): HTMLElement {
  const isError = severity === 'ERROR';
  return element(
    'div',
    { className: isError ? 'report error' : 'report', role: isError ? 'alert' : 'note' },
    element('strong', '', message),
    isError && code && element('span', 'muted', ` (${code})`),
    [detail, hint].map((text) => text && element('div', '', text)),
  );
}

export class Output {
  private readonly tabs = new Tabs(VIEWS, () => this.draw());
  private readonly status = element('span', { className: 'muted end', role: 'status' });
  private readonly picker = element('select', { ariaLabel: 'Result', hidden: true, onchange: () => this.draw() });
  private readonly download = button('Download CSV', () => downloadCsv(this.result!), 'small');
  private readonly reports = element('div', 'reports');
  private readonly stage = element('div', 'stage');
  private readonly toolbar = element('div', 'bar toolbar', this.tabs.element, this.status, this.picker, this.download);
  readonly element = element('section', 'output', this.toolbar, this.reports, this.stage);
  private results: readonly Result[] = [];
  private plan: Plan | undefined;
  /** Where the user left the table and the chart. It outlasts a repeated run. */
  private vantage = { scrolled: {}, hiddenLines: new Set<string>() };
  private note = 'Run a query to see its result here.';

  constructor() {
    this.tabs.select('Table');
  }

  private get result(): Result | undefined {
    return this.results[this.picker.selectedIndex];
  }

  showRunning(isRepeat: boolean): void {
    if (!isRepeat) this.vantage = { scrolled: {}, hiddenLines: new Set() };
    fill(this.status, 'Running…');
  }

  /** A plan leaves the last rows in place, to be seen beside it. */
  show({ results, tags, notices, error }: Answer, milliseconds: number, view: View = this.tabs.current): void {
    const last = results.at(-1);
    this.plan = last && planIn(last);
    if (!this.plan) {
      this.results = error ? results.filter(({ rows }) => rows.length > 0) : results;
      fill(
        this.picker,
        this.results.map((_, at) => new Option(`Result ${at + 1}`, undefined, false, true)),
      );
      this.picker.hidden = this.results.length < 2;
      this.note = error ? '' : (tags.at(-1) ?? 'There was no statement to run.');
    }
    const outcome = error ? 'Stopped' : this.plan ? 'Explained' : last ? count(last.rows.length, 'row') : 'Done';
    fill(this.status, `${outcome} · ${duration(milliseconds)}`);
    fill(this.reports, error && reportView(error), notices.slice(0, MAX_NOTICES).map(reportView));
    this.tabs.select(this.plan ? 'Plan' : view === 'Plan' ? 'Table' : view);
  }

  private draw(): void {
    const { result, plan, vantage } = this;
    const view = this.tabs.current;
    this.download.disabled = !result;
    if (view === 'Plan')
      fill(this.stage, plan ? planView(plan) : emptyNote('Explain measures a query and draws its plan.'));
    else if (!result) fill(this.stage, emptyNote(this.note));
    else fill(this.stage, view === 'Chart' ? chart(result, vantage.hiddenLines) : grid(result, vantage.scrolled));
  }
}
