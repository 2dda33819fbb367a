/** EXPLAIN, in the layout of PostgreSQL's so that tools which read it keep working. */
import type { FormatContext } from '../types/format-context.ts';
import { outputColumns } from './columns.ts';
import { describe, type Detail } from './explain-nodes.ts';
import { widthOf } from './physical/memory.ts';
import type { Plan, Query } from './plan.ts';
import { inputsOf } from './traverse.ts';

export interface ExplainOptions {
  readonly format: 'text' | 'json';
  readonly costs: boolean;
  readonly verbose: boolean;
  /** Shows the times in the profile. */
  readonly timing: boolean;
  /** Constants are printed under these settings. */
  readonly context: FormatContext;
  /** These times are in milliseconds, and each is shown if given. */
  readonly planningTime?: number;
  readonly executionTime?: number;
}

interface Measured {
  readonly rows: number;
  readonly milliseconds?: number;
  readonly fragments?: number;
  readonly pruning?: Readonly<Record<'segmentsRead' | 'segmentsSkipped' | 'blocksRead' | 'blocksSkipped', number>> & {
    readonly segmentsCached?: number;
    readonly blocksSummarized?: number;
  };
  readonly indexHits?: ReadonlyMap<string, number>;
}

type Profile = ReadonlyMap<Plan, Measured>;

interface Node {
  readonly plan: Plan;
  /** The heading of a CTE's or a scalar subquery's plan. */
  readonly label?: string;
  readonly cost: number;
  readonly children: readonly Node[];
}

/** Cost is the number of rows that pass through the node and all below it, in PostgreSQL's unit for one row. */
const ROW_COST = 0.01;

/** The rows of the result: lines of text, or one JSON document. */
export function explain(query: Query, options: ExplainOptions, profile?: Profile): string[] {
  const root = nodeOf(query.root, undefined, [
    ...query.ctes.map(({ plan, name }) => nodeOf(plan, `CTE ${name}`)),
    ...query.scalars.map((plan, at) => nodeOf(plan, `InitPlan ${at + 1} (returns $${query.parameterCount + at + 1})`)),
  ]);
  const times = Object.entries({
    'Planning Time': options.planningTime,
    'Execution Time': options.executionTime,
  }).flatMap(([name, time]) => (time === undefined ? [] : [[name, Number(time.toFixed(3))] as const]));
  if (options.format === 'json') {
    return [JSON.stringify([{ Plan: jsonOf(root, options, profile), ...Object.fromEntries(times) }], null, 2)];
  }
  return [...linesOf(root, options, profile), ...times.map(([name, time]) => `${name}: ${time.toFixed(3)} ms`)];
}

function nodeOf(plan: Plan, label?: string, subplans: readonly Node[] = []): Node {
  const children = [...subplans, ...inputsOf(plan).map((input) => nodeOf(input))];
  return { plan, label, children, cost: children.reduce((sum, child) => sum + child.cost, rowsOf(plan) * ROW_COST) };
}

function rowsOf(plan: Plan): number {
  return plan.estimate ?? rowsOf(inputsOf(plan)[0]);
}

function estimatedText({ plan, cost }: Node): string {
  return ` (cost=0.00..${cost.toFixed(2)} rows=${rowsOf(plan)} width=${widthOf(outputColumns(plan))})`;
}

function actualText(measured: Measured | undefined, timing: boolean): string {
  if (!measured) return ' (never executed)';
  const time = timing && measured.milliseconds !== undefined ? `time=0.000..${measured.milliseconds.toFixed(3)} ` : '';
  return ` (actual ${time}rows=${measured.rows} loops=1)`;
}

/** An exchange's rows are its input's, though what crosses it may be only their partial results. */
function measuredOf(plan: Plan, profile: Profile | undefined): Measured | undefined {
  const measured = profile?.get(plan);
  if (!measured || plan.kind !== 'exchange') return measured;
  return { ...measured, rows: measuredOf(plan.input, profile)?.rows ?? 0 };
}

function measuredDetails({ pruning, indexHits, fragments }: Partial<Measured> = {}): Detail[] {
  if (!pruning) return fragments ? [['Fragments', String(fragments)]] : [];
  const summarized = pruning.blocksSummarized ? ` summarized=${pruning.blocksSummarized}` : '';
  const cached = pruning.segmentsCached ? ` cached=${pruning.segmentsCached}` : '';
  return [
    ...Array.from(indexHits ?? [], ([name, rows]): Detail => ['Index', `${name} rows=${rows}`]),
    ['Segments', `read=${pruning.segmentsRead} skipped=${pruning.segmentsSkipped}${cached}`],
    ['Blocks', `read=${pruning.blocksRead} skipped=${pruning.blocksSkipped}${summarized}`],
  ];
}

function linesOf(node: Node, options: ExplainOptions, profile: Profile | undefined): string[] {
  const { title, details } = describe(node.plan, options);
  const measured = measuredOf(node.plan, profile);
  const estimated = options.costs ? ` ${estimatedText(node)}` : '';
  const lines = [title + estimated + (profile ? actualText(measured, options.timing) : '')];
  for (const [name, value] of [...details, ...measuredDetails(measured)]) {
    lines.push(`  ${name}: ${typeof value === 'string' ? value : value.join(', ')}`);
  }
  for (const child of node.children) {
    if (child.label) lines.push(`  ${child.label}`);
    const margin = child.label ? '    ' : '  ';
    linesOf(child, options, profile).forEach((line, at) => lines.push(`${margin}${at === 0 ? '->  ' : '    '}${line}`));
  }
  return lines;
}

/** Members that are undefined are left out of the document. */
function jsonOf(node: Node, options: ExplainOptions, profile: Profile | undefined): object {
  const { plan, label, cost, children } = node;
  const { identity, details } = describe(plan, options);
  const measured = measuredOf(plan, profile);
  const time = options.timing ? measured?.milliseconds : undefined;
  return {
    ...identity,
    'Subplan Name': label,
    ...(options.costs && {
      'Startup Cost': 0,
      'Total Cost': Number(cost.toFixed(2)),
      'Plan Rows': rowsOf(plan),
      'Plan Width': widthOf(outputColumns(plan)),
    }),
    ...(time !== undefined && { 'Actual Startup Time': 0, 'Actual Total Time': Number(time.toFixed(3)) }),
    ...(profile && { 'Actual Rows': measured?.rows ?? 0, 'Actual Loops': measured ? 1 : 0 }),
    ...Object.fromEntries(details),
    'Index Rows': measured?.indexHits?.size ? Object.fromEntries(measured.indexHits) : undefined,
    'Segments Read': measured?.pruning?.segmentsRead,
    'Segments Skipped': measured?.pruning?.segmentsSkipped,
    'Segments Cached': measured?.pruning?.segmentsCached,
    'Blocks Read': measured?.pruning?.blocksRead,
    'Blocks Skipped': measured?.pruning?.blocksSkipped,
    'Blocks Summarized': measured?.pruning?.blocksSummarized || undefined,
    Fragments: measured?.fragments,
    Plans: children.length > 0 ? children.map((child) => jsonOf(child, options, profile)) : undefined,
  };
}
