/** Resolves operators. Comparisons go through the same steps as the others, over the overloads that PostgreSQL has. */
import { keyOf, type TypeSpec } from '../../functions/definition.ts';
import { overloadsOf } from '../../functions/registry.ts';
import { SqlError } from '../../types/errors.ts';
import { recentResults } from '../../types/memoized.ts';
import { sameType, T, typeName, type SqlType } from '../../types/sql-type.ts';
import { compare } from '../build.ts';
import type { CompareOperator, Expr } from '../expr.ts';
import type { Binding } from './binding.ts';
import { coerce, requireSupport } from './coerce.ts';
import { bestCandidates, inferGenerics, instantiate, matchesExactly, specOf, type Candidate } from './overloads.ts';
import { isUnknown, sameShape } from './type-rules.ts';

export interface OperatorName {
  readonly symbol: string;
  readonly schema?: string;
  readonly location?: number;
}

interface Overload extends Candidate {
  readonly returns: TypeSpec;
  /** The function's key, or for a comparison the type in which it compares. */
  readonly fn?: string;
  readonly comparesAs?: TypeSpec;
}

interface ResolvedOperator {
  readonly operator: CompareOperator | { readonly fn: string };
  /** What an operand of unknown type is read as. */
  readonly declared: readonly SqlType[];
  /** What the operands must then become. */
  readonly operands: readonly SqlType[];
  readonly type: SqlType;
}

/** Any two types of a family compare directly, in the later of the two. */
const FAMILIES: readonly (readonly TypeSpec[])[] = [
  ['int2', 'int4', 'int8'],
  ['float4', 'float8'],
  ['date', 'timestamp', 'timestamptz'],
  ['name', 'text'],
  ...(
    [
      'bool',
      'numeric',
      'oid',
      'char',
      'bpchar',
      'bytea',
      'time',
      'interval',
      'uuid',
      'jsonb',
      'oidvector',
      'anyarray',
      'record',
    ] as const
  ).map((spec) => [spec]),
];

function comparisonsAmong(family: readonly TypeSpec[]): Overload[] {
  return family.flatMap((left, i) =>
    family.map((right, j): Overload => ({
      params: [left, right],
      returns: 'bool',
      comparesAs: family[Math.max(i, j)],
    })),
  );
}

const ORDERINGS = FAMILIES.flatMap(comparisonsAmong);
const EQUALITIES = [...ORDERINGS, ...comparisonsAmong(['xid']), ...comparisonsAmong(['aclitem'])];
const COMPARISONS = new Map([
  ['=', EQUALITIES],
  ['<>', EQUALITIES],
  ['<', ORDERINGS],
  ['<=', ORDERINGS],
  ['>', ORDERINGS],
  ['>=', ORDERINGS],
]);
const TEXT_LIKE = new Set(['text', 'varchar', 'name']);

/** Tells whether values of the two types compare with each other as they are. */
export function compareDirectly(a: SqlType, b: SqlType): boolean {
  const specs = [a, b].map(specOf);
  const isWithin = (family: readonly string[]): boolean => specs.every((spec) => family.includes(spec));
  return sameType(a, b) || isWithin([...TEXT_LIKE]) || FAMILIES.some(isWithin);
}

/** A choice depends only on the registry, which never changes, and on what its key spells out. */
const choiceFor = recentResults<Overload[]>(10_000);

function choose(symbol: string, inputs: readonly SqlType[]): Overload[] {
  const declared =
    COMPARISONS.get(symbol) ??
    overloadsOf(symbol).map((definition): Overload => ({
      params: definition.args,
      returns: definition.returns,
      fn: keyOf(definition),
    }));
  const overloads = declared.filter(({ params }) => params.length === inputs.length);
  const known = inputs.find((input) => !isUnknown(input));
  const assumed = inputs.map((input) => (isUnknown(input) && known ? known : input));
  const exact = overloads.find((overload) => matchesExactly(overload, assumed));
  return exact ? [exact] : bestCandidates(overloads, inputs);
}

function resolutionError(
  { symbol, schema, location }: OperatorName,
  inputs: readonly SqlType[],
  ambiguous: boolean,
): SqlError {
  const names = inputs.map(typeName);
  const call = [...names.slice(0, -1), schema ? `${schema}.${symbol}` : symbol, names.at(-1)].join(' ');
  if (ambiguous) {
    const hint = 'Could not choose a best candidate operator. You might need to add explicit type casts.';
    return new SqlError('42725', `operator is not unique: ${call}`, { hint, location });
  }
  const hint =
    inputs.length === 1
      ? 'No operator matches the given name and argument type. You might need to add an explicit type cast.'
      : 'No operator matches the given name and argument types. You might need to add explicit type casts.';
  return new SqlError('42883', `operator does not exist: ${call}`, { hint, location });
}

export function resolveOperator(name: OperatorName, inputs: readonly SqlType[]): ResolvedOperator {
  const { symbol, schema = 'pg_catalog' } = name;
  const key = `${symbol} ${inputs.map(specOf).join()}`;
  const found = schema === 'pg_catalog' ? choiceFor(key, () => choose(symbol, inputs)) : [];
  if (found.length !== 1) throw resolutionError(name, inputs, found.length > 1);
  const [{ params, returns, fn, comparesAs }] = found;
  const generics = inferGenerics(inputs, params)!;
  const declared = params.map((spec) => instantiate(spec, generics));
  if (fn) return { operator: { fn }, declared, operands: declared, type: instantiate(returns, generics) };
  const common =
    comparesAs === 'record' ? inputs.find((input) => !isUnknown(input))! : instantiate(comparesAs!, generics);
  const operands = inputs.map((input) => (TEXT_LIKE.has(input.name) && TEXT_LIKE.has(common.name) ? input : common));
  return { operator: symbol as CompareOperator, declared, operands, type: T.bool };
}

export function coerceOperand(
  expr: Expr,
  position: number,
  { declared, operands }: ResolvedOperator,
  binding: Binding,
): Expr {
  const read =
    isUnknown(expr.type) && declared[position].name !== 'record' ? coerce(expr, declared[position], binding) : expr;
  return TEXT_LIKE.has(read.type.name) && read !== expr ? read : coerce(read, operands[position], binding);
}

/** Arrays and records have comparison operators whatever they hold, so their contents are checked apart. */
function checkContents(symbol: string, [left, right]: readonly Expr[], binding: Binding): void {
  if (!left.type.element && !left.type.fields) return;
  requireSupport(left, symbol === '=' || symbol === '<>' ? 'equality' : 'ordering', binding);
  if (sameType(left.type, right.type) && !sameShape(left.type, right.type)) {
    throw new SqlError('42804', 'cannot compare record types with dissimilar columns');
  }
}

export function applyOperator(name: OperatorName, operands: readonly Expr[], binding: Binding): Expr {
  const resolved = resolveOperator(
    name,
    operands.map((operand) => operand.type),
  );
  const args = operands.map((operand, position) => coerceOperand(operand, position, resolved, binding));
  const { operator, type } = resolved;
  if (typeof operator !== 'string') return { kind: 'call', type, fn: operator.fn, args };
  checkContents(operator, args, binding);
  return compare(operator, args[0], args[1]);
}
