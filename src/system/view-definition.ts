/** A view's stored text, amended so that it would mean the same if it were run now. */
import type { RangeVar } from '@pgsql/types';
import { scanSync } from 'libpg-query';
import { shortestName, type NameScope } from '../catalog/names.ts';
import type { Relation, View, ViewSource } from '../catalog/objects.ts';
import { shortestRoutineName } from '../catalog/routines.ts';
import { visit } from '../planner/binder/nodes.ts';
import { parse } from '../planner/parse.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { attributesOf } from './attributes.ts';

interface Mentions {
  readonly ranges: Map<number, RangeVar>;
  /** These are the locations of the tables that a statement in a routine's body changes. */
  readonly targets: Set<number>;
  /** The last parts of column references; `*` stands for whatever takes columns without naming them. */
  readonly names: Set<string>;
}

function mentionsIn(sql: string): Mentions {
  const mentions: Mentions = { ranges: new Map(), targets: new Set(), names: new Set() };
  visit(parse(sql)[0].node, (key, child) => {
    if (key === 'relation') mentions.targets.add((child as RangeVar).location ?? 0);
    if (key === 'RangeVar' || key === 'relation')
      mentions.ranges.set((child as RangeVar).location ?? 0, child as RangeVar);
    if (key === 'A_Star' || key === 'isNatural' || key === 'colnames') mentions.names.add('*');
    if (key === 'sval' && typeof child === 'string') mentions.names.add(child);
  });
  return mentions;
}

/** The relation by its present name, or a subquery that gives it back the columns it had. */
function sourceText(scope: NameScope, source: ViewSource, relation: Relation, { names }: Mentions): string {
  const name = shortestName(scope, relation);
  const present = new Map(attributesOf(relation).map((column) => [column.number, column.name]));
  const past = new Map(source.columns.map((column) => [column.id, column.name]));
  const changed = [...present, ...past].filter(([id]) => present.get(id) !== past.get(id));
  if (!changed.some(([, column]) => names.has('*') || names.has(column))) return name;
  const items = [...past].map(([id, column]) => {
    const now = present.get(id);
    return now === column
      ? quoteIdent(column)
      : `${now === undefined ? 'NULL' : quoteIdent(now)} AS ${quoteIdent(column)}`;
  });
  return `(SELECT ${items.join(', ')} FROM ${name})`;
}

function rangeText(scope: NameScope, source: ViewSource, mentions: Mentions): string {
  const { relname, alias } = mentions.ranges.get(source.location)!;
  const relation = scope.catalog.relationByOid(source.oid)!;
  const text = mentions.targets.has(source.location)
    ? shortestName(scope, relation)
    : sourceText(scope, source, relation, mentions);
  const needsAlias = !alias && (text.startsWith('(') || relation.name !== relname);
  const as = mentions.targets.has(source.location) ? ' AS' : '';
  return needsAlias ? `${text}${as} ${quoteIdent(relname!)}` : text;
}

export function viewDefinition(scope: NameScope, view: View): string {
  const bytes = Buffer.from(view.sql);
  const tokens = scanSync(view.sql).tokens;
  const positions = new Map(tokens.map(({ start }, position) => [start, position]));
  const mentions = mentionsIn(view.sql);
  let sql = '';
  let copied = 0;
  for (const source of [...view.sources, ...(view.routines ?? [])].sort((a, b) => a.location - b.location)) {
    if (source.location < copied) continue;
    const routine = scope.catalog.getAs('routine', source.oid);
    sql += bytes.toString('utf8', copied, source.location);
    sql += routine ? shortestRoutineName(scope, routine) : rangeText(scope, source as ViewSource, mentions);
    let last = positions.get(source.location)!;
    while (tokens[last + 1]?.text === '.') last += 2;
    copied = tokens[last].end;
  }
  sql += bytes.toString('utf8', copied);
  // A column that takes its name from a function would change it when the function is renamed.
  const isRenamed =
    view.columns.length > 0 && !!view.routines?.some(({ oid }) => !mentions.names.has(scope.catalog.get(oid)!.name));
  const names = view.columns.map(({ name }) => quoteIdent(name)).join(', ');
  return view.aliased || isRenamed ? ` SELECT ${names} FROM (${sql}) ${quoteIdent(view.name)}(${names});` : ` ${sql};`;
}
