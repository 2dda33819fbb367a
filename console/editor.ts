import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  completionKeymap,
  type CompletionSource,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, insertNewlineKeepIndent } from '@codemirror/commands';
import { PostgreSQL } from '@codemirror/lang-sql';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorState, StateEffect, StateField } from '@codemirror/state';
import { Decoration, EditorView, keymap, lineNumbers, placeholder, type DecorationSet } from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { element } from './dom.ts';

/** A piece of the editor's text, and where it starts. */
export interface Chosen {
  readonly text: string;
  readonly from: number;
}

const TOKEN = /^(?:"[^"]*"|'[^']*'|[\p{L}\p{N}_$.]+|\S)/u;

const setMark = StateEffect.define<DecorationSet>();
/** The place of the last error stays marked until the text changes. */
const MARK = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (marks, { effects, docChanged }) =>
    effects.find((effect) => effect.is(setMark))?.value ?? (docChanged ? Decoration.none : marks),
  provide: (field) => EditorView.decorations.from(field),
});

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
  '.cm-error': {
    background: 'color-mix(in srgb, var(--danger) 18%, transparent)',
    textDecoration: 'underline wavy var(--danger)',
  },
  '.cm-tooltip': { background: 'var(--surface)', border: '1px solid var(--border)' },
});

export class Editor {
  readonly element = element('div', 'editor');
  private sources: readonly CompletionSource[] = [];
  private readonly view: EditorView;

  constructor(draftKey: string, onRun: () => void, onExplain: () => void) {
    const handled = (action: () => void) => (): boolean => (action(), true);
    const keys = [
      { key: 'Mod-Enter', run: handled(onRun), shift: handled(onExplain) },
      { key: 'Tab', run: acceptCompletion },
      // Enter always starts a line, since a word that is typed in full often starts a longer one.
      { key: 'Enter', run: insertNewlineKeepIndent },
      ...completionKeymap.filter(({ key }) => key !== 'Enter'),
    ];
    // In a shadow root CodeMirror's styles need no <style> element, which the content security policy forbids.
    const root = this.element.attachShadow({ mode: 'open' });
    this.view = new EditorView({
      root,
      parent: root,
      doc: sessionStorage.getItem(draftKey) ?? '',
      extensions: [
        keymap.of([...keys, ...defaultKeymap, ...historyKeymap]),
        [
          PostgreSQL.language,
          EditorState.languageData.of(() => this.sources.map((autocomplete) => ({ autocomplete }))),
          MARK,
        ],
        [
          history(),
          lineNumbers(),
          bracketMatching(),
          closeBrackets(),
          autocompletion({ icons: false, defaultKeymap: false }),
        ],
        [THEME, syntaxHighlighting(HIGHLIGHTS), placeholder('Write SQL here. Ctrl+Enter runs it.')],
        EditorView.contentAttributes.of({ 'aria-label': 'SQL' }),
      ],
    });
    this.element.addEventListener('focusout', () => sessionStorage.setItem(draftKey, this.text));
    addEventListener('pagehide', () => this.view.hasFocus && sessionStorage.setItem(draftKey, this.text));
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** What is selected, or else everything. */
  get chosen(): Chosen {
    const { from, to, empty } = this.view.state.selection.main;
    return empty ? { text: this.text, from: 0 } : { text: this.view.state.sliceDoc(from, to), from };
  }

  /** The user can undo this. */
  replace(text: string): void {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text } });
  }

  /** Marks the token at `position`, which counts characters of `ran` from 1. Returns its line, unless the text has changed. */
  mark(ran: Chosen, position: number): number | undefined {
    const { state } = this.view;
    if (state.sliceDoc(ran.from, ran.from + ran.text.length) !== ran.text) return undefined;
    // An error at the end of the input is marked on the last character.
    const offset = Math.min(
      [...ran.text].slice(0, position - 1).join('').length,
      Math.max(0, ran.text.trimEnd().length - 1),
    );
    const [anchor, length] = [ran.from + offset, TOKEN.exec(ran.text.slice(offset))?.[0].length];
    const marks = length ? [Decoration.mark({ class: 'cm-error' }).range(anchor, anchor + length)] : [];
    this.view.dispatch({ selection: { anchor }, effects: setMark.of(Decoration.set(marks)), scrollIntoView: true });
    this.view.focus();
    return state.doc.lineAt(anchor).number;
  }

  unmark(): void {
    this.view.dispatch({ effects: setMark.of(Decoration.none) });
  }

  offer(sources: readonly CompletionSource[]): void {
    this.sources = sources;
  }
}
