/** The variables of a running PL/pgSQL routine: evaluating expressions over them, and assigning to them. */
import { SqlError } from '../../types/errors.ts';
import { textFormatter } from '../../types/forms.ts';
import { sameType, T, typeName, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import type { Typed } from '../body-statement.ts';
import { convert } from '../convert.ts';
import type { Frame, Site } from '../frame.ts';
import { fieldIndex, typeOfField } from './declarations.ts';
import type { Expression, Program, Subscripts, Target } from './syntax.ts';

export class Store implements Frame {
  readonly values: Value[];
  readonly types: SqlType[];
  readonly conflict: Frame['conflict'];
  tables: Map<string, number> | undefined;
  /** This is what GET DIAGNOSTICS gives as ROW_COUNT. */
  rowCount = 0;
  /** These are the types as declared, where a `record` has no fields. */
  private readonly declared: SqlType[];
  private readonly foundSlot: number;

  constructor(
    program: Program,
    readonly site: Site,
  ) {
    this.values = program.variables.map(() => null);
    this.types = program.variables.map(() => T.record);
    this.declared = this.types.slice();
    this.conflict = program.conflict;
    this.foundSlot = program.special.get('found')!;
    this.define(this.foundSlot, T.bool, false);
  }

  set found(found: boolean) {
    this.values[this.foundSlot] = found;
  }

  define(slot: number, type: SqlType, value: Value = null): void {
    this.declared[slot] = this.types[slot] = type;
    this.values[slot] = value;
  }

  addTable(name: string, type: SqlType, rows: Value): void {
    (this.tables ??= new Map<string, number>()).set(name, this.values.length);
    this.define(this.values.length, type, rows);
  }

  convert({ value, type }: Typed, to: SqlType): Value {
    return convert(value, type, to, this.site.context.functions);
  }

  async valueAs(expression: Expression, type: SqlType): Promise<Value> {
    return this.convert(await expression.evaluate(this), type);
  }

  async text(expression: Expression): Promise<string | null> {
    const { value, type } = await expression.evaluate(this);
    return value === null ? null : textFormatter(type, this.site.context.functions)(value);
  }

  typeOf({ variable, fields }: Target): SqlType {
    return typeOfField(this.types[variable.slot], variable.name, fields);
  }

  private withField(row: Value, type: SqlType, name: string, fields: readonly string[], given: Typed): Value {
    if (fields.length === 0) return this.convert(given, type);
    const index = fieldIndex(type, name, fields[0]);
    const before = (row ?? type.fields!.map(() => null)) as readonly Value[];
    return before.with(
      index,
      this.withField(before[index], type.fields![index].type, fields[0], fields.slice(1), given),
    );
  }

  assign({ variable: { slot, name, isNotNull }, fields }: Target, given: Typed): void {
    if (isNotNull && given.value === null && fields.length === 0)
      throw new SqlError('22004', `null value cannot be assigned to variable "${name}" declared NOT NULL`);
    const declared = this.declared[slot];
    const takesShape = fields.length === 0 && declared.name === 'record' && !declared.fields;
    if (takesShape && given.type.name === 'record') this.types[slot] = given.type;
    const type = takesShape && given.type.name !== 'record' ? declared : this.types[slot];
    this.values[slot] = this.withField(this.values[slot], type, name, fields, given);
  }

  async assignPart(target: Target, { value, isSlice, ofArray, ofJsonb }: Subscripts, given: Typed): Promise<void> {
    const whole = this.typeOf(target);
    const isJsonb = sameType(whole, T.jsonb) && !isSlice;
    if (!whole.element && !isJsonb)
      throw new SqlError('42804', `cannot subscript type ${typeName(whole)} because it does not support subscripting`);
    const part = isSlice || isJsonb ? whole : whole.element!;
    this.define(value, part, this.convert(given, part));
    this.assign(target, await (isJsonb ? ofJsonb : ofArray).evaluate(this));
  }

  /** Puts a row into one record, or its columns into a list of variables. Without a row they all become NULL. */
  assignRow(targets: readonly Target[], row: readonly Value[] | undefined, type: SqlType): void {
    const [first] = targets;
    if (targets.length === 1 && first.fields.length === 0 && this.declared[first.variable.slot].name === 'record')
      return this.assign(first, { value: row ?? type.fields!.map(() => null), type });
    for (const [at, target] of targets.entries())
      this.assign(target, { value: row?.[at] ?? null, type: type.fields![at]?.type ?? T.text });
  }
}
