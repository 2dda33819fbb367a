import { acceptCompletion, autocompletion, closeBrackets, completeFromList, ifNotIn } from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { PostgreSQL, sql, type SQLNamespace } from '@codemirror/lang-sql';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { Compartment } from '@codemirror/state';
import { EditorView, keymap, lineNumbers, placeholder } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { element } from './dom.ts';

const DRAFT_KEY = 'draft';
const NO_NAMES = ['String', 'LineComment', 'BlockComment', 'QuotedIdentifier', 'CompositeIdentifier'];

const HIGHLIGHTS = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: 'var(--shared)' },
  { tag: tags.string, color: 'var(--accent)' },
  { tag: [tags.number, tags.bool, tags.null], color: 'var(--literal)' },
  { tag: tags.comment, color: 'var(--muted)', fontStyle: 'italic' },
]);

const THEME = EditorView.theme({
  '&': { height: '100%' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--mono)', lineHeight: '1.55' },
  '.cm-content': { caretColor: 'var(--text)', padding: '10px 0' },
  '.cm-gutters': { background: 'var(--surface)', color: 'var(--muted)', border: 'none', padding: '0 6px' },
  '.cm-tooltip': { background: 'var(--surface)', border: '1px solid var(--border)' },
});

export class Editor {
  readonly element = element('div', 'editor');
  private readonly language = new Compartment();
  private readonly view: EditorView;

  constructor(onRun: () => void, onExplain: () => void) {
    const handled = (action: () => void) => (): boolean => (action(), true);
    const keys = [
      { key: 'Mod-Enter', run: handled(onRun), shift: handled(onExplain) },
      { key: 'Tab', run: acceptCompletion },
    ];
    // In a shadow root CodeMirror's styles need no <style> element, which the content security policy forbids.
    const root = this.element.attachShadow({ mode: 'open' });
    this.view = new EditorView({
      root,
      parent: root,
      doc: sessionStorage.getItem(DRAFT_KEY) ?? '',
      extensions: [
        keymap.of([...keys, ...defaultKeymap, ...historyKeymap]),
        this.language.of(sql({ dialect: PostgreSQL })),
        [history(), lineNumbers(), bracketMatching(), closeBrackets(), autocompletion({ icons: false })],
        [THEME, syntaxHighlighting(HIGHLIGHTS), placeholder('Write SQL here. Ctrl+Enter runs it.')],
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
      ],
    });
    this.element.addEventListener('focusout', () => sessionStorage.setItem(DRAFT_KEY, this.text));
    addEventListener('pagehide', () => this.view.hasFocus && sessionStorage.setItem(DRAFT_KEY, this.text));
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** What is selected, or else everything. */
  get chosen(): { text: string; from: number } {
    const { from, to, empty } = this.view.state.selection.main;
    return empty ? { text: this.text, from: 0 } : { text: this.view.state.sliceDoc(from, to), from };
  }

  /** Can be undone. */
  replace(text: string): void {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text } });
  }

  moveTo(offset: number): void {
    this.view.dispatch({ selection: { anchor: Math.min(offset, this.view.state.doc.length) }, scrollIntoView: true });
    this.view.focus();
  }

  /** Columns are offered by themselves too, since a query names them before its table. */
  offer(schema: SQLNamespace, columns: readonly string[]): void {
    const support = sql({ dialect: PostgreSQL, schema, defaultSchema: 'public', upperCaseKeywords: true });
    const bare = support.language.data.of({ autocomplete: ifNotIn(NO_NAMES, completeFromList(columns)) });
    this.view.dispatch({ effects: this.language.reconfigure([support, bare]) });
  }
}
