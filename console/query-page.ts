/** The list of tables, the history, the editor and the output, and the running of SQL that joins them. */
import { completions } from './completion.ts';
import type { Connection, Mode } from './connection.ts';
import { button, element, emptyNote, fill, Tabs } from './dom.ts';
import { Editor, type Chosen } from './editor.ts';
import { History } from './history.ts';
import type { Answer } from './messages.ts';
import { Output, type View } from './output.ts';
import { chartQuery, readFunctions, readRelations, showRelations } from './schema.ts';

const REPEAT_MS = 2000;
/** The tags of the statements that may be repeated. */
const READS = /^(?:SELECT|SHOW|EXPLAIN|SET|RESET|BEGIN|START|COMMIT|ROLLBACK|DECLARE|FETCH|MOVE|CLOSE|PREPARE$)/;
const READ_ONLY_VIOLATION = '25006';

/** CREATE TABLE AS is tagged as a SELECT, but has no result. */
function onlyRead({ tags, results }: Answer): boolean {
  const selects = tags.filter((tag) => tag.startsWith('SELECT')).length;
  return results.length >= Math.max(1, selects) && tags.every((tag) => READS.test(tag));
}

export class QueryPage {
  readonly element: HTMLElement;
  private readonly browser = element('nav', { className: 'schema', ariaLabel: 'Tables' });
  private readonly editor: Editor;
  private readonly history: History;
  private readonly output = new Output();
  private readonly cancel = element('button', { disabled: true }, 'Cancel');
  private readonly repeat = element('input', { type: 'checkbox', onchange: () => this.explainRepeat() });
  private readonly opener = button('Tables', () => this.openSide(this.opener.ariaExpanded !== 'true'), 'opener');
  private isRunning = false;
  /** The last run that succeeded. Repeat runs it again if it only read. */
  private last: { readonly sql: string; isRepeatable: boolean } | undefined;
  private repeating: AbortController | undefined;
  private listing: Promise<void> | undefined;
  private functions: string[] | undefined;
  /** The relations as last shown, in JSON. */
  private listed = '';

  constructor(private readonly connection: Connection) {
    this.editor = new Editor(
      `draft ${connection.owner}`,
      () => void this.run('write'),
      () => void this.run('explain'),
    );
    this.history = new History(connection.owner, (sql) => {
      this.openSide(false);
      this.editor.replace(sql);
    });
    const lists = { Tables: this.browser, History: this.history.element };
    const tabs = new Tabs(['Tables', 'History'] as const, (chosen) => {
      for (const list of Object.values(lists)) list.hidden = list !== lists[chosen];
    });
    tabs.select('Tables');
    const actions = element(
      'div',
      'bar toolbar',
      button('Run', () => this.run('write'), 'primary'),
      button('Explain', () => this.run('explain')),
      this.cancel,
      element('label', { title: 'Runs the last query again, read-only' }, this.repeat, ' Repeat'),
      element('span', 'muted end', 'Ctrl+Enter runs the selection, or everything'),
    );
    const work = element('div', 'work', this.editor.element, actions, this.output.element);
    this.element = element(
      'main',
      'query',
      this.opener,
      element('aside', 'side', tabs.element, Object.values(lists)),
      work,
    );
    this.openSide(false);
    setInterval(() => void this.runAgain(), REPEAT_MS);
  }

  /** A role may have only one connection, so the list is not read beside a run. */
  async refresh(): Promise<void> {
    if (!this.isRunning) await (this.listing = this.list());
  }

  /** An unchanged list is left alone, since the user may be at work in it. */
  private async list(): Promise<void> {
    try {
      this.functions ??= await readFunctions(this.connection);
      const relations = await readRelations(this.connection);
      const listed = JSON.stringify(relations);
      if (listed === this.listed) return;
      this.editor.offer(completions(relations, this.functions));
      if (!this.listed && !this.editor.text)
        this.editor.replace(
          relations
            .filter(([{ schema }]) => schema !== 'varve')
            .map(chartQuery)
            .find(Boolean) ?? '',
        );
      this.listed = listed;
      showRelations(this.browser, relations, (sql, view) => {
        this.openSide(false);
        if (!this.isRunning) this.editor.replace(sql);
        void this.run('read', { text: sql, from: 0 }, view);
      });
    } catch (error) {
      if (!this.listed) fill(this.browser, emptyNote((error as Error).message));
    }
  }

  /** On a narrow screen the lists take the place of the editor while they are open. */
  private openSide(isOpen: boolean): void {
    this.opener.ariaExpanded = String(isOpen);
  }

  private async run(mode: Mode, chosen: Chosen = this.editor.chosen, view?: View): Promise<void> {
    if (this.isRunning)
      return this.output.remark('Not run: another statement is running. Wait for it, or press Cancel.');
    this.isRunning = true;
    this.repeating?.abort();
    this.history.add(chosen.text);
    this.editor.unmark();
    this.output.showRunning();
    await this.listing;
    const started = performance.now();
    const answer = await this.connection.run(chosen.text, mode, {
      onStart: (onclick) => Object.assign(this.cancel, { onclick, disabled: false }),
    });
    this.isRunning = false;
    this.cancel.disabled = true;
    const { error } = answer;
    const place = error?.position ? this.editor.mark(chosen, error.position) : undefined;
    this.output.show(answer, performance.now() - started, view, place);
    this.last = error || mode === 'explain' ? undefined : { sql: chosen.text, isRepeatable: onlyRead(answer) };
    this.explainRepeat();
    if (!onlyRead(answer)) await this.refresh();
  }

  private explainRepeat(): void {
    if (!this.repeat.checked) this.repeating?.abort();
    const isRefused = this.repeat.checked && this.last?.isRepeatable === false;
    this.output.remark(isRefused ? 'This ran once. Repeat only runs queries that change nothing.' : '');
  }

  /** A failure leaves the last result in view, and the next turn tries again. */
  private async runAgain(): Promise<void> {
    const { last } = this;
    const isIdle = !this.isRunning && !this.repeating && !this.output.isHeld;
    if (!this.repeat.checked || !last?.isRepeatable || !isIdle || this.element.hidden || document.hidden) return;
    const { signal } = (this.repeating = new AbortController());
    const started = performance.now();
    const answer = await this.connection.run(last.sql, 'read', { signal });
    this.repeating = undefined;
    if (signal.aborted || this.output.isHeld) return;
    if (answer.error?.code === READ_ONLY_VIOLATION) last.isRepeatable = false;
    this.explainRepeat();
    if (!answer.error) this.output.showAgain(answer, performance.now() - started);
    else if (last.isRepeatable) this.output.remark(`This result is old: ${answer.error.message}. Repeat keeps trying.`);
  }
}
