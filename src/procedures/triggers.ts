/**
 * Fires the triggers of one statement. BEFORE and INSTEAD OF triggers run at once. AFTER triggers wait in the queue
 * until the statement has made all its changes and its foreign keys hold, so an attempt that restarts fires none.
 */
import type { Routine, Table, Trigger, TriggerEvent } from '../catalog/objects.ts';
import { rowTypeOf } from '../catalog/routines.ts';
import type { EventTriggers, Survivors } from '../exec/context.ts';
import { bindTriggerCondition } from '../planner/binder/triggers.ts';
import { parseExpression } from '../planner/binder/table-expressions.ts';
import type { StatementContext } from '../statements/context.ts';
import type { Tracked } from '../statements/plan-cache/dependencies.ts';
import { memoized } from '../types/memoized.ts';
import { arrayOf, T, type SqlType } from '../types/sql-type.ts';
import { sqlArray, type Value } from '../types/value.ts';
import { batchBytes, takeVector } from '../types/vector-ops.ts';
import { rowsOf, vectorOf, type Batch } from '../types/vector.ts';
import type { Site } from './frame.ts';
import { routineByOid, siteFor, within } from './invoke.ts';
import { Interpreter } from './plpgsql/interpret.ts';
import { compilePlpgsql } from './plpgsql/parse.ts';
import type { Program } from './plpgsql/syntax.ts';
import { compileScalar, type Scalar } from './scalar.ts';

type Row = readonly Value[] | null;

/** These are rows that a statement has changed, and for each of its AFTER ROW triggers the rows whose condition held. */
interface Changed {
  readonly source: Firing;
  readonly old: Batch | undefined;
  readonly next: Batch | undefined;
  readonly passed: readonly (readonly boolean[] | undefined)[];
}

const typeOfRows = memoized(rowTypeOf);
const typeOfTransitionTable = memoized(arrayOf);
const TEXT_ARRAY = arrayOf(T.text);
const conditions = new WeakMap<Trigger, Tracked<Scalar>>();

/** Calls the triggers that one event has on one table, within one statement. */
class Firing implements EventTriggers {
  readonly changes: Changed[] = [];
  private readonly triggers: readonly Trigger[];
  private readonly type: SqlType;
  private readonly sites = new Map<Routine, Site>();
  private readonly transitionTables = new Map<'old' | 'next', Value>();
  private hasStarted = false;

  constructor(
    private context: StatementContext,
    private readonly queue: TriggerQueue,
    private readonly table: Table,
    private readonly event: TriggerEvent,
    assigned: readonly number[] | undefined,
  ) {
    const mode = context.settings.value('session_replication_role') === 'replica' ? 'replica' : 'origin';
    this.type = typeOfRows(table);
    this.triggers = table.triggers!.filter(
      ({ events, firing, columns }) =>
        events.includes(event) &&
        (firing === mode || firing === 'always') &&
        (event !== 'update' || !columns || !assigned || columns.some((id) => assigned.includes(id))),
    );
  }

  private those(isAfter: boolean, forEachRow: boolean): Trigger[] {
    return this.triggers.filter(
      (trigger) => (trigger.timing === 'after') === isAfter && trigger.forEachRow === forEachRow,
    );
  }

  get firesEarly(): boolean {
    return this.triggers.some(({ timing }) => timing !== 'after');
  }

  get firesBeforeRows(): boolean {
    return this.those(false, true).length > 0;
  }

  get watchesRows(): boolean {
    return this.triggers.some(
      (each) => each.timing === 'after' && (each.forEachRow || !!(each.oldTable ?? each.newTable)),
    );
  }

  get seesEarlierRows(): boolean {
    const { catalog } = this.context.session;
    return this.those(false, true).some((trigger) => {
      const { usesTables, called } = this.programOf(trigger, routineByOid(this.context, trigger.routine));
      return usesTables || [...called].some((name) => catalog.routinesNamed(name).length > 0);
    });
  }

  private programOf({ oldTable, newTable }: Trigger, routine: Routine): Program {
    const variant = JSON.stringify([this.table.oid, oldTable, newTable]);
    return this.context.routines.compiled(routine, variant, () => compilePlpgsql(routine));
  }

  /** A trigger does not see the hidden columns that serve indexes. */
  private rowsIn(batch: Batch | undefined): Row[] | undefined {
    const columns = batch?.columns.filter((_, at) => !this.table.columns[at].hidden);
    return (
      batch &&
      rowsOf(
        { length: batch.length, columns: columns! },
        this.type.fields!.map(({ type }) => type),
      )
    );
  }

  private async holds(trigger: Trigger, old: Row, next: Row): Promise<boolean> {
    const { context } = this;
    if (trigger.when === undefined) return true;
    if (!conditions.get(trigger)?.dependencies.holdIn(context.nameScope)) {
      const bind = (): Scalar => {
        // The condition reads fields by position, so it depends on the table's columns.
        context.session.catalog.get(this.table.oid);
        return compileScalar(bindTriggerCondition(parseExpression(trigger.when!), this.type, context.bindContext));
      };
      conditions.set(trigger, context.track(bind));
    }
    return (await conditions.get(trigger)!.result([next, old], context.functions)) === true;
  }

  private transitionTable(side: 'old' | 'next'): Value {
    if (!this.transitionTables.has(side))
      this.transitionTables.set(side, sqlArray(this.changes.flatMap((changed) => this.rowsIn(changed[side])!)));
    return this.transitionTables.get(side)!;
  }

  private call(trigger: Trigger, old: Row, next: Row): Promise<Row> {
    const { context, table, type } = this;
    const routine = routineByOid(context, trigger.routine);
    if (!this.sites.has(routine)) this.sites.set(routine, siteFor(routine, context));
    const site = this.sites.get(routine)!;
    return within(routine, site, async () => {
      const program = this.programOf(trigger, routine);
      const interpreter = new Interpreter(
        program,
        site,
        trigger.timing === 'after' || !trigger.forEachRow ? T.record : type,
      );
      const { store } = interpreter;
      const define = (name: string, declared: SqlType, value: Value): void =>
        store.define(program.special.get(name)!, declared, value);
      define('new', type, next);
      define('old', type, old);
      define('tg_name', T.name, trigger.name);
      define('tg_when', T.text, trigger.timing === 'instead' ? 'INSTEAD OF' : trigger.timing.toUpperCase());
      define('tg_level', T.text, trigger.forEachRow ? 'ROW' : 'STATEMENT');
      define('tg_op', T.text, this.event.toUpperCase());
      define('tg_relid', T.oid, table.oid);
      define('tg_relname', T.name, table.name);
      define('tg_table_name', T.name, table.name);
      define('tg_table_schema', T.name, context.session.catalog.get(table.parent)!.name);
      define('tg_nargs', T.int4, trigger.args.length);
      define('tg_argv', TEXT_ARRAY, trigger.args.length > 0 ? sqlArray(trigger.args, 0) : null);
      if (trigger.oldTable) store.addTable(trigger.oldTable, typeOfTransitionTable(type), this.transitionTable('old'));
      if (trigger.newTable) store.addTable(trigger.newTable, typeOfTransitionTable(type), this.transitionTable('next'));
      context.routines.triggerDepth++;
      return (await interpreter.call([], []).finally(() => context.routines.triggerDepth--)) as Row;
    });
  }

  async start(): Promise<void> {
    if (this.hasStarted) return;
    this.hasStarted = true;
    for (const trigger of this.those(false, false))
      if (await this.holds(trigger, null, null)) await this.call(trigger, null, null);
  }

  async before(old: Batch | undefined, next: Batch | undefined): Promise<Survivors> {
    const triggers = this.those(false, true);
    const [olds, nexts] = [this.rowsIn(old), this.rowsIn(next)];
    const [kept, results]: [number[], (readonly Value[])[]] = [[], []];
    for (let at = 0; at < (old ?? next)!.length; at++) {
      const before = olds?.[at] ?? null;
      let row = nexts?.[at] ?? before;
      for (const trigger of triggers) {
        const given = nexts ? row : null;
        if (row && (await this.holds(trigger, before, given))) row = await this.call(trigger, before, given);
      }
      if (row) kept.push(at);
      if (row) results.push(row);
      await this.context.interrupt.yieldIfDue();
    }
    const positions = Int32Array.from(kept);
    let field = -1;
    const columns = this.table.columns.map(({ hidden, type }, at) => {
      if (!next || hidden) return takeVector((next ?? old)!.columns[at], positions);
      field++;
      return vectorOf(
        results.map((row) => row[field]),
        type,
      );
    });
    return { positions, rows: { length: positions.length, columns } };
  }

  async after(old: Batch | undefined, next: Batch | undefined): Promise<void> {
    if (!this.watchesRows || (old ?? next)!.length === 0) return;
    const passed: (boolean[] | undefined)[] = [];
    for (const trigger of this.those(true, true)) {
      const [olds, nexts] = trigger.when === undefined ? [] : [this.rowsIn(old), this.rowsIn(next)];
      const verdicts: boolean[] | undefined = (olds ?? nexts) && [];
      for (let at = 0; verdicts && at < (old ?? next)!.length; at++)
        verdicts.push(await this.holds(trigger, olds?.[at] ?? null, nexts?.[at] ?? null));
      passed.push(verdicts);
    }
    this.context.memory.reserve((old ? batchBytes(old) : 0) + (next ? batchBytes(next) : 0));
    const changed = { source: this, old, next, passed };
    this.changes.push(changed);
    this.queue.changes.push(changed);
  }

  /** The statement that made the changes may be over by the time that their triggers fire. */
  moveTo(context: StatementContext): this {
    if (context !== this.context) this.sites.clear();
    this.context = context;
    return this;
  }

  async fireForRows({ old, next, passed }: Changed, triggers = this.those(true, true)): Promise<void> {
    const all = this.those(true, true);
    if (triggers.length === 0) return;
    const [olds, nexts] = [this.rowsIn(old), this.rowsIn(next)];
    for (let at = 0; at < (old ?? next)!.length; at++) {
      for (const trigger of triggers)
        if (passed[all.indexOf(trigger)]?.[at] !== false)
          await this.call(trigger, olds?.[at] ?? null, nexts?.[at] ?? null);
      await this.context.interrupt.yieldIfDue();
    }
  }

  /** Puts off the constraint triggers that are deferred, and fires the others. */
  async fireOrDefer(changed: Changed): Promise<void> {
    const { deferredChecks } = this.context;
    const triggers = this.those(true, true);
    const deferred = triggers.filter(({ constraint }) => constraint && deferredChecks.defers(constraint));
    for (const trigger of deferred) {
      const isLeft = ({ session }: StatementContext): boolean =>
        !!session.catalog.getAs('table', this.table.oid)?.triggers?.some(({ oid }) => oid === trigger.oid);
      const fire = async (context: StatementContext): Promise<void> => {
        if (isLeft(context)) await this.moveTo(context).fireForRows(changed, [trigger]);
      };
      deferredChecks.addTrigger({ constraint: trigger.constraint!, table: this.table.oid, fire });
    }
    await this.fireForRows(
      changed,
      triggers.filter((trigger) => !deferred.includes(trigger)),
    );
  }

  async fireForStatement(): Promise<void> {
    for (const trigger of this.hasStarted ? this.those(true, false) : [])
      if (await this.holds(trigger, null, null)) await this.call(trigger, null, null);
  }
}

export class TriggerQueue {
  /** These are in the order that the rows were changed. */
  readonly changes: Changed[] = [];
  private readonly firings = new Map<string, Firing>();
  private readonly adopted: Firing[] = [];

  constructor(private readonly context: StatementContext) {}

  /** The table has triggers. `assigned` has the ids of the columns that an update sets, where that is known. */
  of(table: Table, event: TriggerEvent, assigned?: readonly number[]): EventTriggers {
    const key = `${table.oid} ${event} ${assigned?.join()}`;
    if (!this.firings.has(key)) this.firings.set(key, new Firing(this.context, this, table, event, assigned));
    return this.firings.get(key)!;
  }

  /** Takes over the AFTER triggers of a foreign key's action, which fire with those of the statement that caused it. */
  adopt(other: TriggerQueue): void {
    for (const changed of other.changes) this.changes.push(changed);
    this.adopted.push(...[...other.firings.values()].map((firing) => firing.moveTo(this.context)));
  }

  async fireAfter(): Promise<void> {
    for (const changed of this.changes) await changed.source.fireOrDefer(changed);
    // An upsert starts its insertion first, and ends it last.
    for (const firing of [...[...this.firings.values()].reverse(), ...this.adopted]) await firing.fireForStatement();
  }
}
