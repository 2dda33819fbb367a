/** Spares a connection from parsing and binding queries that differ from an earlier one only in their literals. */
import { CLOCK_WORDS } from '../../planner/binder/coerce.ts';
import { bindStatement, type BoundStatement } from '../../planner/binder/index.ts';
import { parse, type ParsedStatement } from '../../planner/parse.ts';
import { unlessRefused } from '../../types/errors.ts';
import { textParser } from '../../types/forms.ts';
import type { Value } from '../../types/value.ts';
import type { Execution } from '../execution.ts';
import type { NameScope } from '../../statements/name-scope.ts';
import { liftLiterals, splitLiterals, type Literal } from './literals.ts';
import type { Instance } from '../../statements/prepared.ts';

const MAX_TEXT_CHARACTERS = 8192;
const MAX_SHAPES = 64;
/** Templates of one shape differ in the literals that stay in place, such as a bucket's width. */
const MAX_TEMPLATES_OF_SHAPE = 8;
const READING = /^\s*(select|with)\b/i;

interface Template {
  readonly statement: ParsedStatement;
  readonly bound: BoundStatement;
  /** For each parameter, its position among the text's literals. */
  readonly lifted: readonly number[];
  /** For each literal, its text if it stays in place. */
  readonly fixed: readonly (string | undefined)[];
}

export class Templates {
  /** Null marks a shape that makes no template. */
  private readonly byShape = new Map<string, Template[] | null>();
  private scope: NameScope | undefined;

  /** Undefined when the text must be parsed and bound as usual, which is also how every error is reported. */
  instantiate(sql: string, execution: Execution): Instance | undefined {
    if (sql.length > MAX_TEXT_CHARACTERS || !READING.test(sql)) return undefined;
    const scope = execution.owner.nameScope;
    if (scope !== this.scope || this.byShape.size > MAX_SHAPES) this.byShape.clear();
    this.scope = scope;
    const { shape, literals } = splitLiterals(sql);
    const template = this.templateOf(shape, sql, literals, execution);
    const values = template && valuesOf(template, literals, execution);
    return values && { statement: template.statement, bound: template.bound, literals: values, scope };
  }

  /** A shape earns a template when it is seen a second time. */
  private templateOf(
    shape: string,
    sql: string,
    literals: readonly Literal[],
    execution: Execution,
  ): Template | undefined {
    const templates = this.byShape.get(shape);
    if (templates === undefined) this.byShape.set(shape, []);
    if (!templates) return undefined;
    const known = templates.find(({ fixed }) =>
      fixed.every((text, at) => text === undefined || text === literals[at].text),
    );
    if (known || templates.length === MAX_TEMPLATES_OF_SHAPE) return known;
    const made = unlessRefused(() => makeTemplate(sql, literals, execution));
    if (made) templates.push(made);
    else this.byShape.set(shape, null);
    return made;
  }
}

function makeTemplate(sql: string, literals: readonly Literal[], { bindContext }: Execution): Template | undefined {
  const [statement, another] = parse(sql);
  if (another || !('SelectStmt' in statement.node)) return undefined;
  // As written first: that refuses a text with parameters of its own, or one that binds only once it is rewritten.
  const written = bindStatement(statement.node, bindContext);
  if (written.writes || written.readsClock) return undefined;
  const lifted = liftLiterals(statement.node, sql, literals);
  const bound = bindStatement(
    statement.node,
    bindContext,
    lifted.map((position) => literals[position].type),
  );
  return {
    statement,
    bound,
    lifted,
    fixed: literals.map(({ text }, position) => (lifted.includes(position) ? undefined : text)),
  };
}

function valuesOf(
  { bound, lifted }: Template,
  literals: readonly Literal[],
  { functions }: Execution,
): Value[] | undefined {
  if (lifted.some((position) => CLOCK_WORDS.test(literals[position].text))) return undefined;
  return unlessRefused(() =>
    lifted.map((position, index) => textParser(bound.parameterTypes[index], functions)(literals[position].text)),
  );
}
