/** EXPLAIN, and EXPLAIN ANALYZE, which also runs the statement. */
import type { ExplainStmt } from '@pgsql/types';
import { optionFlag } from '../ddl/syntax.ts';
import type { NodeProfile } from '../exec/context.ts';
import { execute } from '../exec/execute.ts';
import type { ResultColumn } from '../planner/binder/index.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { explain } from '../planner/explain.ts';
import type { Plan } from '../planner/plan.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { T } from '../types/sql-type.ts';
import { vectorOf } from '../types/vector.ts';
import { checkAccess } from './access.ts';
import type { StatementContext } from './context.ts';
import { enforceForeignKeys } from './foreign-keys/enforce.ts';
import { isQuery } from './kinds.ts';
import { textOption, unknownOption } from './options.ts';
import { computedColumn, type Outcome } from './outcome.ts';
import { applyArguments } from './prepare.ts';
import type { Prepared } from './prepared.ts';
import { authorize, openTables, restarting } from './query.ts';
import { countRows } from './rows.ts';

const FLAGS = ['analyze', 'verbose', 'costs', 'timing', 'summary'] as const;
const UNSUPPORTED_FLAGS = ['buffers', 'wal', 'settings'];

type Options = Record<(typeof FLAGS)[number], boolean> & { format: 'text' | 'json' };

function formatOf(name: string, location: number | undefined): Options['format'] {
  if (name === 'text' || name === 'json') return name;
  if (name === 'xml' || name === 'yaml') throw unsupported(`EXPLAIN (FORMAT ${name.toUpperCase()})`, location);
  throw new SqlError('22023', `unrecognized value for EXPLAIN option "format": "${name}"`, { location });
}

function optionsOf(node: ExplainStmt): Options {
  const given: Partial<Options> = {};
  for (const option of unwrapAll(node.options, 'DefElem')) {
    const { defname = '', location } = option;
    const flag = FLAGS.find((name) => name === defname);
    if (flag) given[flag] = optionFlag(option);
    else if (defname === 'format') given.format = formatOf(textOption(option), location);
    else if (!UNSUPPORTED_FLAGS.includes(defname)) throw unknownOption('EXPLAIN', option);
    else if (optionFlag(option)) throw unsupported(`EXPLAIN (${defname.toUpperCase()})`, location);
  }
  const { analyze = false } = given;
  if (given.timing && !analyze) throw new SqlError('22023', 'EXPLAIN option TIMING requires ANALYZE');
  return { analyze, verbose: false, costs: true, timing: analyze, summary: analyze, format: 'text', ...given };
}

export function explainColumns(node: ExplainStmt): ResultColumn[] {
  return [computedColumn('QUERY PLAN', optionsOf(node).format === 'json' ? T.json : T.text)];
}

async function planLines(prepared: Prepared, options: Options, context: StatementContext): Promise<string[]> {
  const started = performance.now();
  const bound = prepared.bound(context);
  if (options.analyze) authorize(bound, context);
  else checkAccess(bound.accesses, context.session);
  await openTables(bound, context);
  const query = context.optimize(bound.query, bound.plans);
  const planned = performance.now();
  const shown = {
    ...options,
    context: context.functions,
    costs: options.costs && !bound.hidesRows,
    planningTime: options.summary ? planned - started : undefined,
  };
  if (!options.analyze) return explain(query, shown);

  const profile = new Map<Plan, NodeProfile>();
  await countRows(execute(query, context.environment(profile)));
  await enforceForeignKeys(context);
  await context.triggers.fireAfter();
  return explain(
    query,
    { ...shown, executionTime: options.summary ? performance.now() - planned : undefined },
    bound.hidesRows ? undefined : profile,
  );
}

export async function runExplain(node: ExplainStmt, explaining: Prepared, context: StatementContext): Promise<Outcome> {
  const query = node.query!;
  if (!isQuery(query) && !('ExecuteStmt' in query)) {
    throw unsupported('EXPLAIN of anything but SELECT, VALUES, INSERT, UPDATE, DELETE and EXECUTE');
  }
  const prepared = 'ExecuteStmt' in query ? await applyArguments(query.ExecuteStmt, context) : explaining;
  const lines = await restarting(context, () => planLines(prepared, optionsOf(node), context));
  return { tag: 'EXPLAIN', rows: [{ length: lines.length, columns: [vectorOf(lines, T.text)] }] };
}
