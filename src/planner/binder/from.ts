/** The FROM clause. */
import type { Node, RangeSubselect, RangeTableSample, RangeVar } from '@pgsql/types';
import { SqlError, unsupported } from '../../types/errors.ts';
import { T } from '../../types/sql-type.ts';
import { compare, constant } from '../build.ts';
import { MAX_NESTING, nestedTooDeeply } from '../parse.ts';
import type { Plan } from '../plan.ts';
import { COPY_BUFFER_ID } from './binding.ts';
import { oneRow } from './build.ts';
import { coerce, coerceArgument, foldCast } from './coerce.ts';
import { readCommonTable } from './ctes.ts';
import { bindExpr, unsupportedSyntax } from './expression.ts';
import { callBuiltIn } from './functions.ts';
import { bindJoin, innerJoin } from './joins.ts';
import { startOf, stringsOf, unwrap } from './nodes.ts';
import { applyOperator } from './operators.ts';
import { checkNameConflicts, derivedSource } from './ranges.ts';
import { relationSource, resolveRelation } from './relations.ts';
import type { BoundQuery, Scope, Source, Visible } from './scope.ts';
import { withColumns } from './set-operations.ts';
import { bindQuery } from './statement.ts';
import { bindTableFunction } from './table-functions.ts';
import { readTransitionTable } from './variables.ts';

function readInput(name: string, { binding }: Scope): BoundQuery | undefined {
  const { input } = binding.context;
  if (input?.name !== name) return undefined;
  const columns = input.columns.map((field) => binding.column(field.name, field.type));
  const sources = [...columns.keys()];
  return withColumns({ kind: 'buffered', id: COPY_BUFFER_ID, name, columns, sources, estimate: input.rows }, columns);
}

function bindNamed(node: RangeVar, scope: Scope): Source {
  const common =
    node.schemaname === undefined
      ? (readCommonTable(node.relname!, scope, node.location) ??
        readInput(node.relname!, scope) ??
        readTransitionTable(node.relname!, scope))
      : undefined;
  if (common) return derivedSource(common, node.alias ?? { aliasname: node.relname }, scope);
  const relation = resolveRelation(node, scope);
  scope.binding.require(relation.oid, 'SELECT', scope.role);
  return relationSource(relation, node, scope, scope.locking?.cover(node.alias?.aliasname ?? node.relname!, relation));
}

function bindDerived(
  { subquery, alias, lateral }: RangeSubselect,
  scope: Scope,
  preceding: readonly Visible[],
): Source {
  if (!alias) {
    const [what, example] = unwrap(subquery, 'SelectStmt').valuesLists ? ['VALUES', 'VALUES'] : ['subquery', 'SELECT'];
    const hint = `For example, FROM (${example} ...) [AS] foo.`;
    throw new SqlError('42601', `${what} in FROM must have an alias`, { hint, location: startOf(subquery) });
  }
  scope.locking?.cover(alias.aliasname!);
  const query = scope.within(
    'FROM clause of their own query level',
    () => bindQuery(subquery!, scope),
    lateral ? preceding : [],
  );
  return derivedSource(query, alias, scope);
}

/** Both methods draw each row on its own. */
function bindSample({ relation, method, args = [], repeatable, location }: RangeTableSample, scope: Scope): Source {
  const { binding } = scope;
  const table = unwrap(relation, 'RangeVar');
  const source = bindNamed(table, scope);
  const name = stringsOf(method).join('.');
  if (source.range.relation?.kind !== 'table') {
    throw new SqlError('0A000', 'TABLESAMPLE clause can only be applied to tables and materialized views', {
      location: table.location,
    });
  }
  if (!/^(pg_catalog\.)?(system|bernoulli)$/.test(name))
    throw new SqlError('42704', `tablesample method ${name} does not exist`, { location });
  if (args.length !== 1)
    throw new SqlError('2202H', `tablesample method ${name} requires 1 argument, not ${args.length}`, { location });
  if (repeatable) throw unsupported('TABLESAMPLE with REPEATABLE', startOf(repeatable));
  const given = scope.within('functions in FROM', () => bindExpr(args[0], scope), []);
  const percent = foldCast(coerceArgument(given, T.float4, 'TABLESAMPLE', binding), binding);
  if (percent.kind === 'constant') {
    const value = percent.value as number | null;
    if (value === null) throw new SqlError('2202H', 'TABLESAMPLE parameter cannot be null');
    if (!(value >= 0 && value <= 100)) throw new SqlError('2202H', 'sample percentage must be between 0 and 100');
  }
  const draw = applyOperator({ symbol: '*' }, [callBuiltIn('random', [], scope), constant(100, T.float8)], binding);
  const predicate = compare('<', draw, coerce(percent, T.float8, binding));
  return { ...source, build: () => ({ kind: 'filter', input: source.build(), predicate }) };
}

/** `preceding` is what a LATERAL item sees of this level. */
export function bindFromItem(node: Node, scope: Scope, preceding: readonly Visible[]): Source {
  if ('RangeVar' in node) return bindNamed(node.RangeVar, scope);
  if ('JoinExpr' in node) return bindJoin(node.JoinExpr, scope, preceding);
  if ('RangeSubselect' in node) return bindDerived(node.RangeSubselect, scope, preceding);
  if ('RangeFunction' in node) return bindTableFunction(node.RangeFunction, scope, preceding);
  if ('RangeTableSample' in node) return bindSample(node.RangeTableSample, scope);
  throw unsupportedSyntax(node);
}

/** Makes the items visible in `scope`, after the `target` of a change, and returns what builds their join. */
export function bindFrom(nodes: readonly Node[] | undefined, scope: Scope, target?: Source): () => Plan {
  // Each item adds a level of joins.
  if (nodes && nodes.length > MAX_NESTING) throw nestedTooDeeply();
  const sources = target ? [target] : [];
  const own = target?.visible ?? [];
  let visible: readonly Visible[] = own.map((entry) => ({ ...entry, forbidden: true }));
  for (const node of nodes ?? []) {
    const source = bindFromItem(node, scope, visible);
    checkNameConflicts(visible, source.visible);
    visible = [...visible, ...source.visible];
    sources.push(source);
  }
  scope.visible = [...own, ...visible.slice(own.length)];
  return () =>
    sources.length === 0
      ? oneRow()
      : sources.map((source) => source.build()).reduce((left, right) => innerJoin(left, right));
}
