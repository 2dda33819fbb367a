/**
 * Reads a PL/pgSQL body: its blocks and its control flow. The SQL within it goes to PostgreSQL's parser. libpg-query's
 * own reader of PL/pgSQL cannot serve, because it must know every variable's type and has no catalog to ask.
 */
import type { Routine } from '../../catalog/objects.ts';
import { isOutput, isPolymorphic, returnsTrigger } from '../../catalog/routines.ts';
import { MAX_NESTING, nestedTooDeeply } from '../../planner/parse.ts';
import { SqlError, unsupported } from '../../types/errors.ts';
import { inContext, type Frame } from '../frame.ts';
import { readDeclarations } from './declarations.ts';
import {
  readAssignment,
  readBoundOpening,
  readCondition,
  readQuery,
  readSql,
  SIMPLE_STATEMENTS,
} from './parse-simple.ts';
import { Scopes } from './scopes.ts';
import type { Action, Block, Expression, Handler, Loop, Program, Statement, Statements } from './syntax.ts';
import { Tokens } from './tokens.ts';

const TRIGGER_VARIABLES = `new old tg_name tg_when tg_level tg_op tg_relid tg_relname tg_table_name tg_table_schema
  tg_nargs tg_argv`.split(/\s+/);
const ENDS_OF_STATEMENTS = ['end', 'else', 'elsif', 'elseif', 'when', 'exception', ''];
const CONFLICT_OPTIONS = { error: 'error', use_variable: 'variable', use_column: 'column' } as const;

class Parser {
  readonly tokens: Tokens;
  readonly scopes: Scopes;
  /** These are the blocks and loops around the statement that is being read. */
  private readonly enclosing: { label: string | undefined; isLoop: boolean }[];
  private depth = 0;
  private mayCommit = false;

  constructor(private readonly routine: Routine) {
    this.tokens = new Tokens(routine.source);
    this.scopes = new Scopes(this.tokens);
    this.enclosing = [{ label: routine.name, isLoop: false }];
  }

  program(): Program {
    const { routine, scopes, tokens } = this;
    for (const [at, { name }] of routine.parameters.entries()) {
      const variable = scopes.declare(name ?? `$${at + 1}`, routine.name);
      scopes.alias(`$${at + 1}`, routine.name, variable);
    }
    const names = [
      'found',
      ...(returnsTrigger(routine) ? TRIGGER_VARIABLES : isPolymorphic(routine.returns) ? ['$0'] : []),
    ];
    const special = new Map(names.map((name) => [name, scopes.declare(name, routine.name).slot]));
    const conflict = this.options();
    const { line } = tokens.peek();
    const body = { ...this.block(this.label()), line };
    tokens.accept(';');
    if (!tokens.is('')) throw tokens.error();
    const { variables, called } = scopes;
    const usesTables = scopes.usesTables || tokens.has('execute', 'fetch', 'move');
    return { routine, variables, called, usesTables, special, conflict, body, mayCommit: this.mayCommit };
  }

  private options(): Frame['conflict'] {
    const { tokens } = this;
    let conflict: Frame['conflict'] = 'error';
    while (tokens.accept('#')) {
      if (!tokens.accept('variable_conflict')) throw unsupported(`#${tokens.peek().text}`);
      const choice = tokens.acceptOneOf(['error', 'use_variable', 'use_column'] as const);
      if (!choice) throw tokens.error();
      conflict = CONFLICT_OPTIONS[choice];
    }
    return conflict;
  }

  private label(): string | undefined {
    if (!this.tokens.accept('<<')) return undefined;
    const label = this.tokens.name();
    this.tokens.expect('>>');
    return label;
  }

  private endLabel(label: string | undefined): void {
    const given = this.tokens.isName() ? this.tokens.name() : label;
    if (given === label) return;
    const problem = label === undefined ? 'specified for unlabeled block' : `differs from block's label "${label}"`;
    throw new SqlError('42601', `end label "${given}" ${problem}`);
  }

  private inside<Result>(label: string | undefined, isLoop: boolean, read: () => Result): Result {
    this.enclosing.push({ label, isLoop });
    const result = this.scopes.inner(read);
    this.enclosing.pop();
    return result;
  }

  private block(label: string | undefined): Block {
    const { tokens, scopes } = this;
    return this.inside(label, false, () => {
      const variables = tokens.accept('declare') ? readDeclarations(scopes, label) : [];
      tokens.expect('begin');
      const body = this.statements();
      const exceptions = tokens.accept('exception') ? this.exceptions(label) : undefined;
      tokens.expect('end');
      this.endLabel(label);
      return { kind: 'block', label, variables, body, exceptions };
    });
  }

  private exceptions(label: string | undefined): Block['exceptions'] {
    const { tokens, scopes } = this;
    const [sqlState, message] = ['sqlstate', 'sqlerrm'].map(
      (name) => scopes.declare(name, label, { isConstant: true }).slot,
    );
    const handlers: Handler[] = [];
    do {
      tokens.expect('when');
      const conditions: string[] = [];
      do conditions.push(...(tokens.accept('others') ? ['others'] : readCondition(scopes).codes));
      while (tokens.accept('or'));
      tokens.expect('then');
      handlers.push({ conditions, body: this.statements() });
    } while (tokens.is('when'));
    return { sqlState, message, handlers };
  }

  private statements(): Statements {
    const { tokens } = this;
    if (++this.depth > MAX_NESTING / 4) throw nestedTooDeeply();
    const statements: Statement[] = [];
    while (!tokens.is(...ENDS_OF_STATEMENTS) || this.isAssignment()) {
      const { line } = tokens.peek();
      statements.push({ ...this.statement(), line });
      tokens.expect(';');
    }
    this.depth--;
    return statements;
  }

  /** Most keywords may name variables, so an assignment is known by what follows its first name. */
  private isAssignment(): boolean {
    return this.tokens.isName() && [':=', '=', '[', '.'].includes(this.tokens.peek(1).word);
  }

  private statement(): Action {
    const { tokens, scopes } = this;
    if (this.isAssignment()) return readAssignment(scopes);
    const label = this.label();
    if (tokens.is('declare', 'begin')) return this.block(label);
    if (tokens.is('loop')) return { kind: 'while', ...this.loop(label) };
    if (tokens.accept('while')) return { kind: 'while', test: scopes.expression('loop'), ...this.loop(label) };
    if (tokens.accept('for')) return scopes.inner(() => this.forLoop(label));
    if (tokens.accept('foreach')) return this.forEach(label);
    if (label !== undefined) throw tokens.error();
    if (tokens.accept('if')) return this.conditional();
    if (tokens.accept('case')) return scopes.inner(() => this.choice());
    if (tokens.accept('return')) return this.result();
    const jump = tokens.acceptOneOf(['exit', 'continue'] as const);
    if (jump) return this.jump(jump);
    this.mayCommit ||= tokens.is('commit', 'rollback', 'call');
    const read = SIMPLE_STATEMENTS.get(tokens.peek().word);
    if (read) tokens.next();
    return (read ?? readSql)(scopes);
  }

  private loop(label: string | undefined): Loop {
    this.tokens.expect('loop');
    const body = this.inside(label, true, () => this.statements());
    this.tokens.expect('end', 'loop');
    this.endLabel(label);
    return { label, body };
  }

  private forLoop(label: string | undefined): Action {
    const { tokens, scopes } = this;
    const start = tokens.position;
    const name = tokens.name();
    if (tokens.accept('in')) {
      const cursor =
        tokens.isName() && !tokens.is('select')
          ? scopes.lookUp([tokens.peek().word.replaceAll('"', '')])?.variable
          : undefined;
      if (cursor?.cursor) {
        tokens.next();
        const opening = readBoundOpening(scopes, cursor);
        return {
          kind: 'forCursor',
          ...opening,
          target: { variable: scopes.declare(name, label), fields: [] },
          ...this.loop(label),
        };
      }
      const isReverse = tokens.accept('reverse');
      const first = tokens.textUntil(['loop', '..']);
      if (tokens.accept('..')) {
        const [from, to] = [scopes.sql(`SELECT ${first}`), scopes.expression('loop', 'by')];
        const step = tokens.accept('by') ? scopes.expression('loop') : undefined;
        return {
          kind: 'forInteger',
          from,
          to,
          step,
          isReverse,
          slot: scopes.declare(name, label).slot,
          ...this.loop(label),
        };
      }
    }
    tokens.position = start;
    const targets = scopes.targets();
    tokens.expect('in');
    return { kind: 'forRows', targets, query: readQuery(scopes, 'loop'), ...this.loop(label) };
  }

  private forEach(label: string | undefined): Action {
    const { tokens, scopes } = this;
    const targets = scopes.targets();
    const slice = tokens.accept('slice') ? Number(tokens.next().text) : 0;
    if (!Number.isInteger(slice)) throw tokens.error();
    tokens.expect('in', 'array');
    return { kind: 'forEach', targets, slice, array: scopes.expression('loop'), ...this.loop(label) };
  }

  private branch(test: Expression): { test: Expression; body: Statements } {
    this.tokens.expect('then');
    return { test, body: this.statements() };
  }

  private otherwise(kind: 'if' | 'case'): Statements | undefined {
    const statements = this.tokens.accept('else') ? this.statements() : undefined;
    this.tokens.expect('end', kind);
    return statements;
  }

  private conditional(): Action {
    const branches = [];
    do branches.push(this.branch(this.scopes.expression('then')));
    while (this.tokens.acceptOneOf(['elsif', 'elseif']));
    return { kind: 'if', branches, otherwise: this.otherwise('if') };
  }

  private choice(): Action {
    const { tokens, scopes } = this;
    const operand = tokens.is('when')
      ? undefined
      : { value: scopes.expression('when'), slot: scopes.declare('case operand', undefined).slot };
    const branches = [];
    do {
      tokens.expect('when');
      const text = scopes.expressionText('then');
      branches.push(this.branch(scopes.sql(operand ? `SELECT "case operand" IN (${text})` : `SELECT ${text}`)));
    } while (tokens.is('when'));
    return { kind: 'case', operand, branches, otherwise: this.otherwise('case') };
  }

  private jump(kind: 'exit' | 'continue'): Action {
    const { tokens } = this;
    const label = tokens.is('when', ';') ? undefined : tokens.name();
    const target = this.enclosing.findLast((each) => (label === undefined ? each.isLoop : each.label === label));
    if (!target && label !== undefined)
      throw new SqlError(
        '42601',
        `there is no label "${label}" attached to any block or loop enclosing this statement`,
      );
    if (!target)
      throw new SqlError(
        '42601',
        `${kind.toUpperCase()} cannot be used outside a loop${kind === 'exit' ? ', unless it has a label' : ''}`,
      );
    if (kind === 'continue' && !target.isLoop)
      throw new SqlError('42601', `block label "${label}" cannot be used in CONTINUE`);
    return { kind, label, test: tokens.accept('when') ? this.scopes.expression(';') : undefined };
  }

  private result(): Action {
    const { tokens, scopes } = this;
    const { returnsSet, returns, parameters, isProcedure } = this.routine;
    const form = tokens.acceptOneOf(['next', 'query']);
    if (form && !returnsSet)
      throw new SqlError('42804', `cannot use RETURN ${form.toUpperCase()} in a non-SETOF function`);
    if (form === 'query') return { kind: 'returnQuery', query: readQuery(scopes, ';') };
    const kind = form ? 'returnNext' : 'return';
    const reasons = [
      isProcedure && 'a procedure',
      returnsSet && !form && 'function returning set',
      parameters.some(isOutput) && 'function with OUT parameters',
      !form && 'type' in returns && returns.type.name === 'void' && 'function returning void',
    ];
    const reason = reasons.find(Boolean);
    if (!reason) return { kind, value: scopes.expression(';') };
    if (tokens.is(';')) return { kind };
    throw new SqlError(
      isProcedure ? '42601' : '42804',
      `RETURN${form ? ' NEXT' : ''} cannot have a parameter in ${reason}`,
    );
  }
}

export function compilePlpgsql(routine: Routine): Program {
  const parser = new Parser(routine);
  try {
    return parser.program();
  } catch (error) {
    throw inContext(
      error,
      `compilation of PL/pgSQL function "${routine.name}" near line ${parser.tokens.peek(-1).line}`,
    );
  }
}
