/** What the last run gave: its messages, and one of its results as a table, a chart or a plan. */
import { chart, type ChartState } from './chart.ts';
import { downloadCsv } from './csv.ts';
import { button, element, emptyNote, fill, Tabs } from './dom.ts';
import { count, duration } from './format.ts';
import { grid } from './grid.ts';
import type { Answer, Report, Result } from './messages.ts';
import { planIn, planView, type Plan } from './plan.ts';

const VIEWS = ['Table', 'Chart', 'Plan'] as const;
const MAX_NOTICES = 20;

export type View = (typeof VIEWS)[number];

function reportView({ severity, code, message, detail, hint }: Report, line?: number): HTMLElement {
  const isError = severity === 'ERROR';
  return element(
    'div',
    { className: isError ? 'report error' : 'report', role: isError ? 'alert' : 'note' },
    element('strong', '', message),
    isError && code && element('span', 'muted', ` (${code})`),
    line !== undefined && element('span', 'muted', ` on line ${line}`),
    [detail, hint].map((text) => text && element('div', '', text)),
  );
}

export class Output {
  private readonly tabs = new Tabs(VIEWS, () => this.draw());
  private readonly status = element('span', { className: 'muted end', role: 'status' });
  private readonly picker = element('select', {
    ariaLabel: 'Result',
    hidden: true,
    onchange: () => this.startAfresh().draw(),
  });
  private readonly download = button('Download CSV', () => downloadCsv(this.result!), 'small');
  private readonly remarks = element('div', { className: 'report remark', ariaLive: 'polite' });
  private readonly reports = element('div', 'reports');
  private readonly stage = element('div', 'stage');
  private readonly toolbar = element('div', 'bar toolbar', this.tabs.element, this.status, this.picker, this.download);
  readonly element = element('section', 'output', this.toolbar, this.remarks, this.reports, this.stage);
  private results: readonly Result[] = [];
  private plan: Plan | undefined;
  /** These say where the user left the table and the chart, and outlast a repeated run. */
  private scrolled: ScrollToOptions = {};
  private chartState: ChartState = { hidden: new Set() };
  private note = 'Run a query to see its result here.';
  private isPressed = false;

  constructor() {
    this.tabs.select('Table');
    // A canvas does not follow the theme by itself.
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
    this.stage.addEventListener('pointerdown', () => (this.isPressed = true));
    for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => (this.isPressed = false));
  }

  /** Whether the user is dragging or has selected text, which a new result would undo. */
  get isHeld(): boolean {
    const selection = getSelection()!;
    return this.isPressed || (!selection.isCollapsed && this.stage.contains(selection.anchorNode));
  }

  private get result(): Result | undefined {
    return this.results[this.picker.selectedIndex];
  }

  /** Says something about the run that is no message of the server's. An empty text takes it away. */
  remark(text: string): void {
    if (this.remarks.textContent !== text) fill(this.remarks, text);
  }

  showRunning(): void {
    this.remark('');
    fill(this.reports);
    fill(this.status, 'Running…');
    this.stage.ariaBusy = 'true';
  }

  /** `line` is that of the error in the editor. */
  show(answer: Answer, milliseconds: number, view: View = this.tabs.current, line?: number): void {
    this.startAfresh().take(answer, milliseconds, line);
    this.picker.selectedIndex = this.results.length - 1;
    this.tabs.select(this.plan ? 'Plan' : view === 'Plan' ? 'Table' : view);
  }

  /** Shows a newer answer to the same query, and leaves the view as the user has it. */
  showAgain(answer: Answer, milliseconds: number): void {
    this.take(answer, milliseconds);
    this.draw();
  }

  private startAfresh(): this {
    this.scrolled = {};
    this.chartState = { hidden: new Set() };
    return this;
  }

  private take({ results, tags, notices, error }: Answer, milliseconds: number, line?: number): void {
    const last = results.at(-1);
    this.plan = last && planIn(last);
    this.results = this.plan ? [] : error ? results.filter(({ rows }) => rows.length > 0) : results;
    if (this.picker.length !== this.results.length)
      fill(
        this.picker,
        this.results.map((_, at) => new Option(`Result ${at + 1}`)),
      );
    this.picker.hidden = this.results.length < 2;
    const isScript = tags.length > 1 && !this.plan && !error;
    if (this.plan) this.note = 'A plan has no rows. Run the query to see them.';
    else this.note = error || isScript ? '' : (tags.at(-1) ?? 'There was no statement to run.');
    const outcome = error ? 'Stopped' : this.plan ? 'Explained' : last ? count(last.rows.length, 'row') : 'Done';
    fill(this.status, `${outcome} · ${duration(milliseconds)}`);
    this.stage.ariaBusy = 'false';
    fill(
      this.reports,
      error && reportView(error, line),
      notices.slice(0, MAX_NOTICES).map((notice) => reportView(notice)),
      notices.length > MAX_NOTICES &&
        element('div', 'report', `And ${count(notices.length - MAX_NOTICES, 'more notice')}.`),
      isScript &&
        element(
          'ol',
          { className: 'tags', ariaLabel: 'Statements' },
          tags.map((tag) => element('li', '', tag)),
        ),
    );
  }

  private draw(): void {
    const { result, plan } = this;
    const hadFocus = this.stage.contains(document.activeElement);
    const view = this.tabs.current;
    this.download.disabled = !result;
    if (view === 'Plan')
      fill(this.stage, plan ? planView(plan) : emptyNote('Explain measures a query and draws its plan.'));
    else if (!result) fill(this.stage, emptyNote(this.note));
    else fill(this.stage, view === 'Chart' ? chart(result, this.chartState) : grid(result, this.scrolled));
    if (hadFocus) (this.stage.firstElementChild as HTMLElement).focus({ preventScroll: true });
  }
}
