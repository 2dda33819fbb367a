import type { ForeignKey, Table } from './objects.ts';

export type NamedConstraint = Pick<ForeignKey, 'oid' | 'name' | 'comment' | 'deferrable'>;

/** Lists a table's checks, keys and foreign keys, which share one set of names. */
export function constraintsOfTable({ checks, indexes, foreignKeys = [] }: Table): NamedConstraint[] {
  const keys = indexes.flatMap(({ name, constraint }) => (constraint ? { ...constraint, name } : []));
  return [...checks, ...keys, ...foreignKeys];
}
