/** Users' functions and procedures: their types, their signatures, and how names find them. */
import { quoteIdent } from '../types/identifiers.ts';
import { oidOf, recordOf, T, type Field, type SqlType } from '../types/sql-type.ts';
import type { Catalog } from './catalog.ts';
import { declaredColumnsOf } from './columns.ts';
import { PSEUDO_TYPES, qualifiedName, spellType, type NameScope } from './names.ts';
import type { Routine, RoutineParameter, RoutineType, StoredQuery, Table, View } from './objects.ts';

export function isInput({ mode }: RoutineParameter): boolean {
  return mode === 'in' || mode === 'inout' || mode === 'variadic';
}

export function isOutput({ mode }: RoutineParameter): boolean {
  return mode === 'out' || mode === 'inout' || mode === 'table';
}

export function isPolymorphic(type: RoutineType): boolean {
  return 'pseudo' in type && type.pseudo !== 'trigger';
}

export function returnsTrigger({ returns }: Routine): boolean {
  return 'pseudo' in returns && returns.pseudo === 'trigger';
}

/** Returns the parameters that a call gives arguments to. CALL also has one for each output. */
export function calledParameters({ parameters, isProcedure }: Routine): readonly RoutineParameter[] {
  return isProcedure ? parameters : parameters.filter(isInput);
}

/** A relation's row type has the relation's OID. */
export function routineTypeOid(type: RoutineType): number {
  return 'pseudo' in type ? PSEUDO_TYPES[type.pseudo] : 'row' in type ? type.row : oidOf(type.type);
}

/** Returns what tells a routine from the others of its name. */
export function inputOids({ parameters }: Pick<Routine, 'parameters'>): number[] {
  return parameters.filter(isInput).map(({ type }) => routineTypeOid(type));
}

export function rowTypeOf(relation: Table | View): SqlType {
  const columns: readonly Field[] = relation.kind === 'table' ? declaredColumnsOf(relation) : relation.columns;
  return recordOf(columns.map(({ name, type }) => ({ name, type })));
}

/** A pseudo-type stands for a record of unknown shape here. */
export function concreteTypeOf(type: RoutineType, catalog: Catalog): SqlType {
  return 'type' in type ? type.type : 'row' in type ? rowTypeOf(catalog.get(type.row) as Table | View) : T.record;
}

export function routineNoun({ isProcedure }: Routine): string {
  return isProcedure ? 'procedure' : 'function';
}

/** Returns the routines that a bare name finds, in the order of the path. Temporary ones need their schema's name. */
export function routinesOnPath({ catalog, searchPath }: NameScope, name: string): Routine[] {
  const named = catalog.routinesNamed(name);
  if (named.length === 0) return [];
  return searchPath
    .filter((schema) => !catalog.getAs('schema', schema)?.temporary)
    .flatMap((schema) => named.filter(({ parent }) => parent === schema));
}

export function isRoutineVisible(scope: NameScope, routine: Routine): boolean {
  const inputs = inputOids(routine).join();
  return routinesOnPath(scope, routine.name).find((other) => inputOids(other).join() === inputs)?.oid === routine.oid;
}

export function shortestRoutineName(scope: NameScope, routine: Routine): string {
  return isRoutineVisible(scope, routine) ? quoteIdent(routine.name) : qualifiedName(scope.catalog, routine);
}

export function spellRoutineType(scope: NameScope, type: RoutineType): string {
  return spellType(scope, routineTypeOid(type), null)!;
}

/** Spells the routine as `regprocedure` does. */
export function routineIdentity(scope: NameScope, routine: Routine): string {
  const types = routine.parameters.filter(isInput).map(({ type }) => spellRoutineType(scope, type));
  return `${shortestRoutineName(scope, routine)}(${types.join(',')})`;
}

/** A statement of a BEGIN ATOMIC body keeps its relations and routines as a view does, so it is bound and printed as one. */
export function asView({ oid, name, parent, owner }: Routine, query: StoredQuery): View {
  return { kind: 'view', oid, name, parent, owner, ...query, columns: [], options: { security_invoker: 'true' } };
}

/** A table's stored expression calls a routine by this name, so that the routine may be renamed or moved. */
export function storedCallName(oid: number): string {
  return `#${oid}`;
}

export function storedRoutine(catalog: Catalog, name: string): Routine | undefined {
  return /^#\d+$/.test(name) ? catalog.getAs('routine', Number(name.slice(1))) : undefined;
}

/** Returns the relations whose row types the routine takes or returns, and all that a BEGIN ATOMIC body names. */
export function objectsUsedBy({ parameters, returns, queries = [] }: Routine): Set<number> {
  return new Set([
    ...[returns, ...parameters.map(({ type }) => type)].flatMap((type) => ('row' in type ? type.row : [])),
    ...queries.flatMap(({ sources, routines = [] }) => [...sources, ...routines].map(({ oid }) => oid)),
  ]);
}
