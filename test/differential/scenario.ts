// One database's life: tables, then changes and queries by turns. A scenario yields steps, `{ sql, ordered, isQuery }`,
// and is sent PostgreSQL's answer to each, from which it keeps its model of the tables true.
import { change, insertValues, remove } from './changes.ts';
import { dice as makeDice } from './dice.ts';
import { ZONES } from './kinds.ts';
import { largeChange, largeQuery, loadReadings } from './large.ts';
import { query, topQuery } from './queries.ts';
import { alteration, newIndex, newTable } from './schema.ts';

const FEW_ROWS = 6;
const MANY_ROWS = 36;

class Scenario {
  tables = [];
  asked = 0;

  constructor(seed, large) {
    this.dice = makeDice(seed);
    this.large = large;
  }

  get scope() {
    return { dice: this.dice, relations: this.tables, columns: [], outer: [], nesting: this.dice.from(0, 2) };
  }

  replace(table) {
    this.tables = this.tables.map((other) => (other.name === table.name ? table : other));
  }

  /** Like the other steps, returns whether it succeeded. */
  *send(sql) {
    return !(yield { sql }).error;
  }

  *create() {
    const { dice } = this;
    const { sql, table } = newTable(dice);
    yield { sql };
    this.tables = [...this.tables, table];
    if (dice.chance(0.5)) yield { sql: newIndex(dice, table) };
    for (let batch = 0; batch < 3; batch++) yield* this.write(table, insertValues(this.scope, table, dice.from(4, 10)));
  }

  *write(table, sql) {
    if (!(yield* this.send(sql))) return false;
    const { rows } = yield { sql: `SELECT * FROM ${table.name}`, showsState: true };
    this.replace({ ...table, rows: rows.length });
    return true;
  }

  *alter(table) {
    const altered = alteration(this.dice, table);
    return yield* this.write(altered.table, altered.sql);
  }

  *ask() {
    const { dice, tables } = this;
    const { sql, ordered } = this.large && dice.chance(0.6) ? largeQuery(dice, tables) : topQuery(dice, tables);
    return yield* this.answer(sql, ordered);
  }

  *answer(sql, ordered = false) {
    const { error, declined } = yield { sql, ordered, isQuery: true };
    if (!declined) this.asked++;
    return !error;
  }

  /** The query's typed literals become parameters. */
  *askPrepared() {
    const { sql, ordered } = topQuery(this.dice, this.tables);
    const literals = [];
    const text = sql.replace(/'(?:[^']|'')*'(::\w+(?:\[\])?)?/g, (literal, cast) => {
      if (!cast) return literal;
      if (!literals.includes(literal)) literals.push(literal);
      return `$${literals.indexOf(literal) + 1}${cast}`;
    });
    if (!(yield* this.send(`PREPARE asked AS ${text}`))) return;
    const values = literals.map((literal) => literal.slice(0, literal.lastIndexOf('::')));
    yield* this.answer(`EXECUTE asked${values.length > 0 ? ` (${values.join(', ')})` : ''}`, ordered);
    yield { sql: 'DEALLOCATE asked' };
  }

  /** Keeps a query as a view or a table, and asks about that. */
  *askKept() {
    const { dice } = this;
    const type = dice.pick(['VIEW', 'VIEW', 'TABLE']);
    const { sql, kinds, rows } = query(this.scope, undefined, { most: MANY_ROWS });
    const kept = { name: 'kept', columns: kinds.map((kind, index) => ({ kind, name: `c${index + 1}` })), rows };
    const barrier = type === 'VIEW' && dice.chance(0.5) ? ' WITH (security_barrier)' : '';
    const { error } = yield { sql: `CREATE ${type} kept${barrier} AS ${sql}` };
    if (error) return;
    for (let count = 0; count < 3; count++) {
      const asked = topQuery(dice, [kept, kept, dice.pick(this.tables)]);
      yield* this.answer(asked.sql, asked.ordered);
    }
    yield { sql: `DROP ${type} kept` };
  }

  modify() {
    const { dice, scope } = this;
    const table = dice.pick(this.tables);
    return dice.weighted([
      [10, () => this.write(table, change(scope, table))],
      [table.rows < FEW_ROWS ? 40 : 0, () => this.write(table, insertValues(scope, table, 12))],
      [table.rows > MANY_ROWS ? 40 : 0, () => this.write(table, remove(scope, table))],
      [2, () => this.alter(table)],
      [0.3, () => this.send(newIndex(dice, table))],
      [0.2, () => this.write(table, `TRUNCATE ${table.name}`)],
      [this.large ? 4 : 0, () => this.send(largeChange(dice))],
    ]);
  }

  *transaction() {
    const { dice } = this;
    const before = this.tables;
    const savepoints = [];
    yield { sql: dice.pick(['BEGIN', 'BEGIN ISOLATION LEVEL REPEATABLE READ']) };
    let sound = true;
    for (let steps = dice.from(2, 10); steps > 0 && sound; steps--) {
      if (dice.chance(0.3)) {
        savepoints.push({ name: dice.name('p'), tables: this.tables });
        yield { sql: `SAVEPOINT ${savepoints.at(-1).name}` };
      }
      if (dice.chance(0.1)) yield { sql: 'CHECKPOINT' };
      sound = yield* dice.chance(0.5) ? this.modify() : this.ask();
      if (savepoints.length === 0 || (sound && dice.chance(0.7))) continue;
      const [{ name, tables }] = savepoints.splice(dice.from(0, savepoints.length - 1));
      if (!sound || dice.chance(0.7)) {
        sound = yield* this.send(`ROLLBACK TO ${name}`);
        this.tables = tables;
      }
      yield { sql: `RELEASE ${name}` };
    }
    const { tag } = yield { sql: dice.chance(0.7) ? 'COMMIT' : 'ROLLBACK' };
    if (tag === 'ROLLBACK') this.tables = before;
    for (const { name } of this.tables) yield { sql: `SELECT * FROM ${name}`, showsState: true };
  }

  *run(queries) {
    const { dice } = this;
    for (let count = dice.from(3, 4); count > 0; count--) yield* this.create();
    if (this.large) for (const sql of loadReadings(dice)) yield { sql };
    while (this.asked < queries) {
      yield* dice.weighted([
        [80, () => this.ask()],
        [4, () => this.askPrepared()],
        [1.5, () => this.askKept()],
        [12, () => this.modify()],
        [2, () => this.transaction()],
        [2, () => this.send(`SET TIME ZONE '${dice.pick(ZONES)}'`)],
        [2, () => this.send('CHECKPOINT')],
        [1, () => this.send(`VACUUM ${this.large && dice.chance(0.4) ? 'readings' : dice.pick(this.tables).name}`)],
      ]);
    }
  }
}

export const scenario = (seed, queries, large) => new Scenario(seed, large).run(queries);
