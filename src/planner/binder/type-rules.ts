/** PostgreSQL's rules on which types convert to which, and which have an order. */
import { castContext } from '../../functions/casts.ts';
import { modifierOf, withoutModifier } from '../../types/modifiers.ts';
import { BASE_TYPES, sameType, T, type SqlType } from '../../types/sql-type.ts';

export type CastMode = 'implicit' | 'assignment' | 'explicit';

const STRENGTH = { implicit: 0, assignment: 1, explicit: 2 };
const PREFERRED = new Set(['bool', 'text', 'oid', 'float8', 'timestamptz', 'interval']);
const WITHOUT_EQUALITY = new Set(['json', 'void']);
const WITHOUT_ORDER = new Set([...WITHOUT_EQUALITY, 'xid', 'aclitem']);

export function isUnknown(type: SqlType): boolean {
  return type.name === 'unknown';
}

export function categoryOf(type: SqlType): string {
  return type.name === 'array' ? 'A' : BASE_TYPES[type.name].category;
}

export function isPreferred(type: SqlType): boolean {
  return PREFERRED.has(type.name);
}

export function canCoerce(from: SqlType, to: SqlType, mode: CastMode): boolean {
  if (isUnknown(from) || sameType(from, to)) return true;
  const context = castContext(from, to);
  return context !== undefined && STRENGTH[context] <= STRENGTH[mode];
}

/** Like `sameType`, but records must also agree field by field where their fields are known. */
export function sameShape(a: SqlType, b: SqlType): boolean {
  if (!sameType(a, b)) return false;
  const left = (a.element ?? a).fields;
  const right = (b.element ?? b).fields;
  if (!left || !right) return true;
  return left.length === right.length && left.every(({ type }, index) => sameShape(type, right[index].type));
}

/** The type that UNION, CASE and the like settle on, or the first two that conflict and the position of the second. */
export function unify(types: readonly SqlType[]): SqlType | { readonly held: SqlType; readonly conflict: number } {
  let held = T.unknown;
  for (const [index, type] of types.entries()) {
    if (isUnknown(type) || sameType(type, held)) continue;
    if (isUnknown(held)) held = type;
    else if (categoryOf(type) !== categoryOf(held)) return { held, conflict: index };
    else if (!isPreferred(held) && canCoerce(held, type, 'implicit') && !canCoerce(type, held, 'implicit')) held = type;
  }
  if (isUnknown(held)) return T.text;
  const keepsModifier = types.every((type) => sameType(type, held) && modifierOf(type) === modifierOf(held));
  return keepsModifier ? held : withoutModifier(held);
}

export function supports(type: SqlType, need: 'equality' | 'ordering'): boolean {
  if (type.element) return supports(type.element, need);
  if (type.name === 'record') return type.fields?.every((field) => supports(field.type, need)) ?? true;
  return !(need === 'equality' ? WITHOUT_EQUALITY : WITHOUT_ORDER).has(type.name);
}
