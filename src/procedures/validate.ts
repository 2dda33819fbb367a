/** Checks a routine's body when it is created. */
import type { Routine, StoredQuery } from '../catalog/objects.ts';
import { calledParameters, concreteTypeOf, isPolymorphic, returnsTrigger } from '../catalog/routines.ts';
import { callTypesOf } from '../planner/binder/routines.ts';
import { parse } from '../planner/parse.ts';
import type { StatementContext } from '../statements/context.ts';
import { isQuery } from '../statements/kinds.ts';
import { statementName } from '../statements/names.ts';
import { SqlError } from '../types/errors.ts';
import { BodyStatement } from './body-statement.ts';
import { inContext, Site, type Frame } from './frame.ts';
import { applySettings } from './invoke.ts';
import { checkDeclarations } from './plpgsql/declarations.ts';
import { compilePlpgsql } from './plpgsql/parse.ts';
import { Tokens } from './plpgsql/tokens.ts';
import { checkResult, compileSql, namesOf } from './sql-body.ts';

function hasPolymorphicInput(routine: Routine): boolean {
  return routine.parameters.some(({ type }) => isPolymorphic(type));
}

function emptyFrame(routine: Routine, context: StatementContext): Frame {
  const types = calledParameters(routine).map(({ type }) => concreteTypeOf(type, context.session.catalog));
  return { site: new Site(context, {}), types, values: types.map(() => null), conflict: 'column' };
}

/** Returns the statements of the RETURN or BEGIN ATOMIC that ends a CREATE FUNCTION, with each RETURN as a SELECT. */
function standardStatements({ source, range }: StatementContext): { texts: string[]; isReturnBody: boolean } {
  const tokens = new Tokens(`${Buffer.from(source).toString('utf8', range.start, range.end)}\n;`);
  tokens.textUntil(['(']);
  tokens.textUntil(['return', 'atomic']);
  const isReturnBody = !tokens.accept('atomic');
  const texts: string[] = [];
  do {
    if (tokens.accept(';')) continue;
    if (!isReturnBody && tokens.is('end')) break;
    texts.push((tokens.accept('return') ? 'SELECT ' : '') + tokens.textUntil([';']));
  } while (!isReturnBody);
  return { texts, isReturnBody };
}

/** Such a body is bound now, and keeps the relations and routines that its names find. */
export function readStandardBody(
  routine: Routine,
  context: StatementContext,
): Pick<Routine, 'queries' | 'isReturnBody'> {
  if (hasPolymorphicInput(routine))
    throw new SqlError('42P13', 'SQL function with unquoted function body cannot have polymorphic arguments');
  const { texts, isReturnBody } = standardStatements(context);
  const queries = texts.map((sql): StoredQuery => {
    const [statement] = parse(sql);
    if (!isQuery(statement.node))
      throw new SqlError(
        '0A000',
        `${statementName(statement.node)} is not yet supported in unquoted SQL function body`,
      );
    try {
      const bound = new BodyStatement(sql, statement, namesOf(routine)).bind(emptyFrame(routine, context));
      return { sql, sources: bound.viewSources, routines: bound.routines };
    } catch (error) {
      throw inContext(error, `SQL function "${routine.name}"`);
    }
  });
  return { queries, isReturnBody };
}

function validateSql(routine: Routine, context: StatementContext): void {
  const statements = compileSql(routine);
  // The types of a polymorphic function are known only when it is called.
  if (hasPolymorphicInput(routine)) return;
  const frame = emptyFrame(routine, context);
  const bound = statements.map((each) => (isQuery(each.statement.node) ? each.bind(frame) : undefined));
  const { result } = callTypesOf(routine, frame.types, context.session.catalog);
  if (result.name !== 'void') checkResult(bound.at(-1)?.columns, result);
}

export function validateRoutine(routine: Routine, context: StatementContext): void {
  const { language, name } = routine;
  if (returnsTrigger(routine) && language === 'sql')
    throw new SqlError('42P13', 'SQL functions cannot return type trigger');
  if (returnsTrigger(routine) && routine.parameters.length > 0) {
    const hint = 'The arguments of the trigger can be accessed through TG_NARGS and TG_ARGV instead.';
    throw new SqlError('42P13', 'trigger functions cannot have declared arguments', { hint });
  }
  if (context.settings.value('check_function_bodies') === 'off' && !routine.queries) return;
  const restore = applySettings(routine, context.settings);
  try {
    if (language === 'sql') validateSql(routine, context);
    else checkDeclarations(compilePlpgsql(routine), context.nested({}));
  } catch (error) {
    throw inContext(
      error,
      language === 'sql' ? `SQL function "${name}"` : `compilation of PL/pgSQL function "${name}"`,
    );
  } finally {
    restore();
  }
}
