/** Runs a compiled PL/pgSQL body: its blocks, loops, handlers and results. */
import { isInput, isOutput, returnsTrigger, routineIdentity } from '../../catalog/routines.ts';
import { bindProcedureCall } from '../../planner/binder/index.ts';
import type { MemoryBudget } from '../../runtime/memory.ts';
import { SqlError } from '../../types/errors.ts';
import { T, typeName, type SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { valueBytes } from '../../types/vector-ops.ts';
import { BodyStatement, type Typed } from '../body-statement.ts';
import { requireShape } from '../convert.ts';
import { inContext, type Site } from '../frame.ts';
import { HeldRows } from '../results.ts';
import { catches } from './conditions.ts';
import { declaredType } from './declarations.ts';
import { raise, stackedItem } from './messages.ts';
import { fetch, onCursor, openCursor, outputTargets, runQuery, runSql } from './queries.ts';
import { Store } from './store.ts';
import type { Action, Block, Expression, Loop, Program, Statement, Statements, Target } from './syntax.ts';

type Of<Kind> = Action & { readonly kind: Kind };

/** Says that the statements after this one are not to run. */
type Jump = { readonly kind: 'exit' | 'continue' | 'return'; readonly label?: string } | undefined;

const RETURN: Jump = { kind: 'return' };
/** This ends one loop, and nothing around it. */
const LEAVE: Jump = { kind: 'exit' };
/** The clock is read once in so many statements. */
const STATEMENTS_PER_TURN = 16;

/** An error's context names a statement by these words, or else by its kind in capitals. */
const STATEMENT_NAMES: Partial<Record<Action['kind'], string>> = {
  assign: 'assignment',
  block: 'statement block',
  forInteger: 'FOR with integer loop variable',
  forRows: 'FOR over SELECT rows',
  forCursor: 'FOR over cursor',
  forEach: 'FOREACH over array',
  returnNext: 'RETURN NEXT',
  returnQuery: 'RETURN QUERY',
  diagnostics: 'GET DIAGNOSTICS',
};

function statementName(action: Action): string {
  if (action.kind === 'sql') return action.query instanceof BodyStatement ? 'SQL statement' : 'EXECUTE';
  return STATEMENT_NAMES[action.kind] ?? action.kind.toUpperCase();
}

function* slicesOf({ items, lengths, lowerBounds }: SqlArray, dimensions: number): Iterable<SqlArray> {
  const shape = { lengths: lengths.slice(-dimensions), lowerBounds: lowerBounds.slice(-dimensions) };
  const size = shape.lengths.reduce((product, length) => product * length, 1);
  for (let start = 0; start < items.length; start += size) yield { ...shape, items: items.slice(start, start + size) };
}

export class Interpreter {
  readonly store: Store;
  private current: Statement;
  private result: Value = null;
  private readonly rows: HeldRows | undefined;
  private readonly memory: MemoryBudget;
  /** This is the error whose handler is running. */
  private caught: SqlError | undefined;
  /** This error has this routine's line in its context already. */
  private placed: unknown;
  /** This counts the blocks with handlers that the running statement is inside. */
  private subtransactions = 0;
  private steps = 0;

  constructor(
    private readonly program: Program,
    private readonly site: Site,
    private readonly resultType: SqlType,
  ) {
    this.store = new Store(program, site);
    this.current = program.body;
    this.memory = site.caller.memory.share();
    this.rows = program.routine.returnsSet ? new HeldRows(site.caller.memory) : undefined;
  }

  /** `types` has one for each parameter, and `args` one for each that a call is given. */
  async call(types: readonly SqlType[], args: readonly Value[]): Promise<Value | HeldRows> {
    const { routine, special, body } = this.program;
    const { routines } = this.site.caller;
    let next = 0;
    for (const [slot, parameter] of routine.parameters.entries())
      this.store.define(slot, types[slot], routine.isProcedure || isInput(parameter) ? args[next++] : null);
    if (special.has('$0')) this.store.define(special.get('$0')!, this.resultType);
    routines.stack.push(() => this.place());
    try {
      const jump = await this.run([body]);
      if (this.rows) return this.rows;
      if (routine.parameters.some(isOutput)) return this.outputs();
      if (this.resultType.name === 'void') return '';
      if (jump === RETURN) return this.result;
      const message = `control reached end of ${returnsTrigger(routine) ? 'trigger procedure' : 'function'} without RETURN`;
      throw new SqlError('2F005', message, { where: this.title() });
    } catch (error) {
      this.rows?.release();
      throw error;
    } finally {
      routines.stack.pop();
      this.memory.release();
    }
  }

  private title(): string {
    const { routine } = this.program;
    return `PL/pgSQL function ${routine.oid === 0 ? routine.name : routineIdentity(this.site.caller.session, routine)}`;
  }

  private place(): string {
    return `${this.title()} line ${this.current.line} at ${statementName(this.current)}`;
  }

  private callStack(): string {
    return this.site.caller.routines.stack
      .map((place) => place())
      .reverse()
      .join('\n');
  }

  private outputs(): Value {
    const { parameters, isProcedure } = this.program.routine;
    const values = parameters.flatMap((parameter, slot) => (isOutput(parameter) ? [this.store.values[slot]] : []));
    return values.length > 1 || isProcedure ? values : values[0];
  }

  /** Notices a cancel, lets other connections run, and charges what the variables hold. */
  private takeTurns(): Promise<void> | undefined {
    if (++this.steps % STATEMENTS_PER_TURN !== 0) return undefined;
    const turn = this.site.caller.interrupt.yieldIfDue();
    return turn?.then(() => this.memory.resize(valueBytes(this.store.values)));
  }

  private async run(statements: Statements): Promise<Jump> {
    for (const statement of statements) {
      this.current = statement;
      try {
        const turn = this.takeTurns();
        if (turn) await turn;
        const jump = await this.execute(statement);
        if (jump) return jump;
      } catch (error) {
        this.current = statement;
        throw error === this.placed ? error : (this.placed = inContext(error, this.place()));
      }
    }
    return undefined;
  }

  private async holds(test: Expression | undefined): Promise<boolean> {
    return !test || (await this.store.valueAs(test, T.bool)) === true;
  }

  private execute(action: Action): Jump | Promise<Jump | void> {
    const { store } = this;
    switch (action.kind) {
      case 'assign':
        return this.assign(action);
      case 'block':
        return this.block(action);
      case 'if':
      case 'case':
        return this.choose(action);
      case 'while':
        return this.whileLoop(action);
      case 'forInteger':
        return this.forInteger(action);
      case 'forRows':
        return this.forRows(action);
      case 'forCursor':
        return this.forCursor(action);
      case 'forEach':
        return this.forEach(action);
      case 'exit':
      case 'continue':
        return this.holds(action.test).then((taken) =>
          taken ? { kind: action.kind, label: action.label } : undefined,
        );
      case 'return':
      case 'returnNext':
        return this.giveResult(action);
      case 'returnQuery':
      case 'perform':
        return this.runThrough(action);
      case 'sql':
        return this.sql(action);
      case 'raise':
        return this.raise(action);
      case 'assert':
        return this.assert(action);
      case 'diagnostics':
        return void this.diagnostics(action);
      case 'open':
        return openCursor(action, store);
      case 'fetch':
        return fetch(action, store);
      case 'close':
        return onCursor('CLOSE', action.cursor, store).then(() => undefined);
      case 'commit':
      case 'rollback':
        return this.endTransaction(action);
      case 'null':
        return undefined;
    }
  }

  private assign({ target, value, subscripts }: Of<'assign'>): Promise<void> | undefined {
    const { store } = this;
    const given = value.evaluate(store);
    if (!subscripts && !(given instanceof Promise)) return void store.assign(target, given);
    return Promise.resolve(given).then((typed) =>
      subscripts ? store.assignPart(target, subscripts, typed) : store.assign(target, typed),
    );
  }

  private async block(block: Block): Promise<Jump> {
    const { store, site } = this;
    for (const variable of block.variables) {
      store.define(
        variable.slot,
        declaredType(variable, store.types, site.context),
        variable.cursor ? variable.name : null,
      );
      if (variable.initial) store.assign({ variable, fields: [] }, await variable.initial.evaluate(store));
    }
    const jump = await (block.exceptions ? this.guarded(block) : this.run(block.body));
    return jump?.kind === 'exit' && jump.label !== undefined && jump.label === block.label ? undefined : jump;
  }

  /** A handler runs after the block's changes to the database have been undone. The variables keep their values. */
  private async guarded({ body, exceptions }: Block): Promise<Jump> {
    const { store, caught } = this;
    const { caller } = this.site;
    const end = caller.subtransaction();
    let error: unknown;
    this.subtransactions++;
    try {
      const jump = await this.run(body);
      end(true);
      return jump;
    } catch (thrown) {
      end(false);
      error = thrown;
    } finally {
      this.subtransactions--;
    }
    // A statement that has been stopped stays stopped, whatever its handlers catch.
    caller.interrupt.check();
    if (!(error instanceof SqlError)) throw error;
    const { code, message } = error;
    const handler = exceptions!.handlers.find(({ conditions }) =>
      conditions.some((condition) => catches(condition, code)),
    );
    if (!handler) throw error;
    store.define(exceptions!.sqlState, T.text, code);
    store.define(exceptions!.message, T.text, message);
    this.caught = error;
    return this.run(handler.body).finally(() => (this.caught = caught));
  }

  private async choose({ kind, operand, branches, otherwise }: Of<'if' | 'case'>): Promise<Jump> {
    if (operand) {
      const { value, type } = await operand.value.evaluate(this.store);
      this.store.define(operand.slot, type, value);
    }
    for (const { test, body } of branches) if (await this.holds(test)) return this.run(body);
    if (!otherwise && kind === 'case')
      throw new SqlError('20000', 'case not found', { hint: 'CASE statement is missing ELSE part.' });
    return otherwise && this.run(otherwise);
  }

  /** Runs a loop's body once. Any jump that it returns ends the loop. */
  private async iterate({ label, body }: Loop): Promise<Jump> {
    if (body.length === 0) await this.takeTurns();
    const jump = await this.run(body);
    if (!jump || jump === RETURN || (jump.label !== undefined && jump.label !== label)) return jump;
    return jump.kind === 'exit' ? LEAVE : undefined;
  }

  private async whileLoop(loop: Of<'while'>): Promise<Jump> {
    let jump: Jump;
    while (!jump && (await this.holds(loop.test))) jump = await this.iterate(loop);
    return jump === LEAVE ? undefined : jump;
  }

  /** Runs the body of a FOR loop for each item, after `enter` has set its variables. */
  private async each<Item>(loop: Loop, items: Iterable<Item>, enter: (item: Item) => void): Promise<Jump> {
    for (const item of items) {
      enter(item);
      const jump = await this.iterate(loop);
      if (jump) return jump;
    }
    return undefined;
  }

  private afterLoop(jump: Jump, hasRun: boolean): Jump {
    this.store.found = hasRun;
    return jump === LEAVE ? undefined : jump;
  }

  private async forInteger(loop: Of<'forInteger'>): Promise<Jump> {
    const integer = async (expression: Expression | undefined, what: string): Promise<number> => {
      const value = expression ? await this.store.valueAs(expression, T.int4) : 1;
      if (value === null) throw new SqlError('22004', `${what} of FOR loop cannot be null`);
      return value as number;
    };
    const [from, to] = [await integer(loop.from, 'lower bound'), await integer(loop.to, 'upper bound')];
    const step = await integer(loop.step, 'BY value');
    if (step <= 0) throw new SqlError('22023', 'BY value of FOR loop must be greater than zero');
    const sign = loop.isReverse ? -1 : 1;
    let jump: Jump;
    for (let value = from; !jump && sign * value <= sign * to; value += sign * step) {
      this.store.define(loop.slot, T.int4, value);
      jump = await this.iterate(loop);
    }
    return this.afterLoop(jump, sign * from <= sign * to);
  }

  private overRows(loop: Loop, targets: readonly Target[], rows: Iterable<Value>, type: SqlType): Promise<Jump> {
    return this.each(loop, rows, (row) => this.store.assignRow(targets, row as Value[], type));
  }

  /** The query's rows are read as the loop goes, unless the body could end the transaction under it. */
  private async forRows(loop: Of<'forRows'>): Promise<Jump> {
    const { store, site } = this;
    const held = site.terms.mayCommit && this.program.mayCommit ? new HeldRows(this.memory) : undefined;
    let jump: Jump;
    const { type, count } = await runQuery(loop.query, store, async (rows, rowType) => {
      if (held) for (const row of rows) held.add(row);
      else jump = await this.overRows(loop, loop.targets, rows, rowType);
      return jump !== undefined;
    });
    if (!type) throw new SqlError('42P11', 'cannot open a statement that returns no rows as a cursor');
    if (held) jump = await this.overRows(loop, loop.targets, held, type);
    if (count === 0) store.assignRow(loop.targets, undefined, type);
    return this.afterLoop(jump, count > 0);
  }

  private async forCursor(loop: Of<'forCursor'>): Promise<Jump> {
    const { store } = this;
    const { cursor, target } = loop;
    const name = store.values[cursor.slot];
    await openCursor(loop, store);
    const held = new HeldRows(this.memory);
    const { type, count } = await onCursor('FETCH ALL FROM', cursor, store, (rows) =>
      rows.forEach((row) => held.add(row)),
    );
    await onCursor('CLOSE', cursor, store);
    store.values[cursor.slot] = name;
    return this.afterLoop(await this.overRows(loop, [target], held, type!), count > 0);
  }

  private async forEach(loop: Of<'forEach'>): Promise<Jump> {
    const { store } = this;
    const { targets, slice } = loop;
    const { value, type } = await loop.array.evaluate(store);
    if (value === null) throw new SqlError('22004', 'FOREACH expression must not be null');
    if (!type.element)
      throw new SqlError('42804', `FOREACH expression must yield an array, not type ${typeName(type)}`);
    const array = value as SqlArray;
    if (slice > array.lengths.length)
      throw new SqlError('2202E', `slice dimension (${slice}) is out of the valid range 0..${array.lengths.length}`);
    if (slice > 0 !== (targets.length === 1 && store.typeOf(targets[0]).name === 'array'))
      throw new SqlError(
        '42804',
        slice > 0
          ? 'FOREACH ... SLICE loop variable must be of an array type'
          : 'FOREACH loop variable must not be of an array type',
      );
    const itemType = slice > 0 ? type : type.element;
    if (targets.length > 1 && !itemType.fields)
      throw new SqlError('42804', 'cannot assign non-composite value to a row variable');
    const jump = await this.each<Value>(loop, slice > 0 ? slicesOf(array, slice) : array.items, (item) => {
      if (targets.length > 1) store.assignRow(targets, (item ?? undefined) as Value[] | undefined, itemType);
      else store.assign(targets[0], { value: item, type: itemType });
    });
    return this.afterLoop(jump, array.items.length > 0);
  }

  private asResult(given: Typed): Value {
    const { resultType } = this;
    if (given.value === null) return null;
    if (resultType.name === 'record') {
      if (given.type.name !== 'record')
        throw new SqlError('42804', 'cannot return non-composite value from function returning composite type');
      const wanted = returnsTrigger(this.program.routine)
        ? 'row structure does not match the structure of the triggering table'
        : 'record type does not match expected record type';
      requireShape(given.type, resultType, `returned ${wanted}`);
    }
    return this.store.convert(given, resultType);
  }

  private async giveResult({ kind, value }: Of<'return' | 'returnNext'>): Promise<Jump> {
    const result = value && this.asResult(await value.evaluate(this.store));
    if (kind === 'returnNext') return void this.rows!.add(result === undefined ? this.outputs() : result);
    this.result = result ?? null;
    return RETURN;
  }

  private async runThrough({ kind, query }: Of<'returnQuery' | 'perform'>): Promise<void> {
    const { store, resultType } = this;
    const isRow = resultType.name === 'record';
    const wanted = isRow ? resultType : { ...T.record, fields: [{ name: '', type: resultType }] };
    const check = (type: SqlType): void =>
      requireShape(type, wanted, 'structure of query does not match function result type');
    const keep = (rows: Value[][], type: SqlType): void => {
      check(type);
      for (const row of rows) this.rows!.add(isRow ? row : row[0]);
    };
    const { type, count } = await runQuery(query, store, kind === 'perform' ? undefined : keep);
    if (!type) throw new SqlError('42601', 'query does not return tuples');
    if (kind === 'returnQuery') check(type);
    store.rowCount = count;
    store.found = count > 0;
  }

  private get mayCommit(): boolean {
    return !!this.site.terms.mayCommit && this.subtransactions === 0;
  }

  private async sql({ query, into }: Of<'sql'>): Promise<void> {
    const { store } = this;
    const node = query instanceof BodyStatement ? query.statement.node : undefined;
    if (!node || !('CallStmt' in node) || this.site.terms.isReadOnly) return runSql(query, into, store);
    const context = (query as BodyStatement).contextFor(store);
    const call = bindProcedureCall(node.CallStmt.funccall!, context.bindContext, context.parameterTypes);
    if (!call) return runSql(query, into, store);
    const targets = outputTargets(call, this.program.variables);
    const outputs = await context.callProcedure(call, this.mayCommit);
    for (const [at, target] of targets.entries())
      store.assign(target, { value: outputs[at], type: call.type.fields![at].type });
  }

  private async raise(action: Of<'raise'>): Promise<void> {
    if (action.format !== undefined || action.condition || action.options.length > 0)
      return raise(action, this.store, () => this.callStack());
    if (!this.caught)
      throw new SqlError('0Z002', 'RAISE without parameters cannot be used outside an exception handler');
    throw (this.placed = this.caught);
  }

  private async assert({ test, message }: Of<'assert'>): Promise<void> {
    if (
      /^(off|false|no|0)$/i.test(this.site.caller.settings.value('plpgsql.check_asserts')) ||
      (await this.holds(test))
    )
      return;
    throw new SqlError('P0004', (message && (await this.store.text(message))) ?? 'assertion failed');
  }

  private diagnostics({ isStacked, items }: Of<'diagnostics'>): void {
    const { store, caught } = this;
    if (isStacked && !caught)
      throw new SqlError('0Z002', 'GET STACKED DIAGNOSTICS cannot be used outside an exception handler');
    for (const [target, item] of items) {
      if (item === 'row_count') store.assign(target, { value: BigInt(store.rowCount), type: T.int8 });
      else
        store.assign(target, {
          value: item === 'pg_context' ? this.callStack() : stackedItem(caught!, item),
          type: T.text,
        });
    }
  }

  private async endTransaction({ kind, chain }: Of<'commit' | 'rollback'>): Promise<void> {
    const { caller, terms } = this.site;
    if (!terms.mayCommit) throw new SqlError('2D000', 'invalid transaction termination');
    if (!this.mayCommit)
      throw new SqlError(
        '2D000',
        `cannot ${kind === 'commit' ? 'commit' : 'roll back'} while a subtransaction is active`,
      );
    caller.routines.transactions++;
    await caller.endTransaction(kind === 'commit', chain);
  }
}
