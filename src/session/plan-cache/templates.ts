/** Spares a connection from parsing and binding statements that differ from an earlier one only in their literals. */
import { LRUCache } from 'lru-cache';
import { CLOCK_WORDS } from '../../planner/binder/coerce.ts';
import { bindStatement } from '../../planner/binder/index.ts';
import { categoryOf } from '../../planner/binder/type-rules.ts';
import { parse, type ParsedStatement } from '../../planner/parse.ts';
import type { StatementContext } from '../../statements/context.ts';
import { isQuery } from '../../statements/kinds.ts';
import { bindCached, isCurrent, type CachedStatement } from '../../statements/plan-cache/cached-statement.ts';
import type { Instance } from '../../statements/prepared.ts';
import { unlessRefused } from '../../types/errors.ts';
import { textParser } from '../../types/forms.ts';
import type { Value } from '../../types/value.ts';
import { liftLiterals, splitLiterals, type Literal } from './literals.ts';

const MAX_TEXT_CHARACTERS = 8192;
const MAX_SHAPES = 64;
/** Templates of one shape differ in the literals that stay in place, such as a bucket's width. */
const MAX_TEMPLATES_OF_SHAPE = 8;
/** A shape that made no template is tried again after so many texts, since the cause may have been the catalog. */
const TEXTS_BETWEEN_ATTEMPTS = 100;
const QUERY = /^\s*(select|with|insert|update|delete)\b/i;

interface Template {
  readonly statement: ParsedStatement;
  readonly bound: CachedStatement;
  /** For each parameter, this has its position among the text's literals. */
  readonly lifted: readonly number[];
  /** For each literal, this has its text if it stays in place. */
  readonly fixed: readonly (string | undefined)[];
}

interface Shape {
  templates: Template[];
  /** So many more texts pass before a template is made. */
  wait: number;
}

export class Templates {
  private readonly shapes = new LRUCache<string, Shape>({ max: MAX_SHAPES });

  /**
   * This returns undefined when the text must be parsed and bound as usual, which is also how every error is reported.
   */
  instantiate(sql: string, context: StatementContext): Instance | undefined {
    if (sql.length > MAX_TEXT_CHARACTERS || !QUERY.test(sql)) return undefined;
    const { shape: key, literals } = splitLiterals(sql);
    let shape = this.shapes.get(key);
    // A shape earns a template when it is seen a second time.
    if (!shape) this.shapes.set(key, (shape = { templates: [], wait: 1 }));
    const template = templateOf(shape, sql, literals, context);
    const values = template && valuesOf(template, literals, context);
    return values && { statement: template.statement, bound: template.bound, literals: values };
  }
}

function templateOf(
  shape: Shape,
  sql: string,
  literals: readonly Literal[],
  context: StatementContext,
): Template | undefined {
  const known = shape.templates.find(({ fixed }) =>
    fixed.every((text, at) => text === undefined || text === literals[at].text),
  );
  if (known && isCurrent(known.bound, context)) return known;
  shape.templates = shape.templates.filter(({ bound }) => isCurrent(bound, context));
  if (shape.templates.length === MAX_TEMPLATES_OF_SHAPE || shape.wait-- > 0) return undefined;
  const made = unlessRefused(() => makeTemplate(sql, literals, context));
  if (made) shape.templates.push(made);
  else shape.wait = TEXTS_BETWEEN_ATTEMPTS;
  return made;
}

function makeTemplate(sql: string, literals: readonly Literal[], context: StatementContext): Template | undefined {
  const [statement, another] = parse(sql);
  if (another || !isQuery(statement.node)) return undefined;
  // Binding the text as written refuses one with parameters of its own, or one that binds only once it is rewritten.
  if (bindStatement(statement.node, context.bindContext).readsClock) return undefined;
  const lifted = liftLiterals(statement.node, sql, literals);
  const types = lifted.map((position) => literals[position].type);
  const bound = bindCached(statement.node, context, types);
  // The fields of an interval column decide how a literal is read, but not how a parameter is.
  if (bound.writes && bound.parameterTypes.some(({ name }) => name === 'interval')) return undefined;
  const fixed = literals.map(({ text }, position) => (lifted.includes(position) ? undefined : text));
  return { statement, bound, lifted, fixed };
}

function valuesOf(
  { bound, lifted }: Template,
  literals: readonly Literal[],
  { functions }: StatementContext,
): Value[] | undefined {
  const types = bound.parameterTypes;
  const readsClock = (position: number, index: number): boolean =>
    categoryOf(types[index].element ?? types[index]) === 'D' && CLOCK_WORDS.test(literals[position].text);
  if (lifted.some(readsClock)) return undefined;
  return unlessRefused(() =>
    lifted.map((position, index) => textParser(types[index], functions)(literals[position].text)),
  );
}
