/** The schema browser, the editor and the output, and the running of SQL that joins them. */
import type { Connection, Mode } from './connection.ts';
import { button, element, emptyNote, fill } from './dom.ts';
import { Editor } from './editor.ts';
import { Output, type View } from './output.ts';
import { chartQuery, namespaceOf, readRelations, showRelations } from './schema.ts';

const REPEAT_MS = 2000;
const CHANGES_SCHEMA = /^(?:CREATE|ALTER|DROP|GRANT|REVOKE)/;

export class QueryPage {
  readonly element: HTMLElement;
  private readonly browser = element('nav', { className: 'schema', ariaLabel: 'Tables' });
  private readonly editor = new Editor(
    () => void this.run('write'),
    () => void this.run('explain'),
  );
  private readonly output = new Output();
  private readonly starters = [
    button('Run', () => this.run('write'), 'primary'),
    button('Explain', () => this.run('explain')),
  ];
  private readonly cancel = element('button', { disabled: true }, 'Cancel');
  private readonly repeat = element('input', { type: 'checkbox' });
  /** What Repeat runs again. */
  private last: Editor['chosen'] | undefined;

  constructor(private readonly connection: Connection) {
    const repeat = element('label', { title: 'Runs the last query again, read-only' }, this.repeat, ' Repeat');
    const hint = element('span', 'muted end', 'Ctrl+Enter runs the selection, or everything');
    const actions = element('div', 'bar toolbar', this.starters, this.cancel, repeat, hint);
    const work = element('div', 'work', this.editor.element, actions, this.output.element);
    this.element = element('main', 'query', this.browser, work);
    setInterval(() => {
      if (this.repeat.checked && this.last && !this.element.hidden && !document.hidden)
        void this.run('read', this.last);
    }, REPEAT_MS);
  }

  async refresh(): Promise<void> {
    try {
      const relations = await readRelations(this.connection);
      const own = relations.filter(([{ schema }]) => schema !== 'varve');
      this.editor.offer(namespaceOf(relations), [...new Set(own.flat().map(({ quoted }) => quoted))]);
      if (!this.browser.hasChildNodes() && !this.editor.text)
        this.editor.replace(own.map(chartQuery).find(Boolean) ?? '');
      showRelations(this.browser, relations, (sql, view) => {
        this.editor.replace(sql);
        void this.run('read', { text: sql, from: 0 }, view);
      });
    } catch (error) {
      fill(this.browser, emptyNote((error as Error).message));
    }
  }

  private async run(mode: Mode, chosen = this.editor.chosen, view?: View): Promise<void> {
    if (this.starters[0].disabled) return;
    for (const starter of this.starters) starter.disabled = true;
    this.output.showRunning(chosen === this.last);
    const started = performance.now();
    const answer = await this.connection.run(chosen.text, mode, (onclick) =>
      Object.assign(this.cancel, { onclick, disabled: false }),
    );
    for (const starter of this.starters) starter.disabled = false;
    this.cancel.disabled = true;
    this.output.show(answer, performance.now() - started, view);
    this.last = answer.error || mode === 'explain' ? undefined : chosen;
    const position = answer.error?.position;
    if (position) this.editor.moveTo(chosen.from + [...chosen.text].slice(0, position - 1).join('').length);
    // CREATE TABLE AS is tagged as a SELECT, but has no result.
    const selects = answer.tags.filter((tag) => tag.startsWith('SELECT')).length;
    if (selects > answer.results.length || answer.tags.some((tag) => CHANGES_SCHEMA.test(tag))) await this.refresh();
  }
}
