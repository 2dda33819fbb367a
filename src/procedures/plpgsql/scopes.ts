/** The names that are in sight at a point of a PL/pgSQL body, and the pieces of SQL that read them. */
import type { Node } from '@pgsql/types';
import { stringsOf, visit } from '../../planner/binder/nodes.ts';
import { parse } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import { BodyStatement } from '../body-statement.ts';
import type { Names } from '../frame.ts';
import type { Expression, Target, Variable } from './syntax.ts';
import type { Tokens } from './tokens.ts';

/** A link of an immutable list, so that each piece of SQL keeps the names that it was written among. */
export interface Visible {
  readonly name: string;
  /** This is the label of the block that declares it. */
  readonly label: string | undefined;
  readonly variable: Variable;
  readonly outer: Visible | undefined;
}

function find(
  innermost: Visible | undefined,
  parts: readonly string[],
  hasFields: (variable: Variable) => boolean,
): { variable: Variable; length: number } | undefined {
  for (let link = innermost; link; link = link.outer) {
    const { name, label, variable } = link;
    if (label === parts[0] && name === parts[1]) return { variable, length: 2 };
    if (name === parts[0] && (parts.length === 1 || hasFields(variable))) return { variable, length: 1 };
  }
  return undefined;
}

export class Scopes {
  readonly variables: Variable[] = [];
  readonly called = new Set<string>();
  usesTables = false;
  visible: Visible | undefined;

  constructor(readonly tokens: Tokens) {}

  declare(name: string, label: string | undefined, facts: Omit<Variable, 'name' | 'slot'> = {}): Variable {
    const variable = { ...facts, name, slot: this.variables.length };
    this.variables.push(variable);
    this.alias(name, label, variable);
    return variable;
  }

  alias(name: string, label: string | undefined, variable: Variable): void {
    this.visible = { name, label, variable, outer: this.visible };
  }

  /** Whatever `read` declares goes out of sight when it returns. */
  inner<Result>(read: () => Result): Result {
    const { visible } = this;
    const result = read();
    this.visible = visible;
    return result;
  }

  lookUp(parts: readonly string[]): Target | undefined {
    const found = find(this.visible, parts, () => true);
    return found && { variable: found.variable, fields: parts.slice(found.length) };
  }

  /** Reads the name of a variable, or of a field of one, that may be assigned to. */
  target(): Target {
    const parts = this.tokens.dottedName();
    const target = this.lookUp(parts);
    if (!target) throw new SqlError('42601', `"${parts.join('.')}" is not a known variable`);
    if (target.variable.isConstant)
      throw new SqlError('22005', `variable "${target.variable.name}" is declared CONSTANT`);
    return target;
  }

  targets(): Target[] {
    const targets = [this.target()];
    while (this.tokens.accept(',')) targets.push(this.target());
    return targets;
  }

  sql(text: string): BodyStatement {
    const { visible } = this;
    const names: Names = (parts, types) => {
      const found = find(visible, parts, ({ slot }) => types[slot].name === 'record');
      return found && { slot: found.variable.slot, length: found.length };
    };
    const statements = parse(text);
    if (statements.length !== 1) throw this.tokens.error('missing SQL statement');
    this.usesTables ||= !('SelectStmt' in statements[0].node);
    visit(statements[0].node, (key, child) => {
      this.usesTables ||= key === 'relname';
      if (key === 'funcname') this.called.add(stringsOf(child as Node[]).at(-1)!);
    });
    return new BodyStatement(text, statements[0], names);
  }

  expressionText(...stops: string[]): string {
    const text = this.tokens.textUntil(stops);
    if (text === '') throw this.tokens.error('missing expression');
    return text;
  }

  expression(...stops: string[]): Expression {
    return this.sql(`SELECT ${this.expressionText(...stops)}`);
  }

  /** Reads a list of expressions, of which the last ends at one of `stops`. */
  expressions(...stops: string[]): Expression[] {
    const list = [this.expression(...stops, ',')];
    while (this.tokens.accept(',')) list.push(this.expression(...stops, ','));
    return list;
  }
}
