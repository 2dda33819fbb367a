/** The rows that triggers have in pg_trigger and information_schema. */
import { columnById } from '../../catalog/columns.ts';
import type { Table } from '../../catalog/objects.ts';
import { hasPrivilege, hasPrivilegesOf, PRIVILEGES_OF } from '../../catalog/privileges.ts';
import { actionText, conditionText, timingText, TRIGGER_EVENTS, type RelationTrigger } from '../../catalog/triggers.ts';
import type { StatementContext } from '../../statements/context.ts';
import { nameOf, relationsOf, vectorValue, type Producers, type Row } from './shared.ts';

const TIMING_BITS = { before: 2, after: 0, instead: 64 };
const FIRING_LETTERS = { origin: 'O', never: 'D', replica: 'R', always: 'A' };

export function triggersOf(context: StatementContext): RelationTrigger[] {
  return relationsOf(context, 'table', 'view').flatMap((relation) =>
    (relation.triggers ?? []).map((trigger) => ({ relation, trigger })),
  );
}

export const TRIGGER_ROWS: Producers = {
  pg_trigger: (context) =>
    triggersOf(context).map(({ relation, trigger }) => ({
      oid: trigger.oid,
      tgrelid: relation.oid,
      tgname: trigger.name,
      tgfoid: trigger.routine,
      tgtype: trigger.events.reduce(
        (bits, event) => bits | TRIGGER_EVENTS[event],
        TIMING_BITS[trigger.timing] | Number(trigger.forEachRow),
      ),
      tgenabled: FIRING_LETTERS[trigger.firing],
      tgconstraint: trigger.constraint?.oid,
      tgdeferrable: trigger.constraint?.deferrable,
      tginitdeferred: trigger.constraint?.initiallyDeferred,
      tgnargs: trigger.args.length,
      tgattr: vectorValue(trigger.columns ?? []),
      tgargs: new TextEncoder().encode(trigger.args.map((arg) => `${arg}\0`).join('')),
      tgqual: trigger.when && conditionText(context.session, trigger.when),
      tgoldtable: trigger.oldTable,
      tgnewtable: trigger.newTable,
    })),
};

/** A role sees the triggers of the relations that it owns or may change. */
function perTrigger(context: StatementContext, rowsOf: (found: RelationTrigger) => Row[]): Row[] {
  const { session } = context;
  const catalog = nameOf(context, session.database);
  return triggersOf(context).flatMap(({ relation, trigger }) => {
    const mayChange = PRIVILEGES_OF.table.some(
      (privilege) => privilege !== 'SELECT' && hasPrivilege(session, relation, privilege),
    );
    if (!mayChange && !hasPrivilegesOf(session, relation.owner)) return [];
    const schema = nameOf(context, relation.parent);
    const own = { trigger_catalog: catalog, trigger_schema: schema, trigger_name: trigger.name };
    const target = { event_object_catalog: catalog, event_object_schema: schema, event_object_table: relation.name };
    return rowsOf({ relation, trigger }).map((row) => ({ ...own, ...target, ...row }));
  });
}

export const INFORMATION_TRIGGER_ROWS: Producers = {
  triggers: (context) =>
    perTrigger(context, ({ relation, trigger }) => {
      const { session } = context;
      const peers = relation.triggers!.filter(
        ({ timing, forEachRow }) => timing === trigger.timing && forEachRow === trigger.forEachRow,
      );
      return trigger.events
        .filter((event) => event !== 'truncate')
        .map((event) => ({
          event_manipulation: event.toUpperCase(),
          action_order: peers.filter(({ events }) => events.includes(event)).indexOf(trigger) + 1,
          action_condition:
            trigger.when && hasPrivilegesOf(session, relation.owner) ? conditionText(session, trigger.when) : null,
          action_statement: actionText(session, trigger),
          action_orientation: trigger.forEachRow ? 'ROW' : 'STATEMENT',
          action_timing: timingText(trigger),
          action_reference_old_table: trigger.oldTable,
          action_reference_new_table: trigger.newTable,
        }));
    }),
  triggered_update_columns: (context) =>
    perTrigger(context, ({ relation, trigger }) =>
      (trigger.columns ?? []).map((id) => ({ event_object_column: columnById((relation as Table).columns, id).name })),
    ),
};
