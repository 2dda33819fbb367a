/** Runs the trees that have back references or look-ahead. That can take exponential time, so steps are counted. */
import { SqlError } from '../../../types/errors.ts';
import { lowerAscii } from '../../../types/identifiers.ts';
import { unitsAt } from '../../strings/characters.ts';
import { CLASSES, hasChar } from './char-sets.ts';
import {
  contains,
  preferenceOf,
  prioritize,
  withoutReferences,
  type Anchor,
  type Engine,
  type Node,
  type Preference,
  type Spans,
} from './tree.ts';

/** For one text, however many matches are taken from it. */
const MAX_STEPS = 2_000_000;
const WORD = CLASSES.get('word')!;

type Repeat = Extract<Node, { kind: 'repeat' }>;

type Task =
  | Node
  | { readonly kind: 'close'; readonly index: number; readonly start: number }
  | { readonly kind: 'again'; readonly repeat: Repeat; readonly count: number; readonly start: number };

/** What is left to match. Immutable, so the paths that are put aside share it. */
type Agenda = { readonly task: Task; readonly rest: Agenda } | undefined;

interface Path {
  readonly at: number;
  readonly agenda: Agenda;
  readonly spans: Spans;
}

function holds(anchor: Anchor, text: string, at: number): boolean {
  const wordBefore = hasChar(WORD, text.charCodeAt(at - 1));
  const wordAfter = hasChar(WORD, text.charCodeAt(at));
  switch (anchor) {
    case 'textStart':
      return at === 0;
    case 'textEnd':
      return at === text.length;
    case 'lineStart':
      return at === 0 || text[at - 1] === '\n';
    case 'lineEnd':
      return at === text.length || text[at] === '\n';
    case 'boundary':
      return wordBefore !== wordAfter;
    case 'notBoundary':
      return wordBefore === wordAfter;
    case 'wordStart':
      return !wordBefore && wordAfter;
    case 'wordEnd':
      return wordBefore && !wordAfter;
  }
}

class Search {
  private steps = 0;

  constructor(
    private readonly text: string,
    private readonly noSpans: Spans,
  ) {}

  /** Without a preference, any match at the leftmost start will do. */
  find(tree: Node, from: number, preference?: Preference): Spans | undefined {
    for (let start = from; start <= this.text.length; start += unitsAt(this.text, start)) {
      let best: Path | undefined;
      for (const path of this.matches(tree, start)) {
        if (!best || (preference === 'shortest' ? path.at < best.at : path.at > best.at)) best = path;
        if (!preference || best.at === (preference === 'shortest' ? start : this.text.length)) break;
      }
      if (best && start > from && start === this.text.length && !this.triesEnd(tree, from)) break;
      if (best) return [start, best.at, ...best.spans.slice(2)];
    }
    return undefined;
  }

  /**
   * PostgreSQL looks for a pattern with back references in stretches, each up to the first place where it could end
   * if the references were not checked. It stops when less than a character is left, so it may not try the very end.
   */
  private triesEnd(tree: Node, from: number): boolean {
    if (!contains(tree, ({ kind }) => kind === 'reference')) return true;
    const loose = withoutReferences(tree);
    const { length } = this.text;
    for (let open = from; open < length;) {
      let close = length;
      for (let start = open; start < close; start++)
        for (const { at } of this.matches(loose, start)) close = Math.min(close, at);
      if (close === length) return true;
      open = close + 1;
    }
    return false;
  }

  private *matches(tree: Node, start: number): Generator<Path> {
    const paths: Path[] = [{ at: start, agenda: { task: tree, rest: undefined }, spans: this.noSpans }];
    for (let path; (path = paths.pop());) {
      if (path.agenda) this.step(path.agenda.task, { ...path, agenda: path.agenda.rest }, paths);
      else yield path;
    }
  }

  private spend(steps: number): void {
    if ((this.steps += steps) <= MAX_STEPS) return;
    const detail = `A pattern with back references or look-ahead may take at most ${MAX_STEPS} steps on one text.`;
    throw new SqlError('54000', 'regular expression needs too many steps', { detail });
  }

  /** Pushes the ways to go on after `task`, the preferred one last. */
  private step(task: Task, path: Path, paths: Path[]): void {
    const { at, agenda, spans } = path;
    const { text } = this;
    this.spend('items' in task ? task.items.length + 1 : 'set' in task ? 1 + (task.set.length >> 3) : 1);
    switch (task.kind) {
      case 'set':
        if (at < text.length && hasChar(task.set, text.codePointAt(at)!))
          paths.push({ at: at + unitsAt(text, at), agenda, spans });
        return;
      case 'anchor':
        if (holds(task.anchor, text, at)) paths.push(path);
        return;
      case 'look':
        if (this.sees(task.item, at, task.behind) !== task.negated) paths.push(path);
        return;
      case 'sequence':
        paths.push({
          at,
          agenda: task.items.reduceRight<Agenda>((rest, item) => ({ task: item, rest }), agenda),
          spans,
        });
        return;
      case 'choice':
        for (const item of task.items.toReversed()) paths.push({ at, agenda: { task: item, rest: agenda }, spans });
        return;
      case 'group':
        paths.push({
          at,
          agenda: { task: task.item, rest: { task: { kind: 'close', index: task.index, start: at }, rest: agenda } },
          spans,
        });
        return;
      case 'close':
        this.spend(spans.length >> 2);
        paths.push({ at, agenda, spans: spans.toSpliced(2 * task.index, 2, task.start, at) });
        return;
      case 'repeat':
        // In PostgreSQL even zero repeats of a reference need its group to have matched.
        if (task.item.kind === 'reference' && spans[2 * task.item.index] < 0) return;
        return this.iterate(task, 0, path, paths);
      case 'again':
        if (at > task.start || task.count < task.repeat.min) this.iterate(task.repeat, task.count, path, paths);
        else if (task.count <= Math.max(task.repeat.min, 1)) paths.push(path);
        return;
      case 'reference': {
        if (spans[2 * task.index] < 0) return;
        const wanted = text.slice(spans[2 * task.index], spans[2 * task.index + 1]);
        const found = text.slice(at, at + wanted.length);
        this.spend(wanted.length >> 4);
        if (task.caseless ? lowerAscii(wanted) === lowerAscii(found) : wanted === found)
          paths.push({ at: at + wanted.length, agenda, spans });
      }
    }
  }

  private iterate(repeat: Repeat, count: number, path: Path, paths: Path[]): void {
    const lazy = repeat.prefers === 'shortest';
    if (count >= repeat.min && !lazy) paths.push(path);
    if (count < repeat.max) {
      const again: Task = { kind: 'again', repeat, count: count + 1, start: path.at };
      paths.push({ ...path, agenda: { task: repeat.item, rest: { task: again, rest: path.agenda } } });
    }
    if (count >= repeat.min && lazy) paths.push(path);
  }

  private sees(item: Node, at: number, behind: boolean): boolean {
    if (!behind) return !this.matches(item, at).next().done;
    for (let start = at; start >= 0; start--)
      for (const path of this.matches(item, start)) if (path.at === at) return true;
    return false;
  }
}

export function backtrackingEngine(parsed: Node, groupCount: number): Engine {
  const preference = preferenceOf(parsed) ?? 'longest';
  const tree = prioritize(parsed);
  const noSpans = new Array<number>(2 * groupCount + 2).fill(-1);
  return {
    test: (text) => new Search(text, noSpans).find(tree, 0) !== undefined,
    searcher: (text) => {
      const search = new Search(text, noSpans);
      return (from) => search.find(tree, from, preference);
    },
  };
}
