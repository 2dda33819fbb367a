/** Grants in the form of PostgreSQL's aclitem: `grantee=letters/grantor`. */
import { sqlArray, type SqlArray } from '../types/value.ts';
import type { Catalog } from './catalog.ts';
import { PUBLIC_ROLE, type Grant, type Privilege } from './objects.ts';

/** In the order that they are printed. */
export const PRIVILEGE_LETTERS: Readonly<Record<Privilege, string>> = {
  INSERT: 'a',
  SELECT: 'r',
  UPDATE: 'w',
  DELETE: 'd',
  TRUNCATE: 'D',
  REFERENCES: 'x',
  TRIGGER: 't',
  EXECUTE: 'X',
  USAGE: 'U',
  CREATE: 'C',
  TEMPORARY: 'T',
  CONNECT: 'c',
};

export function aclItem(catalog: Catalog, grantee: number, letters: string, grantor: number): string {
  const spell = (oid: number): string => {
    const name = oid === PUBLIC_ROLE ? '' : (catalog.get(oid)?.name ?? `${oid}`);
    return /^\w*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
  };
  return `${spell(grantee)}=${letters}/${spell(grantor)}`;
}

export function aclArray(catalog: Catalog, grants: readonly Grant[] | undefined): SqlArray | null {
  if (!grants) return null;
  const byPair = new Map<string, Grant[]>();
  for (const grant of grants) {
    const pair = `${grant.grantee}/${grant.grantor}`;
    byPair.set(pair, [...(byPair.get(pair) ?? []), grant]);
  }
  const items = [...byPair.values()].map((held) => {
    const letters = Object.entries(PRIVILEGE_LETTERS).map(([privilege, letter]) => {
      const grant = held.find((candidate) => candidate.privilege === privilege);
      return grant ? `${letter}${grant.grantable ? '*' : ''}` : '';
    });
    return aclItem(catalog, held[0].grantee, letters.join(''), held[0].grantor);
  });
  return sqlArray(items);
}
