/** Draws the JSON form of EXPLAIN as a tree, with each step's share of the time and what its scan skipped. */
import { element, styled, type Child } from './dom.ts';
import { count, duration } from './format.ts';
import { cellsOf, type Result } from './messages.ts';

interface Step {
  readonly 'Node Type': string;
  readonly 'Relation Name'?: string;
  readonly 'Plan Rows'?: number;
  readonly 'Actual Rows'?: number;
  readonly 'Actual Total Time'?: number;
  readonly Plans?: readonly Step[];
  readonly [detail: string]: unknown;
}

export interface Plan {
  readonly Plan: Step;
  readonly 'Planning Time'?: number;
  readonly 'Execution Time'?: number;
}

/** Members that are drawn, or that say nothing to a reader. */
const NOT_LISTED = /^(?:Node Type|Relation Name|Plans|Strategy|(?:Plan|Actual|Segments|Blocks) .*|.* Cost)$/;

export function planIn({ columns, rows }: Result): Plan | undefined {
  if (columns[0]?.name !== 'QUERY PLAN' || columns[0].kind !== 'json' || rows.length !== 1) return undefined;
  const plan = (JSON.parse(cellsOf(rows[0])[0] ?? 'null') as Plan[] | null)?.[0];
  return plan?.Plan ? plan : undefined;
}

function meter(className: string, share: number, label: string): HTMLElement {
  const filled = styled(element('div', ''), { width: `${100 * Math.min(share, 1)}%` });
  return element('div', `meter ${className}`, element('div', 'track', filled), label);
}

function pruning(step: Step, unit: 'Segment' | 'Block'): Child {
  const [read, skipped] = [step[`${unit}s Read`], step[`${unit}s Skipped`]].map(Number);
  const all = read + skipped;
  return all > 0 && meter('pruned', read / all, `${count(read, unit.toLowerCase())} read, ${skipped} skipped`);
}

function stepView(step: Step, total: number): HTMLElement {
  const { 'Relation Name': relation, 'Actual Rows': rows, 'Plan Rows': expected, 'Actual Total Time': time } = step;
  const figures = [
    step['Actual Loops'] === 0 ? 'not measured apart' : rows !== undefined && count(rows, 'row'),
    expected !== undefined && `${expected.toLocaleString('en')} expected`,
  ];
  const details = Object.entries(step).filter(([name]) => !NOT_LISTED.test(name));
  const card = element(
    'div',
    'step card',
    element(
      'div',
      'bar',
      element('strong', '', step['Node Type'], relation && ` on ${relation}`),
      element('span', 'muted end', figures.filter(Boolean).join(' · ')),
    ),
    element(
      'dl',
      '',
      details.flatMap(([name, value]) => [element('dt', '', name), element('dd', '', [value].flat().join(', '))]),
    ),
    time !== undefined && meter('time', time / total, `${duration(time)}${step.Plans ? ', with its inputs' : ''}`),
    pruning(step, 'Segment'),
    pruning(step, 'Block'),
  );
  const inputs = step.Plans?.map((input) => stepView(input, total));
  return element('li', '', card, inputs && element('ul', '', inputs));
}

export function planView({ Plan: root, 'Planning Time': planning, 'Execution Time': execution }: Plan): HTMLElement {
  const times =
    planning !== undefined &&
    execution !== undefined &&
    `Planned in ${duration(planning)}, run in ${duration(execution)}`;
  return element('div', 'plan', element('p', 'muted', times), element('ul', '', stepView(root, execution ?? Infinity)));
}
