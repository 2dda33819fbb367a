/** Triggers: how they are found, what their conditions read, and the SQL that would create them. */
import { quoteIdent, quoteLiteral } from '../types/identifiers.ts';
import { memoized } from '../types/memoized.ts';
import type { Catalog } from './catalog.ts';
import { columnById } from './columns.ts';
import { displaySql } from './definitions.ts';
import { qualifiedName, shortestName, type NameScope } from './names.ts';
import type { Table, Trigger, View } from './objects.ts';
import { prettySql } from './pretty-sql.ts';
import { shortestRoutineName } from './routines.ts';

export type Triggered = Table | View;

export interface RelationTrigger {
  readonly relation: Triggered;
  readonly trigger: Trigger;
}

/** These are in the order that PostgreSQL prints them, with their bits in `pg_trigger.tgtype`. */
export const TRIGGER_EVENTS = { insert: 4, delete: 8, update: 16, truncate: 32 } as const;

/** In a stored condition, NEW is `$1` and OLD is `$2`. Quoted names and strings match too, so that they are passed over. */
const ROW_READS = /\(\$([12])\)\.((?:"[^"]*")+|[\w$\x80-\uffff]+)|\$([12])|"[^"]*"|'[^']*'/g;

export const triggersByOid = memoized((catalog: Catalog) => {
  const relations = [...catalog.all('table'), ...catalog.all('view')];
  const all = relations.flatMap((relation) => (relation.triggers ?? []).map((trigger) => ({ relation, trigger })));
  return new Map<number, RelationTrigger>(all.map((found) => [found.trigger.oid, found]));
});

/** A relation without triggers has no list, which is all that a write looks at. */
export function withTriggers<Relation extends Triggered>(relation: Relation, triggers: readonly Trigger[]): Relation {
  return {
    ...relation,
    triggers: triggers.length > 0 ? triggers.toSorted((a, b) => (a.name < b.name ? -1 : 1)) : undefined,
  };
}

export function triggerUsesColumn(
  { columns = [], when = '' }: Trigger,
  { id, name }: { id: number; name: string },
): boolean {
  return columns.includes(id) || [...when.matchAll(ROW_READS)].some(([, , field]) => field === quoteIdent(name));
}

export function withColumnRenamed(triggers: Table['triggers'], from: string, to: string): Table['triggers'] {
  const respell = (text: string, row: string, field: string): string =>
    field === quoteIdent(from) ? `($${row}).${quoteIdent(to)}` : text;
  return triggers?.map((trigger) => ({ ...trigger, when: trigger.when?.replace(ROW_READS, respell) }));
}

export function conditionText(scope: NameScope, when: string): string {
  return displaySql(scope, when).replace(ROW_READS, (text, row?: string, field?: string, whole?: string) =>
    (row ?? whole) ? `${(row ?? whole) === '1' ? 'new' : 'old'}.${field ?? '*'}` : text,
  );
}

export function timingText({ timing }: Trigger): string {
  return timing === 'instead' ? 'INSTEAD OF' : timing.toUpperCase();
}

export function actionText(scope: NameScope, { routine, args }: Trigger): string {
  return `EXECUTE FUNCTION ${shortestRoutineName(scope, scope.catalog.getAs('routine', routine)!)}(${args.map(quoteLiteral).join(', ')})`;
}

export function triggerDefinition(scope: NameScope, { relation, trigger }: RelationTrigger, pretty: boolean): string {
  const { columns, oldTable, newTable, constraint } = trigger;
  const names = columns?.map((id) => quoteIdent(columnById((relation as Table).columns, id).name));
  const events = trigger.events.map((event) =>
    event === 'update' && names ? `UPDATE OF ${names.join(', ')}` : event.toUpperCase(),
  );
  const when = trigger.when && conditionText(scope, trigger.when);
  const words = [
    `CREATE ${constraint ? 'CONSTRAINT ' : ''}TRIGGER ${quoteIdent(trigger.name)} ${timingText(trigger)} ${events.join(' OR ')}`,
    `ON ${pretty ? shortestName(scope, relation) : qualifiedName(scope.catalog, relation)}`,
    constraint &&
      `${constraint.deferrable ? '' : 'NOT '}DEFERRABLE INITIALLY ${constraint.initiallyDeferred ? 'DEFERRED' : 'IMMEDIATE'}`,
    (oldTable ?? newTable) && 'REFERENCING',
    oldTable && `OLD TABLE AS ${quoteIdent(oldTable)}`,
    newTable && `NEW TABLE AS ${quoteIdent(newTable)}`,
    `FOR EACH ${trigger.forEachRow ? 'ROW' : 'STATEMENT'}`,
    when && `WHEN (${pretty ? prettySql(when) : when})`,
    actionText(scope, trigger),
  ];
  return words.filter(Boolean).join(' ');
}
